"""Finding a value in text again, in any wording, without keeping the value itself."""

import hashlib
import math
import re
import unicodedata
from collections.abc import Sequence

from recapper.text.sentences import sentences
from recapper.text.terms import terms

_ENOUGH_TERMS = 3  # of a short value, in one sentence. Fewer are shared by chance
_SHORT_VALUE = 12  # terms
_PIECE = re.compile(r"""(?:[^,;，；。！？\n"{}\[\]]|(?<=\d),(?=\d{3}))+""")  # a clause, or one value in JSON
_NUMBER = re.compile(r"\d+(?:(?:[ ()./\u2010-\u2015-]{1,3}|,(?=\d{3}))\d+)*")  # in any grouping
_DATE = re.compile(r"\b\d{4}([-./])\d\d?\1\d\d?\b")
_FEWEST_DIGITS, _LAST_DIGITS = 7, 10  # of a long number. It is known by its end, since a country code may come first
_NUMBER_MARK = "#"


def fingerprint(value: str) -> str:
    """The hashes of its terms and long numbers. A value as short as "23" has none, since it is met everywhere."""
    is_distinctive = len(value) >= (4 if value.isascii() else 2)
    numbers = ("".join(groups) for groups in _numbers(_DATE.sub("~", value)))
    long = {_number_hash(digits[-_LAST_DIGITS:]) for digits in numbers if len(digits) >= _FEWEST_DIGITS}
    return " ".join(sorted(_hashes(value) | long)) if is_distinctive else ""


def without_values(text: str, fingerprints: Sequence[str], mark: str) -> str:
    """The text with a mark in place of each clause that gives one of these values."""
    numbers = {part for each in fingerprints for part in each.split() if part.startswith(_NUMBER_MARK)}
    values = [set(each.split()) - numbers for each in fingerprints if each]
    values += [{number} for number in numbers]

    def hashes(piece: str) -> set[str]:
        return _hashes(piece) | _number_ends(piece) if numbers else _hashes(piece)

    def hidden(sentence: str) -> str:
        held = hashes(sentence)
        found = {term for value in values if len(value & held) >= _needed(len(value)) for term in value}
        return _PIECE.sub(lambda piece: mark if found & hashes(piece[0]) else piece[0], sentence) if found else sentence

    return "".join(map(hidden, sentences(text))) if values else text


def _needed(size: int) -> int:
    return min(math.ceil(0.6 * size), _ENOUGH_TERMS) if size <= _SHORT_VALUE else size // 3


def _hashes(text: str) -> set[str]:
    return {_hash(term) for term in terms(text) if len(term) > 1 or term.isdigit()}


def _number_ends(text: str) -> set[str]:
    """A long number may end with any group of digits, since another number may follow it."""
    found: set[str] = set()
    for groups in _numbers(text):
        digits = ""
        for group in groups:
            digits = (digits + group)[-_LAST_DIGITS:]
            found.update(_number_hash(digits[-size:]) for size in range(_FEWEST_DIGITS, len(digits) + 1))
    return found


def _numbers(text: str) -> list[list[str]]:
    """The groups of digits of each number."""
    return [re.findall(r"\d+", number) for number in _NUMBER.findall(unicodedata.normalize("NFKC", text))]


def _number_hash(digits: str) -> str:
    return _NUMBER_MARK + _hash(digits)


def _hash(term: str) -> str:
    return hashlib.blake2b(term.encode(errors="replace"), digest_size=5).hexdigest()
