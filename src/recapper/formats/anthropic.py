"""Anthropic Messages, where calls, results and thinking are blocks of the content."""

import json

from recapper.formats.base import Edit
from recapper.formats.content import Part, media_of, parts_of, rewrite_content, sealed, string, text_of
from recapper.messages import Call, Message, ParsedMessage, Result

_THINKING = ("thinking", "redacted_thinking")
_OWNED = ("tool_use", "tool_result", *_THINKING)


def claims(message: Message) -> bool:
    content = message.get("content")
    blocks = content if isinstance(content, list) and not message.get("tool_calls") else ()
    return any(isinstance(block, dict) and block.get("type") in _OWNED for block in blocks)


def read(message: Message) -> ParsedMessage:
    blocks = parts_of(message["content"])
    calls = tuple(map(_call, _of_type(blocks, "tool_use")))
    answers = _of_type(blocks, "tool_result")
    if message.get("role") != ("user" if answers else "assistant") or (answers and calls):
        raise TypeError("tool_result blocks belong in a user message, tool_use and thinking in an assistant message")
    others = [block for block in blocks if block.get("type") not in _OWNED]
    return ParsedMessage(
        "tool" if answers else "assistant",
        text_of(others),
        calls,
        tuple(map(_result, answers)),
        reasoning="".join(map(_thought, _of_type(blocks, *_THINKING))),
        media=media_of(others) + sum(media_of(answer.get("content")) for answer in answers),
    )


def rewrite(message: Message, edit: Edit) -> Message:
    def rewritten(block: Part) -> Part:
        if block.get("type") == "tool_use":
            return {**block, "input": json.loads(edit.arguments(_call(block)))} if block.get("input") else block
        if block.get("type") == "tool_result" and block.get("content"):
            content = rewrite_content(block["content"], lambda _: edit.result(_result(block)), edit.media)
            return {**block, "content": content}
        return block

    blocks = rewrite_content(message["content"], edit.text, edit.media, _OWNED)
    return {**message, "content": list(map(rewritten, blocks))}


def split(message: Message) -> tuple[list[Part], Message | None]:
    rest = [block for block in message["content"] if block.get("type") != "tool_result"]
    return _of_type(message["content"], "tool_result"), {**message, "content": rest} if rest else None


def result(call_message: Message, result: Result) -> Part:
    return {"type": "tool_result", "tool_use_id": result.id, "content": result.text, "is_error": result.error}


def carry(results: list[Part]) -> list[Message]:
    return [{"role": "user", "content": results}]


def thinks(message: Message) -> bool:
    """Whether it holds thinking, which is valid only after the very messages that it first followed."""
    return claims(message) and bool(_of_type(message["content"], *_THINKING))


def without_thinking(message: Message) -> Message:
    if not thinks(message):
        return message
    return {**message, "content": [block for block in message["content"] if block.get("type") not in _THINKING]}


def _of_type(blocks: list[Part], *types: str) -> list[Part]:
    return [block for block in blocks if block.get("type") in types]


def _call(block: Part) -> Call:
    if not isinstance(given := block.get("input") or {}, dict):
        raise TypeError("the input of a tool_use block must be an object")
    return Call(string(block, "id"), string(block, "name"), json.dumps(given, ensure_ascii=False))


def _result(block: Part) -> Result:
    return Result(string(block, "tool_use_id"), text_of(block.get("content")), block.get("is_error") is True)


def _thought(block: Part) -> str:
    return max(str(block.get("thinking") or ""), sealed(block.get("signature") or block.get("data")), key=len)
