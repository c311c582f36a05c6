"""One turn, from the log to a context: plan, let the writers catch up, then write the block and recall."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

from recapper.flow import Flow
from recapper.memory.attaching import Attaching
from recapper.memory.digests import with_digests
from recapper.memory.frame import Frame
from recapper.memory.jobs import Job, job_for
from recapper.memory.material import with_block
from recapper.memory.runtime import Runtime
from recapper.memory.sent_context import remember, sent_context_of
from recapper.memory.stage import Stage, load_stage
from recapper.memory.upkeep import catch_up
from recapper.models import Meter
from recapper.notes.context import NoteContext
from recapper.notes.transcript import language_in
from recapper.recall.embeddings import embed_missing, query_for
from recapper.recall.ranking import Query
from recapper.store.conversation import ConversationStore, Transaction
from recapper.view.plan import Plan, Planner
from recapper.view.policy import Policy, policy_for
from recapper.view.render import copied, render
from recapper.view.report import Context, Part, Report, parts_of
from recapper.view.shrinker import Shrinker
from recapper.view.state import CompactionState


@dataclass
class Turn:
    runtime: Runtime
    store: ConversationStore
    stage: Stage
    frame: Frame
    force: bool = False
    meter: Meter = field(default_factory=Meter)

    def run(self, schedule: Callable[[Job], Flow[None]]) -> Flow[Context]:
        if self._could_send_everything() and (whole := (yield from self._from_the_start())):
            return (yield from whole.run(schedule))
        plan = self._plan()
        state = plan.state if plan else self.stage.scene.state
        job = self._job(state.cut)
        # In the background, a turn only quotes what its cut cannot do without, and leaves the rest to the job.
        deferred = self.runtime.has_author and not self._waits
        writer = self.runtime.writer(self._shrinker.language, self.meter, quoting=deferred)
        yield from catch_up(writer, self.store, replace(job, episodes=0) if deferred else job)
        if plan and writer.model:
            plan = replace(plan, state=(yield from with_digests(writer, self.store, self._shrinker, state)))
        query = yield from self._query(state)
        context = yield from self.store.transact(lambda tx: self._finish(tx, writer, plan, query))
        ready = max(self.stage.prepared, state.cut)
        if deferred and not plan and (ahead := self._planner.ahead(state, ready)):
            job = replace(self._job(ahead), cut=ready)
        if not self._waits and ((deferred and job.has_notes) or (self.runtime.embedder and self._attaching.is_new)):
            yield from schedule(job if deferred else Job(self.store.name))
        return context

    def _plan(self) -> Plan | None:
        state = self.stage.scene.state
        plan = self._planner.plan(state, force=self.force, prepared=0 if self.force else self.stage.prepared)
        if self._attaching.outdates_block and (plan is None or plan.block_room is None):
            return replace(self._planner.refresh(plan.state if plan else state), why=plan.why if plan else None)
        return plan

    def _query(self, state: CompactionState) -> Flow[Query | None]:
        if not (self.stage.asked and self._attaching.recalls and (state.reach or self.stage.has_others)):
            return None
        if self.runtime.embedder and self._waits:
            yield from embed_missing(self.runtime.embedder, self.store, self.meter)
        return (yield from query_for(self.stage.asked.parsed.text, self.runtime.embedder, self.meter))

    def _finish(self, tx: Transaction, writer: NoteContext, plan: Plan | None, query: Query | None) -> Context:
        state = self._settle(tx, writer, plan) if plan else self.stage.scene.state
        arranged, used, counter = self._shrinker.arrange(state), self._planner.used(state), self.runtime.counter
        share = self._planner.recall_room
        attachment = self._attaching.attach(tx, writer, state, arranged, query, share, spare=self._room - used)
        items = render(arranged, state.block, attachment.text, join_memory=self.runtime.settings.join_memory)
        remember(tx, sent_context_of(items, self.stage.scene.length))

        gave_way = not self._attaching.is_new and attachment != self.stage.attachment  # to a growing tool loop
        recalled = [Part("recalled", counter.lines(attachment.text))] if attachment.text else []
        parts = (*self._fixed, *parts_of(arranged, state, counter, bool(self._policy.sections)), *recalled)
        latest = [item.position for unit in arranged.recent[-1:] for item in unit]
        report = Report(
            budget=self.runtime.settings.ceiling,
            counted=sum(part.tokens for part in parts),
            history_tokens=self._overhead + self._history_tokens,
            parts=parts,
            compacted=(plan.why if plan else None) or ("the budget" if gave_way else None),
            memory=state.block,
            recalled=tuple(attachment.handles),
            repeats=tuple(attempt for position in latest for attempt in self.stage.scene.repeats.get(position, ())),
            usage=self.meter,
        )
        leading, beside = self.frame.prompts(self.stage.system, state.system_notes)
        messages = [*leading, *(copied(item.message) for item in items)]
        return Context(messages, self.stage.calibration.true_size(report.counted), report, beside)

    def _settle(self, tx: Transaction, writer: NoteContext, plan: Plan) -> CompactionState:
        old = self.stage.scene.state
        new = replace(plan.state, position=max(old.position, plan.state.reach))
        if plan.block_room is not None:
            new = with_block(tx, writer, self._policy, new, plan.block_room)
        if plan.why is None and (new.block, new.system_notes) != (old.block, old.system_notes):
            # Sizes were planned with the old `log_length`. The new one can only strip more thinking.
            new = replace(new, log_length=self.stage.scene.length, forced=new.forced or not new.reach)
        if new != old:
            tx.notes.write([new])
        return new

    def _could_send_everything(self) -> bool:
        """After a compaction, as when the system prompt has shrunk or an edit has shortened the history."""
        state = self.stage.scene.state
        optional = state.reach and not (state.forced or self.force or self._policy.trigger.clauses)
        return bool(optional) and state.removed_tokens <= self._room and self._history_tokens <= self._room

    def _from_the_start(self) -> Flow["Turn | None"]:
        blank, settings = CompactionState(settings_key=self.stage.scene.state.settings_key), self.runtime.settings
        stage = yield from self.store.transact(lambda tx: load_stage(tx, settings, lambda _: self.stage.logged, blank))
        whole = replace(self, stage=replace(stage, system=self.stage.system))  # another caller may have stored its own
        return whole if stage.head == self.stage.head and whole._planner.used(blank) <= whole._planner.room else None

    def _job(self, cut: int) -> Job:
        new_turn = self._attaching.is_new
        return job_for(
            self.store.name, self.runtime.settings, self._planner, cut, everything=self.force, new_turn=new_turn
        )

    @property
    def _waits(self) -> bool:
        return self.force or not self.runtime.settings.background

    @cached_property
    def _policy(self) -> Policy:
        return policy_for(self.runtime.settings, self.stage.head.turn if self.stage.head else 0)

    @cached_property
    def _fixed(self) -> list[Part]:
        return self.frame.parts(self.stage.system, self.runtime.counter)

    @cached_property
    def _overhead(self) -> int:
        return sum(part.tokens for part in self._fixed)

    @cached_property
    def _room(self) -> int:
        return self.stage.calibration.allowance(self.runtime.settings.ceiling, self.stage.scene.length) - self._overhead

    @cached_property
    def _history_tokens(self) -> int:
        scene = self.stage.scene
        recent = (entry for entry in scene.entries if entry.position > scene.state.cut and entry.is_message)
        return scene.state.removed_tokens + sum(self.runtime.counter.message(entry.parsed) for entry in recent)

    @cached_property
    def _attaching(self) -> Attaching:
        return Attaching(self.runtime, self.stage, self._policy, self._room)

    @cached_property
    def _shrinker(self) -> Shrinker:
        scene = self.stage.scene
        return Shrinker(scene, self.runtime.counter, language_in(scene.entries), pin_all=bool(self._policy.sections))

    @cached_property
    def _planner(self) -> Planner:
        room, scale = self._room - self._attaching.news_room, self.stage.calibration.ratio
        return Planner(self._shrinker, self._policy, room, self._overhead, self._attaching.excerpt_room, scale)
