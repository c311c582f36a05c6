"""Bringing the notes that take time up to date: within a turn, in a background thread, or on a worker."""

from dataclasses import replace

from recapper.flow import Flow, together
from recapper.memory.alerts import announce
from recapper.memory.jobs import Job
from recapper.memory.runtime import Runtime
from recapper.messages import Entry
from recapper.models import Meter
from recapper.notes.context import NoteContext
from recapper.notes.episodes.writing import write_episodes
from recapper.notes.facts.model import write_facts
from recapper.notes.progress import covered
from recapper.notes.signals.model import write_signals
from recapper.notes.signals.signal import SIGNALS_PASS, Signal
from recapper.notes.summaries.tree import Summary, rewrite_quoted, write_summaries
from recapper.notes.transcript import language_in
from recapper.recall.embeddings import embed_missing
from recapper.store.conversation import ConversationStore, Transaction
from recapper.text.language import Language


def update_notes(
    runtime: Runtime, store: ConversationStore, language: Language, job: Job, meter: Meter, *, waits: bool
) -> Flow[None]:
    """A turn that does not wait only quotes what its cut cannot do without, and leaves the rest to the job."""
    deferred = runtime.has_author and not waits
    writer = runtime.writer(language, meter, quoting=deferred)
    return catch_up(writer, store, replace(job, episodes=0) if deferred else job)


def catch_up(writer: NoteContext, store: ConversationStore, job: Job) -> Flow[None]:
    flows = [write_summaries(writer, store, job.summaries, job.growth)] if job.summaries else []
    flows += [write_episodes(writer, store, job.episodes)] if job.episodes else []
    if writer.model is None:
        for flow in flows:
            yield from flow
        return
    flows += [write_facts(writer, store, job.facts)] if job.facts else []
    flows += [_signals(writer, store, job.signals)] if job.signals else []
    yield from together(flows)


def do_job(runtime: Runtime, store: ConversationStore, job: Job, meter: Meter) -> Flow[None]:
    """Away from the turn. It also has the model write what a turn had to quote because it could not wait."""

    def load(tx: Transaction) -> tuple[list[Entry], int]:
        end = min(job.reach, tx.header.length) or tx.header.length
        summary = tx.notes.last(Summary)
        return tx.log.between(end - 20, end), summary.position if summary else 0

    recent, prepared = yield from store.transact(load)
    if not recent:
        return
    writer, at = runtime.writer(language_in(recent), meter), store.at(recent[-1])
    if job.reach <= recent[-1].position:  # or else the branch that it was meant for is gone
        if runtime.has_author and job.tokens:
            yield from rewrite_quoted(writer, at, job.cut, job.growth, ["quoted"])
        yield from catch_up(writer, at, replace(job, summaries=0) if prepared > job.cut else job)
    if runtime.embedder:
        yield from embed_missing(runtime.embedder, runtime.kinds.classes, store, meter)


def _signals(writer: NoteContext, store: ConversationStore, through: int) -> Flow[None]:
    """With no preset, the model is asked only once cue words have found something."""

    def unread(tx: Transaction) -> list[Signal]:
        return [
            s
            for record_type in ("mood", "urgent")
            for s in tx.notes.read(Signal, record_type, after=start, through=through)
        ]

    start = yield from store.transact(lambda tx: covered(tx.notes, SIGNALS_PASS))
    before = yield from store.transact(unread)
    if writer.settings.preset == "support" or any(signal.alarming for signal in before):
        yield from write_signals(writer, store, through)
        known = {(signal.position, signal.kind) for signal in before}
        after = yield from store.transact(unread)
        yield from announce(writer.settings, store.name, [s for s in after if (s.position, s.kind) not in known])
