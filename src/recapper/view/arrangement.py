"""A compaction state applied to a snapshot: the messages that are sent, apart from the system prompt and the notes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from recapper.formats import format_among, format_of, read, thinks, without_thinking
from recapper.formats.base import Edit, Format
from recapper.formats.fields import without_our_fields
from recapper.formats.marks import with_marks
from recapper.formats.tidy import tidy
from recapper.messages import Entry, Message, Result
from recapper.notes.attempts.ledger import Attempt
from recapper.text.language import Language, label, language_of
from recapper.text.markup import ATTACHED, enclose
from recapper.view.counter import TokenCounter
from recapper.view.in_force import is_summary
from recapper.view.items import Item, Treatment, made_up
from recapper.view.snapshot import Snapshot
from recapper.view.state import CompactionState
from recapper.view.units import Unit, units


@dataclass(frozen=True, kw_only=True)
class Arrangement:
    """The messages that a compaction state sends, before the notes are put among them."""

    format: Format  # in which recapper's own messages are written
    summary: list[Item]  # the provider's own, from before the cut
    changes: list[Item]  # of tools and settings, from before the cut
    retained: list[Unit]
    recent: list[Unit]
    opens_with_summary: bool  # nothing is cut, and the first recent unit is the provider's own summary
    opening: Item | None  # the user turn that has to come first, where there is no block to be it
    sizes: list[int]  # of the recent units
    tokens: int  # of it all

    @property
    def units(self) -> list[Unit]:
        return self.retained + self.recent

    @property
    def loop(self) -> list[Unit]:
        """The units after the last one that opens a turn."""
        return list(takewhile(lambda unit: not opens_turn(unit), reversed(self.units)))[::-1]

    @property
    def in_thinking_loop(self) -> bool:
        """Whether a tool loop is running whose thinking is bound to everything before it."""
        has_calls = any(item.parsed.calls for unit in self.recent[-1:] for item in unit)
        return has_calls and any(thinks(item.message) for unit in self.loop for item in unit)


def opens_turn(unit: Unit) -> bool:
    return unit[0].parsed.opens_turn and not unit[0].ours


def arrange(snapshot: Snapshot, state: CompactionState, counter: TokenCounter) -> Arrangement:
    format = format_among(entry.body for entry in snapshot.entries if entry.is_message)
    items = list(_items(snapshot, state))
    retained = units([item for item in items if item.position <= state.cut], format)
    recent = units([item for item in items if item.position > state.cut], format)
    in_force = [made_up(m, int(at), "request") for at, m in state.in_force.items() if int(at) not in state.retained]
    first = next(iter(retained or recent), None)
    opening = _opening(first, format, bool(state.cut)) if first else None
    sizes = [size(unit, counter) for unit in recent]
    return Arrangement(
        format=format,
        summary=[item for item in in_force if is_summary(item.message)],
        changes=[item for item in in_force if not is_summary(item.message)],
        retained=retained,
        recent=recent,
        opens_with_summary=bool(first and not state.cut and is_summary(first[0].message)),
        opening=opening,
        sizes=sizes,
        tokens=sum(sizes) + sum(size(unit, counter) for unit in (*retained, in_force, [opening] if opening else [])),
    )


def size(unit: Unit, counter: TokenCounter) -> int:
    if len(unit) == 1:
        return counter.message(unit[0].parsed)
    return sum([counter.message(item.parsed) for item in unit])


def _items(snapshot: Snapshot, state: CompactionState) -> Iterator[Item]:
    shown = [e for e in snapshot.entries if e.is_message and (e.position > state.cut or e.position in state.retained)]
    running = max((entry.position for entry in shown if entry.parsed.opens_turn), default=0)
    warn = snapshot.always_warn or state.reach > 0
    turn, said = 0, ""
    for entry in shown:
        if entry.parsed.opens_turn:
            turn, said = entry.position, entry.parsed.text
        message, treatment = _version(entry, state)
        if treatment == "kept" and entry.position in snapshot.masked:
            treatment = "masked"
        # Thinking is bound to what stood before it. A running tool loop must keep its own all the same.
        moved = turn < state.log_length
        if moved and turn != running and entry.parsed.role == "assistant" and thinks(message):
            message = without_thinking(message)
        if warn and entry.position > state.cut and (repeats := snapshot.repeats.get(entry.position)):
            message = _warned(message, repeats, language_of(said))
            treatment = "warned" if treatment == "kept" else treatment
        parsed = entry.parsed if message is entry.body else read(message)
        item = Item(without_our_fields(message), parsed, entry.position, treatment)
        yield item.repaired(tidy(message)) if parsed.flawed else item


def _opening(first: Unit, format: Format, is_cut: bool) -> Item | None:
    """A user turn for a history that begins with a reply, if its format refuses that or if a cut made it so."""
    is_accepted = all(item.format.may_open(item.parsed) for item in first)
    if first[0].parsed.role == "user" or (is_accepted and not is_cut):
        return None
    text = label(language_of(first[0].parsed.full_text), "omitted" if is_cut else "opening")
    return made_up(format.user_message(text), 0)


def _version(entry: Entry, state: CompactionState) -> tuple[Message, Treatment]:
    if state.blanks or state.previews:
        if blank := state.blanks.get(str(entry.position)):
            blank = with_marks(blank, entry.body)
            return blank, "kept" if blank == entry.body else "blanked"  # a result shorter than its stub is left whole
        if preview := state.previews.get(str(entry.position)):
            return with_marks(preview, entry.body), "previewed"
    return entry.body, "kept" if entry.position > state.cut else "request"


def _warned(message: Message, repeats: Sequence[Attempt], language: Language) -> Message:
    def warned(result: Result) -> str:
        for attempt in repeats:
            if attempt.call_id == result.id:
                warning = label(language, "repeat", count=attempt.streak, handle=f"#{attempt.start}")
                return f"{result.text}\n\n{enclose(ATTACHED, warning)}"
        return result.text

    return format_of(message).rewrite(message, Edit(result=warned))
