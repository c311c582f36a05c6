"""The ways to make a layout smaller. Each returns a new layout."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from recapper.formats.anthropic import thinks
from recapper.notes.stream import steps
from recapper.text.clip import fair_share
from recapper.text.language import Language
from recapper.view.arrangement import Arrangement, arrange, opens_turn, size
from recapper.view.layout import Layout, Scene
from recapper.view.ruler import Ruler
from recapper.view.shorten import Shortener
from recapper.view.units import Unit, positions

_BREATHING_ROOM = 200  # tokens that a tool loop needs beside its request
_TRIES = 5


@dataclass
class Remedies:
    scene: Scene
    ruler: Ruler
    language: Language
    pin_all: bool  # whether a "go on" brings the request before it along
    caps: dict[int, int] = field(default_factory=dict)  # of the pieces of each entry that was previewed here
    _last: tuple[Layout, Arrangement] | None = None

    @cached_property
    def request(self) -> tuple[int, ...]:
        return self.scene.requests(self.scene.length)[0 if self.pin_all else -1 :]

    @cached_property
    def shortener(self) -> Shortener:
        calls = {(step.entry.position, step.result.id): step.call for step in steps(self.scene.entries)}
        return Shortener(self.language, self.ruler.text, calls)

    def arrange(self, layout: Layout) -> Arrangement:
        if self._last is None or self._last[0] is not layout:
            self._last = layout, arrange(self.scene, layout, self.ruler)
        return self._last[1]

    def lacks_request(self, layout: Layout) -> bool:
        return any(position <= layout.cut and position not in layout.pinned for position in self.request)

    def preview_oversized(self, layout: Layout, room: int, block: int) -> Layout:
        """Shorten the request only if it must be, and any other unit that would crowd out the notes."""
        layout = replace(layout, made=self.scene.length)
        asked, others = self._split(layout)
        in_loop = bool(others and asked and others[-1][0].position > asked[-1][0].position)
        if self._size(asked) > room - (min(self._size(others[-1:]), room // 4, _BREATHING_ROOM) if in_loop else 0):
            layout = self._squeeze(layout, asked, room // 2)
        largest = self._beside_request(layout, room, block)
        oversized = [unit for unit in others if size(unit, self.ruler) > largest]
        for unit in oversized[-_TRIES:]:  # older ones will be cut
            layout = self._squeeze(layout, [unit], largest // 2)
        return layout

    def blank_results(self, layout: Layout, spared: int, target: int) -> Layout | None:
        """Blank all tool results but those in the newest `spared` tokens, if that brings the messages to the target."""
        arranged = self.arrange(layout)
        old: list[int] = []
        newer = floor = 0
        for unit, tokens in zip(arranged.window[::-1], arranged.sizes[::-1], strict=True):
            results = [item for item in unit if item.reading.results and newer and newer + tokens > spared]
            old += [p for p in positions(results) if str(p) not in layout.blanks]
            newer += tokens
            if (floor := floor + tokens - size(results, self.ruler)) > target:
                return None
        entries = (self.scene.at[position] for position in old)
        blanks = {str(entry.position): self.shortener.blanked(entry) for entry in entries if entry.reading.results}
        previews = {position: message for position, message in layout.previews.items() if position not in blanks}
        layout = replace(layout, made=self.scene.length, blanks=layout.blanks | blanks, previews=previews)
        return layout if blanks and self.arrange(layout).tokens <= target else None

    def cut(self, layout: Layout, cut: int) -> Layout:
        pinned = [position for position in (*self.request, *self._opening_thought(layout, cut)) if position <= cut]
        leaving = (e for e in self.scene.entries if layout.cut < e.position <= cut and e.is_message)

        def still_sent(position: str) -> bool:
            return int(position) > cut or int(position) in pinned

        return replace(
            layout,
            made=self.scene.length,
            cut=cut,
            gone=layout.gone + sum(self.ruler.message(entry.reading) for entry in leaving),
            requests=self.scene.requests(cut),
            pinned=tuple(pinned),
            previews={position: message for position, message in layout.previews.items() if still_sent(position)},
            blanks={position: message for position, message in layout.blanks.items() if still_sent(position)},
        )

    def fit(self, layout: Layout, room: int, block: int) -> Layout:
        """The last resorts, for what is left after a cut: squeeze it, send the request alone, and squeeze that."""
        largest = self._beside_request(layout, room, block)
        if self._size(others := self._split(layout)[1]) > largest:
            layout = self._squeeze(layout, others, largest * 3 // 4)
        if self.arrange(layout).tokens > room:
            layout = self.cut(layout, self.scene.length)
            layout = replace(layout, pinned=self.request)
        for pinned in (self.request, self.request[-1:]):
            if self.arrange(layout).tokens > room:
                layout = replace(layout, pinned=pinned)
                layout = self._squeeze(layout, self.arrange(layout).pinned, room)
        return layout

    def _opening_thought(self, layout: Layout, cut: int) -> list[int]:
        """With manual thinking, a running tool loop has to open with the step that holds its thinking."""
        sent = self.arrange(layout).units
        loop = sent[max((i + 1 for i, unit in enumerate(sent) if opens_turn(unit)), default=0) :]
        first_kept = next((unit for unit in loop if unit[0].position > cut), None)
        if first_kept and not thinks(first_kept[0].message) and thinks(loop[0][0].message):
            return positions(loop[0])
        return []

    def _squeeze(self, layout: Layout, units: list[Unit], tokens: int) -> Layout:
        """Preview the largest pieces of these units, until together they take at most this many tokens."""
        pieces = [piece for unit in units for item in unit for piece in self.ruler.pieces(item.reading)]
        cap = fair_share(pieces, tokens - (self._size(units) - sum(pieces)))
        goal = self.arrange(layout).tokens - self._size(units) + tokens
        whole = [self.scene.at[p] for unit in units for p in positions(unit) if str(p) not in layout.blanks]
        for _ in range(_TRIES):
            large = [entry for entry in whole if max(self.ruler.pieces(entry.reading)) > cap]
            self.caps |= {entry.position: cap for entry in large}
            previews = {str(entry.position): self.shortener.previewed(entry, cap) for entry in large}
            layout = replace(layout, previews=layout.previews | previews)
            if not cap or self.arrange(layout).tokens <= goal:
                break
            cap //= 2
        return layout

    def _split(self, layout: Layout) -> tuple[list[Unit], list[Unit]]:
        """The units of the request, and the others."""
        sent = self.arrange(layout).units
        asked = [unit for unit in sent if unit[0].position in self.request]
        return asked, [unit for unit in sent if unit[0].position not in self.request]

    def _beside_request(self, layout: Layout, room: int, block: int) -> int:
        left = max(room - self._size(self._split(layout)[0]), 0)
        return left - min(block, left // 3)

    def _size(self, units: list[Unit]) -> int:
        return sum(size(unit, self.ruler) for unit in units)
