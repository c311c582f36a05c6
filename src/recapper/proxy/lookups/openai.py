"""Rounds in OpenAI's Chat Completions API."""

from collections.abc import Iterator, Sequence

from recapper.messages import Call, Message, Result
from recapper.proxy.apis import Body
from recapper.proxy.deltas import add_delta, add_to_call, index_of_call
from recapper.proxy.lookups.rounds import NAMES, Rounds
from recapper.recall.tools import schemas

_PARAGRAPH = "\n\n"  # between the words of two rounds


class OpenAIRounds(Rounds):
    def __init__(self) -> None:
        self._earlier_text = ""
        self._id: str | None = None  # of the first chunk
        super().__init__()

    def _begin_round(self) -> None:
        super()._begin_round()
        self._message: Message = {"role": "assistant"}  # without its calls
        self._own_calls: dict[object, Body] = {}  # by their index in the upstream's reply
        self._client_indexes: dict[object, int] = {}

    @property
    def lookups(self) -> list[Call]:
        calls = ((call.get("id", ""), call["function"]) for call in self._own_calls.values())
        return [Call(id, function["name"], function.get("arguments") or "") for id, function in calls]

    def _take_reply(self, reply: Body) -> Body:
        choice = reply["choices"][0]
        message = dict(choice["message"])
        calls = message.pop("tool_calls", None) or []
        theirs = [call for call in calls if not _is_own(call)]
        self._message, self._calls_client = message, bool(theirs)
        self._own_calls = dict(enumerate(filter(_is_own, calls)))
        text = _PARAGRAPH.join(filter(None, [self._earlier_text, message.get("content")]))
        shown = message | ({"content": text} if text else {}) | ({"tool_calls": theirs} if theirs else {})
        return reply | {"choices": [choice | {"message": shown, "finish_reason": self._finish_reason(choice)}]}

    def _take_event(self, event: Body) -> Iterator[Body]:
        if "id" in event:
            self._id = self._id or event["id"]
            event = event | {"id": self._id}
        if not event.get("choices"):  # usage, or an error
            if not self.continues:
                yield event
            return
        choice = event["choices"][0]
        delta = self._take_delta(choice.get("delta") or {})
        if not (self.continues and not delta):
            yield event | {"choices": [choice | {"delta": delta, "finish_reason": self._finish_reason(choice)}]}

    def _take_delta(self, delta: Body) -> Body:
        """Returns the part of it that the client is to get."""
        shown = {name: value for name, value in delta.items() if name not in ("role", "tool_calls")}
        opens_paragraph = self._earlier_text and shown.get("content") and not self._message.get("content")
        add_delta(self._message, shown)
        if opens_paragraph:
            shown["content"] = _PARAGRAPH + shown["content"]
        if "role" in delta and self.number == 1:
            shown["role"] = delta["role"]
        for piece in delta.get("tool_calls") or []:
            index = index_of_call(piece)
            if index in self._own_calls or (index not in self._client_indexes and _is_own(piece)):
                add_to_call(self._own_calls, piece)
            else:
                self._calls_client = True
                place = self._client_indexes.setdefault(index, len(self._client_indexes))
                shown.setdefault("tool_calls", []).append(piece | {"index": place})
        return shown

    def _finish_reason(self, choice: Body) -> object:
        if self.continues:
            return None
        only_lookups = choice.get("finish_reason") == "tool_calls" and not self._calls_client
        return "stop" if only_lookups else choice.get("finish_reason")

    def _schemas(self) -> list[Body]:
        return [schema for schema in schemas("openai") if _is_own(schema)]

    def _exchange(self, results: Sequence[Result]) -> list[Message]:
        self._earlier_text = _PARAGRAPH.join(filter(None, [self._earlier_text, self._message.get("content")]))
        reply = {"content": None, **self._message, "tool_calls": list(self._own_calls.values())}
        return [reply, *({"role": "tool", "tool_call_id": result.id, "content": result.text} for result in results)]


def _is_own(call: Body) -> bool:
    return (call.get("function") or {}).get("name") in NAMES
