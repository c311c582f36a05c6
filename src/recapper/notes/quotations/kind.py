"""What stands in the block for the messages that no model has read: the most telling of them, word for word."""

from collections.abc import Iterator, Sequence

from recapper.messages import Entry
from recapper.notes.facts.fact import CORRECTION, PERSONAL, Statement, said_in
from recapper.notes.kind import BlockSource, NewEntries, NoteKind, Section
from recapper.notes.quotations.choosing import is_personal, quotations
from recapper.notes.quotations.companions import NEAR
from recapper.notes.quotations.revisions import revision_of
from recapper.notes.stream import distinct
from recapper.notes.summaries.tree import roots
from recapper.store.index import Filter
from recapper.store.notes import Notes
from recapper.store.schema import LOG
from recapper.text.language import cue, label
from recapper.text.own_words import takes_back
from recapper.text.quotable import quotable
from recapper.text.salience import says_nothing

# Quotations are chosen from the latest entries and the weightiest statements, so that a long log costs no more.
_LATEST, _WEIGHTIEST, _CORRECTIONS = 300, 60, 100
_TOKENS_FOR_EACH = 15  # of room, for each further entry that a large block chooses from


class Quotations(NoteKind):
    """Quoted messages in their order, each with its speaker, its date and its handle."""

    name = "quotations"
    note_classes = (Statement,)

    def notes_from(self, new: NewEntries) -> Iterator[Statement]:
        for entry in new.entries:
            text = quotable(entry.persons_text) if entry.persons_text else ""
            if takes_back(text):
                yield Statement(value=text, weight=CORRECTION, **said_in(entry))
            elif not says_nothing(text):
                matters = is_personal(text) or cue("facts", "order").search(text)
                yield Statement(value=text, weight=PERSONAL if matters else 0, **said_in(entry))

    def sections(self, source: BlockSource) -> Iterator[Section]:
        notes, cut = source.notes, source.cut
        is_running = source.strategy.phase.tree == "running"
        written = [root for root in roots(notes, cut) if root.has_sections or (is_running and root.writer == "model")]
        read = [(root.start, root.position) for root in written]

        def is_wanted(position: int) -> bool:
            is_unread = not any(start <= position <= end for start, end in read)
            return 0 < position <= cut and is_unread and position not in source.sent

        start = max(cut - max(_LATEST, source.room // _TOKENS_FOR_EACH), 0)
        older = [each.position for each in notes.sample(Statement, start, 1, _WEIGHTIEST)] if start else []
        wanted = set(filter(is_wanted, [*older, *range(start + 1, cut + 1)]))
        if not wanted:
            return

        corrections = [each for each in corrections_in(notes) if each.conversation == notes.conversation]
        corrections = [each for each in corrections if each.position <= cut]
        entry_at = _Entries(source, latest=range(start + 1, cut + 1), older=older).at
        # The recent messages may open with "Is it open?". After a gap, that would seem to be about the wrong thing.
        last = cut if cut in wanted and (entry := entry_at(cut)) and entry.parsed.is_talk else 0
        policy, own_log = source.settings.policy, Filter([LOG], through=cut, elsewhere=False)

        def revision(entry: Entry) -> int | None:
            row = revision_of(entry, notes.conversation, source.index, own_log)
            return row.position if row else None

        lines = quotations(entry_at, wanted, corrections, source.language, source.count, policy, last, revision)
        yield Section(label(source.language, "section_quotations"), lines, policy.quotations_weight)


class _Entries:
    """The entries up to the cut, without what was forgotten. Those around an older one are read only if asked for."""

    def __init__(self, source: BlockSource, latest: range, older: Sequence[int]) -> None:
        self._source, self._first = source, latest.start
        self._found: dict[int, Entry] = {}
        self._keep(source.log.at([*older, *latest]))

    def at(self, position: int) -> Entry | None:
        if 0 < position < self._first and position not in self._found:
            self._keep(self._source.log.between(position - NEAR, min(position + NEAR, self._first - 1)))
        return self._found.get(position)

    def _keep(self, entries: Sequence[Entry]) -> None:
        for entry in distinct(list(map(self._source.forgotten.entry, entries))):
            self._found.setdefault(entry.position, entry)


def corrections_in(notes: Notes) -> list[Statement]:
    """The latest statements that take something back, here and in the user's other conversations."""
    return notes.ranked(Statement, CORRECTION, newest=_CORRECTIONS)
