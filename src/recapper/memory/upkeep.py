"""Bringing the notes that take time up to date: within a turn, in a background thread, or on a worker."""

from dataclasses import replace

from recapper.flow import Flow, together
from recapper.memory.alerts import announce
from recapper.memory.jobs import Job
from recapper.memory.kit import Kit
from recapper.messages import Entry
from recapper.models import Meter
from recapper.notes.coverage import covered
from recapper.notes.episodes.writing import write_episodes
from recapper.notes.facts.model import write_facts
from recapper.notes.signals.model import write_signals
from recapper.notes.signals.signal import SIGNALS_PASS, Signal
from recapper.notes.summaries.tree import Summary, rewrite_quoted, write_summaries
from recapper.notes.transcript import language_in
from recapper.notes.writer import Writer
from recapper.recall.embeddings import embed_missing
from recapper.store.desk import Desk, Transaction


def catch_up(writer: Writer, desk: Desk, job: Job) -> Flow[None]:
    flows = [write_summaries(writer, desk, job.summaries, job.growth)] if job.summaries else []
    flows += [write_episodes(writer, desk, job.episodes)] if job.episodes else []
    if writer.model is None:
        for flow in flows:
            yield from flow
        return
    flows += [write_facts(writer, desk, job.facts)] if job.facts else []
    flows += [_signals(writer, desk, job.signals)] if job.signals else []
    yield from together(flows)


def do_job(kit: Kit, desk: Desk, job: Job, meter: Meter) -> Flow[None]:
    """Away from the turn. It also has the model write what a turn had to quote because it could not wait."""

    def load(tx: Transaction) -> tuple[list[Entry], int]:
        end = min(job.reach, tx.header.length) or tx.header.length
        summary = tx.notes.last(Summary)
        return tx.log.between(end - 20, end), summary.position if summary else 0

    recent, prepared = yield from desk.transact(load)
    if not recent:
        return
    writer, at = kit.writer(language_in(recent), meter), desk.at(recent[-1])
    if job.reach <= recent[-1].position:  # or else the branch that it was meant for is gone
        if kit.has_author and job.tokens:
            yield from rewrite_quoted(writer, at, job.cut, job.growth, ["quoted"])
        yield from catch_up(writer, at, replace(job, summaries=0) if prepared > job.cut else job)
    if kit.embedder:
        yield from embed_missing(kit.embedder, desk, meter)


def _signals(writer: Writer, desk: Desk, through: int) -> Flow[None]:
    """With no preset, the model is asked only once cue words have found something."""

    def unread(tx: Transaction) -> list[Signal]:
        return [s for shelf in ("mood", "urgent") for s in tx.notes.read(Signal, shelf, after=start, through=through)]

    start = yield from desk.transact(lambda tx: covered(tx.notes, SIGNALS_PASS))
    before = yield from desk.transact(unread)
    if writer.settings.preset == "support" or any(signal.alarming for signal in before):
        yield from write_signals(writer, desk, through)
        known = {(signal.position, signal.kind) for signal in before}
        after = yield from desk.transact(unread)
        yield from announce(writer.settings, desk.name, [s for s in after if (s.position, s.kind) not in known])
