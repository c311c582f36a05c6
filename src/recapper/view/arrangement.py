"""A layout applied to a scene: the messages that are sent, apart from the system prompt and the notes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from recapper.formats import format_of, read
from recapper.formats.anthropic import thinks, without_thinking
from recapper.formats.base import Edit
from recapper.formats.tidy import tidy
from recapper.measures import Unit as Measured
from recapper.messages import Entry, Message, Result
from recapper.notes.attempts import Attempt
from recapper.text.language import Language, label, language_of
from recapper.text.markup import ATTACHED, enclose
from recapper.view.layout import Layout, Scene
from recapper.view.ruler import Ruler
from recapper.view.units import Fate, Item, Unit, units, user_item


@dataclass(frozen=True)
class Arrangement:
    pinned: list[Unit]
    window: list[Unit]
    opening: Item | None  # the user turn that has to come first, where there is no block to be it
    sizes: list[int]  # of the window's units
    tokens: int  # of it all

    @property
    def units(self) -> list[Unit]:
        return self.pinned + self.window

    @property
    def items(self) -> list[Item]:
        return [item for unit in self.units for item in unit]

    def sent(self, tokens: int, block: bool) -> dict[Measured, int]:
        """What triggers are measured against."""
        turns = sum(map(opens_turn, self.window))
        return {"tokens": tokens, "messages": sum(map(len, self.units)) + block, "turns": turns}


def opens_turn(unit: Unit) -> bool:
    return unit[0].reading.opens_turn and unit[0].fate != "repaired"


def arrange(scene: Scene, layout: Layout, ruler: Ruler) -> Arrangement:
    items = list(_items(scene, layout))
    pinned = units([item for item in items if item.position <= layout.cut])
    window = units([item for item in items if item.position > layout.cut])
    first = next((unit[0] for unit in (*pinned, *window)), None)
    opening = None
    if first and first.reading.role != "user":
        language = language_of(first.reading.full_text)
        opening = user_item(label(language, "omitted" if layout.cut else "opening"), 0)
    sizes = [size(unit, ruler) for unit in window]
    tokens = sum(sizes) + sum(size(unit, ruler) for unit in pinned) + (ruler.message(opening.reading) if opening else 0)
    return Arrangement(pinned, window, opening, sizes, tokens)


def size(unit: Unit, ruler: Ruler) -> int:
    return sum([ruler.message(item.reading) for item in unit])


def _items(scene: Scene, layout: Layout) -> Iterator[Item]:
    shown = [e for e in scene.entries if e.is_message and (e.position > layout.cut or e.position in layout.pinned)]
    running = max((entry.position for entry in shown if entry.reading.opens_turn), default=0)
    warn = scene.always_warn or layout.reach > 0
    turn, said = 0, ""
    for entry in shown:
        if entry.reading.opens_turn:
            turn, said = entry.position, entry.reading.text
        message, fate = _version(entry, layout)
        # Thinking is bound to what stood before it. A running tool loop must keep its own all the same.
        moved = (layout.made and turn <= layout.made) or turn in scene.attached
        if moved and turn != running and entry.reading.role == "assistant" and thinks(message):
            message = without_thinking(message)
        if warn and entry.position > layout.cut and (repeats := scene.repeats.get(entry.position)):
            message, fate = _warned(message, repeats, language_of(said)), "warned" if fate == "kept" else fate
        reading = entry.reading if message is entry.body else read(message)
        sendable = tidy(message)
        if sendable.get("content") is not message.get("content"):
            reading, fate = read(sendable), "repaired" if fate == "kept" else fate
        yield Item(sendable, reading, entry.position, fate)


def _version(entry: Entry, layout: Layout) -> tuple[Message, Fate]:
    if layout.blanks or layout.previews:
        if blank := layout.blanks.get(str(entry.position)):
            return blank, "blanked"
        if preview := layout.previews.get(str(entry.position)):
            return preview, "previewed"
    return entry.body, "kept" if entry.position > layout.cut else "request"


def _warned(message: Message, repeats: Sequence[Attempt], language: Language) -> Message:
    def warned(result: Result) -> str:
        for attempt in repeats:
            if attempt.call_id == result.id:
                warning = label(language, "repeat", count=attempt.streak, handle=f"#{attempt.start}")
                return f"{result.text}\n\n{enclose(ATTACHED, warning)}"
        return result.text

    return format_of(message).rewrite(message, Edit(result=warned))
