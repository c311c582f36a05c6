"""Writing notes again: those that were quoted for want of a model, or all of them."""

from dataclasses import replace

from recapper.flow import Flow
from recapper.memory.finding import at_head
from recapper.memory.kit import Kit
from recapper.memory.stage import policy_of
from recapper.models import Meter
from recapper.notes.episodes.writing import rewrite_episodes
from recapper.notes.quoting import quote_notes
from recapper.notes.summaries.tree import rewrite_quoted
from recapper.store.desk import Desk, Transaction
from recapper.store.shelves import DERIVED
from recapper.view.layout import Layout
from recapper.view.rules import rules_for


def redo(kit: Kit, desk: Desk, meter: Meter) -> Flow[int]:
    writer, at, length = yield from at_head(kit, desk, meter)
    turns = at.anchor.turn if at.anchor else 0
    rules = rules_for(kit.settings, turns)
    growth = rules.growth(rules.block_room(kit.settings.ceiling))
    done = (yield from rewrite_episodes(writer, at)) if kit.model else 0
    if kit.has_author and growth:
        done += yield from rewrite_quoted(writer, at, length, growth, ["quoted", "replaced"])

    def outdate(tx: Transaction) -> None:
        if layout := tx.notes.find(Layout, policy_of(kit.settings)):
            tx.notes.write([replace(layout, outdated=True)])

    if done:
        yield from at.transact(outdate)
    return done


def rebuild(tx: Transaction) -> None:
    """The notes that take time are written again at the next compaction."""
    tx.notes.clear(DERIVED)
    tx.header.put("attachment", None)
    quote_notes(tx, tx.log.after(0))
