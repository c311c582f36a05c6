"""Whether to compact, and how. The cheapest remedy is spent first, and a cut is deep so that it is rare."""

from dataclasses import dataclass, replace
from functools import cached_property

from recapper.errors import BudgetError
from recapper.measures import Measure
from recapper.view.arrangement import Arrangement
from recapper.view.cuts import choose_cut
from recapper.view.policy import Policy
from recapper.view.shrinker import Shrinker
from recapper.view.state import CompactionState

KEPT = 0.3  # of the room for recent messages, after a cut
LONG_KEEP, _SHORT_KEEP = 0.4, 1000  # the share, or else the tokens, that a count of messages may take
BLANKED = 0.5  # of the room; blanking that leaves more would only put the cut off by a few turns
RESERVED = 0.45  # of recall's share is kept free; it has the rest while the window does not need it
AHEAD = 0.7  # of the way to a compaction, when background work begins
_LEAST_AIM = 600  # tokens; a lower trigger does not make the notes smaller still


@dataclass(frozen=True)
class Plan:
    state: CompactionState
    why: str | None  # None where nothing is compacted
    block_room: int | None = None  # given where the block is to be written afresh


@dataclass(frozen=True)
class Planner:
    shrinker: Shrinker
    policy: Policy
    room: int  # for all but the system prompt and the tools
    overhead: int  # their size
    attached: int | None  # the size of the excerpts on the newest user message; None if they are yet to be found
    scale: float = 1.0  # true tokens for each that is counted

    @cached_property
    def aim(self) -> int:
        """The room that shares are taken of. A trigger in tokens is a lower, softer ceiling."""
        if (tokens := self.policy.trigger.tokens) is None or self.policy.exact:
            return self.room
        return min(self.room, max(int(tokens / self.scale) - self.overhead, _LEAST_AIM))

    @property
    def recall_room(self) -> int:
        return self.policy.recall_room(self.aim)

    @property
    def reserve(self) -> int:
        return int(RESERVED * self.recall_room) if self.attached is None else self.attached

    def plan(self, state: CompactionState, *, force: bool = False, prepared: int = 0) -> Plan | None:
        """None where the layout still serves. `prepared` is a cut that has its summary ready."""
        now = self.shrinker.arrange(state)
        if self.shrinker.lacks_request(state):
            return self._cut(state, state.cut, "the request had left the window")
        used, fired = self.used(state), self._fired(state, 1)
        over = used > self.room
        crowded = state.cut > 0 and used + self.reserve > self.room and state.log_length != self.shrinker.scene.length
        if not (over or crowded or fired or force):
            return None
        why = "the trigger " + " and ".join(f"{m.amount} {m.unit}" for m in fired) if fired else "the budget"
        if over:
            state = self.shrinker.preview_oversized(state, self.room, self.block_room)
        if not (fired or force) and (cheap := self._without_cutting(state, over)):
            return Plan(cheap, why)
        cut = self._cut_point(state, fired, force, prepared)
        freed = sum(tokens for unit, tokens in zip(now.recent, now.sizes, strict=True) if unit[0].position <= cut)
        by_size = not self.policy.exact and all(measure.unit == "tokens" for measure in fired)
        if not over and (cut <= state.cut or (by_size and not force and 5 * freed < sum(now.sizes))):
            return None  # too little would be gained to be worth a summary and a cold cache
        return self._cut(replace(state, forced=force or state.forced), cut, "a call to compact" if force else why)

    def ahead(self, state: CompactionState, ready: int) -> int | None:
        """The cut to prepare in the background, once a compaction is near. Summaries reach as far as `ready`."""
        fired = self._fired(state, 1 / AHEAD)
        if self.policy.exact or not (fired or self.used(state) >= AHEAD * (self.room - self.reserve)):
            return None
        now = self.shrinker.arrange(state)
        since = sum(tokens for unit, tokens in zip(now.recent, now.sizes, strict=True) if unit[0].position > ready)
        if ready > state.cut and since <= AHEAD * self._most_kept:
            return None  # a cut there would still serve
        cut = self._cut_point(state, fired, force=False, prepared=0, share=KEPT / 3)
        return cut if cut > ready else None

    def refresh(self, state: CompactionState) -> Plan:
        """The same window under a new block."""
        spare = self.room - self.shrinker.arrange(state).tokens
        return Plan(state, None, min(self.block_room, spare))

    def _without_cutting(self, state: CompactionState, over: bool) -> CompactionState | None:
        reserve = self.reserve if state.reach else 0
        if over and self.used(state) + reserve <= self.room:
            return state
        settled = self.used(state) - self.shrinker.arrange(state).tokens + self._request + reserve
        target = self._request + int(BLANKED * (self.room - settled))
        blanked = self.shrinker.blank_results(state, int(KEPT * self._free / 2), target)
        return blanked if blanked and self.used(blanked) + reserve <= self.room else None

    def _cut_point(
        self, state: CompactionState, fired: tuple[Measure, ...], force: bool, prepared: int, share: float = KEPT
    ) -> int:
        counted = next((m for m in fired if m.unit != "tokens"), None)
        default = Measure("turns", 1) if force else counted and Measure(counted.unit, max(counted.amount // 3, 1))
        most = self._most_kept
        tokens = most if self.policy.keep else int(share * self._free)
        if self.policy.keep and self.policy.keep.unit != "tokens" and not (counted or force or self.policy.exact):
            tokens = min(most, max(int(LONG_KEEP * self.aim), _SHORT_KEEP))  # or each cut would free only a step or two
        arranged = self.shrinker.arrange(state)
        return choose_cut(
            arranged, self.shrinker.request, self.policy.keep or default, tokens, most, prepared, state.cut
        )

    def _cut(self, state: CompactionState, cut: int, why: str) -> Plan:
        state = self.shrinker.fit(self.shrinker.cut(state, cut), self.room, self.block_room)
        spare = self.room - self.shrinker.arrange(state).tokens
        if spare < 0:
            raise BudgetError(
                f"The system prompt and the tools take {self.overhead} tokens of {self.overhead + self.room}, "
                "which leaves no room for the conversation. Raise the budget, or shorten them."
            )
        return Plan(state, why, min(self.block_room, spare))

    def used(self, state: CompactionState) -> int:
        counter = self.shrinker.counter
        return self.shrinker.arrange(state).tokens + counter.note(state.block) + counter.note(state.system_notes)

    def _fired(self, state: CompactionState, margin: float) -> tuple[Measure, ...]:
        if not self.policy.trigger.clauses:
            return ()
        arranged: Arrangement = self.shrinker.arrange(state)
        tokens = sum(arranged.sizes) if self.policy.exact else round((self.overhead + self.used(state)) * self.scale)
        sent = arranged.sent(tokens, bool(state.block))
        return self.policy.trigger.fired({unit: int(amount * margin) for unit, amount in sent.items()})

    @cached_property
    def _request(self) -> int:
        counter, scene = self.shrinker.counter, self.shrinker.scene
        whole = sum(counter.message(scene.at[position].parsed) for position in self.shrinker.request)
        return whole if whole <= self.room else self.room // 2

    @cached_property
    def block_room(self) -> int:
        return self.policy.block_room(max(min(self.aim, self.room - self._request), 0))

    @property
    def _most_kept(self) -> int:
        return int(0.75 * (self.room - self._request - self.block_room - self.reserve))

    @property
    def _free(self) -> int:
        return max(self.aim - self._request - self.block_room - self.reserve, 0)
