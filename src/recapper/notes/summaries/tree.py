"""The summary tree. A leaf is written once from originals, and old leaves are merged into a parent."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import ClassVar, Literal

from recapper.flow import Flow, together
from recapper.messages import Entry
from recapper.notes.context import NoteContext
from recapper.notes.progress import supersede
from recapper.notes.stream import distinct
from recapper.notes.summaries.function import by_function
from recapper.notes.summaries.model import MapReduce, Outcome, Written
from recapper.notes.summaries.quoting import quote_summary, said_in, said_in_text
from recapper.notes.transcript import passages
from recapper.store.conversation import ConversationStore, Transaction
from recapper.store.notes import Note, Notes
from recapper.strategies import Strategy

TOP_LEVEL = 3  # each merge loses detail, so what is older than this lives on as facts alone


@dataclass(frozen=True, kw_only=True)
class Summary(Note):
    RECORD_TYPE: ClassVar[str] = "summary"
    SEARCH_KIND: ClassVar[str] = "summary"

    text: str
    level: int = 0  # 0 for a leaf
    writer: Literal["model", "quoting"] = "quoting"
    outcome: Outcome = "quoted"
    problems: tuple[str, ...] = ()  # what the check found in replies that were not used

    @property
    def searchable(self) -> str:
        return self.text if self.writer == "model" else ""  # quotations are found as their originals


@dataclass(frozen=True)
class Growth:
    """How the tree is to grow."""

    roots: int  # the most that a context shows; with one, there is a single running summary
    tokens: int  # of each
    turns: int | None = None  # of each leaf, where leaves are even and never merged


def most_roots(strategy: Strategy) -> int:
    tree = strategy.phase.tree
    most = tree if isinstance(tree, int) else 1 if tree == "running" else 6
    return most if strategy.shows("summaries") else 0


def growth_for(strategy: Strategy, block_room: int) -> Growth | None:
    tree, share = strategy.phase.tree, block_room // 2
    if not strategy.shows("summaries"):
        return None
    if tree == "running":
        return Growth(1, min(max(block_room * 2 // 3, 30), 2000))
    if isinstance(tree, int):
        return Growth(tree, min(max(share // tree, 60), 400), strategy.phase.step)
    roots = min(max(share // 150, 1), 6)
    return Growth(roots, min(max(share // roots, 30), 1000))


def roots(notes: Notes, through: int, most: int) -> list[Summary]:
    """The newest summaries that cover the log up to a position without overlapping, in order."""
    found: list[Summary] = []
    while len(found) < most and through > 0 and (newest := notes.read(Summary, through=through, newest=1)):
        found += newest
        through = newest[0].start - 1
    return found[::-1]


def write_summaries(writer: NoteContext, store: ConversationStore, through: int, growth: Growth) -> Flow[None]:
    def load(tx: Transaction) -> tuple[list[Summary], list[Entry]]:
        standing = roots(tx.notes, through, growth.roots)
        return standing, tx.log.between(standing[-1].position + 1 if standing else 1, through)

    standing, entries = yield from store.transact(load)
    if not entries:
        return
    if growth.turns:
        spans = [list(span) for _, span in groupby(entries, key=lambda e: max(e.turn - 1, 0) // (growth.turns or 1))]
        new = yield from together(_leaf(writer, store, span, growth.tokens) for span in spans[-growth.roots :])
    elif growth.roots == 1:
        new = [(yield from _leaf(writer, store, entries, growth.tokens, *standing))]
    else:
        due = _due_to_merge(standing) if len(standing) == growth.roots else []
        merging = [_parent(writer, due, growth.tokens)] if due else []
        new = yield from together([*merging, _leaf(writer, store, entries, growth.tokens)])

    def commit(tx: Transaction) -> None:
        # Another worker may have been quicker. Only a model's summary is worth storing over its work.
        rival = tx.notes.read(Summary, after=through - 1, through=through, newest=1)
        if not rival or (rival[0].writer, new[-1].writer) == ("quoting", "model"):
            tx.notes.write(new)
        tx.notes.clear(["draft"])

    yield from store.transact(commit)


def rewrite_quoted(
    writer: NoteContext, store: ConversationStore, through: int, growth: Growth, outcomes: Sequence[Outcome]
) -> Flow[int]:
    """Have the model write, from the originals, the roots with these outcomes. Returns how many it did."""

    def rewrite(old: Summary) -> Flow[bool]:
        entries = yield from store.transact(lambda tx: tx.log.between(old.start, old.position))
        if not entries:
            return False
        new = replace((yield from _leaf(writer, store, entries, growth.tokens)), level=old.level)
        yield from store.transact(lambda tx: supersede(tx.notes, old, new))
        return new.writer == "model"

    standing = yield from store.transact(lambda tx: roots(tx.notes, through, growth.roots))
    return sum((yield from together(rewrite(old) for old in standing if old.outcome in outcomes)))


def _due_to_merge(standing: list[Summary]) -> list[Summary]:
    """The lowest run of equals. With none, the oldest root gives up its place."""
    runs = [list(run) for level, run in groupby(standing, key=lambda summary: summary.level) if level < TOP_LEVEL]
    return next((run for run in reversed(runs) if len(run) > 1), [])


def _leaf(
    writer: NoteContext, store: ConversationStore, entries: list[Entry], tokens: int, *earlier: Summary
) -> Flow[Summary]:
    written = yield from _write(writer, store, [summary.text for summary in earlier], distinct(entries), tokens)
    start, level = (earlier[0].start, 1) if earlier else (entries[0].position, 0)
    return Summary(start=start, position=entries[-1].position, time=entries[-1].time, level=level, **written._asdict())


def _parent(writer: NoteContext, children: list[Summary], tokens: int) -> Flow[Summary]:
    written = yield from _write(writer, None, [child.text for child in children if child.text], [], tokens)
    first, last = children[0], children[-1]
    return Summary(
        start=first.start, position=last.position, time=last.time, level=first.level + 1, **written._asdict()
    )


def _write(
    writer: NoteContext, store: ConversationStore | None, earlier: list[str], entries: list[Entry], tokens: int
) -> Flow[Written]:
    """Of earlier summaries and then of originals, by the first writer that there is."""
    if written := (yield from by_function(writer, earlier, entries, tokens)):
        return written
    if writer.model and entries:
        return (yield from MapReduce(writer, store).summarise([*earlier, *passages(entries, writer.language)], tokens))
    if writer.model:
        return (yield from MapReduce(writer).reduce(earlier, tokens))
    said = [*said_in_text("\n".join(earlier)), *said_in(entries, writer.language)]
    outcome: Outcome = "replaced" if writer.settings.summarizer else "quoted"
    return Written(quote_summary(said, tokens, writer.count), "quoting", outcome)
