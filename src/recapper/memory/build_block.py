"""Writing the memory block from the notes, and storing it with the rest of a compaction's state."""

from collections.abc import Iterator
from dataclasses import replace

from recapper.errors import BudgetError
from recapper.memory.attach import dates_within, news_lines, untold_pins
from recapper.memory.runtime import Runtime
from recapper.models import Meter
from recapper.notes.commands import commands_within_reach
from recapper.notes.facts.ledger import last_from_elsewhere
from recapper.notes.forgetting import forgotten_in
from recapper.notes.kind import BlockSource, NoteKind, Section
from recapper.store.conversation import Transaction
from recapper.text.language import label
from recapper.text.markup import ATTACHED, MEMORY
from recapper.view.attachments import Attachment
from recapper.view.budget import notes_size
from recapper.view.compose import Block, compose
from recapper.view.counter import MESSAGE
from recapper.view.plan import Plan, Planner
from recapper.view.snapshot import Snapshot
from recapper.view.state import CompactionState

# These kinds go to the system prompt under `facts_in_system`, and leave out what is forgotten by themselves.
_KEYED = ("pins", "facts")
_ONLY_ADD = ("pin", "remember")  # the commands that take nothing back
_NEWS_HEADING = 25  # tokens, with the tags


def block_is_outdated(runtime: Runtime, planner: Planner, plan: Plan) -> bool:
    """Whether the block must be written again, though the messages stay as they are.

    A new pin can be attached to the newest message. What was corrected, forgotten or resolved has to leave the block.
    """
    settings, snapshot, state = runtime.settings, planner.snapshot, plan.state
    opens = snapshot.is_first and (snapshot.has_others or snapshot.commands)
    has_news_from_elsewhere = snapshot.is_new_turn and snapshot.last_from_elsewhere != state.last_from_elsewhere
    in_system = settings.facts_in_system and (snapshot.commands or (settings.facts_every_turn and snapshot.is_new_turn))
    if opens or has_news_from_elsewhere or in_system or state.outdated:
        return True
    if any(command.action not in _ONLY_ADD for command in snapshot.commands):
        return True

    news = "\n".join(news_lines(untold_pins(snapshot, state), snapshot.language))
    is_unanswered = snapshot.asked is not None and snapshot.asked.position == snapshot.length
    fits = planner.used(state) + planner.budget.loop + runtime.counter.text(news) + _NEWS_HEADING <= snapshot.room
    return bool(news) and not (is_unanswered and fits)


def build_block(tx: Transaction, runtime: Runtime, planner: Planner, plan: Plan, meter: Meter) -> Snapshot:
    """The snapshot under the plan's state, with a new block if the plan asks for one. A changed state is stored."""
    snapshot, old = planner.snapshot, planner.snapshot.state
    if not plan.changes_state:
        return snapshot
    new = replace(plan.state, position=max(old.position, plan.state.reach))
    if plan.reasons:
        allowance = snapshot.calibration.measured_allowance(runtime.settings.ceiling)
        new = replace(new, allowance=min(allowance, old.allowance or allowance))
    spare = planner.room_for_notes(new)

    dates: list[Attachment] = []
    if new.generation != old.generation:
        reserved = snapshot.pin_tokens if plan.rewrites_block else notes_size(snapshot, runtime.counter, new)
        dates = dates_within(
            int(runtime.settings.policy.dates_share * (spare - reserved)), snapshot, new, runtime.counter
        )
        spare -= sum(runtime.counter.note(each.text) for each in dates)
    if plan.rewrites_block:
        new = _with_block(tx, runtime, snapshot, new, min(planner.budget.block, spare), spare, meter)

    if not plan.reasons and _says_the_same(new, snapshot):
        new, dates = replace(new, generation=old.generation), []  # so its attachments stay, and the cache with them
    elif not plan.reasons:
        # Sizes were planned with the old `log_length`. The new one can only strip more thinking.
        new = replace(new, log_length=snapshot.length, is_final=new.is_final or not new.reach)
    dates = dates if new.block else []
    tx.notes.write(dates if new == old else [new, *dates])
    return replace(snapshot, state=new, attachments=[*snapshot.attachments, *dates])


def _says_the_same(new: CompactionState, snapshot: Snapshot) -> bool:
    """Whether the block came out as it was, and nothing was taken back that an attachment may hold."""
    is_same_block = (new.block, new.system_notes) == (snapshot.state.block, snapshot.state.system_notes)
    return is_same_block and all(each.action in _ONLY_ADD for each in snapshot.commands)


def _with_block(
    tx: Transaction, runtime: Runtime, snapshot: Snapshot, state: CompactionState, room: int, spare: int, meter: Meter
) -> CompactionState:
    """The state with a block of about `room` tokens. Pins and rules may make it longer, up to `spare`."""
    settings, count, language = runtime.settings, runtime.counter.text, snapshot.language
    source = BlockSource(
        notes=tx.notes,
        log=tx.log,
        index=tx.index,
        cut=state.cut,
        facts_through=tx.scope.horizon if settings.facts_in_system and settings.facts_every_turn else state.cut,
        sent=frozenset(position for position in state.retained if str(position) not in state.previews),
        room=room,
        forgotten=forgotten_in(tx.notes),
        settings=settings,
        strategy=snapshot.strategy,
        language=language,
        count=count,
    )
    today = next((entry.time.date() for entry in reversed(snapshot.entries) if entry.time), None)
    title = " ".join([label(language, "memory"), *([label(language, "written_on", day=today)] if today else [])])
    most = min(spare, max(int(settings.policy.most_block_share * snapshot.room), room))

    def written(in_system: bool, tag: str, title: str, room: int, most: int) -> Block:
        shown = [kind for kind in runtime.kinds.all if snapshot.strategy.shows(kind.name)]
        placed = [kind for kind in shown if (settings.facts_in_system and kind.name in _KEYED) == in_system]
        sections = [section for kind in placed for section in _sections(kind, source)]
        return compose(sections, tag, title, room - MESSAGE, most - MESSAGE, language, count)

    system_notes = written(True, ATTACHED, label(language, "memory"), room // 2, most)
    taken = runtime.counter.note(system_notes.text)
    block = written(False, MEMORY, title, room - taken, most - taken)
    for section in (*system_notes.incomplete, *block.incomplete):
        problem = f"Not every line under {section.heading!r} fits in the budget."
        if section.required:
            raise BudgetError(f"{problem} Raise the budget, or forget some pins.")
        meter.report(f"{problem} The first and the latest were sent.")
    return replace(
        state,
        position=max(state.position, source.facts_through),
        last_command=max((command.id for command in commands_within_reach(tx.notes, 1)), default=0),
        last_from_elsewhere=last_from_elsewhere(tx.notes),
        outdated=False,
        pin_tokens=snapshot.pin_tokens,
        block=block.text,
        system_notes=system_notes.text,
    )


def _sections(kind: NoteKind, source: BlockSource) -> Iterator[Section]:
    """A kind's sections, without anything that was forgotten."""
    hide = source.forgotten.text
    for section in kind.sections(source):
        if kind.name in _KEYED or not source.forgotten.commands:
            yield section
            continue
        lines = (
            line._replace(needs=[each._replace(text=hide(each.text)) for each in line.needs]) for line in section.lines
        )
        yield section._replace(lines=(line._replace(text=hide(line.text), prefix=hide(line.prefix)) for line in lines))
