"""What is attached to the newest user message: new facts, and excerpts from outside the window."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from recapper.memory.kit import Kit
from recapper.memory.stage import Attachment, Stage
from recapper.messages import Entry
from recapper.notes.facts.fact import Fact
from recapper.notes.facts.ledger import facts_in_force
from recapper.notes.writer import Writer
from recapper.recall.excerpts import Excerpts
from recapper.recall.hits import Hit
from recapper.recall.ranking import Query
from recapper.recall.relevance import asks, relevant
from recapper.store.desk import Transaction
from recapper.store.notes import digest
from recapper.text.language import label, labelled
from recapper.text.markup import ATTACHED, enclose
from recapper.text.salience import says_nothing
from recapper.view.arrangement import Arrangement
from recapper.view.layout import Layout
from recapper.view.rules import Rules

_HEADING = 35  # tokens, with the tags
_REMARK = 250  # tokens of excerpts for a message that asks nothing: they are never cached, so they are dear
_PER_MATCH, _FEWEST_MATCHES = 24, 24  # tokens of room for each match that is weighed


@dataclass(frozen=True)
class Attaching:
    kit: Kit
    stage: Stage
    rules: Rules
    room: int

    @property
    def is_new(self) -> bool:
        """Whether this is the first context for the newest user message."""
        return self.stage.attachment is None or self.stage.attachment.key != self._key

    @cached_property
    def recalls(self) -> bool:
        asked = self.stage.asked
        if not (asked and self.rules.recall and self.is_new) or says_nothing(asked.reading.text):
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
        return max(self.kit.ruler.lines(self.stage.attachment.text) - self.news_room, 0)

    @property
    def outdates_block(self) -> bool:
        """A new fact can be attached. What was corrected, forgotten or resolved has to leave the block."""
        stage, settings = self.stage, self.kit.settings
        opening = stage.attachment is None and (stage.has_others or stage.orders)
        in_system = settings.facts_in_system and (stage.orders or (settings.facts_every_turn and self.is_new))
        outdated = stage.scene.layout.outdated or (self.is_new and stage.heard != stage.scene.layout.heard)
        changed = outdated or any(order.action not in ("pin", "remember") for order in stage.orders)
        return bool(self.rules.sections and (opening or in_system or changed or self._news_size > self.room // 8))

    def attach(
        self,
        tx: Transaction,
        writer: Writer,
        layout: Layout,
        sent: Arrangement,
        query: Query | None,
        share: int,
        spare: int,
    ) -> Attachment:
        """`share` is recall's, and `spare` is all that the budget has left."""
        old, asked = self.stage.attachment or Attachment(), self.stage.asked
        if not self.is_new and self.kit.ruler.lines(old.text) <= spare:
            return old
        text, handles, bound = "", list[str](), list(old.bound)
        if asked:
            share = share if asks(asked.reading.text) else min(share, _REMARK)
            room = min(spare, self.news_room + (share or self.room // 10))
            hits = self._unseen(tx, query, min(layout.reach, asked.position - 1), sent, room) if query else ()
            excerpts = Excerpts(tx.header.name, query or Query(""), writer.language, writer.count)
            text, handles = self._written(excerpts, self._news(tx, layout), hits, room)
            bound = [p for p in bound if layout.cut < p <= asked.position - bool(text)] + [asked.position] * bool(text)
        new = Attachment(self._key, text, handles, bound)
        if tx.notes.sees(0):  # or else the branch was abandoned or erased meanwhile
            tx.header.put("attachment", vars(new))
        return new

    @cached_property
    def _key(self) -> str:
        stage = self.stage
        ordered = max([stage.scene.layout.ordered, *(order.id for order in stage.orders)])
        return digest(repr((stage.asked and stage.asked.hash, stage.scene.layout.policy, self.rules.recall, ordered)))

    @cached_property
    def _news_size(self) -> int:
        pins = {order.key: order for order in self.stage.orders if order.action in ("pin", "correct")}
        return sum(self.kit.ruler.note(order.searchable) for order in pins.values()) + _HEADING * bool(pins)

    def _news(self, tx: Transaction, layout: Layout) -> list[Fact]:
        """The facts that the frozen block is too old to have."""
        settings = self.kit.settings
        every_turn = settings.facts_every_turn and not settings.facts_in_system

        def is_new(fact: Fact) -> bool:
            if fact.writer == "program":
                return fact.id > layout.ordered
            return (
                every_turn
                and fact.kind == "fact"
                and fact.conversation == tx.header.name
                and fact.position > layout.cut
            )

        due = self._news_size or (every_turn and layout.cut)
        return list(filter(is_new, facts_in_force(tx.notes, bounded=True))) if due else []

    def _unseen(self, tx: Transaction, query: Query, through: int, sent: Arrangement, room: int) -> Iterator[Hit]:
        whole = {(tx.header.name, item.position) for item in sent.items if item.fate in ("kept", "request")}
        speakers = {entry.reading.name for entry in self.stage.scene.entries if entry.is_message and entry.reading.name}
        now = (self.stage.asked and self.stage.asked.time) or datetime.now().astimezone()
        for hit in relevant(tx.index, query, through, max(room // _PER_MATCH, _FEWEST_MATCHES), speakers, now):
            if not (isinstance(hit.record, Entry) and (hit.conversation, hit.position) in whole):
                yield hit

    def _written(self, excerpts: Excerpts, news: list[Fact], hits: Iterable[Hit], room: int) -> tuple[str, list[str]]:
        """The text, within the room, and the handles of its excerpts."""
        language, ruler = excerpts.language, self.kit.ruler
        lines = [f"- {labelled(language, fact.key, fact.value)}" for fact in news]
        chosen = excerpts.fitting(hits, room - sum(map(ruler.text, lines)) - _HEADING)

        def text() -> str:
            told = [label(language, "news"), *lines] if lines else []
            recalled = [label(language, "recalled"), excerpts.written(chosen)] if chosen else []
            return enclose(ATTACHED, "\n".join([*told, *recalled]))

        while (chosen or lines) and (excess := ruler.lines(text()) - room) > 0:
            while excess > 0 and (chosen or lines):
                excess -= ruler.text(chosen.pop()[1] if chosen else lines.pop(0))
        return text(), [hit.source for hit, _ in chosen]
