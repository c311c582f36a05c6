"""Summarising and checking a text or a list of messages, with no conversation around it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from os import PathLike
from typing import Any, Literal, TypeAlias

from recapper.errors import SettingsError
from recapper.flow import Flow, arun, run
from recapper.formats.intake import admit
from recapper.memory.kit import Kit
from recapper.messages import Entry
from recapper.models import Meter
from recapper.notes.summaries import check
from recapper.notes.summaries.check import Verdict
from recapper.notes.summaries.model import MapReduce, Outcome, Written
from recapper.notes.summaries.quoting import quote_summary, said_in, said_in_text
from recapper.notes.transcript import language_in, passages
from recapper.notes.writer import Writer
from recapper.settings import Settings
from recapper.store.database import Database
from recapper.store.desk import Desk
from recapper.store.erasure import erase
from recapper.store.notes import digest
from recapper.text.credentials import redact
from recapper.text.language import language_of

Source: TypeAlias = str | Iterable[Any]
DEFAULT_TOKENS = 500


@dataclass(frozen=True)
class Summarized:
    text: str
    writer: Literal["model", "quoting"]
    outcome: Outcome
    problems: tuple[str, ...]
    usage: Meter

    def __str__(self) -> str:
        return self.text


def summarize(source: Source, model: Any = None, max_tokens: int = DEFAULT_TOKENS, **options: Any) -> Summarized:
    """A checked summary of any length of text or messages, within `max_tokens`.

    Options are the settings of `Memory` that concern writing; `store`, where finished chunks are kept until the
    summary is done; and `on_progress`, a function of the steps done and the steps planned.
    """
    return run(_summarize(source, model, max_tokens, **options))


async def asummarize(source: Source, model: Any = None, max_tokens: int = DEFAULT_TOKENS, **options: Any) -> Summarized:
    return await arun(_summarize(source, model, max_tokens, **options))


def verify(summary: str, source: Source, model: Any = None) -> Verdict:
    """What the summary says that its source does not support."""
    return run(_verify(summary, source, model))


async def averify(summary: str, source: Source, model: Any = None) -> Verdict:
    return await arun(_verify(summary, source, model))


def _summarize(
    source: Source,
    model: Any,
    tokens: int,
    store: str | PathLike[str] | None = None,
    on_progress: Callable[[int, int], object] = lambda done, total: None,
    **settings: Any,
) -> Flow[Summarized]:
    if type(tokens) is not int or tokens < 1:
        raise SettingsError(f"max_tokens must be a whole number from 1 up, not {tokens!r}.")
    writer, read = _prepare(source, Settings.of(**{"budget": tokens, **settings}, model=model))
    lines = _passages(read, writer)
    if writer.model is None or not any(lines):
        said = said_in_text(read) if isinstance(read, str) else said_in(read, writer.language)
        return Summarized(*Written(quote_summary(said, tokens, writer.count), "quoting", "quoted"), writer.meter)
    with ExitStack() as stack:
        desk = stack.enter_context(_scratch_desk(store, lines)) if store else None
        written = yield from MapReduce(writer, desk, on_progress).summarise(lines, tokens)
        writer.meter.raise_if_misconfigured()
    return Summarized(*written, writer.meter)


def _verify(summary: str, source: Source, model: Any) -> Flow[Verdict]:
    writer, read = _prepare(source, Settings.of(budget=1, model=model))
    verdict = yield from check.verify(writer, summary, "\n".join(_passages(read, writer)))
    writer.meter.raise_if_misconfigured()
    return verdict


def _prepare(source: Source, settings: Settings) -> tuple[Writer, str | list[Entry]]:
    kit = Kit.of(settings)
    if isinstance(source, str):
        return kit.writer(language_of(source), Meter()), source
    admitted = (item for item in admit(source) if item.reading.role != "system")
    entries = [Entry(n, 0, b"", item.time, item.body, item.reading) for n, item in enumerate(admitted, 1)]
    return kit.writer(language_in(entries), Meter()), entries


def _passages(source: str | list[Entry], writer: Writer) -> list[str]:
    return redact(source).strip().splitlines() if isinstance(source, str) else list(passages(source, writer.language))


@contextmanager
def _scratch_desk(store: str | PathLike[str], lines: list[str]) -> Iterator[Desk]:
    """A place for drafts that the same source finds again. It is removed unless the work is interrupted."""
    database = Database(store)
    try:
        desk = Desk(database, f"summarize:{digest(repr(lines))}", None)
        desk.now(lambda tx: None, create=True)
        yield desk
        erase(database, conversation=desk.name)
    finally:
        database.close()
