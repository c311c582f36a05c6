"""Which notes a turn calls for."""

from dataclasses import dataclass

from recapper.notes.episodes.spans import is_work
from recapper.notes.summaries.tree import Growth
from recapper.settings import Settings
from recapper.view.plan import Planner


@dataclass(frozen=True)
class Job:
    """How far to write each kind of note. It holds no text, and doing it late or twice does no harm."""

    conversation: str
    cut: int = 0  # where the window starts
    summaries: int = 0
    facts: int = 0
    signals: int = 0
    episodes: int = 0
    roots: int = 1  # these three are the summary tree's `Growth`
    tokens: int = 0
    turns: int | None = None

    @property
    def growth(self) -> Growth:
        return Growth(self.roots, self.tokens, self.turns)

    @property
    def has_notes(self) -> bool:
        return any((self.summaries, self.facts, self.signals, self.episodes))

    @property
    def reach(self) -> int:
        return max(self.cut, self.summaries, self.facts, self.signals, self.episodes)


def job_for(name: str, settings: Settings, planner: Planner, cut: int, *, everything: bool, new_turn: bool) -> Job:
    """For a window that is to start after `cut`. With `everything`, notes other than summaries go to the very end."""
    scene, sections = planner.shrinker.scene, planner.policy.sections
    leaving = cut if cut > scene.state.cut else 0
    through = scene.length if everything else leaving
    growth = planner.policy.growth(planner.block_room) or Growth(1, 0)
    facts = scene.length if settings.facts_every_turn and new_turn else through
    worked = through and any(is_work(entry) for entry in scene.entries if entry.position <= through)
    episodes = scene.length if settings.preset == "agent" else through if worked else 0
    return Job(
        name,
        cut,
        summaries=leaving if growth.tokens else 0,
        facts=facts if settings.model is not None and "facts" in sections and settings.preset != "agent" else 0,
        signals=through if settings.model is not None and "signals" in sections else 0,
        episodes=episodes if "episodes" in sections else 0,
        **vars(growth),
    )
