"""From everything that was noted and commanded to what holds now."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from recapper.notes.commands import FORGETS, Command, commands_within_reach
from recapper.notes.episodes.episode import TaskEnd
from recapper.notes.facts.fact import Fact, Facts, Rule, Statement
from recapper.notes.identifiers.finding import Identifiers, listed
from recapper.notes.progress import covered
from recapper.notes.promises.promise import Promise, Remark
from recapper.notes.signals.signal import UrgentSignal
from recapper.notes.tickets.outcome import TicketOutcome
from recapper.store.notes import ALL, Note, Notes
from recapper.text.fingerprints import without_values

# A context is drawn from the newest of each, so that a compaction costs the same however long the log is.
_NEWEST_FACTS, _NEWEST_RULES = 5000, 500
_HISTORY = 20
_CARRIED: tuple[type[Note], ...] = (Rule, Fact, Promise, Remark, UrgentSignal, TicketOutcome)


def facts_in_force(notes: Notes) -> Facts:
    """Every kind of fact, from this conversation and from the user's others."""
    found: list[Fact | Command] = [*commands_within_reach(notes), *_rules(notes, ALL)]
    found += [*notes.read(Fact), *notes.elsewhere(Fact)]
    found += [*notes.read(Statement, after=covered(notes, "facts")), *notes.elsewhere(Statement)]
    for note in (*notes.read(Identifiers), *notes.elsewhere(Identifiers)):
        found += _identifier_facts(note)
    return _folded(_in_order(found))


def keyed_facts(notes: Notes, through: int = ALL) -> Facts:
    """The facts that have a key: this conversation's as far as a position, and those of the user's others."""
    return _folded(_keyed(notes, through))


def changed_facts(notes: Notes) -> list[Fact]:
    """The keyed facts that once had another value. One that was withdrawn has an empty value."""
    return [fact for fact in _latest(_keyed(notes, ALL)) if fact.history]


def rules_in_force(notes: Notes, through: int = ALL, unwritten: Sequence[Rule] = ()) -> list[Rule]:
    """A rule that the program has pinned or corrected is a keyed fact from then on."""
    stored = _in_order([*commands_within_reach(notes), *_rules(notes, through)])
    found = [rule for rule in _folded([*stored, *unwritten[-_NEWEST_RULES:]]) if isinstance(rule, Rule)]
    first = next((number for number, rule in enumerate(found) if not rule.amends), len(found))
    return found[first:]


def last_from_elsewhere(notes: Notes) -> int:
    """A number that changes when another of the user's conversations gains or loses a note that is carried over."""
    return max((note.id for kind in _CARRIED for note in notes.elsewhere(kind, newest=1)), default=0)


def pinned_facts(notes: Notes) -> list[Fact]:
    return [fact for fact in _folded(_in_order(commands_within_reach(notes))) if fact.pinned]


def fact_named(notes: Notes, key: str) -> Fact | None:
    """The fact in force with this key. Only a quotation takes a look through the whole log."""
    if key.startswith(("instruction.", "statement.", "identifier.")):
        return facts_in_force(notes).get(key)
    commands = {command.id: command for command in (*notes.find_all(Command, key), *notes.ranked(Command, FORGETS))}
    return _folded(_in_order([*commands.values(), *notes.find_all(Fact, key)])).get(key)


def _keyed(notes: Notes, through: int) -> Iterator[Fact | Command]:
    stored = [*notes.read(Fact, through=through, newest=_NEWEST_FACTS), *notes.elsewhere(Fact, newest=_NEWEST_FACTS)]
    return _in_order([*commands_within_reach(notes), *stored])


def _rules(notes: Notes, through: int) -> list[Rule]:
    """Those within their scope."""
    own = notes.read(Rule, through=through, newest=_NEWEST_RULES)
    ends = notes.read(TaskEnd, through=through, newest=1) if any(rule.scope == "task" for rule in own) else []
    task_began = ends[0].position if ends and ends[0].result == "success" else 0
    lasting = [rule for rule in notes.elsewhere(Rule, newest=_NEWEST_RULES) if rule.scope == "always"]
    return [*(rule for rule in own if rule.scope != "task" or rule.position > task_began), *lasting]


def _folded(found: Iterable[Fact | Command]) -> Facts:
    """The facts that hold. An identifier goes when the fact that held it has moved on."""
    latest = _latest(found)
    keyed = [fact for fact in latest if fact.kind == "fact"]
    stale = {old.value for fact in keyed for old in fact.history} - {fact.value for fact in keyed}
    return Facts(fact for fact in latest if fact.value and not (fact.kind == "identifier" and fact.value in stale))


def _latest(found: Iterable[Fact | Command]) -> list[Fact]:
    """A newer value takes the place of an older, except that only the program can replace what it pinned."""
    latest: dict[str, Fact] = {}
    for note in found:
        if isinstance(note, Command) and note.action in ("forget", "resolve"):
            if note.action == "forget":
                latest = {key: fact for key, fact in latest.items() if not _forgets(note, fact)}
            continue
        new = _commanded(note, latest.get(note.key)) if isinstance(note, Command) else note
        old = latest.get(new.key)
        repeated = old and old.value == new.value and new.kind in ("fact", "identifier")
        if old and (repeated or old.pinned) and new.writer != "program":
            continue
        if old:
            del latest[new.key]
            earlier = (*old.history, replace(old, history=())) if old.value not in ("", new.value) else old.history
            new = replace(new, history=earlier[-_HISTORY:])
        latest[new.key] = new
    return list(latest.values())


def _forgets(command: Command, fact: Fact) -> bool:
    """Whatever else gives the same value goes with a fact, unless the program gave that too."""
    if fact.key == command.key:
        return True
    texts = (fact.value, f"{fact.key}: {fact.value}")  # Its key tells an age of 23 from a quantity of 23.
    return fact.writer != "program" and all(without_values(text, command.fingerprints, "") != text for text in texts)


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
        author="",
        writer="model" if command.action == "remember" else "program",
        pinned=command.action == "pin" or (command.action == "correct" and bool(old and old.pinned)),
    )


def _in_order(found: Iterable[Fact | Command]) -> Iterator[Fact | Command]:
    """Each conversation in the order of its log, and conversations interleaved by time.

    A note with no time comes after whatever was stored before it.
    """
    by_conversation: dict[str, list[Fact | Command]] = defaultdict(list)
    times: dict[int, float] = {}
    latest = float("-inf")
    for note in sorted(found, key=lambda note: note.id):
        by_conversation[note.conversation].append(note)
        times[note.id] = note.time.timestamp() if note.time else latest
        latest = max(latest, times[note.id])

    def timed(notes: list[Fact | Command]) -> Iterator[tuple[float, int, Fact | Command]]:
        now = float("-inf")
        # The log may have been shortened between two commands, but the later of them is still the later.
        commands = sorted((note for note in notes if isinstance(note, Command)), key=lambda command: command.id)
        given = dict(zip((c.id for c in commands), accumulate((c.after for c in commands), max), strict=True))
        for note in sorted(notes, key=lambda n: (given.get(n.id, n.position), n.id in given, n.id)):
            now = max(now, times[note.id])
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
