"""Which notes a turn calls for."""

from dataclasses import dataclass, replace

from recapper.memory.runtime import Runtime
from recapper.notes.episodes.spans import is_work
from recapper.notes.summaries.tree import Growth, growth_for
from recapper.settings import Settings
from recapper.store.conversation import ConversationStore
from recapper.view.plan import Plan, Planner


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
    carry_over: bool = True

    @property
    def growth(self) -> Growth:
        return Growth(self.roots, self.tokens, self.turns)

    @property
    def has_notes(self) -> bool:
        return any((self.summaries, self.facts, self.signals, self.episodes))

    @property
    def reach(self) -> int:
        return max(self.cut, self.summaries, self.facts, self.signals, self.episodes)


def job_for(
    store: ConversationStore, settings: Settings, planner: Planner, cut: int, *, everything: bool, new_turn: bool
) -> Job:
    """For a cut at this position. With `everything`, notes other than summaries go to the very end."""
    snapshot = planner.shrinker.snapshot
    shows = snapshot.strategy.shows
    leaving = cut if cut > snapshot.state.cut else 0
    through = snapshot.length if everything else leaving
    growth = growth_for(snapshot.strategy, planner.budget.block) or Growth(1, 0)
    facts = snapshot.length if settings.facts_every_turn and new_turn else through
    worked = through and any(is_work(entry) for entry in snapshot.entries if entry.position <= through)
    episodes = snapshot.length if settings.preset == "agent" else through if worked else 0
    return Job(
        store.name,
        cut,
        summaries=leaving if growth.tokens else 0,
        facts=facts if settings.model is not None and shows("facts") and settings.preset != "agent" else 0,
        signals=through if settings.model is not None and shows("signals") else 0,
        episodes=episodes if shows("episodes") else 0,
        carry_over=store.carry_over,
        **vars(growth),
    )


def background_job(
    runtime: Runtime, store: ConversationStore, planner: Planner, plan: Plan, job: Job, new_turn: bool
) -> Job | None:
    """What a turn that did not wait leaves to be done."""
    ready = max(planner.shrinker.snapshot.prepared, plan.state.cut)
    unchanged = not plan.reasons and plan.block_room is None
    if runtime.has_author and unchanged and (ahead := planner.next_cut(plan.state, ready)):
        job = replace(job_for(store, runtime.settings, planner, ahead, everything=False, new_turn=new_turn), cut=ready)
    if runtime.has_author and job.has_notes:
        return job
    return Job(store.name, carry_over=store.carry_over) if runtime.embedder and new_turn else None
