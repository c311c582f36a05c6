"""The ledger of calls that failed. Each note holds the whole record of one call so far."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse
from typing import ClassVar

from recapper.messages import Call
from recapper.notes.attempts.outcomes import why_failed
from recapper.notes.calls import describe, signature
from recapper.notes.files.access import quote_files
from recapper.notes.stream import Step
from recapper.store.notes import Note, Notes, hash_text
from recapper.text.clip import abridge
from recapper.text.credentials import redact
from recapper.text.language import Language, label, labelled
from recapper.text.salience import says_nothing
from recapper.text.sentences import sentences, squeeze

_MOST_ERRORS, _MOST_FIXES = 4, 8
_NEAR = 2  # steps between an edit and the failure that it is held to have led to


@dataclass(frozen=True, kw_only=True)
class Attempt(Note):
    """`start` is its first failure, and `position` its latest outcome."""

    RECORD_TYPE: ClassVar[str] = "attempt"

    key: str
    call_id: str = ""
    command: str
    errors: tuple[str, ...] = ()  # each different one, the latest last
    fixes: tuple[str, ...] = ()  # the edits that came just before a failure, and so did not cure it
    count: int = 0  # failures
    streak: int = 0  # failures since it last passed

    @property
    def error(self) -> str:
        return self.errors[-1]

    @property
    def passed(self) -> bool:
        return not self.streak

    @property
    def lookup(self) -> str:
        return self.key

    def line(self, language: Language) -> str:
        remarks = [f"#{self.start}"]
        remarks += [label(language, "times", count=self.count)] * (self.count > 1)
        remarks += [label(language, "passed")] * self.passed
        fixes = [labelled(language, label(language, "despite"), fix) for fix in self.fixes if not self.passed]
        return "\n  ".join([f"{self.command} → {'; '.join(self.errors)} ({', '.join(remarks)})", *fixes])


def record_of(notes: Notes, call: Call) -> Attempt | None:
    return notes.find(Attempt, _key(call))


def quote_attempts(notes: Notes, steps: Sequence[Step], first: int) -> Iterator[Attempt]:
    """For the steps from position `first` on. Those before it show what was being tried."""
    latest: dict[str, Attempt] = {}
    for n, (entry, call, result, _) in enumerate(steps):
        if entry.position < first:
            continue
        why = why_failed(call, result)
        key = _key(call if call.id or call.arguments else replace(call, arguments=why or ""))
        old = latest.get(key) or notes.find(Attempt, key)
        if why:
            old = old or Attempt(position=entry.position, key=key, command=describe(call))
            errors = (*(error for error in old.errors if error != why), why)[-_MOST_ERRORS:]
            fixes = tuple(dict.fromkeys([*old.fixes, *_fix_in(steps[max(n - _NEAR, 0) : n])]))[-_MOST_FIXES:]
            new = replace(old, errors=errors, fixes=fixes, count=old.count + 1, streak=old.streak + 1)
        elif old and not old.passed:
            new = replace(old, streak=0)
        else:
            continue
        latest[key] = replace(new, position=entry.position, time=entry.time, call_id=result.id)
        yield latest[key]


def ledger(attempts: Iterable[Attempt]) -> list[Attempt]:
    """The latest record of each call, in the order that they were first tried."""
    return sorted({attempt.key: attempt for attempt in attempts}.values(), key=lambda attempt: attempt.start)


def by_position(attempts: Iterable[Attempt]) -> dict[int, list[Attempt]]:
    found: dict[int, list[Attempt]] = {}
    for attempt in attempts:
        found.setdefault(attempt.position, []).append(attempt)
    return found


def _fix_in(steps: Sequence[Step]) -> list[str]:
    """The last edit among them, after the last words that the agent said of it."""
    for step in reversed(steps):
        if any(touch.changed for touch in quote_files([step])):
            plan = next(filterfalse(says_nothing, reversed(sentences(step.said[-1000:]))), "")
            return [f"{abridge(redact(squeeze(plan)), 100)} {describe(step.call, 30)}".strip()]
    return []


def _key(call: Call) -> str:
    return hash_text(signature(call), 8)
