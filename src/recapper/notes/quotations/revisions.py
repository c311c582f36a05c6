"""Finding the later message in which a person returns to the matter of a short statement.

People change what they said in more ways than any list of wordings has: "I measured the alcove again. It's 79 cm."
What many of these share with the statement is a word that hardly any other message has.
"""

import math
import re
from collections import Counter
from itertools import chain, filterfalse

from recapper.memo import memoized
from recapper.messages import Entry
from recapper.notes.quotations.companions import asks
from recapper.store.entries import Found, entry_of
from recapper.store.index import Filter, Index
from recapper.text.chinese import is_whole
from recapper.text.clip import utf8_size
from recapper.text.language import HAN
from recapper.text.own_words import takes_back
from recapper.text.salience import is_quantity, says_nothing, telling_terms
from recapper.text.terms import terms

_LONGEST = 130  # bytes of UTF-8. A longer message shares some rare word with another by chance
_LEAST_SHARE = 0.14  # of the statement's words. One word of many is mostly shared by chance
_RARE = 3  # records that have a word, the statement included
_UNCOMMON = 10  # the same, where the later message plainly takes something back
_HAN_PAIR = re.compile(f"(?=([{HAN}]{{2}}))")


def revision_of(entry: Entry, conversation: str, index: Index, among: Filter) -> Found | None:
    """The message that is likeliest to have put something in the statement's place, if there is one."""
    if not _is_short_statement(entry):
        return None
    words = _words_of(entry.persons_text)
    postings = index.postings(words, among, _UNCOMMON + 1)
    uncommon = Counter(chain.from_iterable(records for records in postings if 1 < len(records) <= _UNCOMMON))
    sharing = [record for record, shared in uncommon.items() if shared >= _LEAST_SHARE * len(words)]
    if len(sharing) < 2:  # the statement itself is one
        return None
    rare = set(chain.from_iterable(records for records in postings if len(records) <= _RARE))

    def may_revise(row: Found) -> bool:
        later = entry_of(row)
        if not _is_short_statement(later) or later.parsed.name != entry.parsed.name:
            return False
        has_like_value = _has_number(later) or not _has_number(entry)
        return takes_back(later.persons_text) or (row.id in rare and has_like_value)

    rows = index.rows(sharing)
    own = next((row.id for row in rows if (row.name, row.position) == (conversation, entry.position)), math.inf)
    candidates = (row for row in rows if row.id > own and may_revise(row))
    return max(candidates, key=lambda row: (uncommon[row.id], row.id), default=None)


@memoized
def _words_of(text: str) -> list[str]:
    """Its telling terms. Of Chinese, these are the pairs of characters that are words."""
    pairs = (found[1] for found in _HAN_PAIR.finditer(text) if is_whole(text, *found.span(1)))
    chinese = set(filterfalse(says_nothing, pairs)).intersection(terms(text))
    others = {term for term in telling_terms(text) if not (_HAN_PAIR.match(term) or is_quantity(term))}
    return sorted(chinese | others)


def _is_short_statement(entry: Entry) -> bool:
    return 0 < utf8_size(entry.persons_text) <= _LONGEST and not asks(entry.persons_text)


def _has_number(entry: Entry) -> bool:
    return any(map(str.isdecimal, entry.persons_text))
