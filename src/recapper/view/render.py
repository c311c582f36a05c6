"""From an arrangement and its notes to the list that is sent."""

from collections.abc import Mapping, Sequence
from itertools import takewhile

from recapper.formats.content import join
from recapper.messages import Message
from recapper.view.arrangement import Arrangement, opens_turn
from recapper.view.items import Item, Treatment, made_up


def render(arranged: Arrangement, block: str, attached: Mapping[int, str], *, join_memory: bool) -> list[Item]:
    """The request, the block, then the recent messages. A block that is not to be joined goes first, on its own.

    Only a provider's own summary comes before all of them, since the provider ignores or refuses what precedes it.
    """
    head, units = arranged.summary, arranged.recent
    if arranged.opens_with_summary:
        head, units = units[0], units[1:]
    retained = [item._replace(after_gap=True) for unit in arranged.retained for item in unit]
    recent = [item for unit in units for item in unit]
    if recent and (retained or block):
        recent[0] = recent[0]._replace(after_gap=join_memory or bool(retained))
    notes = {position: arranged.format.user_message(text) for position, text in attached.items()}
    retained, recent = (_with_attachments(part, notes) for part in (retained, recent))

    if not block:
        items = _joined([*head, *filter(None, [arranged.opening]), *retained, *recent])
    elif join_memory:
        request = list(takewhile(lambda item: item.parsed.role == "user", retained))
        items = _joined([*head, *request, _memory(arranged, block), *retained[len(request) :], *recent])
    else:
        items = [*head, _memory(arranged, block), *_joined([*retained, *recent])]
    return _with_changes(items, arranged.changes, len(head))


def _memory(arranged: Arrangement, block: str) -> Item:
    return made_up(arranged.format.user_message(block), 0, "memory")


def _with_attachments(items: list[Item], notes: Mapping[int, Message]) -> list[Item]:
    return [
        item._replace(message=join(item.message, notes[item.position]))
        if item.position in notes and opens_turn([item])
        else item
        for item in items
    ]


def _joined(items: list[Item]) -> list[Item]:
    """Where recapper has put two user messages side by side they become one, so that roles still alternate."""
    found: list[Item] = []
    for item in items:
        if item.after_gap and found and found[-1].message.get("role") == item.message.get("role") == "user":
            last = found.pop()
            treatment: Treatment = "memory" if "memory" in (last.treatment, item.treatment) else "repaired"
            item = last._replace(message=join(last.message, item.message), position=item.position, treatment=treatment)
        found.append(item)
    return found


def _with_changes(items: list[Item], changes: Sequence[Item], start: int) -> list[Item]:
    """Changes of tools go after the first user turn, as Anthropic takes them only between that and a reply."""
    if not changes:
        return items
    place = next((n for n in range(start, len(items)) if items[n].parsed.role != "user"), len(items))
    return [*items[:place], *changes, *items[place:]]
