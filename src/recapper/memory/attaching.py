"""What is attached to the newest user message: new facts, and excerpts from outside the window."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from recapper.memory.runtime import Runtime
from recapper.memory.stage import Attachment, Stage
from recapper.messages import Entry
from recapper.notes.context import NoteContext
from recapper.notes.facts.fact import Fact
from recapper.notes.facts.ledger import facts_in_force
from recapper.recall.excerpts import Excerpts
from recapper.recall.hits import Hit
from recapper.recall.ranking import Query
from recapper.recall.relevance import asks, relevant
from recapper.store.conversation import Transaction
from recapper.store.notes import hash_text
from recapper.text.language import label, labelled
from recapper.text.markup import ATTACHED, enclose
from recapper.text.salience import says_nothing
from recapper.view.arrangement import Arrangement
from recapper.view.policy import Policy
from recapper.view.state import CompactionState

_HEADING = 35  # tokens, with the tags
_REMARK = 250  # tokens of excerpts for a message that asks nothing: they are never cached, so they are dear
_PER_MATCH, _FEWEST_MATCHES = 24, 24  # tokens of room for each match that is weighed


@dataclass(frozen=True)
class Attaching:
    runtime: Runtime
    stage: Stage
    policy: Policy
    room: int

    @property
    def is_new(self) -> bool:
        """Whether this is the first context for the newest user message."""
        return self.stage.attachment is None or self.stage.attachment.key != self._key

    @cached_property
    def recalls(self) -> bool:
        asked = self.stage.asked
        if not (asked and self.policy.recall and self.is_new) or says_nothing(asked.parsed.text):
            return False
        return asked.position > 1 or self.stage.has_others

    @property
    def news_room(self) -> int:
        return min(self._news_size, max(self.room, 0) // 4)

    @property
    def excerpt_room(self) -> int | None:
        """What the excerpts take, or None if they are yet to be found."""
        if self.is_new or not self.stage.attachment:
            return None if self.recalls else 0
        return max(self.runtime.counter.lines(self.stage.attachment.text) - self.news_room, 0)

    @property
    def outdates_block(self) -> bool:
        """A new fact can be attached. What was corrected, forgotten or resolved has to leave the block."""
        stage, settings = self.stage, self.runtime.settings
        opening = stage.attachment is None and (stage.has_others or stage.commands)
        in_system = settings.facts_in_system and (stage.commands or (settings.facts_every_turn and self.is_new))
        outdated = stage.scene.state.outdated or (self.is_new and stage.heard != stage.scene.state.heard)
        changed = outdated or any(command.action not in ("pin", "remember") for command in stage.commands)
        return bool(self.policy.sections and (opening or in_system or changed or self._news_size > self.room // 8))

    def attach(
        self,
        tx: Transaction,
        writer: NoteContext,
        state: CompactionState,
        sent: Arrangement,
        query: Query | None,
        share: int,
        spare: int,
    ) -> Attachment:
        """`share` is recall's, and `spare` is all that the budget has left."""
        old, asked = self.stage.attachment or Attachment(), self.stage.asked
        if not self.is_new and self.runtime.counter.lines(old.text) <= spare:
            return old
        text, handles, bound = "", list[str](), list(old.bound)
        if asked:
            share = share if asks(asked.parsed.text) else min(share, _REMARK)
            room = min(spare, self.news_room + (share or self.room // 10))
            hits = self._unseen(tx, query, min(state.reach, asked.position - 1), sent, room) if query else ()
            excerpts = Excerpts(tx.header.name, query or Query(""), writer.language, writer.count)
            text, handles = self._written(excerpts, self._news(tx, state), hits, room)
            bound = [p for p in bound if state.cut < p <= asked.position - bool(text)] + [asked.position] * bool(text)
        new = Attachment(self._key, text, handles, bound)
        if tx.notes.sees(0):  # or else the branch was abandoned or erased meanwhile
            tx.header.put("attachment", vars(new))
        return new

    @cached_property
    def _key(self) -> str:
        stage = self.stage
        last_command = max([stage.scene.state.last_command, *(command.id for command in stage.commands)])
        return hash_text(
            repr((stage.asked and stage.asked.hash, stage.scene.state.settings_key, self.policy.recall, last_command))
        )

    @cached_property
    def _news_size(self) -> int:
        pins = {command.key: command for command in self.stage.commands if command.action in ("pin", "correct")}
        return sum(self.runtime.counter.note(command.searchable) for command in pins.values()) + _HEADING * bool(pins)

    def _news(self, tx: Transaction, state: CompactionState) -> list[Fact]:
        """The facts that the frozen block is too old to have."""
        settings = self.runtime.settings
        every_turn = settings.facts_every_turn and not settings.facts_in_system

        def is_new(fact: Fact) -> bool:
            if fact.writer == "program":
                return fact.id > state.last_command
            return (
                every_turn and fact.kind == "fact" and fact.conversation == tx.header.name and fact.position > state.cut
            )

        due = self._news_size or (every_turn and state.cut)
        return list(filter(is_new, facts_in_force(tx.notes, bounded=True))) if due else []

    def _unseen(self, tx: Transaction, query: Query, through: int, sent: Arrangement, room: int) -> Iterator[Hit]:
        whole = {(tx.header.name, item.position) for item in sent.items if item.treatment in ("kept", "request")}
        speakers = {entry.parsed.name for entry in self.stage.scene.entries if entry.is_message and entry.parsed.name}
        now = (self.stage.asked and self.stage.asked.time) or datetime.now().astimezone()
        for hit in relevant(tx.index, query, through, max(room // _PER_MATCH, _FEWEST_MATCHES), speakers, now):
            if not (isinstance(hit.record, Entry) and (hit.conversation, hit.position) in whole):
                yield hit

    def _written(self, excerpts: Excerpts, news: list[Fact], hits: Iterable[Hit], room: int) -> tuple[str, list[str]]:
        """The text, within the room, and the handles of its excerpts."""
        language, counter = excerpts.language, self.runtime.counter
        lines = [f"- {labelled(language, fact.key, fact.value)}" for fact in news]
        chosen = excerpts.fitting(hits, room - sum(map(counter.text, lines)) - _HEADING)

        def text() -> str:
            told = [label(language, "news"), *lines] if lines else []
            recalled = [label(language, "recalled"), excerpts.written(chosen)] if chosen else []
            return enclose(ATTACHED, "\n".join([*told, *recalled]))

        while (chosen or lines) and (excess := counter.lines(text()) - room) > 0:
            while excess > 0 and (chosen or lines):
                excess -= counter.text(chosen.pop()[1] if chosen else lines.pop(0))
        return text(), [hit.source for hit, _ in chosen]
