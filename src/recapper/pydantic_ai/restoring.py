"""A context as Pydantic AI's messages. Whatever the core left alone is the history's own object."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any

from pydantic_ai import messages as pai

from recapper.formats.content import Part, is_text, parts_of
from recapper.messages import Message
from recapper.pydantic_ai.reading import AT, History
from recapper.view.report import Context


def request_messages(history: History, context: Context) -> list[pai.ModelMessage]:
    sent = {body.get(AT) for body in context.messages}
    gone = (part for at, parts in history.riders.items() if at and at not in sent for part in parts)
    opening = [*history.riders[None], *filter(_lasts, gone)]
    if facts := context.system.removeprefix(history.system).strip():
        opening.append(pai.SystemPromptPart(facts))

    owners = {id(part): m for m in history.messages if isinstance(m, pai.ModelRequest) for part in m.parts}
    found: list[pai.ModelMessage] = []
    riders: list[pai.ModelRequestPart] = []
    for is_request, bodies in groupby(context.messages, key=lambda body: body["role"] != "assistant"):
        if is_request:
            parts = [part for body in bodies for part in _request_parts(history, body, found[-1:])]
            found.append(_request([*opening, *parts, *riders], owners))
            opening, riders = [], []
            continue
        for body in bodies:
            found += [_request(riders, owners)] if riders else []
            found.append(_reply(history, body))
            riders = history.riders[body[AT]]
    return found + ([_request(riders, owners)] if riders else [])


def _lasts(part: pai.ModelRequestPart) -> bool:
    """Whether it still applies when the reply before it has left the context."""
    if isinstance(part, pai.CapabilityPart):
        return isinstance(part, pai.InstructionCapabilityPart) or part.compaction_survival is not None
    return not isinstance(part, pai.RetryFeedbackPart)


def _request(parts: list[pai.ModelRequestPart], owners: dict[int, pai.ModelRequest]) -> pai.ModelRequest:
    owner = next((owners[id(part)] for part in reversed(parts) if id(part) in owners), pai.ModelRequest([]))
    return owner if set(map(id, owner.parts)) == set(map(id, parts)) else replace(owner, parts=parts)


def _request_parts(history: History, body: Message, before: list[pai.ModelMessage]) -> Iterator[pai.ModelRequestPart]:
    made, source = history.source(body)
    if made == body:
        yield source
        return
    if body["role"] == "system":
        yield pai.SystemPromptPart(body["content"])
        return
    blocks = parts_of(body["content"])
    calls = {c.tool_call_id: c.tool_name for m in before if isinstance(m, pai.ModelResponse) for c in m.tool_calls}
    for block in blocks:
        if block["type"] == "tool_result":
            yield _result(history, block, calls[block["tool_use_id"]])
    if said := [block for block in blocks if block["type"] != "tool_result"]:
        items = list(_prompt_items(history, said))
        yield pai.UserPromptPart(items[0] if len(items) == 1 and isinstance(items[0], str) else items)


def _prompt_items(history: History, blocks: list[Part]) -> Iterator[Any]:
    for block in blocks:
        yield block["text"] if is_text(block) else history.source(block)[1]
        if mark := block.get("cache_control"):
            yield pai.CachePoint(ttl=mark["ttl"])


def _result(history: History, block: Part, tool: str) -> pai.ToolReturnPart:
    made, source = history.source(block)
    if isinstance(source, pai.ToolReturnPart) and made == block:
        return source
    content = _content(history, parts_of(block["content"]))
    if type(source) is pai.ToolReturnPart and source.tool_kind is None:
        return replace(source, content=content, tool_call_id=block["tool_use_id"])
    # A part of a particular kind promises content of that kind's type.
    return pai.ToolReturnPart(tool, content, block["tool_use_id"], outcome=source.outcome if source else "interrupted")


def _content(history: History, blocks: list[Part]) -> Any:
    items = [block["text"] if is_text(block) else history.source(block)[1] for block in blocks]
    return "\n\n".join(items) if all(map(is_text, blocks)) else items


def _reply(history: History, body: Message) -> pai.ModelResponse:
    def restored(block: Part) -> Any:
        made, source = history.source(block)
        if made == block:
            return source
        if isinstance(source, pai.ToolCallPart):
            return replace(source, args=block["input"], tool_call_id=block["id"])
        return pai.TextPart(block["text"]) if is_text(block) else source

    reply: pai.ModelResponse = history.source(body)[1]
    if history.source(body)[0] == body:
        return reply
    return replace(reply, parts=[restored(b) for b in parts_of(body["content"]) if AT in b or is_text(b)])
