"""The `strategy` and `preset` settings as data. One pipeline serves them all."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from recapper.measures import Measure, Trigger
from recapper.settings import PresetName, Settings, StrategyName, ToolRule

_OF_WORK = frozenset({"failures", "files"})
_OF_SUPPORT = frozenset({"signals", "promises"})

# The kinds of note that each preset leaves out of the memory block.
PRESETS: Mapping[PresetName, frozenset[str]] = {
    "general": frozenset(),
    "chat": _OF_WORK | _OF_SUPPORT,
    "support": frozenset({"files"}),  # a customer should not be asked again to try what has failed
    "agent": _OF_SUPPORT,
}


@dataclass(frozen=True, kw_only=True)
class Phase:
    """How a strategy treats a conversation that has at least `from_turn` turns."""

    from_turn: int = 0
    has_block: bool = True
    without: frozenset[str] = frozenset()  # kinds of note
    recalls: bool = True
    tree: Literal["condensed", "running"] | int = "condensed"  # or so many summaries of `step` turns each
    turns: int | None = None  # exactly so many turns stay, however much room there is
    step: int = 1  # they leave so many at a time


STRATEGIES: Mapping[StrategyName, tuple[Phase, ...]] = {
    "tiered": (Phase(),),
    "summary": (Phase(recalls=False, tree="running"),),
    "window": (Phase(has_block=False, recalls=False, turns=10),),
    "by-length": (
        Phase(),
        Phase(from_turn=20, without=frozenset({"summaries"}), turns=15),
        Phase(from_turn=51, tree=9, turns=10, step=10),
        Phase(from_turn=100, tree=4, turns=10, step=10),
    ),
}


@dataclass(frozen=True)
class Strategy:
    """What the strategy, the preset and the other settings together ask of one context."""

    phase: Phase
    trigger: Trigger
    keep: Measure | None
    exact: bool  # the trigger stands for a rule on what is kept, and not for a size
    without: frozenset[str]
    recalls: bool
    tool_policy: Mapping[str, ToolRule]

    def shows(self, kind: str) -> bool:
        """Whether the memory block may hold this kind of note."""
        return kind == "pins" or (self.phase.has_block and kind not in self.without)


def strategy_for(settings: Settings, turns: int) -> Strategy:
    """The strategy for a conversation of so many turns."""
    phase = [phase for phase in STRATEGIES[settings.strategy] if phase.from_turn <= turns][-1]
    trigger, keep, exact = settings.triggers, settings.kept, False
    if phase.turns:
        # With no block, how much stays is all that there is to choose, so the program's own settings come first.
        adjustable = not phase.has_block
        keep = keep if adjustable and keep else Measure("turns", phase.turns + turns % phase.step)
        exact = not (adjustable and trigger.clauses)
        if exact:
            one_more = Measure(keep.unit, keep.amount + 1)
            trigger = Trigger((*trigger.clauses, (one_more,)))
    without = phase.without | PRESETS[settings.preset or "general"]
    recalls = settings.recall and phase.recalls
    return Strategy(phase, trigger, keep, exact, without, recalls, settings.tool_policy or {})
