"""The other messages that must stand beside a quoted one, so that it does not mislead.

A short answer needs its question, and a question its answer. "That one" needs the reply that names it, or after a gap
it would seem to be the last thing that is shown. Anything needs what corrected or withdrew it. Wording alone cannot
show every withdrawal, so the same person's next message comes along whenever it might be one.
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence

from recapper.memo import memoized
from recapper.messages import Entry
from recapper.notes.facts.fact import Statement
from recapper.notes.promises.wording import may_end
from recapper.notes.quotations.corrections import Corrections
from recapper.text.clip import utf8_size
from recapper.text.language import cue
from recapper.text.own_words import takes_back
from recapper.text.salience import says_nothing
from recapper.text.sentences import clauses, sentences
from recapper.text.terms import subject_of

NEAR = 6  # positions on each side in which a message's companions are looked for
_SHORT = 3  # terms. A message with no more than these cannot stand alone
_BRIEF = 60  # bytes of UTF-8. Few withdrawals are longer
_READ = 2000  # characters


class Companions:
    """Finds the companions of messages in one conversation."""

    def __init__(self, entry_at: Callable[[int], Entry | None], corrections: Sequence[Statement]) -> None:
        self._entry_at, self._corrections = entry_at, Corrections(corrections)
        self._direct: dict[int, set[int]] = {}

    def of(self, position: int, most: float = math.inf) -> list[int]:
        """The positions of every message that this one needs, and that those need in turn.

        It stops once it has more than `most`, for a caller that then leaves the message out.
        """
        reply = self._spoken(position, 1, "person")
        entry, found = self._entry_at(position), {position}
        # These are mere guesses, so they are not followed further. A run of like messages would all need each other.
        if reply and (_is_brief_remark(reply.parsed.text) or (entry and _says_again(entry, reply))):
            found.add(reply.position)
        waiting = list(found)
        while waiting:
            current = waiting.pop()
            if current not in self._direct:
                self._direct[current] = set(self._needed_by(current))
            new = self._direct[current] - found
            found |= new
            waiting += new
            if len(found) - 1 > most:
                return sorted(found - {position})
        replies = [reply for each in found if (reply := self._pointed_at(each))]  # nor are these followed
        found |= {each.position for reply in replies for each in (reply, self._amendment(reply)) if each}
        return sorted(found - {position})

    def _needed_by(self, position: int) -> Iterator[int]:
        if not (entry := self._entry_at(position)) or not (text := entry.parsed.text[:_READ]):
            return
        yield from [each.position for each in self._corrections.about(text) if each.position > position]

        reply = self._spoken(position, 1, "person")
        if reply and takes_back(reply.parsed.text[:_READ]):
            yield reply.position
        if entry.author == "assistant":
            yield from self._needed_by_reply(entry, text, reply)
        elif entry.author == "person":
            yield from self._needed_by_person(entry, text, reply)

    def _needed_by_reply(self, entry: Entry, text: str, response: Entry | None) -> Iterator[int]:
        """For an assistant's message. `response` is the person's next one."""
        position = entry.position
        if response and asks(text) and is_short(response.parsed.text):
            yield response.position
        if amendment := self._amendment(entry):
            yield amendment.position
        asker = self._entry_at(position - 1)
        if asker and asker.author == "person" and (_answers(text) or _confirms(text)):
            yield asker.position
            if _leaves_out_subject(asker.parsed.text) and (naming := self._spoken(asker.position, -1, "assistant")):
                yield naming.position

    def _needed_by_person(self, entry: Entry, text: str, reply: Entry | None) -> Iterator[int]:
        """For a person's message. `reply` is their next one."""
        position = entry.position
        if reply and takes_back(text) and _says_again(entry, reply):
            yield reply.position
        if (second := reply and self._spoken(reply.position, 1, "person")) and _only_takes_back(second.parsed.text):
            yield second.position
        question = self._spoken(position, -1, "assistant")
        if question and is_short(text) and asks(question.parsed.text):
            yield question.position
        if (answer := self._spoken(position, 1, "assistant")) and self._has_failure(position + 1, answer.position):
            yield answer.position  # it tells that what was asked for could not be done
        if (pointed_at := self._pointed_at(position)) and _names_nothing(pointed_at.parsed.text):
            yield pointed_at.position  # so that what it needs comes too
        if (earlier := self._spoken(position, -1, "person")) and _only_takes_back(text):
            yield earlier.position

    def _amendment(self, reply: Entry) -> Entry | None:
        """The assistant's next message, where the person has said that this one is wrong."""
        response = self._spoken(reply.position, 1, "person")
        if not response or asks(reply.parsed.text):
            return None
        is_challenged = _is_brief(response.parsed.text) and takes_back(response.parsed.text)
        return self._spoken(response.position, 1, "assistant") if is_challenged else None

    def _has_failure(self, start: int, stop: int) -> bool:
        results = (each for entry in map(self._entry_at, range(start, stop)) if entry for each in entry.parsed.results)
        return any(result.error or cue("work", "opens_with_error").match(result.text) for result in results)

    def _pointed_at(self, position: int) -> Entry | None:
        """The reply just before a person's message that corrects or points at something without naming it."""
        entry, reply = self._entry_at(position), self._entry_at(position - 1)
        if not (entry and reply and entry.persons_text and reply.author == "assistant" and reply.parsed.text):
            return None
        text = entry.persons_text
        points = takes_back(text) or (_is_brief(reply.parsed.text) and _points_nearby(text))
        return reply if _is_brief(text) and points else None

    def _spoken(self, position: int, direction: int, author: str) -> Entry | None:
        """The nearest message of this author on one side."""
        for step in range(1, NEAR + 1):
            entry = self._entry_at(position + direction * step)
            if entry and entry.author == author and entry.parsed.text:
                return entry
        return None


@memoized
def _is_brief_remark(text: str) -> bool:
    """Whether it may take back the message before it, in words that are no known sign of that."""
    if says_nothing(text):
        return bool(cue("facts", "denial").search(text)) and not cue("facts", "closing").search(text)
    return utf8_size(text) <= _BRIEF and not asks(text)


def _says_again(earlier: Entry, later: Entry) -> bool:
    """Whether the later message may put something in the earlier one's place, as a request does that is made anew."""
    said, subject = earlier.persons_text[:_READ], subject_of(later.persons_text[:_READ])
    shared = subject & subject_of(said)
    return bool(shared) and (takes_back(said) or 2 * len(shared) > len(subject))


def _answers(text: str) -> bool:
    """Whether a reply leaves out what it is about, as "The number is 5550 1234" does."""
    return _is_brief(text) and not asks(text)


@memoized
def _confirms(text: str) -> bool:
    """Whether it opens by saying that something was done, but not what, as "OK, I have cancelled it" does."""
    opening = "".join(sentences(text)[:1])
    return _is_brief(opening) and says_nothing(clauses(opening)[0]) and may_end(opening)


@memoized
def _leaves_out_subject(text: str) -> bool:
    """Whether it asks about something that only the reply before it names, as "What is their number?" does."""
    is_asking = any(cue("facts", name).search(text[:_READ]) for name in ("question", "request"))
    return is_asking and (is_short(text) or _points_nearby(text))


@memoized
def _points_nearby(text: str) -> bool:
    return bool(cue("facts", "points_nearby").search(text[:_READ]))


def _names_nothing(reply: str) -> bool:
    """Whether it gives a detail of something that it does not name, as "It costs 2 yuan" does."""
    is_bare = len(subject_of(reply[:_READ])) <= _SHORT
    is_vague = is_bare or _points_nearby(reply) or cue("facts", "ownerless").search(reply)
    return _answers(reply) and bool(is_vague)


@memoized
def _is_brief(text: str) -> bool:
    return utf8_size(text) <= 2 * _BRIEF


def _only_takes_back(text: str) -> bool:
    """Whether it takes something back without saying what."""
    return is_short(text) and takes_back(text)


@memoized
def is_short(text: str) -> bool:
    return len(text) <= _READ and len(subject_of(text)) <= (_SHORT if text.isascii() else 2 * _SHORT)


@memoized
def asks(text: str) -> bool:
    return bool(re.search(r"[?？]|[吗呢][。！\s]*$", text[-_READ:]))
