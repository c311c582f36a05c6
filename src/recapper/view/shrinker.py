"""The ways to make a context smaller: preview, blank and cut. Each returns a new compaction state."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

from recapper.formats import read, thinks
from recapper.notes.stream import Step, steps
from recapper.notes.text_calls import with_text_calls
from recapper.settings import Settings
from recapper.text.clip import fair_share
from recapper.view.arrangement import Arrangement, arrange, size
from recapper.view.budget import retained_request
from recapper.view.counter import TokenCounter
from recapper.view.cuts import largest_loop
from recapper.view.in_force import is_summary, still_in_force
from recapper.view.results import Place, SortedResults, files_in_hand, place_of, sort_results
from recapper.view.shorten import Shortener
from recapper.view.snapshot import Snapshot, request_in
from recapper.view.state import CompactionState
from recapper.view.units import Unit, positions

_TRIES = 5  # at a preview that is small enough, each with half the room of the last


class Shrinker:
    """Makes smaller states of one snapshot."""

    def __init__(self, snapshot: Snapshot, settings: Settings, counter: TokenCounter) -> None:
        self.snapshot, self.counter = snapshot, counter
        self._policy, self._stub_handles = settings.policy, settings.stub_handles
        self.request = retained_request(snapshot)
        self._last: tuple[CompactionState, Arrangement] | None = None

    def arrange(self, state: CompactionState) -> Arrangement:
        """The messages that a state sends. The last answer is kept, since one state is measured many times."""
        if self._last is None or self._last[0] is not state:
            self._last = state, arrange(self.snapshot, state, self.counter)
        return self._last[1]

    def shortener(self) -> Shortener:
        calls = {place_of(step): step.call for step in self._steps}
        return Shortener(self.snapshot.language, self.counter.text, calls, self._stub_handles)

    def lacks_request(self, state: CompactionState) -> bool:
        return any(position <= state.cut and position not in state.retained for position in self.request)

    def preview_oversized(self, state: CompactionState, room: int, block: int) -> CompactionState:
        """Shorten the request only if it must be, and any other unit that would crowd out the notes."""
        state = replace(state, log_length=self.snapshot.length)
        asked, others = self._split(state)
        in_loop = bool(others and asked and others[-1][0].position > asked[-1][0].position)
        share = self._policy.preview_share
        for_step = min(self._size(others[-1:]), self._policy.step_tokens, int(share * room) // 2) if in_loop else 0
        if self._size(asked) > room - for_step:
            state = self._squeeze(state, asked, int(share * room))
        largest = self._beside_request(state, room, block)
        oversized = [unit for unit in others if size(unit, self.counter) > largest]
        for unit in oversized[-_TRIES:]:  # older ones will be cut
            state = self._squeeze(state, [unit], int(share * largest))
        return state

    def blank_results(self, state: CompactionState, spared: int, target: int, file_room: int) -> CompactionState | None:
        """Blank tool results, if that brings the messages to the target.

        The stale ones go first. If that is too little, so do all others but those in the newest `spared` tokens.
        """
        if not self._steps:
            return None
        arranged = self.arrange(state)
        staying = self._sorted.kept | self._files_in_hand(state, file_room)
        candidates = self._blankable([p for unit in arranged.recent[:-1] for p in positions(unit)], staying)
        first = {position for position, _ in self._sorted.first}

        old: set[int] = set()
        newer = 0
        for unit, tokens in zip(arranged.recent[::-1], arranged.sizes[::-1], strict=True):
            newer += tokens
            old.update(positions(unit) if newer > spared else ())
        for chosen in (candidates & first, candidates & (first | old)):
            freed = size([item for unit in arranged.units for item in unit if item.position in chosen], self.counter)
            if arranged.tokens - freed <= target:
                smaller = self._blanked(state, chosen, staying)
                if smaller.blanks != state.blanks and self.arrange(smaller).tokens <= target:
                    return smaller
        return None

    def _blankable(self, among: Collection[int], staying: set[Place]) -> set[int]:
        """Those of the positions that hold a result which need not stay."""
        places = {(p, result.id) for p in among for result in self.snapshot.at[p].parsed.results}
        return {position for position, _ in places.union(map(place_of, self._steps)) - staying}.intersection(among)

    def _blanked(self, state: CompactionState, chosen: Collection[int], staying: set[Place]) -> CompactionState:
        shortener = self.shortener()
        blanks = {str(p): shortener.blanked(self.snapshot.at[p], staying) for p in sorted(chosen)}
        previews = {position: message for position, message in state.previews.items() if position not in blanks}
        return replace(state, log_length=self.snapshot.length, blanks=state.blanks | blanks, previews=previews)

    def with_files_in_hand(self, before: CompactionState, after: CompactionState, tokens: int) -> CompactionState:
        """The state after a cut, with the files in hand still sent, as far as they fit so many tokens."""
        texts = {place for place in self._files_in_hand(before, tokens) if place[0] <= after.cut}
        if not (held := self._steps_with(before, texts).difference(after.retained)):
            return after
        staying = self._sorted.kept | texts
        retained = replace(after, retained=tuple(sorted({*after.retained, *held})))
        retained = self._blanked(retained, self._blankable(held, staying), staying)
        return retained if self.arrange(retained).tokens <= self.arrange(after).tokens + tokens else after

    def _files_in_hand(self, state: CompactionState, tokens: int) -> set[Place]:
        """The results that hold those files which fit the tokens, when the other results of their steps are blanked."""
        taken: set[Place] = set()
        shortener = self.shortener()
        for text in files_in_hand(self._steps):
            held, staying = self._steps_with(state, taken | text), self._sorted.kept | taken | text
            blankable = self._blankable(held, staying)
            entries = [self.snapshot.at[position] for position in held]
            sent = [read(shortener.blanked(e, staying)) if e.position in blankable else e.parsed for e in entries]
            if {position for position, _ in text} <= held and sum(map(self.counter.message, sent)) <= tokens:
                taken |= text
        return taken

    def _steps_with(self, state: CompactionState, results: set[Place]) -> set[int]:
        """The positions of the messages that must be sent with these results: their calls, and the results of those."""
        wanted, sent = {position for position, _ in results}, self.arrange(state).units
        answers = [number for number, unit in enumerate(sent) if not wanted.isdisjoint(positions(unit))]
        commands = [number - 1 for number in answers if number and sent[number][0].parsed.role == "user"]
        return {position for number in (*answers, *commands) for position in positions(sent[number])}

    @cached_property
    def _sorted(self) -> SortedResults:
        return sort_results(self._steps, self.snapshot.strategy.tool_policy)

    @cached_property
    def _steps(self) -> list[Step]:
        return list(steps(with_text_calls([entry for entry in self.snapshot.entries if entry.is_message])))

    def cut(self, state: CompactionState, cut: int) -> CompactionState:
        """The state in which nothing up to this position is sent, apart from the request."""
        retained = [position for position in (*self.request, *self._opening_thought(state, cut)) if position <= cut]
        leaving = [e for e in self.snapshot.entries if state.cut < e.position <= cut and e.is_message]

        def still_sent(position: str) -> bool:
            return int(position) > cut or int(position) in retained

        return replace(
            state,
            log_length=self.snapshot.length,
            cut=cut,
            removed_tokens=state.removed_tokens + sum(self.counter.message(entry.parsed) for entry in leaving),
            loop_tokens=largest_loop(self.snapshot.entries, self.counter),
            requests=request_in(self.snapshot.entries, cut),
            retained=tuple(retained),
            in_force=still_in_force(state.in_force, leaving),
            previews={position: message for position, message in state.previews.items() if still_sent(position)},
            preview_caps={position: cap for position, cap in state.preview_caps.items() if still_sent(position)},
            blanks={position: message for position, message in state.blanks.items() if still_sent(position)},
        )

    def within_room(self, state: CompactionState, room: int, block: int) -> CompactionState:
        """The last resorts, for what is left after a cut: squeeze it, send the request alone, and squeeze that."""
        state = self._without_large_summary(state, room)
        largest = self._beside_request(state, room, block)
        if self._size(others := self._split(state)[1]) > largest:
            state = self._squeeze(state, others, int(self._policy.kept_preview_share * largest))
        if self.arrange(state).tokens > room:
            state = self._without_large_summary(self.cut(state, self.snapshot.length), room)
            state = replace(state, retained=self.request)
        for retained in (self.request, self.request[-1:]):
            if self.arrange(state).tokens > room:
                state = replace(state, retained=retained)
                state = self._squeeze(state, self.arrange(state).retained, room - self.in_force_size(state))
        return state

    def _without_large_summary(self, state: CompactionState, room: int) -> CompactionState:
        """A provider's own summary cannot be shortened. One that takes half the room is left to the notes."""
        if 2 * size(self.arrange(state).summary, self.counter) <= room:
            return state
        others = {at: message for at, message in state.in_force.items() if not is_summary(message)}
        return replace(state, in_force=others)

    def in_force_size(self, state: CompactionState) -> int:
        """The tokens of what stays in force from before the cut."""
        arranged = self.arrange(state)
        return self._size([arranged.summary, arranged.changes])

    def _opening_thought(self, state: CompactionState, cut: int) -> list[int]:
        """With manual thinking, a running tool loop has to open with the step that holds its thinking."""
        loop = self.arrange(state).loop
        first_kept = next((unit for unit in loop if unit[0].position > cut), None)
        if first_kept and not thinks(first_kept[0].message) and thinks(loop[0][0].message):
            return positions(loop[0])
        return []

    def _squeeze(self, state: CompactionState, units: list[Unit], tokens: int) -> CompactionState:
        """Preview the largest pieces of these units, until together they take at most this many tokens."""
        pieces = [piece for unit in units for item in unit for piece in self.counter.pieces(item.parsed)]
        cap = fair_share(pieces, tokens - (self._size(units) - sum(pieces)))
        goal = self.arrange(state).tokens - self._size(units) + tokens
        whole = [self.snapshot.at[p] for unit in units for p in positions(unit) if str(p) not in state.blanks]
        shortener = self.shortener()
        for _ in range(_TRIES):
            large = [entry for entry in whole if max(self.counter.pieces(entry.parsed)) > cap]
            previews = {str(entry.position): shortener.previewed(entry, cap) for entry in large}
            caps = state.preview_caps | dict.fromkeys(previews, cap)
            state = replace(state, previews=state.previews | previews, preview_caps=caps)
            if not cap or self.arrange(state).tokens <= goal:
                break
            cap //= 2
        return state

    def _split(self, state: CompactionState) -> tuple[list[Unit], list[Unit]]:
        """The units of the request, and the others."""
        sent = self.arrange(state).units
        asked = [unit for unit in sent if unit[0].position in self.request]
        return asked, [unit for unit in sent if unit[0].position not in self.request]

    def _beside_request(self, state: CompactionState, room: int, block: int) -> int:
        """The most that other messages may take, once the request and a part of the block have their room."""
        left = max(room - self._size(self._split(state)[0]) - self.in_force_size(state), 0)
        return left - min(block, int(self._policy.least_block_share * left))

    def _size(self, units: list[Unit]) -> int:
        return sum(size(unit, self.counter) for unit in units)
