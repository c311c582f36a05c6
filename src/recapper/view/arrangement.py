"""A compaction state applied to a snapshot: the messages that are sent, apart from the system prompt and the notes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from recapper.formats import format_of, read
from recapper.formats.anthropic import thinks, without_thinking
from recapper.formats.base import Edit
from recapper.formats.tidy import tidy
from recapper.measures import MeasureUnit
from recapper.messages import Entry, Message, Result
from recapper.notes.attempts.ledger import Attempt
from recapper.text.language import Language, label, language_of
from recapper.text.markup import ATTACHED, enclose
from recapper.view.counter import TokenCounter
from recapper.view.snapshot import Snapshot
from recapper.view.state import CompactionState
from recapper.view.units import Item, Treatment, Unit, units, user_item


@dataclass(frozen=True)
class Arrangement:
    pinned: list[Unit]
    recent: list[Unit]
    opening: Item | None  # the user turn that has to come first, where there is no block to be it
    sizes: list[int]  # of the recent units
    tokens: int  # of it all

    @property
    def units(self) -> list[Unit]:
        return self.pinned + self.recent

    @property
    def items(self) -> list[Item]:
        return [item for unit in self.units for item in unit]

    def sent(self, tokens: int, block: bool) -> dict[MeasureUnit, int]:
        """What triggers are measured against."""
        turns = sum(map(opens_turn, self.recent))
        return {"tokens": tokens, "messages": sum(map(len, self.units)) + block, "turns": turns}


def opens_turn(unit: Unit) -> bool:
    return unit[0].parsed.opens_turn and unit[0].treatment != "repaired"


def arrange(snapshot: Snapshot, state: CompactionState, counter: TokenCounter) -> Arrangement:
    items = list(_items(snapshot, state))
    pinned = units([item for item in items if item.position <= state.cut])
    recent = units([item for item in items if item.position > state.cut])
    first = next((unit[0] for unit in (*pinned, *recent)), None)
    opening = None
    if first and first.parsed.role != "user":
        language = language_of(first.parsed.full_text)
        opening = user_item(label(language, "omitted" if state.cut else "opening"), 0)
    sizes = [size(unit, counter) for unit in recent]
    tokens = (
        sum(sizes) + sum(size(unit, counter) for unit in pinned) + (counter.message(opening.parsed) if opening else 0)
    )
    return Arrangement(pinned, recent, opening, sizes, tokens)


def size(unit: Unit, counter: TokenCounter) -> int:
    return sum([counter.message(item.parsed) for item in unit])


def _items(snapshot: Snapshot, state: CompactionState) -> Iterator[Item]:
    shown = [e for e in snapshot.entries if e.is_message and (e.position > state.cut or e.position in state.pinned)]
    running = max((entry.position for entry in shown if entry.parsed.opens_turn), default=0)
    warn = snapshot.always_warn or state.reach > 0
    turn, said = 0, ""
    for entry in shown:
        if entry.parsed.opens_turn:
            turn, said = entry.position, entry.parsed.text
        message, treatment = _version(entry, state)
        # Thinking is bound to what stood before it. A running tool loop must keep its own all the same.
        moved = (state.log_length and turn <= state.log_length) or turn in snapshot.attached
        if moved and turn != running and entry.parsed.role == "assistant" and thinks(message):
            message = without_thinking(message)
        if warn and entry.position > state.cut and (repeats := snapshot.repeats.get(entry.position)):
            message, treatment = (
                _warned(message, repeats, language_of(said)),
                "warned" if treatment == "kept" else treatment,
            )
        parsed = entry.parsed if message is entry.body else read(message)
        sendable = tidy(message)
        if sendable.get("content") is not message.get("content"):
            parsed, treatment = read(sendable), "repaired" if treatment == "kept" else treatment
        yield Item(sendable, parsed, entry.position, treatment)


def _version(entry: Entry, state: CompactionState) -> tuple[Message, Treatment]:
    if state.blanks or state.previews:
        if blank := state.blanks.get(str(entry.position)):
            return blank, "blanked"
        if preview := state.previews.get(str(entry.position)):
            return preview, "previewed"
    return entry.body, "kept" if entry.position > state.cut else "request"


def _warned(message: Message, repeats: Sequence[Attempt], language: Language) -> Message:
    def warned(result: Result) -> str:
        for attempt in repeats:
            if attempt.call_id == result.id:
                warning = label(language, "repeat", count=attempt.streak, handle=f"#{attempt.start}")
                return f"{result.text}\n\n{enclose(ATTACHED, warning)}"
        return result.text

    return format_of(message).rewrite(message, Edit(result=warned))
