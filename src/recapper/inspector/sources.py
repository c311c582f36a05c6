"""Where the page's notes come from: a replay, or one reading of a store."""

from collections.abc import Sequence
from os import PathLike, fspath
from typing import NamedTuple

from recapper.errors import InputError
from recapper.evaluation.replay import Script
from recapper.formats.intake import Admitted
from recapper.memory.conversation import Conversation
from recapper.messages import Entry
from recapper.notes.attempts.ledger import Attempt, ledger
from recapper.notes.episodes.episode import Episode
from recapper.notes.facts.fact import Fact
from recapper.notes.facts.ledger import facts_in_force
from recapper.notes.signals.signal import Signal, timeline
from recapper.notes.summaries.tree import Summary
from recapper.store.conversation import ConversationStore, Transaction
from recapper.store.database import Database
from recapper.store.header import ABSENT, check_name
from recapper.store.urls import expect_store
from recapper.view.state import CompactionState


class Noted(NamedTuple):
    conversation: str
    summaries: Sequence[Summary]
    facts: Sequence[Fact]
    signals: Sequence[Signal]
    episodes: Sequence[Episode]
    attempts: Sequence[Attempt]
    compactions: Sequence[CompactionState] = ()  # the compactions that really took place


def replayed(chat: Conversation) -> Noted:
    return Noted(chat.name, chat.summaries(), chat.facts(), chat.signals(), chat.episodes(), chat.attempts())


def stored(store: str | PathLike[str], name: str, user: str | None) -> tuple[Script, Noted]:
    """It goes below `Conversation`, whose reads may write: listing episodes first writes any that are due."""

    def read(tx: Transaction) -> tuple[Script, Noted]:
        if tx.header.id == ABSENT:
            raise InputError(f"The store has no conversation {name!r}.")
        script = Script([_timed(entry) for entry in tx.log.after(0)], tx.header.get("system") or [])
        notes = tx.notes
        found = notes.read(Summary), facts_in_force(notes), timeline(notes), notes.read(Episode)
        return script, Noted(name, *found, ledger(notes.read(Attempt)), notes.read(CompactionState))

    check_name("conversation", name)
    expect_store(fspath(store))
    database = Database(store)
    try:
        return ConversationStore(database, name, user).now(read)
    finally:
        database.close()


def _timed(entry: Entry) -> Admitted:
    """A replay is to see the time when it was said."""
    stamp = {"timestamp": entry.time.isoformat()} if entry.time else {}
    return Admitted(entry.body | stamp, entry.parsed, entry.time)
