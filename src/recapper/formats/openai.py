"""OpenAI Chat Completions, and the plain role-and-content messages that all formats share."""

import json

from recapper.formats.base import Edit
from recapper.formats.content import Part, media_of, parts_of, rewrite_content, string, text_of
from recapper.messages import Call, Message, ParsedMessage, Result, Role

_ROLES: dict[str, Role] = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}
_REASONING = ("reasoning_content", "reasoning")


def claims(message: Message) -> bool:
    return "role" in message


def read(message: Message) -> ParsedMessage:
    content, role = message.get("content"), message["role"]
    if role == "tool":
        failed = message.get("is_error") is True or message.get("status") == "error"
        result = Result(string(message, "tool_call_id"), text_of(content), failed)
        return ParsedMessage("tool", results=(result,), media=media_of(content))
    if not isinstance(role, str) or role not in _ROLES:
        raise TypeError(f"the role must be system, developer, user, assistant or tool, not {role!r:.40}")
    calls = tuple(map(_call, parts_of(message.get("tool_calls") or [])))
    if calls and role != "assistant":
        raise TypeError("only an assistant message can have tool_calls")
    return ParsedMessage(
        _ROLES[role],
        text_of(content) or str(message.get("refusal") or ""),
        calls,
        name=name if isinstance(name := message.get("name"), str) else None,
        reasoning="".join(text for key in _REASONING if isinstance(text := message.get(key), str)),
        media=media_of(content) + (media_of([message["audio"]]) if message.get("audio") else 0),
    )


def rewrite(message: Message, edit: Edit) -> Message:
    parsed, new = read(message), dict(message)
    change = (lambda _: edit.result(parsed.results[0])) if parsed.results else edit.text
    if "content" in message:
        new["content"] = rewrite_content(message["content"], change, edit.media)
    if parsed.calls:
        new["tool_calls"] = [_with_arguments(call, edit.arguments(_call(call))) for call in message["tool_calls"]]
    return new | {key: edit.text(message[key]) for key in _REASONING if isinstance(message.get(key), str)}


def split(message: Message) -> tuple[list[Part], Message | None]:
    return [message], None


def result(call_message: Message, result: Result) -> Part:
    return {"role": "tool", "tool_call_id": result.id, "content": result.text}


def carry(results: list[Part]) -> list[Message]:
    return results


def _keys(call: Part) -> tuple[str, str]:
    return ("custom", "input") if call.get("type") == "custom" else ("function", "arguments")


def _call(call: Part) -> Call:
    holder, key = _keys(call)
    if not isinstance(body := call.get(holder), dict):
        raise TypeError(f"a tool call needs a {holder!r} object with its name and {key}")
    given = body.get(key) or ""
    arguments = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
    return Call(string(call, "id"), string(body, "name"), arguments)


def _with_arguments(call: Part, arguments: str) -> Part:
    holder, key = _keys(call)
    return call if arguments == _call(call).arguments else {**call, holder: {**call[holder], key: arguments}}
