"""The list of the kinds of note, and what follows from it."""

from collections.abc import Mapping, Sequence

from recapper.errors import SettingsError
from recapper.messages import Entry
from recapper.notes.attempts.kind import Attempts
from recapper.notes.commands import Command
from recapper.notes.episodes.kind import Episodes
from recapper.notes.facts.kind import KeyedFacts, Pins
from recapper.notes.files.kind import FileList
from recapper.notes.identifiers.kind import IdentifierList
from recapper.notes.kept_results.kind import KeptResults
from recapper.notes.kind import NewEntries, NoteKind
from recapper.notes.plans.kind import Plans
from recapper.notes.progress import Progress
from recapper.notes.promises.kind import Promises
from recapper.notes.quotations.kind import Quotations
from recapper.notes.rules.kind import Rules
from recapper.notes.signals.kind import Signals
from recapper.notes.stream import LOOK_BACK, distinct, steps
from recapper.notes.summaries.kind import Summaries
from recapper.notes.tickets.kind import Tickets
from recapper.settings import ToolRule
from recapper.store.conversation import Transaction
from recapper.store.notes import Note
from recapper.store.schema import CACHES, LOG

# In the order of their sections in the memory block.
BUILT_IN: tuple[NoteKind, ...] = (
    Pins(),
    Rules(),
    KeyedFacts(),
    Signals(),
    Plans(),
    KeptResults(),
    Promises(),
    Tickets(),
    Attempts(),
    FileList(),
    IdentifierList(),
    Episodes(),
    Summaries(),
    Quotations(),
)


class NoteKinds:
    """The built-in kinds of note, followed by a program's own."""

    def __init__(self, own: Sequence[NoteKind] = (), tool_policy: Mapping[str, ToolRule] | None = None) -> None:
        if not isinstance(own, list | tuple) or not all(isinstance(k, NoteKind) and hasattr(k, "name") for k in own):
            raise SettingsError("note_kinds must be a list of NoteKind objects, each with a name.")
        self._tool_policy = tool_policy or {}
        self.all = (*BUILT_IN, *own)
        classes = [Command, Progress, *(each for kind in self.all for each in kind.note_classes)]
        _refuse_repeats([kind.name for kind in self.all])
        _refuse_repeats([LOG, *CACHES, *(each.RECORD_TYPE for each in classes)])
        self.classes = {each.RECORD_TYPE: each for each in classes}

    def write_notes(self, tx: Transaction, new: Sequence[Entry]) -> list[Note]:
        """Store and return the notes that need no model. `new` ends the current branch."""
        if not new:
            return []
        first = new[0].position
        stream = distinct(tx.log.after(first - 1 - LOOK_BACK))
        entries = [entry for entry in stream if entry.position >= first]
        recent = list(steps(stream)) if any(entry.parsed.results for entry in entries) else []
        earlier = [step for step in recent if step.entry.position < first]
        before = stream[: len(stream) - len(entries)]
        arrived = NewEntries(entries, before, recent[len(earlier) :], earlier, tx.notes, self._tool_policy)
        notes = [note for kind in self.all for note in kind.notes_from(arrived)]
        tx.notes.write(notes)
        return notes


def _refuse_repeats(names: list[str]) -> None:
    for name in names:
        if names.count(name) > 1:
            raise SettingsError(f"note_kinds: the name {name!r} is taken. Choose another.")
