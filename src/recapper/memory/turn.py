"""One turn, from the log to a context: plan, let the writers catch up, then write the block and recall."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

from recapper.flow import Flow
from recapper.memory.attaching import Attaching
from recapper.memory.digests import with_digests
from recapper.memory.echo import echo_of, remember
from recapper.memory.frame import Frame
from recapper.memory.jobs import Job, job_for
from recapper.memory.kit import Kit
from recapper.memory.material import with_block
from recapper.memory.stage import Stage, load_stage
from recapper.memory.upkeep import catch_up
from recapper.models import Meter
from recapper.notes.transcript import language_in
from recapper.notes.writer import Writer
from recapper.recall.embeddings import embed_missing, query_for
from recapper.recall.ranking import Query
from recapper.store.desk import Desk, Transaction
from recapper.view.layout import Layout
from recapper.view.plan import Plan, Planner
from recapper.view.remedies import Remedies
from recapper.view.render import copied, render
from recapper.view.report import Context, Part, Report, parts_of
from recapper.view.rules import Rules, rules_for


@dataclass
class Turn:
    kit: Kit
    desk: Desk
    stage: Stage
    frame: Frame
    force: bool = False
    meter: Meter = field(default_factory=Meter)

    def run(self, schedule: Callable[[Job], Flow[None]]) -> Flow[Context]:
        if self._could_send_everything() and (whole := (yield from self._from_the_start())):
            return (yield from whole.run(schedule))
        plan = self._plan()
        layout = plan.layout if plan else self.stage.scene.layout
        job = self._job(layout.cut)
        # In the background, a turn only quotes what its cut cannot do without, and leaves the rest to the job.
        deferred = self.kit.has_author and not self._waits
        writer = self.kit.writer(self._remedies.language, self.meter, quoting=deferred)
        yield from catch_up(writer, self.desk, replace(job, episodes=0) if deferred else job)
        if plan and writer.model:
            plan = replace(plan, layout=(yield from with_digests(writer, self.desk, self._remedies, layout)))
        query = yield from self._query(layout)
        context = yield from self.desk.transact(lambda tx: self._finish(tx, writer, plan, query))
        ready = max(self.stage.prepared, layout.cut)
        if deferred and not plan and (ahead := self._planner.ahead(layout, ready)):
            job = replace(self._job(ahead), cut=ready)
        if not self._waits and ((deferred and job.has_notes) or (self.kit.embedder and self._attaching.is_new)):
            yield from schedule(job if deferred else Job(self.desk.name))
        return context

    def _plan(self) -> Plan | None:
        layout = self.stage.scene.layout
        plan = self._planner.plan(layout, force=self.force, prepared=0 if self.force else self.stage.prepared)
        if self._attaching.outdates_block and (plan is None or plan.block_room is None):
            return replace(self._planner.refresh(plan.layout if plan else layout), why=plan.why if plan else None)
        return plan

    def _query(self, layout: Layout) -> Flow[Query | None]:
        if not (self.stage.asked and self._attaching.recalls and (layout.reach or self.stage.has_others)):
            return None
        if self.kit.embedder and self._waits:
            yield from embed_missing(self.kit.embedder, self.desk, self.meter)
        return (yield from query_for(self.stage.asked.reading.text, self.kit.embedder, self.meter))

    def _finish(self, tx: Transaction, writer: Writer, plan: Plan | None, query: Query | None) -> Context:
        layout = self._settle(tx, writer, plan) if plan else self.stage.scene.layout
        arranged, used, ruler = self._remedies.arrange(layout), self._planner.used(layout), self.kit.ruler
        share = self._planner.recall_room
        attachment = self._attaching.attach(tx, writer, layout, arranged, query, share, spare=self._room - used)
        items = render(arranged, layout.block, attachment.text, join_memory=self.kit.settings.join_memory)
        remember(tx, echo_of(items, self.stage.scene.length))

        gave_way = not self._attaching.is_new and attachment != self.stage.attachment  # to a growing tool loop
        recalled = [Part("recalled", ruler.lines(attachment.text))] if attachment.text else []
        parts = (*self._fixed, *parts_of(arranged, layout, ruler, bool(self._rules.sections)), *recalled)
        latest = [item.position for unit in arranged.window[-1:] for item in unit]
        report = Report(
            budget=self.kit.settings.ceiling,
            counted=sum(part.tokens for part in parts),
            history_tokens=self._overhead + self._history_tokens,
            parts=parts,
            compacted=(plan.why if plan else None) or ("the budget" if gave_way else None),
            memory=layout.block,
            recalled=tuple(attachment.handles),
            repeats=tuple(attempt for position in latest for attempt in self.stage.scene.repeats.get(position, ())),
            usage=self.meter,
        )
        leading, beside = self.frame.prompts(self.stage.system, layout.system_notes)
        messages = [*leading, *(copied(item.message) for item in items)]
        return Context(messages, self.stage.gauge.true_size(report.counted), report, beside)

    def _settle(self, tx: Transaction, writer: Writer, plan: Plan) -> Layout:
        old = self.stage.scene.layout
        new = replace(plan.layout, position=max(old.position, plan.layout.reach))
        if plan.block_room is not None:
            new = with_block(tx, writer, self._rules, new, plan.block_room)
        if plan.why is None and (new.block, new.system_notes) != (old.block, old.system_notes):
            # Sizes were planned with the old `made`. The new one can only strip more thinking.
            new = replace(new, made=self.stage.scene.length, forced=new.forced or not new.reach)
        if new != old:
            tx.notes.write([new])
        return new

    def _could_send_everything(self) -> bool:
        """After a compaction, as when the system prompt has shrunk or an edit has shortened the history."""
        layout = self.stage.scene.layout
        optional = layout.reach and not (layout.forced or self.force or self._rules.trigger.clauses)
        return bool(optional) and layout.gone <= self._room and self._history_tokens <= self._room

    def _from_the_start(self) -> Flow["Turn | None"]:
        blank, settings = Layout(policy=self.stage.scene.layout.policy), self.kit.settings
        stage = yield from self.desk.transact(lambda tx: load_stage(tx, settings, lambda _: self.stage.logged, blank))
        whole = replace(self, stage=replace(stage, system=self.stage.system))  # another caller may have stored its own
        return whole if stage.head == self.stage.head and whole._planner.used(blank) <= whole._planner.room else None

    def _job(self, cut: int) -> Job:
        new_turn = self._attaching.is_new
        return job_for(self.desk.name, self.kit.settings, self._planner, cut, everything=self.force, new_turn=new_turn)

    @property
    def _waits(self) -> bool:
        return self.force or not self.kit.settings.background

    @cached_property
    def _rules(self) -> Rules:
        return rules_for(self.kit.settings, self.stage.head.turn if self.stage.head else 0)

    @cached_property
    def _fixed(self) -> list[Part]:
        return self.frame.parts(self.stage.system, self.kit.ruler)

    @cached_property
    def _overhead(self) -> int:
        return sum(part.tokens for part in self._fixed)

    @cached_property
    def _room(self) -> int:
        return self.stage.gauge.allowance(self.kit.settings.ceiling, self.stage.scene.length) - self._overhead

    @cached_property
    def _history_tokens(self) -> int:
        scene = self.stage.scene
        window = (entry for entry in scene.entries if entry.position > scene.layout.cut and entry.is_message)
        return scene.layout.gone + sum(self.kit.ruler.message(entry.reading) for entry in window)

    @cached_property
    def _attaching(self) -> Attaching:
        return Attaching(self.kit, self.stage, self._rules, self._room)

    @cached_property
    def _remedies(self) -> Remedies:
        scene = self.stage.scene
        return Remedies(scene, self.kit.ruler, language_in(scene.entries), pin_all=bool(self._rules.sections))

    @cached_property
    def _planner(self) -> Planner:
        room, scale = self._room - self._attaching.news_room, self.stage.gauge.ratio
        return Planner(self._remedies, self._rules, room, self._overhead, self._attaching.excerpt_room, scale)
