"""Chinese text: simplified characters for traditional ones, and the edges of its words, which no spaces mark."""

import re
from functools import cache

from opencc import OpenCC

from recapper.text.language import HAN

_HAN = re.compile(f"[{HAN}]")
_RUN = re.compile(f"[{HAN}]*")
_PARTICLES = "了的吧啊呀我人"  # The dictionary lists 气死我了 as one word.
_CONTEXT = 8  # characters on each side


def simplified(text: str) -> str:
    """Each character is converted alone, so every position in the text stays the same."""
    return _HAN.sub(lambda char: _simplified(char[0]), text)


def is_whole(text: str, start: int, end: int) -> bool:
    """Whether a stretch begins and ends between words: 气炸 does in 我气炸了, but not in 空气炸锅."""
    return not _rest_of_word(text, start) and not _rest_of_word(text, end).strip(_PARTICLES)


def _rest_of_word(text: str, position: int) -> str:
    """What is left after this position of a word that began before it."""
    before = _leading_han(text[max(0, position - _CONTEXT) : position][::-1])[::-1]
    after = _leading_han(text[position : position + _CONTEXT])
    if not before or not after:
        return ""
    import rjieba  # Loading its dictionary takes a fifth of a second.

    words = rjieba.tokenize(before + after, hmm=False)
    return next((word[len(before) - start :] for word, start, end in words if start < len(before) < end), "")


def _leading_han(text: str) -> str:
    return run[0] if (run := _RUN.match(text)) else ""


@cache
def _simplified(char: str) -> str:
    return str(_converter().convert(char))[:1]


@cache
def _converter() -> OpenCC:
    return OpenCC("t2s")
