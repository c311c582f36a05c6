"""From an arrangement and its notes to the list that is sent."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import takewhile
from typing import Any, TypeVar, cast

from recapper.formats.content import join
from recapper.formats.tidy import tidy
from recapper.messages import Message
from recapper.view.arrangement import Arrangement, opens_turn
from recapper.view.units import Item, Treatment, user_item

T = TypeVar("T")


def render(arranged: Arrangement, block: str, attached: str, *, join_memory: bool) -> list[Item]:
    """The request, the block, then the window. A block that is not to be joined goes first, on its own."""
    pinned = [replace(item, seam=True) for unit in arranged.pinned for item in unit]
    recent = [item for unit in arranged.recent for item in unit]
    if recent and (pinned or block):
        recent[0] = replace(recent[0], seam=join_memory or bool(pinned))
    newest = next((unit[0].position for unit in reversed(arranged.units) if opens_turn(unit)), 0)
    if attached:
        pinned, recent = (
            [_attach(i, attached) if i.position == newest else i for i in part] for part in (pinned, recent)
        )
    if not block:
        return _joined([*filter(None, [arranged.opening]), *pinned, *recent])
    memory = user_item(block, 0, "memory")
    if not join_memory:
        return [memory, *_joined([*pinned, *recent])]
    request = list(takewhile(lambda item: item.parsed.role == "user", pinned))
    return _joined([*request, memory, *pinned[len(request) :], *recent])


def system_message(given: Sequence[Message], notes: str) -> list[Message]:
    """One message or none, since many chat templates refuse a second."""
    parts = [message for message in map(tidy, given) if not _is_blank(message.get("content"))]
    if notes:
        parts.append({"role": parts[0]["role"] if parts else "system", "content": notes})
    return [reduce(join, parts) | {"role": parts[0]["role"]}] if parts else []


def copied(value: T) -> T:
    """The caller may change what it is given."""
    if isinstance(value, dict):
        return cast("T", {key: item if isinstance(item, str) else copied(item) for key, item in value.items()})
    return cast("T", [copied(item) for item in value]) if isinstance(value, list) else value


def _is_blank(content: Any) -> bool:
    return not (content.strip() if isinstance(content, str) else content)


def _attach(item: Item, text: str) -> Item:
    return replace(item, message=join(item.message, {"content": text}))


def _joined(items: list[Item]) -> list[Item]:
    """Where recapper has put two user messages side by side they become one, so that roles still alternate."""
    found: list[Item] = []
    for item in items:
        if item.seam and found and found[-1].message.get("role") == item.message.get("role") == "user":
            last = found.pop()
            treatment: Treatment = "memory" if "memory" in (last.treatment, item.treatment) else "repaired"
            item = replace(last, message=join(last.message, item.message), position=item.position, treatment=treatment)
        found.append(item)
    return found
