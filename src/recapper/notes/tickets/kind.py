"""Closed tickets as a kind of note, and the question that is asked when a ticket is closed or handed over."""

from collections.abc import Iterator
from typing import cast, get_args

from recapper.notes.batch import Batch, UnsupportedError
from recapper.notes.kind import BlockSource, Line, NoteKind, Question, Section
from recapper.notes.summaries.tree import roots
from recapper.notes.tickets.outcome import Gist, Part, TicketOutcome
from recapper.store.notes import Notes
from recapper.text.clip import end_of
from recapper.text.language import label
from recapper.text.own_words import GAP

_LATEST = 3  # tickets
_LONGEST = 500  # characters
_KNOWN_TOKENS = 1000


class Tickets(NoteKind):
    """The outcomes of the user's latest closed tickets."""

    name = "tickets"
    note_classes = (Gist, TicketOutcome)

    def sections(self, source: BlockSource) -> Iterator[Section]:
        texts = source.carried(_text(outcome, source) for outcome in earlier_tickets(source.notes)[::-1])
        yield Section(label(source.language, "section_tickets"), [Line(-n, text) for n, text in enumerate(texts)])


class Gists(NoteKind):
    """Asks what the ticket is about. It is not among the built-in kinds, since a compaction has no use for it."""

    name = "gists"

    def questions(self, batch: Batch, notes: Notes) -> Iterator[Question]:
        summaries = "\n".join(root.text for root in roots(notes, batch.first - 1))
        gists = (f"{gist.part} | {gist.text}" for part in get_args(Part) if (gist := notes.find(Gist, part)))
        known = "\n".join([end_of(summaries, _KNOWN_TOKENS, batch.context.count), *gists]).strip()
        yield Question(
            "Ticket", batch.instructions("note_ticket"), lambda line: [_read(line, batch, known)], known, 300
        )


def earlier_tickets(notes: Notes) -> list[TicketOutcome]:
    return notes.elsewhere(TicketOutcome, newest=_LATEST)


def _text(outcome: TicketOutcome, source: BlockSource) -> str:
    """An outcome that is too long is given without the demand that opens it."""
    whole = source.cited(outcome.text, outcome)
    ending = outcome.text.rpartition("\n" if outcome.writer == "model" else f"\n{GAP}\n")[2]
    return whole if source.count(whole) <= source.settings.policy.profile_tokens else source.cited(ending, outcome)


def _read(line: str, batch: Batch, known: str) -> Gist:
    """Read `part | text | #12 "quote"`."""
    (word, *rest), entry, _ = batch.citation(line)
    text = " ".join(rest)
    if word.lower() not in get_args(Part) or not 0 < len(text) <= _LONGEST:
        raise UnsupportedError("It must be demand or outcome, and then one or two sentences.")
    batch.check(text, f"{known}\n{batch.text_of(batch.first, batch.last)}")
    return Gist(position=batch.last, start=entry.position, time=entry.time, part=cast("Part", word.lower()), text=text)
