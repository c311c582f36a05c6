"""Keeping vectors up to date. If the embedder fails, search goes on by words."""

from functools import partial

from recapper.errors import ModelError
from recapper.flow import Flow
from recapper.models import Embedder
from recapper.notes.context import NoteContext
from recapper.recall.hits import NoteClasses, hit_of
from recapper.recall.ranking import Query
from recapper.recall.search import filter_of
from recapper.store.conversation import ConversationStore, Transaction
from recapper.text.credentials import redact

_BATCH = 256
_READ = 500  # characters of a record; small embedders take no more than this much Chinese


def embed_missing(
    embedder: Embedder, classes: NoteClasses, store: ConversationStore, context: NoteContext
) -> Flow[None]:
    def save(vectors: dict[int, list[float]], tx: Transaction) -> None:
        tx.index.add_vectors(embedder.name, vectors)

    searched = filter_of(classes)
    try:
        while rows := (yield from store.transact(lambda tx: tx.index.unembedded(embedder.name, searched, _BATCH))):
            vectors = yield from embedder.embed([_opening(hit_of(row, classes).text, context) for row in rows])
            yield from store.transact(partial(save, {row.id: v for row, v in zip(rows, vectors, strict=True)}))
    except ModelError as error:
        context.meter.fail(error)


def query_for(text: str, embedder: Embedder | None, context: NoteContext) -> Flow[Query]:
    try:
        if embedder and text.strip():
            return Query(text, embedder.name, (yield from embedder.embed([_opening(text, context)]))[0])
    except ModelError as error:
        context.meter.fail(error)
    return Query(text)


def _opening(text: str, context: NoteContext) -> str:
    return context.masked(redact(text[: 2 * _READ]))[:_READ]
