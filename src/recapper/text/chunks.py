"""Splitting a long source at messages, then at sentence ends, then at clauses."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from recapper.text.clip import start_of, whole_words
from recapper.text.sentences import clauses, sentences
from recapper.text.tokens import CountTokens

_SPEAKER = re.compile(r"[^\W\d][^:：\n，。,.!?]{0,39}(?:: |：)")
_ITEM = re.compile(r"(?<=\n)(?=[^ ])")  # an item's later lines are indented
_TRIES = 4


class Chunk(NamedTuple):
    text: str
    first: int  # the indexes of the first and the last passage that it draws on
    last: int


class _Atom(NamedTuple):
    text: str
    size: int
    passage: int
    lead: str = ""  # says who is speaking, where a chunk opens in the middle of a message


def chunks(passages: Iterable[str], size: int, overlap: int, measure: CountTokens) -> Iterator[Chunk]:
    """Each is at most `size`, and begins with up to `overlap` from the end of the one before."""
    held: list[_Atom] = []
    used = 0
    for number, passage in enumerate(passages):
        whole = _Atom(passage + "\n", measure(passage + "\n"), number)
        for atom in _within(whole, size - overlap, measure):
            if used + atom.size > size:
                yield _chunk(held)
                held = _tail(held, overlap, measure)
                used = sum(each.size for each in held) + measure((held or [atom])[0].lead)
            held.append(atom)
            used += atom.size
    if held:
        yield _chunk(held)


def even_chunks(passages: Sequence[str], size: int, overlap: int, measure: CountTokens) -> list[Chunk]:
    """As `chunks`, but without a last one that is too small to be worth a call."""
    found = list(chunks(passages, size, overlap, measure))
    if len(found) < 2 or 2 * measure(found[-1].text) > size + overlap:
        return found
    mean = sum(measure(chunk.text) for chunk in found) // len(found)
    for smaller in range(max(mean, 2 * overlap, 1), size, max((size - mean) // _TRIES, 1)):
        if len(even := list(chunks(passages, smaller, overlap, measure))) <= len(found):
            return even
    return found


def halves(chunk: Chunk) -> list[Chunk]:
    size = len(chunk.text) * 3 // 5 + 1
    found = chunks((item.removesuffix("\n") for item in _ITEM.split(chunk.text)), size, 0, len)
    return [chunk._replace(text=part.text) for part in found if part.text]


def speaker_of(line: str) -> str:
    """The label that opens the line, with its colon."""
    return opening[0] if (opening := _SPEAKER.match(line)) else ""


def _chunk(atoms: list[_Atom]) -> Chunk:
    text = "".join(atom.text for atom in atoms).strip()
    return Chunk(text and atoms[0].lead + text, atoms[0].passage, atoms[-1].passage)


def _tail(atoms: list[_Atom], overlap: int, measure: CountTokens) -> list[_Atom]:
    tail: list[_Atom] = []
    room = overlap
    for atom in reversed(atoms if overlap else []):
        for part in reversed(list(_within(atom, overlap, measure))):
            if (room := room - part.size) < measure(part.lead):
                return tail[::-1]
            tail.append(part)
    return tail[::-1]


def _within(atom: _Atom, size: int, measure: CountTokens) -> Iterator[_Atom]:
    """The atom, or its parts, each of which fits along with its lead."""
    if atom.size <= size:
        yield atom
        return
    lead = atom.lead
    for item in _ITEM.split(atom.text):
        onward = lead or ((speaker := speaker_of(item)) and speaker + "…")
        onward = "…" if 2 * measure(onward) > size else onward
        for text, cost in _parts(item, size - measure(onward), measure):
            yield _Atom(text, cost, atom.passage, lead)
            lead = onward
        lead = ""


def _parts(text: str, size: int, measure: CountTokens, depth: int = 0) -> Iterator[tuple[str, int]]:
    if (cost := measure(text)) <= size:
        yield text, cost
    elif depth < 2:
        for part in (sentences, clauses)[depth](text):
            yield from _parts(part, size, measure, depth + 1)
    else:
        start = 0
        while start < len(text):
            ahead = text[start : start + 16 * max(size, 1) + 1]
            length = max(len(start_of(ahead, size, measure)), 1)
            part = whole_words(ahead, length) or ahead[:length]
            yield part, measure(part)
            start += len(part)
