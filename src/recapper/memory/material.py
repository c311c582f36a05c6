"""Writing a layout's memory block from the notes."""

from dataclasses import replace

from recapper.memory.stage import policy_of
from recapper.notes.attempts import Attempt, ledger
from recapper.notes.episodes.episode import Episode
from recapper.notes.facts.ledger import facts_in_force, heard_elsewhere
from recapper.notes.files import Touch, files_in
from recapper.notes.orders import orders_within_reach
from recapper.notes.signals.signal import timeline
from recapper.notes.summaries.tree import roots
from recapper.notes.writer import Writer
from recapper.settings import Settings
from recapper.store.desk import Transaction
from recapper.text.markup import ATTACHED, MEMORY
from recapper.text.sentences import squeeze
from recapper.view.block import compose
from recapper.view.layout import Layout
from recapper.view.ruler import MESSAGE
from recapper.view.rules import Rules, rules_for
from recapper.view.sections import Material, Sections

_NEWEST = 400  # notes of a kind, so that a compaction costs the same however long the log is
_IN_SYSTEM = frozenset({"facts", "statements", "identifiers"})


def with_block(tx: Transaction, writer: Writer, rules: Rules, layout: Layout, room: int) -> Layout:
    settings = writer.settings
    through = tx.scope.horizon if settings.facts_in_system and settings.facts_every_turn else layout.cut
    sections = Sections(_material(tx, rules, layout, through), writer.language, writer.count)

    def written(names: frozenset[str], tag: str, room: int) -> str:
        return compose(sections.offers(names), tag, room - MESSAGE, writer.language, writer.count)

    moved = rules.sections & _IN_SYSTEM if settings.facts_in_system else frozenset()
    system_notes = written(moved, ATTACHED, room // 2) if moved else ""
    room -= writer.count(system_notes) + MESSAGE if system_notes else 0
    block = written(rules.sections - moved, MEMORY, room)
    ordered = max((order.id for order in orders_within_reach(tx.notes, 1)), default=0)
    return replace(
        layout,
        position=max(layout.position, through),
        ordered=ordered,
        heard=heard_elsewhere(tx.notes),
        outdated=False,
        block=block,
        system_notes=system_notes,
    )


def standing_summaries(tx: Transaction, settings: Settings) -> list[str]:
    layout = tx.notes.find(Layout, policy_of(settings)) or tx.notes.last(Layout)
    rules = rules_for(settings, tx.log.turns())
    return [summary.text for summary in roots(tx.notes, layout.cut if layout else 0, rules.roots) if summary.text]


def _material(tx: Transaction, rules: Rules, layout: Layout, facts_through: int) -> Material:
    notes, cut, name = tx.notes, layout.cut, tx.header.name
    asked = [
        position for position in layout.pinned if position in layout.requests and str(position) not in layout.previews
    ]

    def already_sent(conversation: str, position: int, quoted: bool) -> bool:
        return conversation == name and quoted and (position in asked or position > cut)

    facts = facts_in_force(notes, facts_through, bounded=True)
    episodes = notes.read(Episode, through=cut, newest=20)
    return Material(
        name,
        request=squeeze(" ".join(entry.reading.text for entry in tx.log.at(asked))),
        facts=[f for f in facts if not already_sent(f.conversation, f.position, f.kind != "fact")],
        signals=timeline(notes, cut, _NEWEST),
        attempts=ledger(notes.read(Attempt, through=cut, newest=_NEWEST)),
        files=files_in(t for t in notes.sample(Touch, "file", 0, cut, _NEWEST, _NEWEST) if t.conversation == name),
        episodes=[e for e in episodes if e.writer == "model" or not asked or e.position < asked[0]],
        summaries=roots(notes, cut, rules.roots),
    )
