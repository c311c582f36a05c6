"""Writing the notes that take time: within a turn, in a background thread, or on a worker.

The entries that are due are read in order, a batch at a time, and each batch is stored before the next is begun. So the
state that one batch leaves is known to the next, and work that is interrupted goes on where it stopped.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from recapper import telemetry
from recapper.errors import BadReplyError, ModelError, ModelOverflowError
from recapper.flow import Flow
from recapper.memory.alerts import announce
from recapper.memory.jobs import Job
from recapper.memory.runtime import Runtime
from recapper.messages import Entry
from recapper.models import Model
from recapper.notes.context import NoteContext
from recapper.notes.episodes.writing import write_episodes
from recapper.notes.kind import Answers, NoteKind, Question
from recapper.notes.reader.batches import batch_of, divided
from recapper.notes.reader.call import ask_for_notes
from recapper.notes.reader.progress import SUMMARIES, mark_read, read_through
from recapper.notes.signals.signal import Mood, Signal, UrgentSignal
from recapper.notes.summaries.kind import replace_leaves
from recapper.notes.summaries.leaves import QUOTED_FROM, own_summaries, quoted_leaf
from recapper.notes.summaries.tree import Outcome, Sizes, roots, sizes_for
from recapper.store.conversation import ConversationStore, Transaction
from recapper.strategies import Strategy, strategy_for

_LONGEST_QUOTED = 400  # tokens of a leaf of quotations. The block chooses its own from the log


def update_notes(
    runtime: Runtime, store: ConversationStore, note_context: NoteContext, job: Job, focus: str = ""
) -> Flow[None]:
    if not job.reach:
        return
    writer = NoteWriter(runtime, store, note_context, job, focus)
    with telemetry.writing_notes(store.name):
        for end in sorted(set(job.through.values())):
            due = [name for name, position in job.through.items() if position >= end]
            starts = yield from writer.progress(due)
            yield from writer.write({name: start for name, start in starts.items() if start < end}, end)
        if job.episodes:
            yield from write_episodes(note_context, store, job.episodes)


@dataclass(frozen=True)
class NoteWriter:
    """Writes the notes of one job. `store` is anchored at the branch that the job is for."""

    runtime: Runtime
    store: ConversationStore
    note_context: NoteContext
    job: Job
    focus: str = ""

    def progress(self, kinds: Sequence[str]) -> Flow[dict[str, int]]:
        return self.store.transact(lambda tx: {name: read_through(tx.notes, name) for name in kinds})

    def write(self, starts: Mapping[str, int], end: int) -> Flow[None]:
        """Write each kind for the entries after its start, as far as `end`."""
        settings, model = self.runtime.settings, self.runtime.model
        is_own = bool(settings.summarizer or (settings.summary_prompt and model))
        asked = {name: start for name, start in starts.items() if not (is_own and name == SUMMARIES)}
        if model and asked:
            yield from self._by_model(model, asked, end)
        if SUMMARIES in starts and is_own:
            yield from self._by_the_program(starts[SUMMARIES] + 1, end)
        elif SUMMARIES in starts and not model:
            yield from self._quote(starts[SUMMARIES] + 1, end, "quoted")

    def _by_model(self, model: Model, starts: Mapping[str, int], end: int) -> Flow[None]:
        entries = yield from self.store.transact(lambda tx: tx.log.between(min(starts.values()) + 1, end))
        waiting = divided(self.note_context, entries, self._strategy, self.job.block_room) if entries else []
        while waiting:
            group = waiting.pop(0)
            first, last = group[0].position, group[-1].position
            due = {name: start for name, start in starts.items() if start < last}
            try:
                if not self.runtime.backoff.allows():
                    yield from self._give_up(
                        due, first, last, "The model keeps failing its check, so it was not asked."
                    )
                elif not (yield from self._read(model, group, due)):
                    return
            except ModelOverflowError as error:
                if len(group) > 1:
                    waiting[:0] = [group[: len(group) // 2], group[len(group) // 2 :]]
                    continue
                self.note_context.meter.fail(error)
                yield from self._give_up(due, first, last, str(error))
            except BadReplyError as error:
                self.runtime.backoff.record(usable=False)
                self.note_context.meter.fail(error)
                yield from self._give_up(due, first, last, error.advice)
            except ModelError as error:  # the model did not answer, so the next job reads these entries again
                self.note_context.meter.fail(error)
                if SUMMARIES in due:
                    yield from self._quote(first, end, "replaced", str(error), is_read=False)
                return

    def _read(self, model: Model, entries: Sequence[Entry], starts: Mapping[str, int]) -> Flow[bool]:
        """One call and its check. Returns False if another worker stored these notes first."""
        request = yield from self.store.transact(lambda tx: next(iter(tx.log.at([self.job.request])), None))
        batch = yield from batch_of(self.note_context, entries, request, self._strategy, self.job.block_room)
        kinds = [kind for kind in self.runtime.kinds.all if kind.name in starts]
        kinds.sort(key=lambda kind: kind.name != SUMMARIES)

        def prepare(tx: Transaction) -> tuple[dict[str, int], dict[str, list[Question]]]:
            asked = {kind.name: list(kind.questions(batch, tx.notes)) for kind in kinds}
            return self._progress_in(tx, kinds), {name: questions for name, questions in asked.items() if questions}

        before, questions = yield from self.store.transact(prepare)
        answers: Mapping[str, Answers] = {}
        if questions and any(batch.passages.values()):
            answers = yield from ask_for_notes(model, batch, questions, self.focus)
            self.runtime.backoff.record(usable=True)

        def commit(tx: Transaction) -> list[Signal] | None:
            now = self._progress_in(tx, kinds)
            due = [name for name in now if _is_still_due(name, before[name], now[name], batch.last)]
            if not due or (SUMMARIES in before and SUMMARIES not in due) or not tx.notes.sees(batch.last):
                return None
            stored = [*tx.notes.read(Mood, after=batch.first - 1), *tx.notes.read(UrgentSignal, after=batch.first - 1)]
            heard = {(signal.position, signal.kind) for signal in stored}
            new: list[Signal] = []
            for kind in (kind for kind in kinds if kind.name in answers and kind.name in due):
                start = starts[kind.name] if now[kind.name] == before[kind.name] else now[kind.name]
                notes = [note for note in answers[kind.name].notes if note.position > start or kind.name == SUMMARIES]
                kind.store(batch, tx.notes, answers[kind.name]._replace(notes=notes))
                new += [note for note in notes if isinstance(note, Signal) and (note.position, note.kind) not in heard]
            mark_read(tx.notes, due, batch.last)
            return new

        signals = yield from self.store.transact(commit)
        yield from announce(self.runtime.settings, self.store.name, signals or ())
        return signals is not None

    def _by_the_program(self, first: int, last: int) -> Flow[None]:
        entries, standing = yield from self.store.transact(
            lambda tx: (tx.log.between(first, last), roots(tx.notes, first - 1))
        )
        if not entries:
            return
        read = sum(self.note_context.count(entry.parsed.full_text) for entry in entries)
        *parents, leaf = yield from own_summaries(
            self.note_context, self.store, self._strategy, self._sizes(read), standing, entries
        )

        def commit(tx: Transaction) -> None:
            if roots(tx.notes, first - 1) == standing and not _is_written(tx, first, last):
                tx.notes.write(parents)
                replace_leaves(tx.notes, first, leaf)
                mark_read(tx.notes, [SUMMARIES], last)
            tx.notes.clear(["draft"])

        yield from self.store.transact(commit)

    def _give_up(self, due: Mapping[str, int], first: int, last: int, why: str) -> Flow[None]:
        """Asking again would fail again. The notes that cue words made stand, and `redo` can try later."""
        if SUMMARIES in due:
            yield from self._quote(first, last, "replaced", why)
        else:
            yield from self.store.transact(lambda tx: mark_read(tx.notes, due, last))

    def _quote(self, first: int, last: int, outcome: Outcome, why: str = "", *, is_read: bool = True) -> Flow[None]:
        def commit(tx: Transaction) -> None:
            entries = tx.log.between(max(first, last - QUOTED_FROM + 1), last)
            if entries and not _is_written(tx, first, last):
                mark_read(tx.notes, [SUMMARIES], last if is_read else first - 1)
                tokens = min(self.job.block_room // 2, _LONGEST_QUOTED)
                leaf = quoted_leaf(self.note_context, entries, tokens, outcome, why.splitlines())
                replace_leaves(tx.notes, first, replace(leaf, start=first))

        return self.store.transact(commit)

    def _sizes(self, read: int) -> Sizes:
        return sizes_for(self.runtime.settings.policy, self._strategy, self.job.block_room, read, is_work=False)

    @property
    def _strategy(self) -> Strategy:
        return strategy_for(self.runtime.settings, self.store.anchor.turn if self.store.anchor else 0)

    @staticmethod
    def _progress_in(tx: Transaction, kinds: Sequence[NoteKind]) -> dict[str, int]:
        return {kind.name: read_through(tx.notes, kind.name) for kind in kinds}


def _is_still_due(kind: str, before: int, now: int, last: int) -> bool:
    """Signals are also read as messages arrive. Where that has covered a part of the batch, the rest is wanted."""
    return now == before or (kind != SUMMARIES and before < now < last)


def _is_written(tx: Transaction, first: int, last: int) -> bool:
    """Whether another worker has had some of these entries summarised meanwhile."""
    return any(root.writer == "model" and root.position >= first for root in roots(tx.notes, last, 1))
