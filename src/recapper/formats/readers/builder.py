"""Building Chat Completions messages from a file that has a format of its own."""

import json
from typing import Any, TypeAlias

from recapper.formats.readers.speakers import as_name
from recapper.formats.times import parse_time
from recapper.messages import Message, parse_or_keep

Time: TypeAlias = str | float | None


def stamp(time: Time) -> Message:
    """The `timestamp` field of a message, if it has a time."""
    return {"timestamp": parse_time(time).isoformat()} if time else {}


class Builder:
    """Takes a conversation piece by piece, and pairs each tool result with its call, with or without ids."""

    def __init__(self) -> None:
        self._messages: list[Message] = []
        self._reasoning: list[str] = []
        self._unanswered: list[str] = []
        self._calls = 0

    def say(self, role: str, content: Any, time: Time = None, *, name: str | None = None, author: str = "") -> None:
        if not (content.strip() if isinstance(content, str) else content):
            return
        self._close_calls()
        fields = ({"name": as_name(name)} if name else {}) | ({"author": author} if author else {})
        if role != "assistant":
            self._flush_reasoning()
        self._add({"role": role, "content": content} | fields, time)

    def context(self, content: Any, time: Time = None) -> None:
        """The app's own words: the system prompt at the start, and later a notice, which must not replace it."""
        if self._messages and self._messages[-1]["role"] != "system":
            self.say("user", content, time, author="harness")
        else:
            self.say("system", content, time)

    def think(self, text: str) -> None:
        """Reasoning, which joins the assistant's next message."""
        self._reasoning += [text] if text.strip() else []

    def call(self, name: str, arguments: Any, time: Time = None, call_id: str | None = None) -> None:
        if not (self._messages and self._messages[-1]["role"] == "assistant"):
            self._close_calls()
            self._add({"role": "assistant", "content": None}, time)
        self._calls += 1
        self._unanswered.append(call_id or f"call_{self._calls}")
        call = {"id": self._unanswered[-1], "type": "function", "function": _function(name, arguments)}
        self._messages[-1].setdefault("tool_calls", []).append(call)

    def result(self, content: Any, time: Time = None, call_id: str | None = None, *, error: bool = False) -> None:
        """With no id, it answers the oldest open call, or else goes on with a result just before it.

        With no call to answer, it is a user turn that a tool wrote.
        """
        call_id = call_id or next(iter(self._unanswered), None)
        flag = {"is_error": True} if error else {}
        last = self._messages[-1] if self._messages else {}
        if call_id and call_id in self._unanswered:
            self._unanswered.remove(call_id)
            self._add({"role": "tool", "tool_call_id": call_id, "content": content} | flag, time)
        elif call_id is None and last.get("role") == "tool" and type(content) is type(last["content"]) is str:
            last |= {"content": "\n".join(filter(None, [last["content"], content]))} | flag
        else:
            self.say("user", content, time, author="tool")

    def finish(self) -> list[Message]:
        self._flush_reasoning()
        return self._messages

    def _add(self, message: Message, time: Time) -> None:
        if message["role"] == "assistant" and self._reasoning:
            message["reasoning_content"] = "\n\n".join(self._reasoning)
            self._reasoning = []
        self._messages.append(message | stamp(time))

    def _close_calls(self) -> None:
        """Exports omit some tools' results. An empty one keeps the call from being taken as interrupted."""
        for call_id in list(self._unanswered):
            self.result("", call_id=call_id)

    def _flush_reasoning(self) -> None:
        if self._reasoning:
            self._close_calls()
            self._add({"role": "assistant", "content": ""}, None)


def _function(name: str, arguments: Any) -> Message:
    data = parse_or_keep(arguments) if isinstance(arguments, str) else arguments
    named = data if isinstance(data, dict) else {"input": data} if data else {}
    return {"name": name, "arguments": json.dumps(named, ensure_ascii=False)}
