"""A ticket in its own words, for when no model has read it. Each message comes with whatever may have taken it back."""

from collections.abc import Container, Iterable, Sequence

from recapper.messages import Entry
from recapper.notes.facts.fact import CORRECTION, Statement, said_in
from recapper.notes.identifiers.finding import has_identifier
from recapper.notes.promises.promise import Spoken
from recapper.notes.quotations.companions import Companions
from recapper.notes.quotations.corrections import topic_of
from recapper.store.notes import Notes
from recapper.text.language import cue
from recapper.text.own_words import takes_back
from recapper.text.quotable import is_small_talk, quotable

_MOST_DETAILS = 8
_REPEATED = 2  # terms


class TicketQuotes:
    """Chooses among the messages of one ticket."""

    def __init__(self, entries: Sequence[Entry], notes: Notes) -> None:
        self._conversation = notes.conversation
        self._entries = {entry.position: entry for entry in entries}
        spoken = [entry for entry in entries if entry.author in ("person", "assistant")]
        self._telling = [entry for entry in spoken if not is_small_talk(entry.parsed.text)]
        self._customers = [entry for entry in self._telling if entry.author == "person"]
        corrections = [each for each in notes.read(Statement) if each.weight == CORRECTION]
        self._companions = Companions(self._entries.get, corrections)

    def demand(self) -> list[Spoken]:
        """The customer's first message and their latest."""
        return self._quoted([*self._customers[:1], *self._customers[-1:]])

    def outcome(self) -> list[Spoken]:
        """The customer's first message, and the last exchange."""
        return self._quoted([*self._customers[:1], *self._customers[-1:], *self._telling[-2:]])

    def details(self, after: int, shown: Container[int]) -> list[Spoken]:
        """What the customer said after a position that corrects something, tells of them or gives an order.

        A message that is `shown` elsewhere is repeated only where another needs it.
        """

        def weight(entry: Entry) -> int:
            text = entry.parsed.text
            is_about_them = has_identifier(text) or bool(cue("facts", "personal").search(text))
            is_order = bool(cue("facts", "order").search(text))
            return 2 * (is_about_them or bool(self._confirmation(entry))) + takes_back(text) + is_order

        telling = [entry for entry in self._customers if entry.position > after and weight(entry)]
        chosen = sorted(telling, key=lambda entry: -weight(entry))[:_MOST_DETAILS]
        confirmations = filter(None, map(self._confirmation, chosen))
        return self._quoted(entry for entry in (*chosen, *confirmations) if entry.position not in shown)

    def _confirmation(self, entry: Entry) -> Entry | None:
        """The reply to a correction, where it repeats the corrected detail."""
        reply = self._entries.get(entry.position + 1)
        if reply is None or reply.author != "assistant" or not takes_back(entry.parsed.text):
            return None
        repeats = len(topic_of(entry.parsed.text) & topic_of(reply.parsed.text)) >= _REPEATED
        return reply if repeats and any(map(str.isdigit, reply.parsed.text)) else None

    def _quoted(self, entries: Iterable[Entry]) -> list[Spoken]:
        """A message is left out if one that it needs cannot be quoted."""
        found: dict[int, Spoken] = {}
        for entry in entries:
            group = [self._spoken(position) for position in (entry.position, *self._companions.of(entry.position))]
            if all(group):
                found |= {each.position: each for each in group if each}
        return [found[position] for position in sorted(found)]

    def _spoken(self, position: int) -> Spoken | None:
        entry = self._entries.get(position)
        quote = quotable(entry.parsed.text) if entry else ""
        return Spoken(quote=quote, conversation=self._conversation, **said_in(entry)) if entry and quote else None
