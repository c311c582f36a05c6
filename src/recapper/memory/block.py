"""Writing the memory block from the notes, and storing it with the rest of a compaction's state."""

from dataclasses import replace

from recapper.memory.runtime import Runtime
from recapper.memory.snapshot import settings_key
from recapper.notes.commands import commands_within_reach
from recapper.notes.facts.ledger import heard_elsewhere
from recapper.notes.kind import BlockSource
from recapper.notes.summaries.tree import most_roots, roots
from recapper.settings import Settings
from recapper.store.conversation import Transaction
from recapper.strategies import strategy_for
from recapper.text.markup import ATTACHED, MEMORY
from recapper.view.block import compose
from recapper.view.counter import MESSAGE
from recapper.view.plan import Plan
from recapper.view.snapshot import Snapshot
from recapper.view.state import CompactionState

_IN_SYSTEM = frozenset({"facts", "statements", "identifiers"})


def build_block(tx: Transaction, runtime: Runtime, snapshot: Snapshot, plan: Plan) -> CompactionState:
    """The plan's state, with a new block if the plan asks for one. It is stored if it has changed."""
    old = snapshot.state
    new = plan.state if plan.state is old else replace(plan.state, position=max(old.position, plan.state.reach))
    if plan.block_room is not None:
        new = _with_block(tx, runtime, snapshot, new, plan.block_room)
    if not plan.reasons and (new.block, new.system_notes) != (old.block, old.system_notes):
        # Sizes were planned with the old `log_length`. The new one can only strip more thinking.
        new = replace(new, log_length=snapshot.length, forced=new.forced or not new.reach)
    if new != old:
        tx.notes.write([new])
    return new


def standing_summaries(tx: Transaction, settings: Settings) -> list[str]:
    state = tx.notes.find(CompactionState, settings_key(settings)) or tx.notes.last(CompactionState)
    most = most_roots(strategy_for(settings, tx.log.turns()))
    return [summary.text for summary in roots(tx.notes, state.cut if state else 0, most) if summary.text]


def _with_block(
    tx: Transaction, runtime: Runtime, snapshot: Snapshot, state: CompactionState, room: int
) -> CompactionState:
    settings, count, language = runtime.settings, runtime.counter.text, snapshot.language
    through = tx.scope.horizon if settings.facts_in_system and settings.facts_every_turn else state.cut
    whole = [
        position for position in state.pinned if position in state.requests and str(position) not in state.previews
    ]
    source = BlockSource(tx.notes, tx.log, state.cut, through, tx.log.at(whole), snapshot.strategy, language, count)

    def written(in_system: bool, tag: str, room: int) -> str:
        shown = [kind for kind in runtime.kinds.all if snapshot.strategy.shows(kind.name)]
        placed = [kind for kind in shown if (settings.facts_in_system and kind.name in _IN_SYSTEM) == in_system]
        sections = [section for kind in placed for section in kind.sections(source)]
        return compose(sections, tag, room - MESSAGE, language, count)

    system_notes = written(True, ATTACHED, room // 2)
    return replace(
        state,
        position=max(state.position, through),
        last_command=max((command.id for command in commands_within_reach(tx.notes, 1)), default=0),
        heard=heard_elsewhere(tx.notes),
        outdated=False,
        block=written(False, MEMORY, room - runtime.counter.note(system_notes)),
        system_notes=system_notes,
    )
