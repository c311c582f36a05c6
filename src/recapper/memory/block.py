"""Writing the memory block from the notes, and storing it with the rest of a compaction's state."""

from collections.abc import Iterator
from dataclasses import replace

from recapper.errors import BudgetError
from recapper.memory.attach import news_lines, sent_on, untold_pins
from recapper.memory.runtime import Runtime
from recapper.models import Meter
from recapper.notes.commands import commands_within_reach
from recapper.notes.facts.ledger import heard_elsewhere
from recapper.notes.forgetting import forgotten_in
from recapper.notes.kind import BlockSource, NoteKind, Section
from recapper.store.conversation import Transaction
from recapper.text.language import label
from recapper.text.markup import ATTACHED, MEMORY, enclose
from recapper.view.attachments import Attachment
from recapper.view.block import Block, compose
from recapper.view.counter import MESSAGE
from recapper.view.plan import Plan, Planner
from recapper.view.snapshot import Snapshot
from recapper.view.state import CompactionState

_KEYED = (
    "pins",
    "facts",
)  # these kinds go to the system prompt under `facts_in_system`, and leave out what is forgotten
_NEWS_HEADING = 25  # tokens, with the tags


def block_is_outdated(runtime: Runtime, planner: Planner, plan: Plan) -> bool:
    """Whether the block must be written again, though the messages stay as they are.

    A new pin can be attached to the newest message. What was corrected, forgotten or resolved has to leave the block.
    """
    settings, snapshot, state = runtime.settings, planner.shrinker.snapshot, plan.state
    opens = snapshot.is_first and (snapshot.has_others or snapshot.commands)
    heard_more = snapshot.is_new_turn and snapshot.heard != state.heard
    in_system = settings.facts_in_system and (snapshot.commands or (settings.facts_every_turn and snapshot.is_new_turn))
    if opens or heard_more or in_system or state.outdated:
        return True
    if any(command.action not in ("pin", "remember") for command in snapshot.commands):
        return True

    news = "\n".join(news_lines(untold_pins(snapshot, state), snapshot.language))
    is_unanswered = snapshot.asked is not None and snapshot.asked.position == snapshot.length
    fits = planner.used(state) + planner.budget.loop + runtime.counter.text(news) + _NEWS_HEADING <= snapshot.room
    return bool(news) and not (is_unanswered and fits)


def build_block(tx: Transaction, runtime: Runtime, planner: Planner, plan: Plan, meter: Meter) -> Snapshot:
    """The snapshot under the plan's state, with a new block if the plan asks for one. A changed state is stored."""
    snapshot = planner.shrinker.snapshot
    old = snapshot.state
    if plan.state is old and plan.block_room is None:
        return snapshot
    new = plan.state if plan.state is old else replace(plan.state, position=max(old.position, plan.state.reach))
    dates: list[Attachment] = []
    if plan.block_room is not None:
        spare = planner.spare(new)
        dates = _dates_that_fit(snapshot, new, runtime, (spare - snapshot.required_tokens) // 4)
        spare -= sum(runtime.counter.note(each.text) for each in dates)
        new = _with_block(tx, runtime, snapshot, new, min(plan.block_room, spare), spare, meter)

    is_same_block = (new.block, new.system_notes) == (old.block, old.system_notes)
    if not plan.reasons and is_same_block and all(each.action in ("pin", "remember") for each in snapshot.commands):
        new, dates = replace(new, blocks=old.blocks), []  # so its attachments stay, and the cache with them
    elif not plan.reasons:
        # Sizes were planned with the old `log_length`. The new one can only strip more thinking.
        new = replace(new, log_length=snapshot.length, forced=new.forced or not new.reach)
    dates = dates if new.block else []
    tx.notes.write(dates if new == old else [new, *dates])
    return replace(snapshot, state=new, attachments=[*snapshot.attachments, *dates])


def _with_block(
    tx: Transaction, runtime: Runtime, snapshot: Snapshot, state: CompactionState, room: int, spare: int, meter: Meter
) -> CompactionState:
    settings, count, language = runtime.settings, runtime.counter.text, snapshot.language
    source = BlockSource(
        notes=tx.notes,
        log=tx.log,
        cut=state.cut,
        facts_through=tx.scope.horizon if settings.facts_in_system and settings.facts_every_turn else state.cut,
        sent=frozenset(position for position in state.pinned if str(position) not in state.previews),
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
        heard=heard_elsewhere(tx.notes),
        outdated=False,
        pinned_tokens=snapshot.required_tokens,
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


def _dates_that_fit(snapshot: Snapshot, state: CompactionState, runtime: Runtime, room: int) -> list[Attachment]:
    """Where the recent messages span several days, the first of each day says its date. The block gives today's."""
    turns = [
        entry for entry in snapshot.entries if entry.position > state.cut and entry.is_message and entry.opens_turn
    ]
    firsts = {entry.time.date(): entry for entry in reversed(turns) if entry.time}
    found: list[Attachment] = []
    for entry in firsts.values() if len(firsts) > 1 else ():
        text = enclose(ATTACHED, sent_on(entry, snapshot.language))
        if (room := room - runtime.counter.note(text)) >= 0:
            found.append(Attachment(position=entry.position, block_key=state.block_key, text=text))
    return found
