"""Writing notes again: those that were quoted for want of a model, or all of them."""

from dataclasses import replace

from recapper.flow import Flow
from recapper.memory.runtime import Runtime
from recapper.memory.search import at_head
from recapper.memory.snapshot import settings_key
from recapper.models import Meter
from recapper.notes.episodes.writing import rewrite_episodes
from recapper.notes.kinds import NoteKinds
from recapper.notes.summaries.tree import growth_for, rewrite_quoted
from recapper.store.conversation import ConversationStore, Transaction
from recapper.strategies import strategy_for
from recapper.view.budget import block_room
from recapper.view.state import CompactionState


def redo(runtime: Runtime, store: ConversationStore, meter: Meter) -> Flow[int]:
    writer, at, length = yield from at_head(runtime, store, meter)
    turns = at.anchor.turn if at.anchor else 0
    strategy = strategy_for(runtime.settings, turns)
    growth = growth_for(strategy, block_room(runtime.settings.policy, runtime.settings.ceiling))
    done = (yield from rewrite_episodes(writer, at)) if runtime.model else 0
    if runtime.has_author and growth:
        done += yield from rewrite_quoted(writer, at, length, growth, ["quoted", "replaced"])

    def outdate(tx: Transaction) -> None:
        if state := tx.notes.find(CompactionState, settings_key(runtime.settings)):
            tx.notes.write([replace(state, outdated=True)])

    if done:
        yield from at.transact(outdate)
    return done


def rebuild(tx: Transaction, kinds: NoteKinds) -> None:
    """The notes that take time are written again at the next compaction."""
    tx.notes.clear([*kinds.derived, CompactionState.RECORD_TYPE, "draft"])
    tx.header.put("attachment", None)
    kinds.write_notes(tx, tx.log.after(0))
