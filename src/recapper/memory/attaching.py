"""What is attached to the newest user message: new facts, and excerpts from outside the window."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

from recapper.flow import Flow
from recapper.memory.runtime import Runtime
from recapper.messages import Entry
from recapper.models import Meter
from recapper.notes.facts.fact import Fact
from recapper.notes.facts.ledger import facts_in_force
from recapper.recall.embeddings import embed_missing, query_for
from recapper.recall.excerpts import Excerpts
from recapper.recall.hits import Hit
from recapper.recall.ranking import Query
from recapper.recall.relevance import asks, relevant
from recapper.store.conversation import ConversationStore, Transaction
from recapper.store.notes import hash_text
from recapper.text.language import label, labelled
from recapper.text.markup import ATTACHED, enclose
from recapper.text.salience import says_nothing
from recapper.view.arrangement import Arrangement
from recapper.view.plan import Planner
from recapper.view.snapshot import Attachment, Snapshot
from recapper.view.state import CompactionState

_HEADING = 35  # tokens, with the tags
_REMARK = 250  # tokens of excerpts for a message that asks nothing: they are never cached, so they are dear
_PER_MATCH, _FEWEST_MATCHES = 24, 24  # tokens of room for each match that is weighed


@dataclass(frozen=True)
class Attaching:
    runtime: Runtime
    snapshot: Snapshot

    @property
    def is_new(self) -> bool:
        """Whether this is the first context for the newest user message."""
        return self.snapshot.attachment is None or self.snapshot.attachment.key != self._key

    @property
    def recalls(self) -> bool:
        asked = self.snapshot.asked
        if not (asked and self.snapshot.strategy.recalls and self.is_new) or says_nothing(asked.parsed.text):
            return False
        return asked.position > 1 or self.snapshot.has_others

    @property
    def news_room(self) -> int:
        return min(self._news_size, max(self.snapshot.room, 0) // 4)

    @property
    def excerpt_room(self) -> int | None:
        """What the excerpts take, or None if they are yet to be found."""
        if self.is_new or not self.snapshot.attachment:
            return None if self.recalls else 0
        return max(self.runtime.counter.lines(self.snapshot.attachment.text) - self.news_room, 0)

    @property
    def outdates_block(self) -> bool:
        """A new fact can be attached. What was corrected, forgotten or resolved has to leave the block."""
        snapshot, settings = self.snapshot, self.runtime.settings
        opening = snapshot.attachment is None and (snapshot.has_others or snapshot.commands)
        in_system = settings.facts_in_system and (snapshot.commands or (settings.facts_every_turn and self.is_new))
        outdated = snapshot.state.outdated or (self.is_new and snapshot.heard != snapshot.state.heard)
        changed = outdated or any(command.action not in ("pin", "remember") for command in snapshot.commands)
        return bool(
            snapshot.strategy.phase.has_block
            and (opening or in_system or changed or self._news_size > self.snapshot.room // 8)
        )

    def query(
        self, store: ConversationStore, state: CompactionState, meter: Meter, *, waits: bool
    ) -> Flow[Query | None]:
        runtime, asked = self.runtime, self.snapshot.asked
        if not (asked and self.recalls and (state.reach or self.snapshot.has_others)):
            return None
        if runtime.embedder and waits:
            yield from embed_missing(runtime.embedder, runtime.kinds.classes, store, meter)
        return (yield from query_for(asked.parsed.text, runtime.embedder, meter))

    def attach(self, tx: Transaction, planner: Planner, state: CompactionState, query: Query | None) -> Attachment:
        sent, share = planner.shrinker.arrange(state), planner.budget.recall
        spare = self.snapshot.room - planner.used(state)
        old, asked = self.snapshot.attachment or Attachment(), self.snapshot.asked
        if not self.is_new and self.runtime.counter.lines(old.text) <= spare:
            return old
        text, handles, bound = "", list[str](), list(old.bound)
        if asked:
            share = share if asks(asked.parsed.text) else min(share, _REMARK)
            free = max(spare - planner.budget.loop, min(spare, self.news_room))
            room = min(free, self.news_room + (share or self.snapshot.room // 10))
            hits = self._unseen(tx, query, min(state.reach, asked.position - 1), sent, room) if query else ()
            excerpts = Excerpts(tx.header.name, query or Query(""), self.snapshot.language, self.runtime.counter.text)
            text, handles = self._written(excerpts, self._news(tx, state), hits, room)
            bound = [p for p in bound if state.cut < p <= asked.position - bool(text)] + [asked.position] * bool(text)
        new = Attachment(self._key, text, handles, bound)
        if tx.notes.sees(0):  # or else the branch was abandoned or erased meanwhile
            tx.header.put("attachment", vars(new))
        return new

    @property
    def _key(self) -> str:
        snapshot = self.snapshot
        last_command = max([snapshot.state.last_command, *(command.id for command in snapshot.commands)])
        return hash_text(
            repr(
                (
                    snapshot.asked and snapshot.asked.hash,
                    snapshot.state.settings_key,
                    self.snapshot.strategy.recalls,
                    last_command,
                )
            )
        )

    @property
    def _news_size(self) -> int:
        pins = {command.key: command for command in self.snapshot.commands if command.action in ("pin", "correct")}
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
        speakers = {entry.parsed.name for entry in self.snapshot.entries if entry.is_message and entry.parsed.name}
        now = (self.snapshot.asked and self.snapshot.asked.time) or datetime.now().astimezone()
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
