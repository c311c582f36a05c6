"""How far the model has read for each kind of note."""

from collections.abc import Iterable

from recapper.notes.progress import Progress, covered
from recapper.notes.summaries.tree import Summary
from recapper.store.notes import Notes

SUMMARIES = "summaries"


def read_through(notes: Notes, kind: str) -> int:
    """Every kind is read along with the summaries, and some kinds are read further, such as facts on each turn."""
    mark = notes.furthest(Progress, _name(SUMMARIES)) or notes.last(Summary)
    summarised = mark.position if mark else 0
    return summarised if kind == SUMMARIES else max(summarised, covered(notes, _name(kind)))


def mark_read(notes: Notes, kinds: Iterable[str], position: int) -> None:
    names = list(kinds)
    marked = [SUMMARIES] if SUMMARIES in names else names
    notes.write(
        [Progress(name=_name(kind), position=position) for kind in marked if read_through(notes, kind) <= position]
    )


def _name(kind: str) -> str:
    return f"read:{kind}"
