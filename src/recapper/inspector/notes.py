"""The inspector's one reading of a store: a conversation's log, and its notes as the page's data.

Each note has `since` and `until`, the lengths of the log between which it stood. So the page can show any turn's notes.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from recapper.errors import InputError
from recapper.evaluation.replay import Script
from recapper.formats.intake import Admitted
from recapper.messages import Entry
from recapper.notes.attempts.ledger import Attempt
from recapper.notes.episodes.episode import Episode
from recapper.notes.facts.fact import Fact
from recapper.notes.facts.ledger import facts_in_force
from recapper.notes.signals.signal import timeline
from recapper.notes.summaries.tree import Summary
from recapper.store.conversation import Transaction
from recapper.store.header import ABSENT
from recapper.store.notes import Note
from recapper.text.credentials import redact
from recapper.view.state import CompactionState

Data: TypeAlias = dict[str, Any]

_SIGNAL = "kind", "severity", "quote", "urgent", "resolved", "turning_point"
_EPISODE = "goal", "summary", "reasoning", "action", "result", "failures", "next_step", "category", "importance"


class Noted(NamedTuple):
    notes: dict[str, list[Data]]  # by the name of their tab
    blocks: list[tuple[int, str]]  # each memory block that was sent, with the length of the log when it was made


def read_script(tx: Transaction) -> Script:
    if tx.header.id == ABSENT:
        raise InputError(f"The store has no conversation {tx.header.name!r}.")
    return Script([_timed(entry) for entry in tx.log.after(0)], tx.header.get("system") or [])


def read_notes(tx: Transaction) -> Noted:
    """It goes below `Conversation`, whose reads give only the latest notes, and may write those that are due."""
    compactions = sorted(tx.notes.read(CompactionState), key=lambda compaction: compaction.id)
    writer = _DataWriter(tx.header.name, tx.header.length, compactions)
    notes = {
        "summaries": writer.tree(tx.notes.read(Summary)),
        "facts": [version for fact in facts_in_force(tx.notes) for version in writer.versions(fact)],
        "signals": [writer.fields(signal, *_SIGNAL) for signal in timeline(tx.notes)],
        "episodes": [writer.fields(episode, *_EPISODE, "writer") for episode in tx.notes.read(Episode)],
        "attempts": writer.attempts(tx.notes.read(Attempt)),
    }
    return Noted(notes, sorted((state.log_length, state.block) for state in compactions if state.reach))


class _DataWriter:
    def __init__(self, conversation: str, length: int, compactions: Sequence[CompactionState]) -> None:
        self._conversation = conversation
        self._ids = [compaction.id for compaction in compactions]
        self._lengths = [*(compaction.log_length for compaction in compactions), length]

    def fields(self, note: Note, *names: str) -> Data:
        values = {name: _masked(getattr(note, name)) for name in ("start", "position", *names)}
        return values | {"since": self._since(note)}

    def tree(self, summaries: Sequence[Summary]) -> list[Data]:
        """Flat, each with its parent's index, since a running summary nests as deep as it has been rewritten."""
        ordered = sorted(summaries, key=lambda summary: (summary.start, -summary.position, -summary.level, -summary.id))
        nodes: list[Data] = []
        ancestors: list[int] = []
        for summary in ordered:
            while ancestors and ordered[ancestors[-1]].position < summary.position:
                ancestors.pop()
            node = self.fields(summary, "text", "state", "level", "writer", "outcome", "problems")
            node |= {"parent": ancestors[-1], "until": nodes[ancestors[-1]]["since"]} if ancestors else {"parent": None}
            ancestors.append(len(nodes))
            nodes.append(node)
        return nodes

    def versions(self, fact: Fact) -> Iterator[Data]:
        """Each value that a fact has had, with those before it."""
        values = [self._fact(each) for each in (*fact.history, fact)]
        for n, value in enumerate(values):
            yield value | {"history": values[:n]} | ({"until": values[n + 1]["since"]} if values[n + 1 :] else {})

    def attempts(self, records: Sequence[Attempt]) -> list[Data]:
        """Each record of a call stands until the next one."""
        found = [self.fields(record, "command", "errors", "count", "passed") for record in records]
        latest: dict[str, Data] = {}
        for record, data in zip(records, found, strict=True):
            if record.key in latest:
                latest[record.key]["until"] = data["since"]
            latest[record.key] = data
        return sorted(found, key=lambda data: data["start"])

    def _fact(self, fact: Fact) -> Data:
        """A fact from another of the user's conversations has no original on this page."""
        named = {"key": fact.key} if fact.kind == "fact" else {}
        elsewhere = {"elsewhere": fact.source, "since": 0} if fact.conversation != self._conversation else {}
        return self.fields(fact, "kind", "value", "quote", "writer", "pinned") | named | elsewhere

    def _since(self, note: Note) -> int:
        """Most notes are written as their messages arrive. The others wait for a compaction, or else for the end.

        An episode is written whenever a program asks for it, so it stands from its last message.
        """
        waits = isinstance(note, Summary) or getattr(note, "writer", None) == "model"
        if waits and not isinstance(note, Episode):
            return max(note.position, self._lengths[bisect_right(self._ids, note.id)])
        return max(note.start, note.position)


def _masked(value: Any) -> Any:
    if isinstance(value, tuple):
        return [*map(_masked, value)]
    return redact(value) if isinstance(value, str) else value


def _timed(entry: Entry) -> Admitted:
    """A replay is to see the time when it was said."""
    stamp = {"timestamp": entry.time.isoformat()} if entry.time else {}
    return Admitted(entry.body | stamp, entry.parsed, entry.time)
