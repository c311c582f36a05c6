"""A model's pass over the entries that it has not yet read, committed a chunk at a time."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

from recapper.errors import ModelError
from recapper.flow import Flow
from recapper.messages import Entry
from recapper.notes.context import NoteContext, in_halves
from recapper.notes.progress import advance, covered
from recapper.notes.stream import distinct
from recapper.notes.transcript import passages
from recapper.store.conversation import ConversationStore, Transaction
from recapper.store.notes import Note
from recapper.text.chunks import Chunk

# Given a chunk's text, the entries that it draws on, and the notes from earlier chunks that are not yet stored.
Reader: TypeAlias = Callable[[str, Sequence[Entry], Sequence[Note]], Flow[Sequence[Note]]]


def read_on(
    writer: NoteContext, store: ConversationStore, name: str, through: int, reader: Reader, beside: int
) -> Flow[None]:
    """If the model cannot be reached, the pass stops where it is, and goes on from there next time."""
    entries = distinct((yield from store.transact(lambda tx: tx.log.between(covered(tx.notes, name) + 1, through))))
    if not entries:
        return
    start, written = entries[0].position, list[Note]()
    found = writer.split(passages(entries, writer.language), beside + writer.reply_room)

    def read(chunk: Chunk) -> Flow[None]:
        written.extend((yield from reader(chunk.text, entries[chunk.first : chunk.last + 1], written)))

    def commit(end: int, tx: Transaction) -> bool:
        return advance(tx.notes, name, start, end, written)

    for chunk, following in zip(found, [*found[1:], None], strict=False):
        try:
            yield from in_halves(chunk, read)
        except ModelError as error:
            writer.meter.fail(error)
            return
        if following and following.last == chunk.last:
            continue  # still inside one long message
        end = entries[chunk.last].position if following else entries[-1].position
        if not (yield from store.transact(partial(commit, end))):
            return
        start = end + 1
        written.clear()
