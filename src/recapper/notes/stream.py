"""Messages and raw events as one stream, in which each thing happens once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from recapper.formats import events
from recapper.messages import Call, Entry, Message, Result
from recapper.notes.calls import signature
from recapper.notes.text_calls import with_text_calls

LOOK_BACK = 100  # entries between a call and its result, or between two reports of one thing


class Step(NamedTuple):
    """A result, in the entry that brought it, with the call that it answers."""

    entry: Entry
    call: Call
    result: Result
    said: str = ""  # by the agent, as it made the call


@dataclass
class _Report:
    entry: Entry
    doubled: bool = False  # both the history and a recorder have told it


def distinct(entries: Sequence[Entry]) -> list[Entry]:
    """Each entry, less whatever a recorder or the history has already reported.

    A command in an agent's text is read as a call, and its output as the result.
    """
    entries = with_text_calls(entries)
    if all(entry.is_message for entry in entries):
        return list(entries)
    reports: dict[tuple[str, str], _Report] = {}

    def is_new(entry: Entry, kind: str, name: str) -> bool:
        first = reports.get((kind, name))
        if first and entry.position - first.entry.position <= LOOK_BACK:
            if first.entry.is_message != entry.is_message and not first.doubled:
                first.doubled = True
                return False
            if kind != "text" and not entry.is_message and not first.doubled:
                return False
        reports[kind, name] = _Report(entry)
        if kind == "call":  # some servers give every call the same id
            reports.pop(("result", name.partition(" ")[0]), None)
        return True

    def remainder(entry: Entry) -> Entry:
        old = entry.parsed
        new = replace(
            old,
            text=old.text if old.text and is_new(entry, "text", f"{old.role} {old.text.strip()}") else "",
            calls=tuple(c for c in old.calls if not c.id or is_new(entry, "call", f"{c.id} {signature(c)}")),
            results=tuple(r for r in old.results if not r.id or is_new(entry, "result", r.id)),
        )
        return entry if new == old else replace(entry, parsed=new)

    return list(map(remainder, entries))


def steps(entries: Sequence[Entry]) -> Iterator[Step]:
    """A result with no id answers the latest call that is waiting. A failure that answers none stands alone."""
    waiting: dict[str, list[tuple[Call, str]]] = {}  # the calls of one reply that share an id are answered in order
    replying = False
    for entry in entries:
        for call in entry.parsed.calls:
            earlier = waiting.pop(call.id, [])
            waiting[call.id] = [*(earlier if replying else []), (call, entry.parsed.text)]
            replying = entry.is_message
        replying = replying and entry.parsed.role == "assistant"
        for result in (result for result in entry.parsed.results if not result.partial):
            if calls := waiting.pop(id := _answered_id(result, waiting), None):
                waiting |= {id: calls[1:]} if calls[1:] else {}
                yield Step(entry, calls[0][0], result, calls[0][1])
            elif result.error and not entry.is_message:
                yield Step(entry, Call("", events.action_of(entry.body), ""), result)


def _answered_id(result: Result, waiting: dict[str, list[tuple[Call, str]]]) -> str:
    if result.name and result.id not in waiting:
        return next((id for id, calls in waiting.items() if calls[0][0].name == result.name), "")
    return result.id or next(reversed(waiting), "")


def as_events(entries: Sequence[Entry]) -> Iterator[Message]:
    for entry in distinct(entries):
        stamp = entry.time.isoformat() if entry.time else None
        if entry.is_message:
            yield from events.of_message(entry.parsed, stamp)
        elif not entry.parsed.blank or events.read(entry.body).blank:
            yield {**entry.body, "action_type": events.action_of(entry.body), "timestamp": stamp}
