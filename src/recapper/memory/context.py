"""The last step of `fit`: the messages to send, and the report on them."""

from recapper.formats.values import copied, well_formed
from recapper.memory.fixed_parts import FixedParts
from recapper.memory.runtime import Runtime
from recapper.memory.sent_context import remember, sent_context_of
from recapper.models import Meter
from recapper.store.conversation import Transaction
from recapper.view.plan import Plan, Planner, Reason
from recapper.view.render import render
from recapper.view.report import Context, Part, Report, parts_of
from recapper.view.snapshot import Attachment
from recapper.view.state import CompactionState


def render_context(
    tx: Transaction,
    runtime: Runtime,
    fixed: FixedParts,
    planner: Planner,
    plan: Plan,
    state: CompactionState,
    attachment: Attachment,
    new_turn: bool,
    meter: Meter,
) -> Context:
    settings, counter, snapshot = runtime.settings, runtime.counter, planner.shrinker.snapshot
    arranged = planner.shrinker.arrange(state)
    items = render(arranged, well_formed(state.block), well_formed(attachment.text), join_memory=settings.join_memory)
    remember(tx, sent_context_of(items, snapshot.length))

    if not (new_turn or plan.reasons) and attachment != snapshot.attachment:  # it gave way to a growing tool loop
        plan = Plan(state, frozenset({Reason.OVER_BUDGET}))
    parts = [*fixed.parts(snapshot.system, snapshot.entries, counter)]
    parts += parts_of(arranged, state, counter, snapshot.strategy.phase.has_block)
    parts += [Part("recalled", counter.lines(attachment.text))] if attachment.text else []
    latest = [item.position for unit in arranged.recent[-1:] for item in unit]
    report = Report(
        budget=settings.ceiling,
        counted=sum(part.tokens for part in parts),
        history_tokens=snapshot.overhead + snapshot.history_tokens,
        parts=tuple(parts),
        compacted=plan.why,
        reasons=plan.reasons,
        memory=state.block,
        recalled=tuple(attachment.handles),
        repeats=tuple(attempt for position in latest for attempt in snapshot.repeats.get(position, ())),
        usage=meter,
    )
    leading, beside = fixed.prompts(snapshot.system, well_formed(state.system_notes))
    messages = [*leading, *(copied(item.message) for item in items)]
    return Context(messages, snapshot.calibration.true_size(report.counted), report, beside)
