"""LangChain's messages in the formats that the core reads. `restoring` is the way back.

Each result holds enough to rebuild its message, since under `trim_state` the store has the only copy.
"""

import json
from collections.abc import Iterable
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ChatMessage, SystemMessage, ToolMessage
from pydantic_core import PydanticSerializationError, to_jsonable_python

from recapper.formats.content import Part
from recapper.messages import Message, parse_or_keep

OUR_ID = "recapper-"  # begins the id of a message that recapper wrote and put in a graph's state
KEY = "langchain"  # holds what only LangChain has a use for
_METADATA = ("additional_kwargs", "response_metadata", "usage_metadata")
# Content blocks that repeat one of the message's tool calls, and where each has the arguments.
MIRRORS = {
    "tool_use": "input",
    "tool_call": "args",
    "invalid_tool_call": "args",
    "function_call": "arguments",
    "custom_tool_call": "input",
}


def to_core(messages: Iterable[BaseMessage]) -> list[Message]:
    """Anthropic's shape carries all the results of one reply in one message."""
    bodies: list[Message] = []
    results: list[Part] | None = None
    for body in map(body_of, messages):
        if body["role"] != "tool":
            results = [] if body["role"] == "assistant" and _uses_tools(body["content"]) else None
        elif results is not None:
            results.append(_result_block(body))
            if len(results) > 1:
                continue
            body = {"role": "user", "content": results}
        bodies.append(body)
    return bodies


def body_of(message: BaseMessage) -> Message:
    content = message.content
    body: Message = {"role": "user", "content": content if isinstance(content, str) else _blocks(content)}
    if message.name:
        body["name"] = message.name
    if not is_ours(message):
        body["id"] = message.id
        if extras := extras_of(message):
            body[KEY] = {name: jsonable(value) for name, value in extras.items()}
    if isinstance(message, AIMessage):
        return _reply(message, body)
    if isinstance(message, ToolMessage):
        failed = {"status": "error"} if message.status == "error" else {}
        return body | {"role": "tool", "tool_call_id": message.tool_call_id} | failed
    if isinstance(message, SystemMessage):
        return body | {"role": "system"}
    return body | {"role": message.role} if isinstance(message, ChatMessage) else body


def is_ours(message: BaseMessage) -> bool:
    return (message.id or "").startswith(OUR_ID)


def jsonable(value: Any) -> Any:
    """An object with no JSON form is named by its type: its repr may hold an address, and so differ on each call."""
    try:
        return to_jsonable_python(value, bytes_mode="base64", inf_nan_mode="null", fallback=lambda o: type(o).__name__)
    except (ValueError, PydanticSerializationError):  # something in it holds itself, or fails to serialise
        return type(value).__name__


def extras_of(message: BaseMessage) -> dict[str, Any]:
    fields = vars(message)
    found = {name: fields[name] for name in _METADATA if fields.get(name)}
    # An artifact may be an array or a data frame, which refuse to be true or false.
    return found if fields.get("artifact") is None else found | {"artifact": fields["artifact"]}


def _blocks(content: list[Any]) -> list[Part]:
    return [{"type": "text", "text": block} if isinstance(block, str) else jsonable(block) for block in content]


def _reply(message: AIMessage, body: Message) -> Message:
    body["role"] = "assistant"
    if isinstance(message.additional_kwargs.get("reasoning_content"), str):
        body["reasoning_content"] = body[KEY]["additional_kwargs"].pop("reasoning_content")
    mirrors: dict[object, Part] = {}
    signed = False
    if isinstance(blocks := body["content"], list):
        provider = message.response_metadata.get("model_provider")
        mirrors = {b.get("call_id") or b.get("id"): b for b in blocks if b.get("type") in MIRRORS}
        body["content"] = [_thinking(b, provider) or b for b in blocks if b.get("type") not in MIRRORS]
        signed = provider == "anthropic" or any(_thinking(block, provider) for block in blocks)
    calls = [_call(call, mirrors) for call in (*message.tool_calls, *message.invalid_tool_calls)]
    if signed:
        body["content"] += map(_tool_use, calls)
    elif calls:
        body["tool_calls"] = calls
    return body


def _thinking(block: Part, provider: object) -> Part | None:
    """Claude's thinking, however LangChain spells it, as the block that the core knows when to strip."""
    match block:
        case {"type": "thinking" | "redacted_thinking"}:
            return block
        case {"type": "non_standard", "value": {"type": "redacted_thinking"} as inner}:
            return {**inner, KEY: block}
        case {"type": "reasoning", "extras": {"signature": signature}} if provider == "anthropic":
            return {"type": "thinking", "thinking": block.get("reasoning", ""), "signature": signature, KEY: block}
        case {"type": "reasoning_content", "reasoning_content": {"signature": signature} as inner}:  # Bedrock
            return {"type": "thinking", "thinking": inner.get("text", ""), "signature": signature, KEY: block}
    return None


def _call(call: Any, mirrors: dict[object, Part]) -> Part:
    given = call["args"]
    arguments = json.dumps(jsonable(given), ensure_ascii=False) if isinstance(given, dict) else given or ""
    found = {
        "id": call["id"] or "",
        "type": "function",
        "function": {"name": call["name"] or "", "arguments": arguments},
    }
    if mirror := mirrors.get(call["id"]):
        found[KEY] = {
            key: value for key, value in mirror.items() if key not in (MIRRORS[mirror["type"]], "partial_json")
        }
    return found


def _tool_use(call: Part) -> Part:
    given = parse_or_keep(call["function"]["arguments"])
    block = {"type": "tool_use", "id": call["id"], "name": call["function"]["name"]}
    return block | {"input": given if isinstance(given, dict) else {}} | ({KEY: call[KEY]} if KEY in call else {})


def _uses_tools(content: str | list[Part]) -> bool:
    return isinstance(content, list) and any(block.get("type") == "tool_use" for block in content)


def _result_block(body: Message) -> Part:
    rest = {key: value for key, value in body.items() if key not in ("role", "tool_call_id", "status")}
    return {"type": "tool_result", "tool_use_id": body["tool_call_id"], "is_error": "status" in body, **rest}
