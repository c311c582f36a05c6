"""Strategies and presets, as settings of the one pipeline."""

from dataclasses import dataclass, replace
from typing import Literal

from recapper.measures import Measure, Trigger
from recapper.notes.summaries.tree import Growth
from recapper.settings import Settings

_ALWAYS = frozenset({"instructions", "facts", "identifiers", "statements", "summaries"})
_SECTIONS = {
    "chat": _ALWAYS,
    "support": _ALWAYS | {"signals"},
    "agent": _ALWAYS | {"failures", "files", "episodes"},
}
_EVERY = frozenset().union(*_SECTIONS.values())
_WINDOW = Measure("turns", 10)
_MOST_ROOTS = 6
_STEP = 10  # turns to a summary, by length


@dataclass(frozen=True)
class Policy:
    trigger: Trigger
    keep: Measure | None
    sections: frozenset[str]  # of the memory block
    recall: bool
    tree: Literal["merging", "running"] | int = "merging"  # or so many even leaves
    exact: bool = False  # the trigger stands for a rule on what is kept, not for a size

    def block_room(self, room: int) -> int:
        """Much of a small budget, and little of a large one."""
        return int(min(0.6 * room, 550 + 0.15 * room)) if self.sections else 0

    def recall_room(self, room: int) -> int:
        return int(min(max(0.65 * (room - 800), 0.1 * room), 2400)) if self.recall else 0

    @property
    def roots(self) -> int:
        """The most summaries that a block shows."""
        most = self.tree if isinstance(self.tree, int) else 1 if self.tree == "running" else _MOST_ROOTS
        return most if "summaries" in self.sections else 0

    def growth(self, block_room: int) -> Growth | None:
        if "summaries" not in self.sections:
            return None
        if self.tree == "running":
            return Growth(1, min(max(block_room * 2 // 3, 30), 2000))
        share = block_room // 2
        if isinstance(self.tree, int):
            return Growth(self.tree, min(max(share // self.tree, 60), 400), _STEP)
        roots = min(max(share // 150, 1), _MOST_ROOTS)
        return Growth(roots, min(max(share // roots, 30), 1000))


def policy_for(settings: Settings, turns: int) -> Policy:
    policy = Policy(settings.triggers, settings.kept, _SECTIONS.get(settings.preset or "", _EVERY), settings.recall)
    match settings.strategy:
        case "window":
            policy = replace(policy, keep=policy.keep or _WINDOW, sections=frozenset(), recall=False)
            return policy if policy.trigger.clauses else _keeping(policy, policy.keep or _WINDOW)
        case "summary":
            return replace(policy, sections=policy.sections - {"statements", "episodes"}, recall=False, tree="running")
        case "by-length" if turns > 50:
            return _keeping(replace(policy, tree=4 if turns >= 100 else 9), Measure("turns", _STEP + turns % _STEP))
        case "by-length" if turns >= 20:
            return _keeping(replace(policy, sections=policy.sections - {"summaries"}), Measure("turns", 15))
    return policy


def _keeping(policy: Policy, keep: Measure) -> Policy:
    beyond = Measure(keep.unit, keep.amount + 1)
    return replace(policy, trigger=Trigger((*policy.trigger.clauses, (beyond,))), keep=keep, exact=True)
