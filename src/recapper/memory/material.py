"""Writing a layout's memory block from the notes."""

from dataclasses import replace

from recapper.memory.stage import settings_key
from recapper.notes.attempts import Attempt, ledger
from recapper.notes.commands import commands_within_reach
from recapper.notes.context import NoteContext
from recapper.notes.episodes.episode import Episode
from recapper.notes.facts.ledger import facts_in_force, heard_elsewhere
from recapper.notes.files import FileAccess, files_in
from recapper.notes.signals.signal import timeline
from recapper.notes.summaries.tree import roots
from recapper.settings import Settings
from recapper.store.conversation import Transaction
from recapper.text.markup import ATTACHED, MEMORY
from recapper.text.sentences import squeeze
from recapper.view.block import compose
from recapper.view.counter import MESSAGE
from recapper.view.policy import Policy, policy_for
from recapper.view.sections import Material, Sections
from recapper.view.state import CompactionState

_NEWEST = 400  # notes of a kind, so that a compaction costs the same however long the log is
_IN_SYSTEM = frozenset({"facts", "statements", "identifiers"})


def with_block(
    tx: Transaction, writer: NoteContext, policy: Policy, state: CompactionState, room: int
) -> CompactionState:
    settings = writer.settings
    through = tx.scope.horizon if settings.facts_in_system and settings.facts_every_turn else state.cut
    sections = Sections(_material(tx, policy, state, through), writer.language, writer.count)

    def written(names: frozenset[str], tag: str, room: int) -> str:
        return compose(sections.offers(names), tag, room - MESSAGE, writer.language, writer.count)

    moved = policy.sections & _IN_SYSTEM if settings.facts_in_system else frozenset()
    system_notes = written(moved, ATTACHED, room // 2) if moved else ""
    room -= writer.count(system_notes) + MESSAGE if system_notes else 0
    block = written(policy.sections - moved, MEMORY, room)
    last_command = max((command.id for command in commands_within_reach(tx.notes, 1)), default=0)
    return replace(
        state,
        position=max(state.position, through),
        last_command=last_command,
        heard=heard_elsewhere(tx.notes),
        outdated=False,
        block=block,
        system_notes=system_notes,
    )


def standing_summaries(tx: Transaction, settings: Settings) -> list[str]:
    state = tx.notes.find(CompactionState, settings_key(settings)) or tx.notes.last(CompactionState)
    policy = policy_for(settings, tx.log.turns())
    return [summary.text for summary in roots(tx.notes, state.cut if state else 0, policy.roots) if summary.text]


def _material(tx: Transaction, policy: Policy, state: CompactionState, facts_through: int) -> Material:
    notes, cut, name = tx.notes, state.cut, tx.header.name
    asked = [
        position for position in state.pinned if position in state.requests and str(position) not in state.previews
    ]

    def already_sent(conversation: str, position: int, quoted: bool) -> bool:
        return conversation == name and quoted and (position in asked or position > cut)

    facts = facts_in_force(notes, facts_through, bounded=True)
    episodes = notes.read(Episode, through=cut, newest=20)
    return Material(
        name,
        request=squeeze(" ".join(entry.parsed.text for entry in tx.log.at(asked))),
        facts=[f for f in facts if not already_sent(f.conversation, f.position, f.kind != "fact")],
        signals=timeline(notes, cut, _NEWEST),
        attempts=ledger(notes.read(Attempt, through=cut, newest=_NEWEST)),
        files=files_in(t for t in notes.sample(FileAccess, "file", 0, cut, _NEWEST, _NEWEST) if t.conversation == name),
        episodes=[e for e in episodes if e.writer == "model" or not asked or e.position < asked[0]],
        summaries=roots(notes, cut, policy.roots),
    )
