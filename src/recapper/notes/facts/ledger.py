"""From everything that was noted and ordered to what holds now."""

import heapq
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from recapper.notes.commands import Command, commands_within_reach
from recapper.notes.facts.fact import SYSTEM, Fact, Facts
from recapper.notes.identifiers.finding import Identifiers, listed
from recapper.notes.progress import covered
from recapper.store.notes import ALL, Notes

FACTS_PASS = "facts"
# How many notes of each shelf a context is drawn from: the newest, and the weightiest.
_BOUNDS: dict[str, tuple[int, int]] = {"fact": (5000, 0), "instruction": (500, 0), "statement": (200, 100)}
_IDENTIFIER_BOUNDS = (80, 40)
_HISTORY = 20


def facts_in_force(notes: Notes, through: int = ALL, *, bounded: bool = False) -> Facts:
    """This conversation's as far as a position, and those of the user's other conversations."""
    found: list[Fact | Command] = [*commands_within_reach(notes)]
    modelled = covered(notes, FACTS_PASS)
    for record_type, (newest, best) in _BOUNDS.items():
        bounds = (newest, best) if bounded else (ALL, 0)
        facts = notes.sample(Fact, record_type, modelled if record_type == "statement" else 0, through, *bounds)
        found += [fact for fact in facts if fact.weight != SYSTEM or fact.conversation == notes.conversation]
    for note in notes.sample(Identifiers, "identifier", 0, through, *(_IDENTIFIER_BOUNDS if bounded else (ALL, 0))):
        found += _identifier_facts(note)
    return _folded(_in_order(found))


def heard_elsewhere(notes: Notes) -> int:
    """Changes when another of the user's conversations gains or loses an instruction or a keyed fact."""
    return max(
        (f.id for record_type in ("instruction", "fact") for f in notes.elsewhere(Fact, record_type, newest=1)),
        default=0,
    )


def fact_named(notes: Notes, key: str) -> Fact | None:
    """Only an old quotation takes a look through the whole log."""
    return facts_in_force(notes, bounded=not key.startswith(("statement.", "identifier."))).get(key)


def instructions_in_force(notes: Notes, unwritten: Sequence[Fact]) -> Facts:
    stored = notes.sample(Fact, "instruction", 0, ALL, *_BOUNDS["instruction"])
    return _folded([*_in_order(stored), *unwritten[-_BOUNDS["instruction"][0] :]])


def _folded(found: Iterable[Fact | Command]) -> Facts:
    """A newer value takes the place of an older, except that only the program can replace what it pinned.

    An identifier goes when the fact that held it has moved on.
    """
    latest: dict[str, Fact] = {}
    for note in found:
        if isinstance(note, Command) and note.action in ("forget", "resolve"):
            latest = {key: fact for key, fact in latest.items() if not _forgets(note, fact)}
            continue
        new = _commanded(note, latest.get(note.key)) if isinstance(note, Command) else note
        old = latest.get(new.key)
        repeated = old and old.value == new.value and new.kind != "statement"  # a statement moves to its new place
        if old and (repeated or old.pinned) and new.writer != "program":
            continue
        if old:
            del latest[new.key]
            earlier = (*old.history, replace(old, history=())) if old.value not in ("", new.value) else old.history
            new = replace(new, history=earlier[-_HISTORY:])
        latest[new.key] = new
    keyed = [fact for fact in latest.values() if fact.kind == "fact"]
    stale = {old.value for fact in keyed for old in fact.history} - {fact.value for fact in keyed}
    return Facts(f for f in latest.values() if f.value and not (f.kind == "identifier" and f.value in stale))


def _forgets(command: Command, fact: Fact) -> bool:
    """The quotations that say the same thing go with a fact."""
    distinctive = len(command.value) >= (4 if command.value.isascii() else 2)
    said = fact.kind in ("statement", "identifier") and _holds(fact.value, command.value)
    same = distinctive and (said or (fact.kind == "identifier" and _holds(command.value, fact.value)))
    return command.action == "forget" and (fact.key == command.key or same)


def _holds(text: str, words: str) -> bool:
    return words in text and bool(re.search(rf"(?<![A-Za-z0-9]){re.escape(words)}(?![A-Za-z0-9])", text))


def _commanded(command: Command, old: Fact | None) -> Fact:
    return Fact(
        position=command.position,
        start=command.start or command.after,
        time=command.time,
        conversation=command.conversation,
        id=command.id,
        kind=old.kind if old else "fact",
        key=command.key,
        value=command.value,
        quote=command.quote,
        writer="model" if command.action == "remember" else "program",
        pinned=command.action == "pin" or (command.action == "correct" and bool(old and old.pinned)),
    )


def _in_order(found: Iterable[Fact | Command]) -> Iterator[Fact | Command]:
    """Each conversation in the order of its log, and conversations interleaved by time."""
    by_conversation: dict[str, list[Fact | Command]] = defaultdict(list)
    for note in found:
        by_conversation[note.conversation].append(note)

    def timed(notes: list[Fact | Command]) -> Iterator[tuple[float, int, Fact | Command]]:
        now = float("-inf")
        # The log may have been shortened between two orders, but the later of them is still the later.
        commands = sorted((note for note in notes if isinstance(note, Command)), key=lambda command: command.id)
        given = dict(zip((o.id for o in commands), accumulate((o.after for o in commands), max), strict=True))
        for note in sorted(notes, key=lambda n: (given.get(n.id, n.position), n.id in given, n.id)):
            now = max(now, note.time.timestamp()) if note.time else now
            yield now, note.id, note

    merged = heapq.merge(*map(timed, by_conversation.values()), key=lambda item: item[:2])
    return (note for _, _, note in merged)


def _identifier_facts(note: Identifiers) -> Iterator[Fact]:
    for name, values in note.found.items():
        yield Fact(
            position=note.position,
            time=note.time,
            conversation=note.conversation,
            id=note.id,
            kind="identifier",
            value=", ".join(values),
            quote=listed({name: values}),
            subject=note.subject,
        )
