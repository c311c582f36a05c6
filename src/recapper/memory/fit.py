"""One call to `fit`, from the history that a program hands in to the context that it sends.

Read this module first. docs/architecture.md tells the same steps in words.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from recapper.flow import Flow
from recapper.memory.alerts import announce
from recapper.memory.append import Logged
from recapper.memory.attaching import Attaching
from recapper.memory.block import build_block
from recapper.memory.context import render_context
from recapper.memory.digests import with_digests
from recapper.memory.fixed_parts import FixedParts
from recapper.memory.jobs import Job, background_job, job_for
from recapper.memory.runtime import Runtime
from recapper.memory.snapshot import load_snapshot
from recapper.memory.sync_log import sync_log
from recapper.memory.update_notes import update_notes
from recapper.models import Meter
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


class Fitted(NamedTuple):
    """A context, and the work that is left for the background."""

    context: Context
    job: Job | None


def fit(runtime: Runtime, store: ConversationStore, request: FitRequest, meter: Meter) -> Flow[Fitted]:
    """Two short transactions, with any calls to models between them."""
    settings = runtime.settings
    waits = request.force or not settings.background

    def read(tx: Transaction) -> tuple[Logged, Snapshot]:
        history = request.history
        logged = Logged() if history is None else sync_log(tx, runtime.kinds, history, whole=request.whole)
        return logged, load_snapshot(tx, runtime, request.fixed, logged.variants, force=request.force)

    logged, snapshot = yield from store.transact(read, create=request.history is not None)
    store = store.insisting_on(snapshot.head)
    yield from announce(settings, store.name, logged.signals)

    attaching = Attaching(runtime, snapshot)
    news, excerpts = attaching.news_room, attaching.excerpt_room
    budget = divide_budget(snapshot, settings.policy, runtime.counter, news, excerpts, attaching.is_new)
    planner = Planner(Shrinker(snapshot, runtime.counter, stub_handles=settings.stub_handles), budget, settings.policy)
    plan = planner.plan(force=request.force)
    if attaching.outdates_block and plan.block_room is None:
        plan = planner.with_new_block(plan)

    job = job_for(store, settings, planner, plan.state.cut, everything=request.force, new_turn=attaching.is_new)
    yield from update_notes(runtime, store, snapshot.language, job, meter, waits=waits)
    if waits:
        plan = yield from with_digests(runtime, store, planner.shrinker, plan, meter)
    query = yield from attaching.query(store, plan.state, meter, waits=waits)

    def write(tx: Transaction) -> Context:
        state = build_block(tx, runtime, snapshot, plan)
        attachment = attaching.attach(tx, planner, state, query)
        return render_context(tx, runtime, request.fixed, planner, plan, state, attachment, attaching.is_new, meter)

    context = yield from store.transact(write)
    return Fitted(context, None if waits else background_job(runtime, store, planner, plan, job, attaching.is_new))
