"""Sentence and clause boundaries in Chinese, English and mixed text."""

import re
from itertools import pairwise

from recapper.memo import memoized

_SENTENCE_END = re.compile(
    r"""(?=[。！？；.!?\n])  # most characters fail here, which is quicker than at each choice
    (?: [。！？；]+[”’」』）]*\s*
      | (?<![.!?])[.!?]++["'”’)]*+
        (?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St|No|vs)\.)(?<!\bMrs\.)(?<!\be\.g\.)(?<!\bi\.e\.)\s+
      | [!?]+(?=[\u4e00-\u9fff])
      | \n\s*
    )
    """,
    re.VERBOSE,
)
_FINISHED = re.compile(r"""[.!?。！？]["'”’」』）)]*\s*\Z|\n\s*\n\s*\Z""")
_LIST_ITEM = re.compile(r"[-*•] |\d{1,2}[.)、]")
_LIST_NUMBER = re.compile(r"\d{1,2}\. +")
_CLAUSE_END = re.compile(r"，\s*|[,;]\s+|,(?=[\u4e00-\u9fff])")


@memoized
def sentences(text: str) -> list[str]:
    """Pieces that join to the text again, each with its trailing space. A line's end also ends one."""
    return _split(text, _SENTENCE_END)


@memoized
def whole_sentences(text: str) -> list[str]:
    """As `sentences`, for quoting. People break lines inside a sentence, so a line's end is not enough."""
    found: list[list[str]] = []
    for piece in sentences(text):
        is_open = found and (not _FINISHED.search(found[-1][-1][-20:]) or _LIST_NUMBER.fullmatch(found[-1][-1]))
        if is_open and not _LIST_ITEM.match(piece):
            found[-1].append(piece)
        else:
            found.append([piece])
    return ["".join(pieces) for pieces in found]


def clauses(sentence: str) -> list[str]:
    """Pieces that join to the sentence again."""
    return _split(sentence, _CLAUSE_END)


def squeeze(text: str) -> str:
    return " ".join(text.split())


def _split(text: str, ends: re.Pattern[str]) -> list[str]:
    cuts = [0, *(match.end() for match in ends.finditer(text)), len(text)]
    return [text[start:end] for start, end in pairwise(cuts) if start < end]
