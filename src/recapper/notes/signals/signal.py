"""A signal, and the timeline of them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

from recapper.notes.coverage import covered
from recapper.notes.orders import Order
from recapper.store.notes import ALL, Note, Notes
from recapper.store.shelves import Shelf

MOODS = ("calm", "irritated", "angry", "despairing")
URGENT = ("last_chance", "lost_trust", "complaint", "escalation", "legal_threat", "deadline")
SIGNALS_PASS = "signals"
SETTLED = "settled"  # the customer says that the matter is over


@dataclass(frozen=True, kw_only=True)
class Signal(Note):
    SHELF: ClassVar[Shelf] = "mood"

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

    @property
    def shelf(self) -> Shelf:
        return "mood" if self.kind in MOODS else "urgent"


def timeline(notes: Notes, through: int = ALL, newest: int | None = None) -> list[Signal]:
    """In the order of the log. Where both writers read a message, the model's reading of its mood stands."""
    moods = notes.read(Signal, "mood", through=through, newest=newest)
    heard = covered(notes, SIGNALS_PASS)  # where a model has read, mere courtesy is no sign of calm
    moods = [mood for mood in moods if mood.severity or mood.writer == "model" or mood.position > heard]
    urgent = notes.read(Signal, "urgent", through=through, newest=newest)
    found = [*_turning({mood.position: mood for mood in moods}.values()), *_resolving(urgent, notes.read(Order))]
    return sorted(found, key=lambda signal: signal.position)


def _turning(moods: Iterable[Signal]) -> Iterable[Signal]:
    now = "calm"
    for mood in moods:
        # Cue words find no feeling in a bare report of trouble, which is no sign that anger has passed.
        if mood.kind != now and not (mood.kind == "calm" and mood.severity and mood.writer == "quoting"):
            now, mood = mood.kind, replace(mood, turning_point=True)
        yield mood


def _resolving(signals: list[Signal], orders: list[Order]) -> Iterable[Signal]:
    settled = max((signal.position - 1 for signal in signals if signal.kind == SETTLED), default=0)
    for signal in {(signal.position, signal.kind): signal for signal in signals if signal.urgent}.values():
        closed = (o.after for o in orders if o.action == "resolve" and o.key in ("", signal.kind))
        yield replace(signal, resolved=signal.position <= max([settled, *closed]))
