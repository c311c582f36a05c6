"""Dividing the entries that a model is to read into batches that fit its window."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from recapper.flow import Flow, wait
from recapper.messages import Entry
from recapper.notes.batch import Batch, dated_passages
from recapper.notes.checks.grounding import Source
from recapper.notes.context import NoteContext
from recapper.notes.forgetting import with_text
from recapper.notes.stream import distinct
from recapper.notes.summaries.model import MapReduce
from recapper.notes.transcript import spoken
from recapper.strategies import Strategy
from recapper.text.clip import abridge
from recapper.text.credentials import redact
from recapper.text.language import label
from recapper.text.preview import preview

_INSTRUCTIONS = 1000  # tokens of the prompt, besides the messages and the notes so far
_SMALLEST_DIGEST = 60
_REQUEST = 1500  # characters


def divided(context: NoteContext, entries: Sequence[Entry], strategy: Strategy, block_room: int) -> list[list[Entry]]:
    """Runs of whole entries, of about even size. A strategy with even summaries has one run for each."""
    room, most_read = _room(context, block_room), context.settings.policy.most_read_tokens
    found: list[list[Entry]] = []
    for group in _by_step(entries, strategy):
        sizes = [min(_size(context, entry), most_read, room) for entry in group]
        even = sum(sizes) / -(-max(sum(sizes), 1) // room)
        used = room
        for entry, size in zip(group, sizes, strict=True):
            if used + size > room or used >= even:
                found.append([])
                used = 0
            found[-1].append(entry)
            used += size
    return found


def batch_of(
    context: NoteContext, entries: Sequence[Entry], request: Entry | None, strategy: Strategy, block_room: int
) -> Flow[Batch]:
    """A message that is too long for one batch is summarised first, in as many parts as that takes."""
    shown, passages = yield from wait(lambda: _masked(context, entries))
    source = Source(dated_passages(shown, passages))
    room = _room(context, block_room)
    for position, passage in passages.items():
        if _measure(context, passage) > room:
            tokens = max(min(context.count(passage) // 4, context.longest_reply // 2), _SMALLEST_DIGEST)
            digest = yield from MapReduce(context).summarise([passage], tokens)
            passages[position] = f"[{label(context.language, 'digested')}] {digest.text}"

    is_earlier = request is not None and request.position < entries[0].position
    asked = context.masked(redact(request.parsed.text[: 4 * _REQUEST])) if request and is_earlier else ""
    return Batch(
        entries=shown,
        passages=passages,
        source=source,
        request=abridge(asked, _REQUEST),
        context=context,
        strategy=strategy,
        block_room=block_room,
    )


def _masked(context: NoteContext, entries: Sequence[Entry]) -> tuple[list[Entry], dict[int, str]]:
    """The entries as a model may read them, and the text of each."""
    most_read, mask = context.settings.policy.most_read_tokens, context.settings.mask

    def masked(entry: Entry) -> Entry:
        def change(text: str) -> str:
            if len(text) > most_read and context.count(text) > most_read:
                notice = label(context.language, "previewed")
                text = preview(text, most_read // 4, notice, context.count)
            return mask(redact(text)) if mask else redact(text)

        return context.forgotten.entry(with_text(entry, change))

    shown = list(map(masked, distinct(entries)))
    return shown, {entry.position: spoken(entry.parsed, context.language, entry.author) for entry in shown}


def _by_step(entries: Sequence[Entry], strategy: Strategy) -> Iterator[list[Entry]]:
    shown, step = strategy.phase.tree, strategy.phase.step
    if not isinstance(shown, int):
        yield list(entries)
        return
    too_old = max(entries[-1].turn - 1, 0) // step - shown  # these steps are never shown, so they are read together
    for _, group in groupby(entries, key=lambda entry: max(max(entry.turn - 1, 0) // step, too_old)):
        yield list(group)


def _room(context: NoteContext, block_room: int) -> int:
    """The size of the messages in one batch: `chunk_size`, or else what the model's window leaves."""
    if context.settings.chunk:
        return context.settings.chunk[1]
    return context.room_beside(_INSTRUCTIONS + 2 * min(block_room, context.longest_reply))


def _size(context: NoteContext, entry: Entry) -> int:
    return _measure(context, f"#{entry.position} {entry.author}: {entry.parsed.full_text}\n")


def _measure(context: NoteContext, text: str) -> int:
    in_characters = context.settings.chunk and context.settings.chunk[0] == "characters"
    return len(text) if in_characters else context.count(text)
