"""Finding the words before and after a promise that may bear on it."""

import math
from collections.abc import Sequence
from dataclasses import replace

from recapper.notes.promises.promise import Promise, Remark, Spoken, Status
from recapper.notes.promises.wording import may_end, topic_of
from recapper.store.notes import Note, is_after
from recapper.text.language import cue

_NEAR = 2  # positions within which "it" or "that" is the thing last spoken of
LEAD_IN = 3  # positions before a promise, in which its amount may be named
_HAGGLE, _RECENT = 4, 10  # positions after a promise: for a new amount, and for any ending
_SHORT = 3  # terms. A remark with no more than these does not say what it is about


class Remarks:
    """Remarks and promises, both in order of time."""

    def __init__(self, remarks: Sequence[Remark], promises: Sequence[Promise]) -> None:
        self._promises = promises
        self._remarks = [remark for remark in remarks if remark.start == remark.position]
        self._at = {_place(remark): remark for remark in self._remarks}
        self._questions = {_place(remark): remark for remark in remarks if remark.start < remark.position}

    def around(self, promise: Promise) -> Promise:
        """A promise that has its lead-in, with its later words too. Each short reply comes after its question."""
        later = self._later_words(promise)
        status: Status = "unclear" if any(may_end(each.quote) for each in later) else "open"
        earlier = self._with_questions([*promise.earlier, promise])[:-1] if promise.writer == "quoting" else ()
        return replace(promise, status=status, earlier=earlier, later=self._with_questions(later, promise))

    def lead_in(self, promise: Promise) -> tuple[Remark, ...]:
        """The words just before a quoted promise, from the last that name an amount, where it names none.

        Soon after another promise there are none, since the amount may be that one's.
        """
        if promise.writer == "model" or topic_of(promise.quote).amounts:
            return ()
        places = ((promise.conversation, promise.position - back) for back in range(LEAD_IN, 0, -1))
        before = tuple(self._at[place] for place in places if place in self._at)
        naming = [n for n, each in enumerate(before) if topic_of(each.quote).amounts]
        others = (each for each in self._promises if each.key != promise.key)
        if not naming or any(0 <= _distance(promise, each) <= _RECENT for each in others):
            return ()
        return before[naming[-1] :]

    def _with_questions(self, words: Sequence[Spoken], *shown: Spoken) -> tuple[Spoken, ...]:
        sources = {each.source for each in (*words, *shown)}
        found: list[Spoken] = []
        for each in words:
            question = self._questions.get(_place(each))
            found += [question, each] if question and question.source not in sources else [each]
        return tuple(found)

    def _later_words(self, promise: Promise) -> tuple[Remark, ...]:
        """Every remark that may have ended or changed a promise, and the last one that speaks of it."""
        words = [promise.what, promise.amount, promise.quote, *(each.quote for each in promise.earlier)]
        promised = topic_of(" ".join(words))
        following = next((each for each in self._promises if is_after(each, promise)), None)
        found: dict[int, Remark] = {}
        last: Note = promise
        last_shared: dict[int, Remark] = {}
        unjudged = (each for each in self._remarks if not (each.is_read and promise.writer == "model"))
        for n, remark in enumerate(each for each in unjudged if is_after(each, promise)):
            topic = topic_of(remark.quote)
            is_latest = following is None or not is_after(remark, following)
            if is_shared := topic.bears_on(promised):
                last, last_shared = remark, {n: remark}

            if is_shared and topic.may_end:
                found[n] = remark
            elif topic.amounts:
                if promised.amounts and is_latest and _distance(remark, promise) <= _HAGGLE:
                    found[n] = remark
            elif topic.may_end:
                # Words that name no other amount may be about this promise without naming it, as "It came" is.
                is_vague = is_latest and (len(topic.terms) <= _SHORT or _distance(remark, promise) <= _RECENT)
                if is_vague or _distance(remark, last) <= _NEAR or _is_receipt(remark):
                    found[n] = remark
        found |= last_shared
        return tuple(found[n] for n in sorted(found))


def _place(note: Note) -> tuple[str, int]:
    return note.conversation, note.position


def _is_receipt(remark: Remark) -> bool:
    return remark.author == "person" and bool(cue("promises", "came").search(remark.quote))


def _distance(note: Note, earlier: Note) -> float:
    return note.position - earlier.position if note.conversation == earlier.conversation else math.inf
