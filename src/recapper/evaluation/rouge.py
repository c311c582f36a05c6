"""ROUGE-1, -2 and -L. English is scored by stemmed words, as rouge-score does, and Chinese by characters."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from recapper.errors import InputError
from recapper.evaluation.porter import stem
from recapper.text.language import HAN

_UNSPACED = f"{HAN}〇\U00020000-\U000323af\u3041-\u3096\u30a1-\u30fa\uac00-\ud7a3\u0e01-\u0e4e"
# To agree with rouge-score, an accented Latin letter and a lone Greek one only separate words.
_TOKEN = re.compile(rf"[a-z0-9]+|[{_UNSPACED}]|(?:(?=\w)[\u0370-\u0dff]){{2,}}")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}


class Score(NamedTuple):
    precision: float
    recall: float
    f1: float


def rouge(candidate: str, reference: str | Sequence[str]) -> dict[str, Score]:
    """`rouge1`, `rouge2` and `rougeL`. With several references, each is the best F1 against any of them."""
    references = list(reference) if isinstance(reference, list | tuple) else [reference]
    texts = [text for text in references if isinstance(text, str)]
    if not isinstance(candidate, str) or not texts or texts != references:
        raise InputError("rouge takes a text, and a reference text or a list of them.")
    ours = _tokens(candidate)
    scores = [_scores(ours, _tokens(text)) for text in texts]
    return {name: max((each[name] for each in scores), key=lambda score: score.f1) for name in scores[0]}


def _tokens(text: str) -> list[str]:
    found = _TOKEN.findall(text.translate(_FULL_WIDTH).lower())
    return [stem(token) if len(token) > 3 and token.isascii() else token for token in found]


def _scores(ours: list[str], theirs: list[str]) -> dict[str, Score]:
    return {
        "rouge1": _overlap(ours, theirs),
        "rouge2": _overlap(pairwise(ours), pairwise(theirs)),
        "rougeL": _score(_longest_common(*sorted((ours, theirs), key=len)), len(ours), len(theirs)),
    }


def _overlap(ours: Iterable[Hashable], theirs: Iterable[Hashable]) -> Score:
    candidate, reference = Counter(ours), Counter(theirs)
    return _score((candidate & reference).total(), candidate.total(), reference.total())


def _score(shared: int, ours: int, theirs: int) -> Score:
    return Score(shared / ours, shared / theirs, 2 * shared / (ours + theirs)) if shared else Score(0.0, 0.0, 0.0)


def _longest_common(short: list[str], long: list[str]) -> int:
    """The length of the longest common subsequence. A row of the usual table is one integer, a bit to a cell."""
    places: dict[str, int] = {}
    for place, token in enumerate(short):
        places[token] = places.get(token, 0) | 1 << place
    row = full = (1 << len(short)) - 1
    for token in long:
        if matches := row & places.get(token, 0):
            row = ((row + matches) | (row - matches)) & full
    return len(short) - row.bit_count()
