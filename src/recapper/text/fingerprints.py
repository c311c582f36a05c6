"""Finding a value in text again, in any wording, without keeping the value itself."""

import hashlib
import math
import re
from collections.abc import Sequence

from recapper.text.sentences import sentences
from recapper.text.terms import terms

_ENOUGH_TERMS = 3  # of a short value, in one sentence. Fewer are shared by chance
_SHORT_VALUE = 12  # terms
_PIECE = re.compile(r"""[^,;，；。！？\n"{}\[\]]+""")  # a clause, or one value in JSON


def fingerprint(value: str) -> str:
    """The hashes of its terms. A value as short as "23" has none, since it is met everywhere."""
    is_distinctive = len(value) >= (4 if value.isascii() else 2)
    return " ".join(sorted(_hashes(value))) if is_distinctive else ""


def without_values(text: str, fingerprints: Sequence[str], mark: str) -> str:
    """The text with a mark in place of each clause that gives one of these values."""
    values = [set(each.split()) for each in fingerprints if each]

    def hidden(sentence: str) -> str:
        held = _hashes(sentence)
        found = {term for value in values if len(value & held) >= _needed(len(value)) for term in value}
        return (
            _PIECE.sub(lambda piece: mark if found & _hashes(piece[0]) else piece[0], sentence) if found else sentence
        )

    return "".join(map(hidden, sentences(text))) if values else text


def _needed(size: int) -> int:
    return min(math.ceil(0.6 * size), _ENOUGH_TERMS) if size <= _SHORT_VALUE else size // 3


def _hashes(text: str) -> set[str]:
    found = (term for term in terms(text) if len(term) > 1 or term.isdigit())
    return {hashlib.blake2b(term.encode(errors="replace"), digest_size=5).hexdigest() for term in found}
