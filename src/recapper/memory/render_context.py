"""The last step of `fit`: the messages to send, and the report on them."""

from recapper.formats.values import copied, well_formed
from recapper.memory.fixed_parts import FixedParts
from recapper.memory.runtime import Runtime
from recapper.memory.sent_context import remember, sent_context_of
from recapper.memory.totals import count_request
from recapper.models import Meter
from recapper.store.conversation import Transaction
from recapper.view.arrangement import Arrangement
from recapper.view.attachments import sent_with
from recapper.view.plan import Plan
from recapper.view.render import render
from recapper.view.report import Context, Part, Report, parts_of
from recapper.view.snapshot import Snapshot


def render_context(
    tx: Transaction,
    runtime: Runtime,
    fixed: FixedParts,
    snapshot: Snapshot,
    arranged: Arrangement,
    plan: Plan,
    meter: Meter,
) -> Context:
    """`snapshot` has the final state and attachments, and `arranged` has that state's messages."""
    settings, counter, state = runtime.settings, runtime.counter, snapshot.state
    attachments = sent_with(state, snapshot.attachments)
    attached = {position: well_formed(attachment.text) for position, attachment in attachments.items()}
    items = render(arranged, well_formed(state.block), attached, join_memory=settings.join_memory)
    remember(tx, sent_context_of(items, snapshot.length))

    parts = [*fixed.parts(snapshot.system, snapshot.entries, counter)]
    parts += parts_of(arranged, state, counter, snapshot.strategy.phase.has_block)
    parts += [Part("recalled", sum(map(counter.note, attached.values())))] if attached else []
    newest = attachments.get(snapshot.asked.position) if snapshot.asked else None
    latest = [item.position for unit in arranged.recent[-1:] for item in unit]
    report = Report(
        budget=settings.ceiling,
        counted=sum(part.tokens for part in parts),
        history_tokens=snapshot.overhead + snapshot.history_tokens,
        parts=tuple(parts),
        compacted=plan.why,
        reasons=plan.reasons,
        memory=state.block,
        recalled=newest.handles if newest else (),
        repeats=tuple(attempt for position in latest for attempt in snapshot.repeats.get(position, ())),
        usage=meter,
        calibration=snapshot.calibration,
    )
    count_request(tx, fixed, snapshot, report)
    leading, beside = fixed.prompts(snapshot.system, well_formed(state.system_notes))
    messages = [*leading, *(copied(item.message) for item in items)]
    return Context(messages, snapshot.calibration.true_size(report.counted), report, beside)
