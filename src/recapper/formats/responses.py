"""OpenAI Responses items other than messages. One reply is several items, which stay together."""

import json

from recapper.formats.base import Edit
from recapper.formats.content import Part, media_of, parts_of, rewrite_content, sealed, string, text_of
from recapper.messages import Call, Message, ParsedMessage, Result


def claims(message: Message) -> bool:
    return "role" not in message and isinstance(message.get("type"), str)


def read(message: Message) -> ParsedMessage:
    kind = message["type"]
    if kind == "reasoning":
        parts = [*parts_of(message.get("summary")), *parts_of(message.get("content"))]
        shown = "\n".join(str(part.get("text", "")) for part in parts)
        return ParsedMessage("assistant", reasoning=max(shown, sealed(message.get("encrypted_content")), key=len))
    if "call_id" not in message:  # the provider's own tools, and its compactions
        return ParsedMessage("assistant", media=media_of([message]))
    if kind.endswith("_output"):
        output = message.get("output")
        result = Result(string(message, "call_id"), text_of(output) if _is_content(output) else "")
        return ParsedMessage("tool", results=(result,), media=media_of(output if _is_content(output) else [message]))
    key = _arguments_key(message)
    arguments = message[key] if key else json.dumps(message.get("action", message.get("operation", {})))
    return ParsedMessage(
        "assistant", calls=(Call(string(message, "call_id"), str(message.get("name", kind)), arguments),)
    )


def rewrite(message: Message, edit: Edit) -> Message:
    parsed = read(message)
    if parsed.results and _is_content(output := message.get("output")):
        return {**message, "output": rewrite_content(output, lambda _: edit.result(parsed.results[0]), edit.media)}
    if parsed.calls and (key := _arguments_key(message)):
        return {**message, key: edit.arguments(parsed.calls[0])}
    return message


def split(message: Message) -> tuple[list[Part], Message | None]:
    return [message], None


def result(call_message: Message, result: Result) -> Part:
    return {"type": f"{call_message['type']}_output", "call_id": result.id, "output": result.text}


def carry(results: list[Part]) -> list[Message]:
    return results


def is_reasoning(message: Message) -> bool:
    """A reasoning item is refused without the item after it, and that item without its reasoning."""
    return message.get("type") == "reasoning"


def _is_content(output: object) -> bool:
    return isinstance(output, str) or (isinstance(output, list) and all(isinstance(part, dict) for part in output))


def _arguments_key(message: Message) -> str | None:
    return next((key for key in ("arguments", "input") if isinstance(message.get(key), str)), None)
