"""Finding the later message in which a person returns to the matter of a short statement.

People change what they said in more ways than any list of wordings has: "I measured the alcove again. It's 79 cm."
What many of these share with the statement is a word that hardly any other message has.
"""

import math
from collections import Counter
from itertools import chain

from recapper.messages import Entry
from recapper.notes.quotations.companions import asks
from recapper.store.entries import Found, entry_of
from recapper.store.index import Filter, Index
from recapper.text.chinese import is_whole
from recapper.text.clip import utf8_size
from recapper.text.own_words import takes_back
from recapper.text.salience import says_nothing, telling_terms
from recapper.text.terms import terms

_LONGEST = 130  # bytes of UTF-8. A longer message shares some rare word with another by chance
_RARE = 3  # records that have a word, the statement included
_UNCOMMON = 10  # the same, where the later message plainly takes something back


def revision_of(entry: Entry, conversation: str, index: Index, among: Filter) -> Found | None:
    """The message that is likeliest to have put something in the statement's place, if there is one."""
    if not _is_short_statement(entry):
        return None
    postings = index.postings(_words_of(entry.persons_text), among, _UNCOMMON + 1)
    uncommon = Counter(chain.from_iterable(records for records in postings if 1 < len(records) <= _UNCOMMON))
    rare = Counter(chain.from_iterable(records for records in postings if len(records) <= _RARE))

    def may_revise(row: Found) -> bool:
        later = entry_of(row)
        is_by_the_same_person = _is_short_statement(later) and later.parsed.name == entry.parsed.name
        return is_by_the_same_person and (row.id in rare or takes_back(later.persons_text))

    rows = index.rows(list(uncommon))
    own = next((row.id for row in rows if (row.name, row.position) == (conversation, entry.position)), math.inf)
    candidates = (row for row in rows if row.id > own and may_revise(row))
    return max(candidates, key=lambda row: (uncommon[row.id], row.id), default=None)


def _words_of(text: str) -> list[str]:
    """A Chinese word may begin with a character that says nothing alone, as 过敏 does."""
    pairs = (text[start : start + 2] for start in range(len(text) - 1) if is_whole(text, start, start + 2))
    chinese = set() if text.isascii() else {pair for pair in pairs if not (pair.isascii() or says_nothing(pair))}
    return sorted(telling_terms(text) | chinese.intersection(terms(text)))


def _is_short_statement(entry: Entry) -> bool:
    return 0 < utf8_size(entry.persons_text) <= _LONGEST and not asks(entry.persons_text)
