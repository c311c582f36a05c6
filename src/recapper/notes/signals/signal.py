"""A signal, and the timeline of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

from recapper.notes.commands import Command
from recapper.notes.signals.mood import settles
from recapper.store.notes import ALL, Note, Notes

MOODS = ("calm", "irritated", "angry", "despairing")
URGENT = ("last_chance", "lost_trust", "complaint", "escalation", "legal_threat", "deadline", "danger")
SETTLED = "settled"  # the customer says that the matter is over


@dataclass(frozen=True, kw_only=True)
class Signal(Note):
    """A mood or an urgent signal, with the words that show it."""

    kind: str
    severity: float = 0.0  # from 0 (calm) to 1
    quote: str
    writer: Literal["model", "quoting"] = "quoting"
    turning_point: bool = False  # a mood that differs from the one before
    resolved: bool = False

    @property
    def urgent(self) -> bool:
        return self.kind in URGENT

    @property
    def alarming(self) -> bool:
        return self.kind not in ("calm", SETTLED)


@dataclass(frozen=True, kw_only=True)
class Mood(Signal):
    """How the customer feels."""

    RECORD_TYPE: ClassVar[str] = "mood"


@dataclass(frozen=True, kw_only=True)
class UrgentSignal(Signal):
    """Something that a person should see, or the customer's word that it is over."""

    RECORD_TYPE: ClassVar[str] = "urgent"


def signal_class(kind: str) -> type[Signal]:
    return Mood if kind in MOODS else UrgentSignal


def timeline(notes: Notes, through: int = ALL, newest: int | None = None) -> list[Signal]:
    """This conversation's, in the order of the log. A model's word on a mood stands over the cue words'."""
    moods = {mood.position: mood for mood in notes.read(Mood, through=through, newest=newest)}
    urgent = notes.read(UrgentSignal, through=through, newest=newest)
    found = [*_turning(moods.values()), *_resolving(urgent, notes.read(Command))]
    return sorted(found, key=lambda signal: signal.position)


def _turning(moods: Iterable[Signal]) -> Iterable[Signal]:
    now = "calm"
    for mood in moods:
        # Cue words find no feeling in a bare report of trouble, which is no sign that anger has passed.
        if mood.kind != now and not (mood.kind == "calm" and mood.severity and mood.writer == "quoting"):
            now, mood = mood.kind, replace(mood, turning_point=True)
        yield mood


def _resolving(signals: Sequence[Signal], commands: list[Command]) -> Iterable[Signal]:
    settlements = [signal for signal in signals if signal.kind == SETTLED]
    for signal in {(signal.position, signal.kind): signal for signal in signals if signal.urgent}.values():
        later = (word for word in settlements if word.position > signal.position)
        settled = any(word.writer == "model" or settles(word.quote, signal.quote) for word in later)
        yield replace(signal, resolved=settled or any(_closes(command, signal) for command in commands))


def _closes(command: Command, signal: Signal) -> bool:
    """An edit may put a new signal at a place that a command has already covered."""
    said_since = (
        signal.id > command.id and signal.time and command.time and signal.time.timestamp() > command.time.timestamp()
    )
    covers = command.action == "resolve" and command.key in ("", signal.kind) and signal.position <= command.after
    return covers and not said_since
