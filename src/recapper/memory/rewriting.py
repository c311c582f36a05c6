"""Writing notes again: those that were quoted for want of a model, or all of them."""

from dataclasses import replace

from recapper.flow import Flow
from recapper.memory.runtime import Runtime
from recapper.memory.search import at_head
from recapper.memory.stage import settings_key
from recapper.models import Meter
from recapper.notes.episodes.writing import rewrite_episodes
from recapper.notes.quoting import quote_notes
from recapper.notes.summaries.tree import rewrite_quoted
from recapper.store.conversation import ConversationStore, Transaction
from recapper.store.record_types import DERIVED
from recapper.view.policy import policy_for
from recapper.view.state import CompactionState


def redo(runtime: Runtime, store: ConversationStore, meter: Meter) -> Flow[int]:
    writer, at, length = yield from at_head(runtime, store, meter)
    turns = at.anchor.turn if at.anchor else 0
    policy = policy_for(runtime.settings, turns)
    growth = policy.growth(policy.block_room(runtime.settings.ceiling))
    done = (yield from rewrite_episodes(writer, at)) if runtime.model else 0
    if runtime.has_author and growth:
        done += yield from rewrite_quoted(writer, at, length, growth, ["quoted", "replaced"])

    def outdate(tx: Transaction) -> None:
        if state := tx.notes.find(CompactionState, settings_key(runtime.settings)):
            tx.notes.write([replace(state, outdated=True)])

    if done:
        yield from at.transact(outdate)
    return done


def rebuild(tx: Transaction) -> None:
    """The notes that take time are written again at the next compaction."""
    tx.notes.clear(DERIVED)
    tx.header.put("attachment", None)
    quote_notes(tx, tx.log.after(0))
