"""The rare words by which a short message mentions something that is no longer sent.

People ask for the past in more ways than any list of wordings has: "need toner, whichever fits mine", 滤芯是不是该换了.
What these share is a word that only a few old messages have. To bring those few along costs little.
"""

from collections.abc import Collection, Sequence
from itertools import filterfalse

from recapper.policy import Policy
from recapper.recall.ranking import Postings, best_share, weighed
from recapper.store.index import Filter, Index
from recapper.text.clip import utf8_size
from recapper.text.language import cue
from recapper.text.salience import is_quantity, says_nothing, telling_terms
from recapper.text.sentences import clauses, sentences
from recapper.text.terms import terms

_LONGEST = 160  # bytes of UTF-8. A longer message shares some rare word with the past by chance
_MOST_RECORDS = 3  # that have a rare word
_DEPTH = 10  # records, which is enough to tell a rare word from the others


def naming_words(text: str, asking: Sequence[str]) -> set[str]:
    """The words that may name something of the past. Small talk has many rare words that name nothing.

    A message that opens with thanks or assent is a response to the last reply, apart from its `asking` sentences.
    """
    if utf8_size(text) > _LONGEST or not (found := sentences(text)):
        return set()
    is_response = says_nothing(clauses(found[0])[0])
    said = " ".join(filterfalse(_is_of_the_listener, asking if is_response else found))
    characters = {term for term in terms(said) if len(term) == 1 and not term.isascii()}
    return set(filterfalse(is_quantity, telling_terms(said))) | set(filterfalse(says_nothing, characters))


def taken_as_known(text: str) -> list[str]:
    """The words for what the listener is taken to know already: "that blender" or "my order", but not "a blender"."""
    return terms(text if is_of_own_past(text) else " ".join(cue("facts", "known").findall(text)))


def is_of_own_past(text: str) -> bool:
    """Whether it looks back, or is about the speaker's own affairs."""
    return any(cue("facts", name).search(text) for name in ("looks_back", "of_the_speaker"))


def mentions_in(text: str, naming: Collection[str], index: Index, among: Filter, policy: Policy) -> tuple[str, ...]:
    """The rare ones of the `naming` words, if those that one old message has are enough of what the text says."""

    def is_rare(postings: Postings) -> bool:
        return postings.word in naming and 0 < len(postings.records) <= _MOST_RECORDS

    found = list(weighed(index, list(dict.fromkeys(terms(text))), among, _DEPTH)) if naming else []
    rare = list(filter(is_rare, found))
    return tuple(each.word for each in rare) if best_share(index, rare, found) >= policy.mention_share else ()


def _is_of_the_listener(sentence: str) -> bool:
    return bool(cue("facts", "of_the_listener").search(sentence)) and not is_of_own_past(sentence)
