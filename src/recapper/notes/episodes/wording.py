"""What a person's words say of a task: that they come back to it, go on with it, or found that a fix did not work."""

import re
from itertools import filterfalse

from recapper.text.language import cue
from recapper.text.own_words import own_words
from recapper.text.salience import says_nothing, telling_terms
from recapper.text.terms import subject_of
from recapper.text.times import without_times

_CLAUSE_END = re.compile(r"[,.!?;](?=\s|$)|[，。！？；\n]|(?<![\x00-\x7f]) ")
_READ = 1000  # characters


def topic_of(text: str) -> set[str]:
    """The terms that name a task, without the words that only ask for it, greet or give a date."""
    words = without_times(cue("facts", "looks_back").sub(" ", cue("work", "resume").sub(" ", text[:_READ])))
    return telling_terms(words)


def named_in(text: str) -> set[str]:
    """Its topic without the words that can be said of any work, such as "progress" and "the last session"."""
    return topic_of(text) & topic_of(cue("work", "vague").sub(" ", text[:_READ]))


def asks_to_resume(text: str) -> bool:
    """Whether it asks to take earlier work up again."""
    return any(map(cue("work", "resume").search, _clauses(text)))


def names_no_task(text: str) -> bool:
    """Whether it means whichever task was left, as "Long weekend! Where were we?" does."""
    asking = filter(cue("work", "resume").search, _clauses(text))
    return not all(map(named_in, (text, *asking)))


def verdict_in(text: str) -> bool | None:
    """Whether a person says that something worked, or that it did not. None if they say neither."""
    for clause in reversed(_clauses(text)):
        if cue("work", "failed").search(clause):
            return False
        if cue("work", "worked").search(clause):
            return True
    return None


def goes_on_from(request: str, last_words: str) -> bool:
    """Whether a request is a reply about the work in hand, of which the assistant said these last words."""
    clauses, follow_up = _clauses(request), cue("work", "follow_up")
    telling = list(filterfalse(says_nothing, clauses))
    if not telling:
        return True
    if any(map(cue("work", "moves_on").match, clauses)):
        return False
    if verdict_in(clauses[0]) is False and follow_up.match(clauses[0]):
        return True
    is_answer = cue("facts", "question").search(last_words) or topic_of(request) & subject_of(last_words)
    return bool(follow_up.match(telling[0]) or (is_answer and follow_up.match(clauses[0])))


def _clauses(text: str) -> list[str]:
    return [clause for part in _CLAUSE_END.split(own_words(text[:_READ])) if (clause := part.strip())]
