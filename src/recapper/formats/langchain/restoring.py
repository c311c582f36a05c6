"""A context's messages as LangChain's. Whatever the core left alone is the very object that came in."""

import json
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from recapper.formats.content import Part
from recapper.formats.langchain.reading import KEY, MIRRORS, body_of, extras_of
from recapper.messages import Message, parse_or_keep
from recapper.text.markup import MEMORY


def from_core(
    bodies: Iterable[Message],
    originals: Iterable[BaseMessage],
    unchanged: Callable[[Message, Message], bool] = operator.eq,
) -> list[BaseMessage]:
    """An original is known by its id, by the call that it answers, or else by all that it says."""
    known = {message.id or _key(body_of(message)): message for message in originals}

    def restored(body: Message) -> BaseMessage:
        original = known.get(body.get("id") or _key(body)) if "id" in body else None
        return original if original and unchanged(body_of(original), body) else rebuilt(body, original)

    return [restored(piece) for body in bodies for piece in _pieces(body)]


def rebuilt(body: Message, original: BaseMessage | None = None) -> BaseMessage:
    """The original, where there is one, has the extras that JSON cannot carry."""
    extras = extras_of(original) if original else body.get(KEY, {})
    fields = {"content": body["content"], "id": body.get("id"), "name": body.get("name"), **extras}
    match body["role"]:
        case "assistant":
            return _reply(body, fields)
        case "tool":
            return ToolMessage(tool_call_id=body["tool_call_id"], status=body.get("status", "success"), **fields)
        case "system" | "developer":
            return SystemMessage(**fields)
    if "id" not in body and str(body["content"]).startswith(f"<{MEMORY}>"):
        fields["additional_kwargs"] = {"lc_source": "summarization"}  # as LangChain marks its own summary
    return HumanMessage(**fields)


def _key(body: Message) -> str:
    return json.dumps([body.get("tool_call_id") or body, body.get(KEY)], sort_keys=True)


def _pieces(body: Message) -> Iterator[Message]:
    """Results that Anthropic's shape holds in one message are one message each."""
    blocks = body["content"] if body["role"] == "user" and isinstance(body["content"], list) else []
    results = [block for block in blocks if block.get("type") == "tool_result"]
    for block in results:
        rest = {key: value for key, value in block.items() if key not in ("type", "tool_use_id", "is_error")}
        failed = {"status": "error"} if block.get("is_error") else {}
        yield {"role": "tool", "tool_call_id": block["tool_use_id"], "content": "", **rest, **failed}
    if not results:
        yield body
    elif others := [block for block in blocks if block not in results]:
        yield {**body, "content": others}


def _reply(body: Message, fields: dict[str, Any]) -> AIMessage:
    calls = [(call, call["function"]["name"], call["function"]["arguments"]) for call in body.get("tool_calls", ())]
    if isinstance(blocks := body["content"], list):
        uses = [block for block in blocks if block.get("type") == "tool_use"]
        calls += [(use, use["name"], json.dumps(use["input"], ensure_ascii=False)) for use in uses]
        fields["content"] = [block.get(KEY, block) for block in blocks if block.get("type") != "tool_use"]
    if mirrors := [_mirror(call[KEY], call["id"], arguments) for call, _, arguments in calls if KEY in call]:
        fields["content"] = [*fields["content"], *mirrors]
    if "reasoning_content" in body:
        fields["additional_kwargs"] = fields.get("additional_kwargs", {}) | {
            "reasoning_content": body["reasoning_content"]
        }
    valid, invalid = [], []
    for call, name, arguments in calls:
        if isinstance(parsed := parse_or_keep(arguments), dict):
            valid.append({"id": call["id"], "name": name, "args": parsed})
        else:
            invalid.append({"id": call["id"], "name": name, "args": arguments})
    return AIMessage(**fields, tool_calls=valid, invalid_tool_calls=invalid)


def _mirror(block: Part, id: str, arguments: str) -> Part:
    """With the call's id and arguments as they now are, since a provider may be sent this copy of them."""
    block = {**block, "call_id" if "call_id" in block else "id": id}
    kind, parsed = block["type"], parse_or_keep(arguments)
    if kind == "custom_tool_call" and isinstance(parsed, dict):
        return {**block, "input": parsed.get("__arg1", arguments)}
    return {**block, MIRRORS[kind]: parsed if kind in ("tool_use", "tool_call") else arguments}
