"""The ledger of calls that failed. Each note holds the whole record of one call so far."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import filterfalse
from pathlib import PurePosixPath
from typing import ClassVar

from recapper.messages import Call
from recapper.notes.attempts.outcomes import Failure, failure_of, has_passed
from recapper.notes.attempts.reports import failed_tests
from recapper.notes.calls import describe, essentials, signature
from recapper.notes.files.access import paths_changed
from recapper.notes.files.edits import edit_in, is_revert
from recapper.notes.shell import COMMAND_KEYS, script_of
from recapper.notes.stream import Step
from recapper.store.notes import Note, Notes, hash_text
from recapper.text.clip import abridge
from recapper.text.credentials import redact
from recapper.text.language import Language, label, labelled
from recapper.text.salience import says_nothing
from recapper.text.sentences import sentences, squeeze

_MOST_ERRORS, _MOST_FIXES, _MOST_SET_UP = 4, 8, 8
_CHECKS = re.compile(
    r"(?<!la)test|jest|spec\b|build|compile|check(?!out)|lint|\b(?:make|tsc|mypy|ruff|tox|mvn|gradlew?|mocha)\b"
    r"|\b(?:cargo|go) (?:run|vet|clippy)\b"
)
# These change how long a command may take or how much it says, and not what it does.
_INCIDENTAL = re.compile(r" (?:-q+|-v+|--(?:quiet|verbose|tb=\w+)|--?[\w-]*(?:[tT]imeout|max-time)[= ]\d\w*)(?!\S)")
_VARIABLES = re.compile(r"\A(?:\w+=\S* )+")  # Adding them sets up, but other values make it other work.
_PROSE = re.compile(r"\.(?:md|rst|txt|log)$")
_RECENT = 50  # records in which another form of a call that passed is looked for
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
    streak: int = 0  # failures since it last passed or got better
    faults: int = 0  # failed tests or compiler errors in its latest failure, where the output tells
    work: str = ""  # the same for calls that differ only in their timeout or their filters

    @property
    def error(self) -> str:
        return self.errors[-1]

    @property
    def passed(self) -> bool:
        return not self.streak

    @property
    def lookup(self) -> str:
        return self.key

    def line(self, language: Language, handle: str = "") -> str:
        """`handle` says where it first failed, for a reader in another conversation."""
        remarks = [handle or f"#{self.start}"]
        remarks += [label(language, "times", count=self.count)] * (self.count > 1)
        remarks += [label(language, "passed")] * self.passed
        fixes = [labelled(language, label(language, "despite"), fix) for fix in self.fixes if not self.passed]
        errors = with_faults(label(language, "then").join(self.errors), self.faults, language)
        return "\n  ".join([f"{self.command} → {errors} ({', '.join(remarks)})", *fixes])


def with_faults(error: str, faults: int, language: Language) -> str:
    """One error must not pass for all that went wrong in its run."""
    return label(language, "with_faults", error=error, count=faults) if faults > 1 else error


def record_of(notes: Notes, call: Call) -> Attempt | None:
    return notes.find(Attempt, _key(call))


def is_check(call: Call) -> bool:
    """Whether it runs tests, a build or a linter."""
    return bool(_CHECKS.search(_work_of(call) if script_of(call) else call.name))


def quote_attempts(notes: Notes, steps: Sequence[Step], first: int) -> Iterator[Attempt]:
    """For the steps from position `first` on. Those before it show what was being tried."""
    records = _Records(notes)
    for n, (entry, call, result, _) in enumerate(steps):
        if entry.position < first:
            continue
        if failure := failure_of(call, result):
            key = _key(call if call.id or call.arguments else replace(call, arguments=failure.error))
            old = records.find(key) or Attempt(position=entry.position, key=key, command=describe(call))
            changed = [_failed_again(old, call, failure, steps[max(n - _NEAR, 0) : n])]
        else:
            changed = [replace(old, streak=0) for old in records.open_for(call) if has_passed(call, result)]
        for attempt in changed:
            yield records.keep(replace(attempt, position=entry.position, time=entry.time, call_id=result.id))


def ledger(attempts: Iterable[Attempt]) -> list[Attempt]:
    """The latest record of each call, in the order that they were first tried."""
    return sorted({attempt.key: attempt for attempt in attempts}.values(), key=lambda attempt: attempt.start)


def by_position(attempts: Iterable[Attempt]) -> dict[int, list[Attempt]]:
    found: dict[int, list[Attempt]] = {}
    for attempt in attempts:
        found.setdefault(attempt.position, []).append(attempt)
    return found


class _Records:
    """The latest record of each call, whether it is stored or about to be."""

    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._new: dict[str, Attempt] = {}

    def find(self, key: str) -> Attempt | None:
        return self._new.get(key) or self._notes.find(Attempt, key)

    def keep(self, attempt: Attempt) -> Attempt:
        self._new[attempt.key] = attempt
        if attempt.passed:
            self._open[attempt.work].discard(attempt.key)
        else:
            self._open[attempt.work].add(attempt.key)
        return attempt

    def open_for(self, call: Call) -> list[Attempt]:
        """The open records of this call, and of those that did the same work in another way."""
        keys = {_key(call)}.union(*(self._open.get(work, ()) for work in _works(call)))
        return [attempt for key in sorted(keys) if (attempt := self.find(key)) and not attempt.passed]

    @cached_property
    def _open(self) -> dict[str, set[str]]:
        """For each piece of work, the keys of the calls that may still be failing at it."""
        keys = defaultdict(set)
        for attempt in self._notes.read(Attempt, newest=_RECENT):
            keys[attempt.work].add(attempt.key)
        return keys


def _failed_again(old: Attempt, call: Call, failure: Failure, before: Sequence[Step]) -> Attempt:
    """Fewer faults than last time are progress: no edit is blamed, and the call is no repeat."""
    faults = failure.faults
    progress = not old.passed and 0 < faults < old.faults
    # Another error may mean that the edit cured the first, unless the tests go on failing.
    uncured = old.passed or failure.error == old.error or bool(old.faults and failed_tests(failure.output))
    is_to_blame = uncured and failure.has_cause and not (progress or failure.stopped)
    blamed = _fix_in(before, call, failure) if is_to_blame else []
    return replace(
        old,
        work=next(_works(call)),
        errors=(*(error for error in old.errors if error != failure.error), failure.error)[-_MOST_ERRORS:],
        fixes=tuple(dict.fromkeys([*(old.fixes if uncured else ()), *blamed]))[-_MOST_FIXES:],
        count=old.count + 1,
        streak=1 if progress else old.streak + 1,
        faults=faults,
    )


def _fix_in(steps: Sequence[Step], call: Call, failure: Failure) -> list[str]:
    """The last edit among them that bears on the call, after the last words that the agent said of it."""
    for step in reversed(steps):
        paths = [] if is_revert(edit_in(step.call)) else paths_changed(step)
        tested = [path for path in paths if is_check(call) and _may_be_tested(path, step, steps)]
        if tested or any(_is_named(path, call, failure) for path in paths):
            plan = next(filterfalse(says_nothing, reversed(sentences(step.said[-1000:]))), "")
            return [f"{abridge(redact(squeeze(plan)), 100)} {describe(step.call, 30)}".strip()]
    return []


def _is_named(path: str, call: Call, failure: Failure) -> bool:
    run = _work_of(call)
    return bool(run) and PurePosixPath(path).name in f"{run}\n{failure.output}"


def _may_be_tested(path: str, writing: Step, steps: Sequence[Step]) -> bool:
    """Prose is not. Nor is a script that was written whole and then run by itself, to try something out."""
    is_run = any(PurePosixPath(path).name in _work_of(step.call) for step in steps)
    return not (_PROSE.search(path) or (is_run and not edit_in(writing.call)))


def _work_of(call: Call) -> str:
    script = script_of(call)
    return " ".join(command.text for command in script.work) if script else ""


def _works(call: Call) -> Iterator[str]:
    """Hashes of what the call does, whatever its timeout or filters: whole, then less each step that only sets up."""
    script, arguments = script_of(call), essentials(call)
    if isinstance(arguments, dict):
        left_out = COMMAND_KEYS if script else ()
        arguments = {key: value for key, value in arguments.items() if key not in left_out and "timeout" not in key}
    elif script:
        arguments = None
    commands = [c for c in script.commands if not (c.only_shows and c.after != "&&" and script.work)] if script else []
    for _ in range(_MOST_SET_UP):
        texts = [_INCIDENTAL.sub("", each.text) for each in commands]
        for form in (texts, [_VARIABLES.sub("", text) for text in texts]):
            yield hash_text(json.dumps([call.name, arguments, form], sort_keys=True), 8)
        if not (set_up := next((each for each in commands[:-1] if each.prepares), None)):
            break
        commands.remove(set_up)


def _key(call: Call) -> str:
    return hash_text(signature(call), 8)
