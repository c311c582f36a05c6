"""Splitting a long source at messages, then at sentence ends, then at clauses."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from recapper.text.clip import start_of, whole_words
from recapper.text.sentences import clauses, sentences
from recapper.text.tokens import Counter


class Chunk(NamedTuple):
    text: str
    first: int  # the indexes of the first and the last passage that it draws on
    last: int


class _Atom(NamedTuple):
    text: str
    size: int
    passage: int


def chunks(passages: Iterable[str], size: int, overlap: int, measure: Counter) -> Iterator[Chunk]:
    """Each is at most `size`, and begins with up to `overlap` from the end of the one before."""
    held: list[_Atom] = []
    used = 0
    for number, passage in enumerate(passages):
        for text, cost in _atoms(passage + "\n", size - overlap, measure):
            if used + cost > size:
                yield _chunk(held)
                held = _tail(held, overlap, measure)
                used = sum(atom.size for atom in held)
            held.append(_Atom(text, cost, number))
            used += cost
    if held:
        yield _chunk(held)


def halves(chunk: Chunk) -> list[Chunk]:
    size = len(chunk.text) * 3 // 5 + 1
    return [chunk._replace(text=part.text) for part in chunks(chunk.text.splitlines(), size, 0, len) if part.text]


def _chunk(atoms: list[_Atom]) -> Chunk:
    return Chunk("".join(atom.text for atom in atoms).strip(), atoms[0].passage, atoms[-1].passage)


def _tail(atoms: list[_Atom], room: int, measure: Counter) -> list[_Atom]:
    tail: list[_Atom] = []
    for atom in reversed(atoms if room else []):
        for text, cost in reversed(list(_atoms(atom.text, room, measure))):
            if (room := room - cost) < 0:
                return tail[::-1]
            tail.append(_Atom(text, cost, atom.passage))
        if not room:
            break
    return tail[::-1]


def _atoms(text: str, size: int, measure: Counter, depth: int = 0) -> Iterator[tuple[str, int]]:
    if (cost := measure(text)) <= size:
        yield text, cost
    elif depth < 2:
        for part in (sentences, clauses)[depth](text):
            yield from _atoms(part, size, measure, depth + 1)
    else:
        start = 0
        while start < len(text):
            ahead = text[start : start + 16 * size + 1]
            length = max(len(start_of(ahead, size, measure)), 1)
            part = whole_words(ahead, length) or ahead[:length]
            yield part, measure(part)
            start += len(part)
