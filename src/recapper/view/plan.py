"""Deciding whether to compact, and how.

Where room is lacking, the cheapest way that frees enough is taken: drop old excerpts, preview an oversized message,
blank old tool results, or cut. A cut is deep, so that it is rare and the provider's cache lasts.
"""

from dataclasses import dataclass, replace
from enum import Enum

from recapper.errors import BudgetError
from recapper.measures import Measure, MeasureUnit
from recapper.settings import Settings
from recapper.view.arrangement import opens_turn
from recapper.view.attachments import sent_with
from recapper.view.budget import divide_budget, notes_size
from recapper.view.counter import TokenCounter
from recapper.view.cuts import choose_cut
from recapper.view.shrinker import Shrinker
from recapper.view.snapshot import Snapshot
from recapper.view.state import CompactionState


class Reason(Enum):
    """Why a call compacts."""

    REQUEST_REMOVED = "the request had left the recent messages"
    OVER_BUDGET = "the budget"
    NO_ROOM_FOR_RECALL = "the room for recall"
    NO_ROOM_FOR_LOOP = "the room for a tool loop"
    TRIGGER = "the trigger"
    FORCED = "a call to compact"


@dataclass(frozen=True)
class Plan:
    """The state that a context is to be rendered from."""

    state: CompactionState
    reasons: frozenset[Reason] = frozenset()  # empty where nothing is compacted
    fired: tuple[Measure, ...] = ()  # the clause of the trigger that was reached
    rewrites_block: bool = False

    @property
    def changes_state(self) -> bool:
        return bool(self.reasons) or self.rewrites_block

    @property
    def asks_for_cut(self) -> bool:
        """A trigger and a call to `compact` ask for a cut. The other reasons ask only for room."""
        return not self.reasons.isdisjoint({Reason.TRIGGER, Reason.FORCED})

    @property
    def why(self) -> str | None:
        """The main reason, in words."""
        if Reason.FORCED in self.reasons:
            return Reason.FORCED.value
        if Reason.TRIGGER in self.reasons:
            return "the trigger " + " and ".join(f"{amount} {unit}" for unit, amount in self.fired)
        return next((reason.value for reason in Reason if reason in self.reasons), None)


class Planner:
    """Plans the compaction of one snapshot. It does no I/O and changes nothing."""

    def __init__(self, snapshot: Snapshot, settings: Settings, counter: TokenCounter, recall_tokens: int) -> None:
        """`recall_tokens` is what the excerpts of the newest user message need."""
        self.snapshot = snapshot
        self.budget = divide_budget(snapshot, settings, counter, recall_tokens)
        self.shrinker = Shrinker(snapshot, settings, counter)
        self._policy, self._strategy = settings.policy, snapshot.strategy

    def plan(self, *, force: bool = False) -> Plan:
        """The stored state where there is no reason to compact, and otherwise a smaller one."""
        state = self.snapshot.state
        if self.shrinker.lacks_request(state):
            return self._cut(Plan(state, frozenset({Reason.REQUEST_REMOVED})), state.cut)

        plan = self._with_reasons(state, force)
        if not plan.reasons:
            return plan
        if plan.asks_for_cut:
            return self._by_cutting(self._by_previewing(plan))

        # Only room is lacking, so the cheaper ways come first.
        if without_excerpts := self._by_dropping_excerpts(plan):
            return without_excerpts
        plan = self._by_previewing(plan)
        return self._by_blanking(plan) or self._by_cutting(plan)

    def with_new_block(self, plan: Plan) -> Plan:
        """The same messages, with the block written afresh."""
        state = replace(plan.state, generation=self.snapshot.state.generation + 1)
        return replace(plan, state=state, rewrites_block=True)

    def next_cut(self, state: CompactionState, ready: int) -> int | None:
        """The cut to prepare in the background, once a compaction is near. The notes reach as far as `ready`."""
        nearly = self._policy.prepare_share
        fired = self._fired(state, nearly)
        nearly_full = self.used(state) >= nearly * self.budget.room
        if self._strategy.exact or not (fired or nearly_full):
            return None
        if ready > state.cut and self._tokens_after(state, ready) <= nearly * self.budget.most_kept:
            return None  # a cut there would still serve

        # More messages will come before the cut is made, so fewer are kept now.
        cut = self._cut_point(Plan(state, fired=fired), prepared=0, share=self._policy.kept_share / 3)
        return cut if cut > ready else None

    def used(self, state: CompactionState) -> int:
        """The tokens of the room that a state takes."""
        notes = notes_size(self.snapshot, self.shrinker.counter, state)
        return self.shrinker.arrange(state).tokens + max(notes, self.snapshot.pin_tokens)

    def room_for_attachments(self, final: Snapshot) -> int:
        """The tokens that are left for new attachments, once the block is written."""
        return self.room_for_notes(final.state) - notes_size(final, self.shrinker.counter) - self.budget.loop

    def room_for_notes(self, state: CompactionState) -> int:
        """The tokens that a state's messages leave for the block and the attachments."""
        return self.budget.room - self.shrinker.arrange(state).tokens

    def _with_reasons(self, state: CompactionState, force: bool) -> Plan:
        """A plan that names every reason to compact, and has changed nothing yet."""
        fired = self._fired(state)
        if fired and not self._strategy.exact and self.shrinker.arrange(state).in_thinking_loop:
            fired = ()  # a compaction would break the thinking of the loop, so the trigger waits for the next turn

        used, room = self.used(state), self.budget.room
        has_grown = state.log_length != self.snapshot.length
        recall, loop = self.budget.recall, self.budget.loop
        holding = {
            Reason.OVER_BUDGET: used > room,
            Reason.NO_ROOM_FOR_RECALL: has_grown and state.reach > 0 and used + loop <= room < used + loop + recall,
            Reason.NO_ROOM_FOR_LOOP: has_grown and used <= room < used + loop,
            Reason.TRIGGER: bool(fired),
            Reason.FORCED: force,
        }
        if holding[Reason.NO_ROOM_FOR_LOOP] and not state.reach:  # everything fits, so the next call would undo it
            state = replace(state, is_final=True)
        return Plan(state, frozenset(reason for reason, holds in holding.items() if holds), fired)

    def _fired(self, state: CompactionState, share: float = 1) -> tuple[Measure, ...]:
        """The clause of the trigger that the state reaches, or reaches this share of."""
        if not self._strategy.trigger.clauses or not share:
            return ()
        arranged = self.shrinker.arrange(state)
        whole_request = round((self.snapshot.overhead + self.used(state)) * self.snapshot.calibration.ratio)
        sent: dict[MeasureUnit, int] = {
            "tokens": sum(arranged.sizes) if self._strategy.exact else whole_request,
            "messages": sum(map(len, arranged.units)) + bool(state.block),
            "turns": sum(map(opens_turn, arranged.recent)),
        }
        return self._strategy.trigger.fired({unit: int(amount * (1 / share)) for unit, amount in sent.items()})

    def _by_dropping_excerpts(self, plan: Plan) -> Plan | None:
        """The plan with the attachments taken off, if old excerpts are what fills the room. It needs no summary."""
        state, budget = plan.state, self.budget
        has_excerpts = any(each.excerpt_tokens for each in sent_with(state, self.snapshot.attachments).values())
        has_room = self.shrinker.arrange(state).tokens <= budget.request + budget.most_kept
        if not (state.reach and has_excerpts and has_room):
            return None
        state = replace(state, log_length=self.snapshot.length, generation=state.generation + 1)
        has_news = bool(self.snapshot.commands or self.snapshot.prepared)
        is_in_the_way = self.used(state) + budget.recall + budget.loop > budget.room
        return replace(plan, state=state, rewrites_block=has_news or is_in_the_way)

    def _by_previewing(self, plan: Plan) -> Plan:
        """The plan with any oversized message shortened to its two ends."""
        if Reason.OVER_BUDGET not in plan.reasons:
            return plan
        return replace(plan, state=self.shrinker.preview_oversized(plan.state, self.budget.room, self.budget.block))

    def _by_blanking(self, plan: Plan) -> Plan | None:
        """The plan with old tool results removed, if that is enough. None are removed where previews were enough."""
        state, budget = plan.state, self.budget
        room = budget.room - budget.recall - budget.loop
        if Reason.OVER_BUDGET in plan.reasons and self.used(state) <= room:
            return plan

        if len(state.blanks) > self._policy.most_stubs:
            return None
        block = self.used(state) - self.shrinker.arrange(state).tokens
        target = budget.request + int(self._policy.blanked_share * (room - block - budget.request))
        spared = int(self._policy.kept_share * budget.recent / 2)
        blanked = self.shrinker.blank_results(state, spared, target, budget.files)
        return replace(plan, state=blanked) if blanked and self.used(blanked) <= room else None

    def _by_cutting(self, plan: Plan) -> Plan:
        """The plan with the older messages cut, or the stored state if a cut would free too little."""
        is_forced = Reason.FORCED in plan.reasons
        cut = self._cut_point(plan, prepared=0 if is_forced else self.snapshot.prepared, share=self._policy.kept_share)
        if not self._is_worth_cutting(plan, cut):
            return Plan(self.snapshot.state)
        state = replace(plan.state, is_final=is_forced or plan.state.is_final)
        return self._cut(replace(plan, state=state), cut)

    def _cut_point(self, plan: Plan, prepared: int, share: float) -> int:
        policy, budget, keep = self._policy, self.budget, self._strategy.keep
        counted = next((measure for measure in plan.fired if measure.unit != "tokens"), None)
        forced = Reason.FORCED in plan.reasons

        if keep is None:
            tokens = int(share * budget.recent)
        elif keep.unit == "tokens" or counted or forced or self._strategy.exact:
            tokens = budget.most_kept
        else:
            allowed = max(int(policy.counted_keep_share * budget.target), policy.counted_keep_tokens)
            tokens = min(budget.most_kept, allowed)

        if keep is None and forced:
            keep = Measure("turns", 1)
        elif keep is None and counted:
            keep = Measure(counted.unit, max(counted.amount // 3, 1))
        arranged = self.shrinker.arrange(plan.state)
        return choose_cut(arranged, self.shrinker.request, keep, tokens, budget.most_kept, prepared, plan.state.cut)

    def _is_worth_cutting(self, plan: Plan, cut: int) -> bool:
        """A cut costs a summary and a cold cache, so one that is not needed must free a good deal."""
        state = plan.state
        if Reason.OVER_BUDGET in plan.reasons:
            return True
        if cut <= state.cut:
            return False
        by_count = self._strategy.exact or any(measure.unit != "tokens" for measure in plan.fired)
        if by_count or Reason.FORCED in plan.reasons:
            return True
        recent = self._tokens_after(state, state.cut)
        return recent - self._tokens_after(state, cut) >= self._policy.least_freed_share * recent

    def _cut(self, plan: Plan, cut: int) -> Plan:
        budget, overhead, pins = self.budget, self.snapshot.overhead, self.snapshot.pin_tokens
        state = self.shrinker.within_room(self.shrinker.cut(plan.state, cut), budget.room - pins, budget.block - pins)
        if self.room_for_notes(state) < pins:
            taken = overhead + pins + self.shrinker.in_force_size(state)  # tools may also be added within the history
            fixed = "The system prompt, the tools and the pins" if pins else "The system prompt and the tools"
            raise BudgetError(
                f"{fixed} take {taken} tokens of {overhead + budget.room}, "
                "which leaves no room for the conversation. Raise the budget, or shorten them."
            )
        if self._strategy.keep is None:
            left = budget.request + budget.most_kept - self.shrinker.arrange(state).tokens
            state = self.shrinker.with_files_in_hand(plan.state, state, min(budget.files, left))
        return self.with_new_block(replace(plan, state=state))

    def _tokens_after(self, state: CompactionState, position: int) -> int:
        arranged = self.shrinker.arrange(state)
        pairs = zip(arranged.recent, arranged.sizes, strict=True)
        return sum(tokens for unit, tokens in pairs if unit[0].position > position)
