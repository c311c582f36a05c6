"""The amounts that `trigger` and `keep` are given in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

from recapper.errors import SettingsError

MeasureUnit: TypeAlias = Literal["tokens", "messages", "turns"]
_FORMS = '("tokens", N), ("messages", N), ("turns", N) or ("fraction", f)'


class Measure(NamedTuple):
    unit: MeasureUnit
    amount: int


@dataclass(frozen=True)
class Trigger:
    """Fires when all the measures of any one clause are reached."""

    clauses: tuple[tuple[Measure, ...], ...] = ()

    def fired(self, sent: Mapping[MeasureUnit, int]) -> tuple[Measure, ...]:
        return next((c for c in self.clauses if all(sent[unit] >= amount for unit, amount in c)), ())

    @property
    def tokens(self) -> int | None:
        """The size that is enough, alone, to fire it."""
        return min((c[0].amount for c in self.clauses if len(c) == 1 and c[0].unit == "tokens"), default=None)


def parse_trigger(given: Any, window: int | None) -> Trigger:
    if given is None:
        return Trigger()
    many = isinstance(given, list | tuple) and not (given and isinstance(given[0], str))
    return Trigger(tuple(_clause("trigger", clause, window) for clause in (given if many else [given])))


def parse_keep(given: Any, window: int | None) -> Measure:
    measure, *more = _clause("keep", given, window)
    if more:
        raise SettingsError(f"keep takes exactly one of {_FORMS}, not {given!r}.")
    return measure


def _clause(name: str, given: Any, window: int | None) -> tuple[Measure, ...]:
    pairs: Sequence[Any] = list(given.items()) if isinstance(given, Mapping) and given else [given]
    return tuple(_measure(name, pair, window) for pair in pairs)


def _measure(name: str, pair: Any, window: int | None) -> Measure:
    match pair:
        case ["tokens" | "messages" | "turns" as unit, int(amount)] if amount > 0 and amount is not True:
            return Measure(unit, amount)
        case ["fraction", float(share) | int(share)] if 0 < share <= 1:
            if window is None:
                raise SettingsError(f"{name} is a fraction of the model's window: give that too, as in window=128_000.")
            return Measure("tokens", max(1, round(share * window)))
    raise SettingsError(f"{name} takes {_FORMS}, with N from 1 and f up to 1, not {pair!r}.")
