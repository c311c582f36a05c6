"""Reading from the store what one call to `fit` needs: the last compaction's state, and the entries after its cut."""

from collections.abc import Container, Mapping
from dataclasses import replace
from functools import lru_cache

from recapper.formats import read
from recapper.formats.identity import without_notes
from recapper.formats.marks import unmarked, with_marks
from recapper.memory.feedback import calibration_of
from recapper.memory.fixed_parts import FixedParts
from recapper.memory.runtime import Runtime
from recapper.messages import Entry, Message
from recapper.notes.attempts.ledger import Attempt, by_position
from recapper.notes.commands import commands_within_reach
from recapper.notes.facts.ledger import last_from_elsewhere, pinned_facts
from recapper.notes.forgetting import Forgotten, forgotten_in, with_text
from recapper.notes.reader.progress import read_through
from recapper.notes.transcript import language_in
from recapper.policy import Policy
from recapper.settings import Settings
from recapper.store.conversation import Transaction
from recapper.store.notes import hash_text
from recapper.strategies import strategy_for
from recapper.text.language import hanging
from recapper.text.markup import disarmed
from recapper.view.arrangement import arrange
from recapper.view.attachments import Attachment, sent_with
from recapper.view.budget import notes_size
from recapper.view.counter import TokenCounter
from recapper.view.snapshot import Snapshot, request_in
from recapper.view.state import CompactionState

_NEWEST_COMMANDS = 100
_PIN_TOKENS, _BLOCK_TOKENS = 4, 50  # besides a pin's key and value; and the block's tags, title and heading


def load_snapshot(
    tx: Transaction, runtime: Runtime, fixed: FixedParts, variants: Mapping[int, Message], *, force: bool
) -> Snapshot:
    """`variants` holds the messages that the caller now spells otherwise than the log, by position."""
    uncompacted = CompactionState(settings_key=settings_key(tx, runtime.settings))
    state = tx.notes.find(CompactionState, uncompacted.settings_key) or uncompacted
    snapshot = _snapshot(tx, runtime, fixed, variants, state)

    # After a compaction everything may fit again: the system prompt has shrunk, or an edit has shortened the history.
    # Usage since then says nothing of the messages that left, so it cannot make more room for them.
    allowance_now = snapshot.room + snapshot.overhead
    allowance = min(allowance_now, state.allowance or allowance_now)
    was_for_room = state.reach and not (state.is_final or force or snapshot.strategy.trigger.clauses)
    if was_for_room and snapshot.overhead + snapshot.history_tokens <= allowance:
        whole = _snapshot(tx, runtime, fixed, variants, uncompacted)
        notes = max(notes_size(whole, runtime.counter), whole.pin_tokens)
        if whole.overhead + arrange(whole, uncompacted, runtime.counter).tokens + notes <= allowance:
            return whole
    return snapshot


def mark_request(tx: Transaction, snapshot: Snapshot) -> None:
    """Record that the newest user message has had its first context."""
    if tx.notes.sees(0):  # or else the branch was abandoned or erased meanwhile
        tx.header.put("last_request", snapshot.asked.hash.hex() if snapshot.asked else "")


def settings_key(tx: Transaction, settings: Settings) -> str:
    """The settings that shape a compaction. Its state is used again only under the same ones.

    One of them is whether the user's other conversations are within reach, since a block may quote those.
    """
    shaping = (settings.strategy, settings.ceiling, settings.triggers.clauses, settings.kept, settings.preset)
    tools = sorted((settings.tool_policy or {}).items())
    notes = (settings.facts_in_system, [kind.name for kind in settings.note_kinds], tx.scope.user is not None)
    return hash_text(repr((*shaping, settings.stub_handles, _spelled(settings.policy), tools, *notes)))


@lru_cache
def _spelled(policy: Policy) -> str:
    return repr(policy)


def _snapshot(
    tx: Transaction, runtime: Runtime, fixed: FixedParts, variants: Mapping[int, Message], state: CompactionState
) -> Snapshot:
    settings, counter, length = runtime.settings, runtime.counter, tx.header.length
    earlier = tx.log.at(sorted({*state.requests, *state.retained}))
    oldest = min(state.cut, *state.retained, length - settings.policy.recall_allowance_messages)
    attachments = tx.notes.read(Attachment, after=oldest - 1)
    as_block = {position for position, each in sent_with(state, attachments).items() if not each.is_in_string}
    entries = [*earlier, *tx.log.after(state.cut)]
    if variants:
        entries = [_as_sent(entry, variants, as_block) for entry in entries]
    recent_tokens = sum(counter.message(entry.parsed) for entry in entries[len(earlier) :] if entry.is_message)

    system: list[Message] = tx.header.get("system") or []
    overhead = sum(part.tokens for part in fixed.parts(system, entries, counter))
    calibration = calibration_of(tx)

    has_results = any(entry.parsed.results for entry in entries)
    attempts = tx.notes.read(Attempt, after=state.cut) if has_results else []
    commands = commands_within_reach(tx.notes, _NEWEST_COMMANDS)
    if len(commands) >= _NEWEST_COMMANDS and commands[0].id > state.last_command:
        commands = commands_within_reach(tx.notes)
    forgotten = forgotten_in(tx.notes) if commands else Forgotten(tx.header.name, ())
    commands = [command for command in commands if command.id > state.last_command]
    if any(command.action == "forget" for command in commands):
        state = _without(forgotten, state, entries)
    has_others = tx.index.size() > length

    strategy = strategy_for(settings, tx.log.turns())
    room = calibration.allowance(settings.ceiling, length) - overhead
    may_have_block = state.block or state.reach or strategy.trigger.clauses or has_others or recent_tokens > room
    shown = list(map(_disarmed, entries)) if may_have_block else entries
    if forgotten.commands:
        shown = list(map(forgotten.entry, shown))
    masked = {new.position for new, old in zip(shown, entries, strict=True) if new is not old}
    entries = shown

    request, last_request = request_in(entries, length), tx.header.get("last_request")
    at = {entry.position: entry for entry in entries}
    return Snapshot(
        state=state,
        entries=entries,
        at=at,
        head=tx.log.head(),
        request=request,
        system=system,
        language=language_in(entries),
        strategy=strategy,
        calibration=calibration,
        overhead=overhead,
        room=room,
        history_tokens=state.removed_tokens + recent_tokens,
        repeats=by_position(attempt for attempt in attempts if attempt.streak > 1),
        always_warn=settings.preset == "agent",
        forgotten=forgotten,
        masked=masked,
        attachments=attachments,
        is_new_turn=last_request != (at[request[-1]].hash.hex() if request else ""),
        is_first=last_request is None,
        pin_tokens=_pin_tokens(tx, counter) if commands else state.pin_tokens,
        commands=commands,
        has_others=has_others,
        last_from_elsewhere=last_from_elsewhere(tx.notes) if has_others else 0,
        prepared=read_through(tx.notes, "summaries") if settings.background else 0,
    )


def _pin_tokens(tx: Transaction, counter: TokenCounter) -> int:
    sizes = [counter.text(hanging(f"{pin.key}: {pin.value}")) + _PIN_TOKENS for pin in pinned_facts(tx.notes)]
    return sum(sizes) + _BLOCK_TOKENS if sizes else 0


def _without(forgotten: Forgotten, state: CompactionState, entries: list[Entry]) -> CompactionState:
    """The state with what was forgotten taken out of its shortened messages."""
    at = {str(entry.position): entry for entry in entries}

    def hidden(messages: dict[str, Message]) -> dict[str, Message]:
        return {
            key: forgotten.entry(replace(at[key], body=body, parsed=read(body))).body for key, body in messages.items()
        }

    return replace(state, previews=hidden(state.previews), blanks=hidden(state.blanks))


def _disarmed(entry: Entry) -> Entry:
    """A user turn cannot pass for recapper's own notes."""
    return with_text(entry, disarmed) if entry.parsed.role == "user" and "<" in entry.parsed.text else entry


def _as_sent(entry: Entry, variants: Mapping[int, Message], as_block: Container[int]) -> Entry:
    """Cache markers are where the caller has them now, not where they were when it was logged.

    A program may spell a message as a block only while it has the marker. Notes that were attached as a second block
    must stay one, or the request would no longer begin as the cached one did.
    """
    if entry.position not in variants:
        return entry
    body = without_notes(variants[entry.position])
    if entry.position in as_block and isinstance(body.get("content"), str):
        body = with_marks(unmarked(entry.body), body)
    return replace(entry, body=body, parsed=read(body))
