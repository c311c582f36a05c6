"""The notes that need no model, written in the transaction that logs their entries."""

from collections.abc import Sequence

from recapper.messages import Entry
from recapper.notes.attempts import quote_attempts
from recapper.notes.facts.identifiers import quote_identifiers
from recapper.notes.facts.quoting import quote_facts
from recapper.notes.files import quote_files
from recapper.notes.signals.quoting import quote_signals
from recapper.notes.signals.signal import Signal
from recapper.notes.stream import LOOK_BACK, distinct, steps
from recapper.store.conversation import Transaction


def quote_notes(tx: Transaction, new: Sequence[Entry]) -> list[Signal]:
    """`new` ends the current branch. Returns the signals that were found in it."""
    if not new:
        return []
    first = new[0].position
    stream = distinct(tx.log.after(first - 1 - LOOK_BACK))
    entries = [entry for entry in stream if entry.position >= first]
    answers = any(entry.parsed.results for entry in entries)
    recent = list(steps(stream)) if answers else []
    answered = [step for step in recent if step.entry.position >= first]
    signals = list(quote_signals(tx.notes, entries))
    tx.notes.write(
        [
            *quote_facts(tx.notes, entries),
            *quote_identifiers(entries, answered),
            *signals,
            *quote_attempts(tx.notes, recent, first),
            *quote_files(answered),
        ]
    )
    return signals
