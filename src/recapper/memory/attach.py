"""Attaching notes to the newest user message: its date, the pins that the block lacks, and excerpts or a briefing."""

from collections.abc import Sequence
from dataclasses import replace

from recapper.memory.recall import find_excerpts, within
from recapper.messages import Entry
from recapper.notes.commands import Command
from recapper.notes.context import NoteContext
from recapper.notes.episodes.briefing import Briefing
from recapper.recall.excerpts import Recalled
from recapper.recall.need import Need
from recapper.recall.ranking import Query
from recapper.store.conversation import Transaction
from recapper.text.language import Language, label, labelled
from recapper.text.markup import ATTACHED, enclose, escaped
from recapper.view.attachments import Attachment, sent_with
from recapper.view.counter import MESSAGE, TokenCounter
from recapper.view.snapshot import Snapshot
from recapper.view.state import CompactionState


def attach(
    tx: Transaction,
    note_context: NoteContext,
    snapshot: Snapshot,
    need: Need,
    query: Query,
    briefing: Briefing | None,
    spare: int,
) -> Snapshot:
    """Store what is to be attached, within the `spare` tokens. Returns the snapshot with it."""
    if not (asked := snapshot.asked):
        return snapshot
    state = snapshot.state
    language, old = note_context.language, sent_with(state, snapshot.attachments).get(asked.position)
    lines = old.text.splitlines()[1:-1] if old else []
    spare += note_context.count(old.text) + MESSAGE if old else 0

    def size(more: Sequence[str]) -> int:
        return note_context.count(enclose(ATTACHED, "\n".join([*lines, *more]))) + MESSAGE

    commands = untold_pins(snapshot, state)
    lines += news_lines(commands, language)
    dated = [] if old or not asked.time else [_sent_on(asked, language)]
    if dated and state.block and snapshot.is_new_turn and _opens_a_day(asked, snapshot) and size(dated) <= spare:
        lines, dated = [*dated, *lines], []

    briefing = None if old and old.handles else briefing
    opening = [*dated, label(language, "left_unfinished" if briefing else "recalled")]
    room = spare - size(opening) - 2
    if briefing:
        most = int(note_context.settings.policy.most_recall_share * snapshot.room)
        excerpts = _as_excerpt(briefing, note_context, min(room, most))
    else:
        excerpts = find_excerpts(
            tx, note_context, snapshot, state, within(need, room, note_context.settings.policy), query
        )
    lines += [*opening, excerpts.text] if excerpts.text else []

    text = enclose(ATTACHED, "\n".join(lines))
    if text == (old.text if old else ""):
        return snapshot
    new = Attachment(
        position=asked.position,
        generation_key=state.generation_key,
        text=text,
        is_in_string=_is_string(asked),
        handles=excerpts.handles or (old.handles if old else ()),
        excerpt_tokens=note_context.count(excerpts.text) + (old.excerpt_tokens if old else 0),
        last_command=max([old.last_command if old else 0, *(command.id for command in commands)]),
    )
    tx.notes.write([new])
    return replace(snapshot, attachments=[*snapshot.attachments, new])


def untold_pins(snapshot: Snapshot, state: CompactionState) -> list[Command]:
    """The pins that neither the block nor an attachment has."""
    told = max([state.last_command, *(each.last_command for each in sent_with(state, snapshot.attachments).values())])
    return [command for command in snapshot.commands if command.id > told and command.action == "pin"]


def news_lines(pins: Sequence[Command], language: Language) -> list[str]:
    latest = {pin.key: pin.value for pin in pins}
    lines = [escaped(f"- {labelled(language, key, value)}") for key, value in latest.items()]
    return [label(language, "news"), *lines] if lines else []


def dates_within(room: int, snapshot: Snapshot, state: CompactionState, counter: TokenCounter) -> list[Attachment]:
    """Where the recent messages span several days, the first of each day says its date, the latest days first."""
    recent = (entry for entry in snapshot.entries if entry.position > state.cut and entry.is_message)
    turns = [entry for entry in recent if entry.opens_turn]
    firsts = {entry.time.date(): entry for entry in reversed(turns) if entry.time}
    found: list[Attachment] = []
    for entry in firsts.values() if len(firsts) > 1 else ():
        text = enclose(ATTACHED, _sent_on(entry, snapshot.language))
        if (room := room - counter.note(text)) >= 0:
            found.append(
                Attachment(
                    position=entry.position,
                    generation_key=state.generation_key,
                    text=text,
                    is_in_string=_is_string(entry),
                )
            )
    return found


def _is_string(entry: Entry) -> bool:
    return isinstance(entry.body.get("content"), str)


def _sent_on(entry: Entry, language: Language) -> str:
    return label(language, "sent_on", day=entry.time and entry.time.date())


def _as_excerpt(briefing: Briefing, note_context: NoteContext, room: int) -> Recalled:
    text = briefing.text_within(room, lambda text: note_context.count(enclose(ATTACHED, text)))
    return Recalled(text, (briefing.episodes[0].source,)) if text else Recalled()


def _opens_a_day(asked: Entry, snapshot: Snapshot) -> bool:
    earlier = (entry for entry in reversed(snapshot.entries) if entry.position < asked.position and entry.opens_turn)
    last = next((entry.time for entry in earlier if entry.time), None)
    return bool(last and asked.time and last.date() != asked.time.date())
