"""A context, and the account of how it was made."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, Literal, NamedTuple, TypeAlias

from recapper.messages import Message
from recapper.models import Meter
from recapper.notes.attempts.ledger import Attempt
from recapper.view.arrangement import Arrangement, size
from recapper.view.calibration import UsageCalibration
from recapper.view.counter import TokenCounter
from recapper.view.items import Treatment
from recapper.view.plan import Reason
from recapper.view.state import CompactionState
from recapper.view.units import positions

Kind: TypeAlias = Treatment | Literal["system", "tools", "summarised", "dropped", "recalled"]
_RUNS_SHOWN = 4
_WHY: dict[Kind, str] = {
    "system": "always sent",
    "tools": "always sent",
    "request": "the request being worked on, and any file in hand",
    "summarised": "replaced by the memory block; the originals are stored",
    "dropped": "no longer sent; the originals are stored",
    "memory": "notes on the earlier messages",
    "kept": "recent, word for word",
    "previewed": "too large to send whole",
    "blanked": "old tool results, removed to save room",
    "warned": "whole, with a warning that the call has failed before",
    "masked": "whole, but for what was forgotten or looked like recapper's own notes",
    "repaired": "changed so that a provider accepts it",
    "recalled": "attached to user messages",
}


class Part(NamedTuple):
    """One kind of content in a context, with its size and its originals."""

    kind: Kind
    tokens: int  # as sent, by the counter
    positions: range | tuple[int, ...] = ()  # of the originals in the log: 12 has the handle #12

    @property
    def why(self) -> str:
        return _WHY[self.kind]


@dataclass(frozen=True)
class Report:
    """The account of how a context was made."""

    budget: int
    counted: int  # the request's size by the counter, before any correction from reported usage
    history_tokens: int  # what it would have been with the whole history
    parts: tuple[Part, ...]
    compacted: str | None = None  # the main reason in words, if this call compacted
    reasons: frozenset[Reason] = frozenset()  # all of them
    memory: str = ""  # the block
    recalled: tuple[str, ...] = ()  # handles
    repeats: tuple[Attempt, ...] = ()  # calls of the latest step that had failed before
    usage: Meter = field(default_factory=Meter)  # of the summariser
    calibration: UsageCalibration = field(default_factory=UsageCalibration, repr=False)  # as it was for this context

    @property
    def errors(self) -> list[str]:
        return self.usage.errors

    def __str__(self) -> str:
        lines = [f"{self.history_tokens:,} tokens became {self.counted:,}, within a budget of {self.budget:,}."]
        lines += [f"{part.kind:<11}{part.tokens:>7,}  {_ranges(part)}{part.why}" for part in self.parts]
        lines += [str(self.usage)] if self.usage.calls else []
        return "\n".join([*lines, *(f"Error: {error}" for error in self.errors)])


@dataclass(frozen=True)
class Context:
    """What to send to the model, with its size and a report."""

    messages: list[Message]
    tokens: int
    report: Report
    system: Any = None  # what was given as `system=`, with the facts if they go there


def parts_of(arranged: Arrangement, state: CompactionState, counter: TokenCounter, summarised: bool) -> Iterator[Part]:
    if in_force := [*arranged.summary, *arranged.changes]:
        yield Part("system", size(in_force, counter), tuple(positions(in_force)))
    if arranged.retained:
        retained = [item for unit in arranged.retained for item in unit]
        yield Part("request", size(retained, counter), tuple(positions(retained)))
    if state.cut:
        yield Part("summarised" if summarised else "dropped", 0, range(1, state.cut + 1))
    if state.block or state.system_notes:
        yield Part("memory", counter.note(state.block) + counter.note(state.system_notes))
    if arranged.opening and not state.block:
        yield Part("repaired", size([arranged.opening], counter))
    recent = sorted((item for unit in arranged.recent for item in unit), key=lambda item: item.treatment)
    for treatment, group in groupby(recent, key=lambda item: item.treatment):
        items = list(group)
        yield Part(treatment, size(items, counter), tuple(positions(items)))


def runs_of(numbers: Iterable[int]) -> list[list[int]]:
    """The first and last of each run."""
    if isinstance(numbers, range):
        return [[numbers[0], numbers[-1]]] if numbers else []
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return runs


def _ranges(part: Part) -> str:
    runs = runs_of(part.positions)
    shown = [f"#{first}" + (f"-{last}" if last > first else "") for first, last in runs[:_RUNS_SHOWN]]
    more = f" and {sum(last - first + 1 for first, last in runs[_RUNS_SHOWN:])} more" if runs[_RUNS_SHOWN:] else ""
    return f"{', '.join(shown)}{more}: " if runs else ""
