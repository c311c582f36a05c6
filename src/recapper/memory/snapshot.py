"""Reading from the store what one call to `fit` needs: the last compaction's state, and the entries after its cut."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from recapper.formats import read
from recapper.formats.identity import without_notes
from recapper.memory.attaching import Attaching
from recapper.memory.feedback import calibration_of
from recapper.memory.fixed_parts import FixedParts
from recapper.memory.runtime import Runtime
from recapper.messages import Entry, Message
from recapper.notes.attempts.ledger import Attempt, by_position
from recapper.notes.commands import commands_within_reach
from recapper.notes.facts.ledger import heard_elsewhere
from recapper.notes.summaries.tree import Summary
from recapper.notes.transcript import language_in
from recapper.settings import Settings
from recapper.store.conversation import Transaction
from recapper.store.notes import hash_text
from recapper.strategies import strategy_for
from recapper.view.arrangement import arrange
from recapper.view.snapshot import Attachment, Snapshot, request_in
from recapper.view.state import CompactionState

_NEWEST_COMMANDS = 100


def load_snapshot(
    tx: Transaction, runtime: Runtime, fixed: FixedParts, variants: Mapping[int, Message], *, force: bool
) -> Snapshot:
    """`variants` holds the messages that the caller now spells otherwise than the log, by position."""
    uncompacted = CompactionState(settings_key=settings_key(runtime.settings))
    state = tx.notes.find(CompactionState, uncompacted.settings_key) or uncompacted
    snapshot = _snapshot(tx, runtime, fixed, variants, state)

    # After a compaction everything may fit again: the system prompt has shrunk, or an edit has shortened the history.
    was_for_room = state.reach and not (state.forced or force or snapshot.strategy.trigger.clauses)
    if was_for_room and snapshot.history_tokens <= snapshot.room:
        whole = _snapshot(tx, runtime, fixed, variants, uncompacted)
        if arrange(whole, uncompacted, runtime.counter).tokens <= whole.room - Attaching(runtime, whole).news_room:
            return whole
    return snapshot


def settings_key(settings: Settings) -> str:
    """The settings that shape a compaction. Its state is used again only under the same ones."""
    shaping = (settings.strategy, settings.ceiling, settings.triggers.clauses, settings.kept, settings.preset)
    kinds = [kind.name for kind in settings.note_kinds]
    return hash_text(repr((*shaping, settings.facts_in_system, settings.stub_handles, settings.policy, kinds)))


def _snapshot(
    tx: Transaction, runtime: Runtime, fixed: FixedParts, variants: Mapping[int, Message], state: CompactionState
) -> Snapshot:
    settings, counter, length = runtime.settings, runtime.counter, tx.header.length
    earlier = tx.log.at(sorted({*state.requests, *state.pinned}))
    entries = [_as_sent(entry, variants) for entry in (*earlier, *tx.log.after(state.cut))]
    recent_tokens = sum(counter.message(entry.parsed) for entry in entries[len(earlier) :] if entry.is_message)

    system: list[Message] = tx.header.get("system") or []
    overhead = sum(part.tokens for part in fixed.parts(system, entries, counter))
    calibration = calibration_of(tx)

    has_results = any(entry.parsed.results for entry in entries)
    attempts = tx.notes.read(Attempt, after=state.cut) if has_results else []
    attachment: dict[str, Any] | None = tx.header.get("attachment")
    commands = commands_within_reach(tx.notes, _NEWEST_COMMANDS)
    has_others = tx.index.size() > length
    summary = tx.notes.last(Summary) if settings.background else None
    return Snapshot(
        state=state,
        entries=entries,
        at={entry.position: entry for entry in entries},
        head=tx.log.head(),
        request=request_in(entries, length),
        system=system,
        language=language_in(entries),
        strategy=strategy_for(settings, tx.log.turns()),
        calibration=calibration,
        overhead=overhead,
        room=calibration.allowance(settings.ceiling, length) - overhead,
        history_tokens=state.removed_tokens + recent_tokens,
        repeats=by_position(attempt for attempt in attempts if attempt.streak > 1),
        always_warn=settings.preset == "agent",
        attachment=Attachment(**attachment) if attachment else None,
        commands=[command for command in commands if command.id > state.last_command],
        has_others=has_others,
        heard=heard_elsewhere(tx.notes) if has_others else 0,
        prepared=summary.position if summary else 0,
    )


def _as_sent(entry: Entry, variants: Mapping[int, Message]) -> Entry:
    """Cache markers are where the caller has them now, not where they were when it was logged."""
    if entry.position not in variants:
        return entry
    body = without_notes(variants[entry.position])
    return replace(entry, body=body, parsed=read(body))
