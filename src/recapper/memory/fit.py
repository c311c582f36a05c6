"""One call to `fit`, from the history that a program hands in to the context that it sends.

Read this module first. docs/architecture.md tells the same steps in words. The steps are written once for sync and
async callers, so read `yield from` as `await`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from recapper.flow import Flow
from recapper.memory.alerts import announce
from recapper.memory.append import Logged
from recapper.memory.attach import attach
from recapper.memory.block import block_is_outdated, build_block
from recapper.memory.context import render_context
from recapper.memory.digests import with_digests
from recapper.memory.fixed_parts import FixedParts
from recapper.memory.jobs import Job, background_job, job_for
from recapper.memory.recall import measure_need, prepare_query
from recapper.memory.resume import opening_briefing
from recapper.memory.runtime import Runtime
from recapper.memory.snapshot import load_snapshot, mark_request
from recapper.memory.sync_log import sync_log
from recapper.memory.update_notes import update_notes
from recapper.models import Meter
from recapper.recall.need import Need
from recapper.store.conversation import ConversationStore, Transaction
from recapper.view.budget import divide_budget
from recapper.view.plan import Planner
from recapper.view.report import Context
from recapper.view.shrinker import Shrinker
from recapper.view.snapshot import Snapshot


@dataclass(frozen=True)
class FitRequest:
    """The arguments of `fit`, `context` or `compact`."""

    fixed: FixedParts
    history: Sequence[Any] | None = None  # None where recapper holds it
    whole: bool = True  # False where the history holds only the last messages
    force: bool = False
    focus: str = ""


class Fitted(NamedTuple):
    """A context, and the work that is left for the background."""

    context: Context
    job: Job | None


def fit(runtime: Runtime, store: ConversationStore, request: FitRequest, meter: Meter) -> Flow[Fitted]:
    """Two short transactions, with any calls to models between them."""
    settings = runtime.settings
    waits = request.force or not settings.background

    def read(tx: Transaction) -> tuple[Logged, Snapshot, Need]:
        history = request.history
        logged = Logged() if history is None else sync_log(tx, runtime.kinds, history, whole=request.whole)
        snapshot = load_snapshot(tx, runtime, request.fixed, logged.variants, force=request.force)
        return logged, snapshot, measure_need(tx, runtime, snapshot, snapshot.state)

    logged, snapshot, need = yield from store.transact(read, create=request.history is not None)
    store = store.insisting_on(snapshot.head)
    context = runtime.note_context(snapshot.language, meter, snapshot.forgotten)
    yield from announce(settings, store.name, logged.signals)

    budget = divide_budget(snapshot, settings, runtime.counter, need.tokens)
    planner = Planner(Shrinker(snapshot, runtime.counter, stub_handles=settings.stub_handles), budget, settings.policy)
    plan = planner.plan(force=request.force)
    if plan.block_room is None and block_is_outdated(runtime, planner, plan):
        plan = planner.with_new_block(plan)

    job = job_for(runtime, store, planner, plan.state.cut, everything=request.force)
    if waits or not settings.has_summariser:
        yield from update_notes(runtime, store, context, job, request.focus)
        plan = yield from with_digests(context, store, planner.shrinker, plan)
    query = yield from prepare_query(runtime, store, snapshot, plan.state, context)
    briefing = yield from opening_briefing(runtime, store, snapshot, plan)

    def write(tx: Transaction) -> Context:
        final = build_block(tx, runtime, planner, plan, meter)
        needed = need if final.state is snapshot.state else measure_need(tx, runtime, snapshot, final.state)
        final = attach(tx, context, final, needed, query, briefing, planner.free(final))
        mark_request(tx, snapshot)
        return render_context(tx, runtime, request.fixed, final, planner.shrinker.arrange(final.state), plan, meter)

    fitted = yield from store.transact(write)
    return Fitted(fitted, None if waits else background_job(runtime, store, planner, plan, job))
