"""Messages grouped into the units that a window may be cut between, with whatever was broken repaired."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from recapper.formats import format_of, read
from recapper.formats.content import Part
from recapper.formats.responses import is_reasoning
from recapper.messages import Message, ParsedMessage, Result
from recapper.text.language import Language, label, language_of
from recapper.text.markup import SOURCE, enclose

Treatment: TypeAlias = Literal["kept", "request", "previewed", "blanked", "warned", "repaired", "memory"]


@dataclass(frozen=True, slots=True)
class Item:
    message: Message
    parsed: ParsedMessage
    position: int  # of the original that it stands for, or follows
    treatment: Treatment = "kept"
    seam: bool = False  # it did not directly follow the item before it, so the two may be joined
    sources: tuple[int, ...] = ()  # the originals, where it was rebuilt from several


Unit: TypeAlias = list[Item]


def positions(unit: Unit) -> list[int]:
    return sorted({position for item in unit for position in item.sources or [item.position]})


def made_up(message: Message, position: int, treatment: Treatment = "repaired") -> Item:
    return Item(message, read(message), position, treatment, seam=True)


def user_item(text: str, position: int, treatment: Treatment = "repaired") -> Item:
    return made_up({"role": "user", "content": text}, position, treatment)


def units(items: Sequence[Item]) -> list[Unit]:
    found: list[Unit] = []
    said, seam = "", False
    for group in _groups(items):
        said = group[0].parsed.user_text or said
        whole = len(group) == 1 and group[0].parsed.role in ("user", "assistant")
        if whole and not (group[0].parsed.blank or group[0].parsed.calls):
            unit = group
        else:
            unit = _repaired(group, said or group[0].parsed.full_text)
        if unit:
            found.append([replace(unit[0], seam=True), *unit[1:]] if seam else unit)
        seam = not unit or unit[-1].treatment == "repaired"
    return found


def _groups(items: Sequence[Item]) -> Iterator[list[Item]]:
    """A reply, in however many items, with the results and system messages that come after its calls."""
    group: list[Item] = []
    for item in items:
        role, last = item.parsed.role, group[-1] if group else None
        if last and role == last.parsed.role == "assistant":
            belongs = "role" not in item.message or "role" not in last.message
        else:
            belongs = role in ("tool", "system") and any(member.parsed.calls for member in group)
        if not belongs and group:
            yield group
            group = []
        group.append(item)
    if group:
        yield group


def _repaired(group: list[Item], said: str) -> Unit:
    reply = [item for item in group if item.parsed.role == "assistant"]
    answers = [item for item in group if item.parsed.role == "tool"]
    reply = [item for item in reply if not item.parsed.blank or is_reasoning(item.message)]
    while reply and is_reasoning(reply[-1].message):
        reply.pop()
    if _answered(reply, answers):
        unit = [*reply, *answers]
    else:  # where none came, the results that are made up go before whatever the assistant said next
        end = max((n for n, item in enumerate(reply, 1) if item.parsed.calls and not answers), default=len(reply))
        unit = [*reply[:end], *_reanswered(reply[:end], answers, language_of(said)), *reply[end:]]
    for item in group:
        if item.parsed.role == "system" and not item.parsed.blank:
            unit.append(user_item(f"{label(language_of(said), 'aside')}\n{item.parsed.text}", item.position))
        elif item.parsed.role == "user":
            unit.append(user_item(label(language_of(said), "empty"), item.position))
    return unit


def _answered(reply: list[Item], answers: list[Item]) -> bool:
    """Every call has one result, in the call's own format and in as many messages as that format wants."""
    calls = [call.id for item in reply for call in item.parsed.calls]
    if sorted(calls) != sorted(result.id for item in answers for result in item.parsed.results):
        return False
    if not calls:
        return True
    format = format_of(next(item.message for item in reply if item.parsed.calls))
    same_format = all(format_of(item.message) is format for item in answers)
    return same_format and len(format.carry([{}] * len(calls))) == len(answers)


def _reanswered(reply: list[Item], answers: list[Item], language: Language) -> list[Item]:
    given: list[tuple[Result, Part, Item]] = []
    others: list[Message] = []
    for item in answers:
        parts, rest = format_of(item.message).split(item.message)
        given += [(result, part, item) for result, part in zip(item.parsed.results, parts, strict=True)]
        others += [rest] if rest else []
    results: list[Part] = []
    for caller in (item.message for item in reply if item.parsed.calls):
        format = format_of(caller)
        for call in read(caller).calls:
            if match := next((each for each in given if each[0].id == call.id), None):
                given.remove(match)
                result, part, item = match
                results.append(part if format_of(item.message) is format else format.result(caller, result))
            else:
                results.append(format.result(caller, Result(call.id, label(language, "interrupted"), error=True)))
    orphans = [f"{label(language, 'orphan')}\n{enclose(SOURCE, result.text)}" for result, _, _ in given]
    messages = [*(format.carry(results) if results else []), *({"role": "user", "content": text} for text in orphans)]
    sources = tuple(item.position for item in answers or reply[-1:])
    return [replace(made_up(message, sources[0]), sources=sources) for message in [*messages, *others]]
