"""The lines of a summary that a model wrote: checking each against what it cites, and giving it its date."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from recapper.notes.batch import HANDLES, Batch, UnsupportedError
from recapper.notes.checks.grounding import Source
from recapper.notes.summaries.tree import Summary
from recapper.store.notes import Note

_OPENING = re.compile(rf"(?:[(（]?{HANDLES.pattern}[)）,，:：\s]*)+(?:\[[\d~– -]{{10,25}}\]\s*)?")
_CLOSING = re.compile(r"[(（]#[\d\s#,，、;–~-]*[)）][.。]?$")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_BESIDE = 2  # positions. A line may draw on the messages next to those that it cites


@dataclass(frozen=True, kw_only=True)
class SummaryLine(Note):
    """One checked line. It is stored as part of a `Summary`."""

    part: Literal["state", "log", "older", "plain"]
    text: str


def state_line(line: str, batch: Batch, source: Source) -> SummaryLine:
    """`source` has the batch, the request and the state before."""
    batch.check(line, source)
    return SummaryLine(position=batch.last, part="state", text=line)


def plain_line(line: str, batch: Batch, before: str) -> SummaryLine:
    batch.check(line, f"{before}\n{batch.text_of(batch.first, batch.last)}" if before else None)
    return SummaryLine(position=batch.last, part="plain", text=line)


def log_line(line: str, batch: Batch) -> SummaryLine:
    """A line that the cited messages do not support is given the handles of the whole batch, if that supports it."""
    first, last, text = _split(line, batch.first, batch.last)
    try:
        batch.check(text, batch.text_of(first - _BESIDE, last + _BESIDE))
    except UnsupportedError:
        batch.check(text)
        first, last = batch.first, batch.last
    days = [str(entry.time.date()) for entry in batch.entries if entry.time and first <= entry.position <= last]
    return SummaryLine(start=first, position=last, part="log", text=f"{opening(first, last, days)}{text}")


def older_line(line: str, batch: Batch, span: tuple[int, int], old: Sequence[str], source: Source) -> SummaryLine:
    """A line that condenses some of the `old` lines, which cover the positions in `span`."""
    first, last, text = _split(line, *span)
    batch.check(text, source)
    days: list[str] = []
    for each in old:
        start, end, _ = _split(each, *span)
        if start <= last and first <= end and (found := _OPENING.match(each)):
            days += _DAY.findall(found[0])
    return SummaryLine(start=first, position=last, part="older", text=f"{opening(first, last, days)}{text}")


def opening(first: int, last: int, days: Sequence[str]) -> str:
    """The handles and the dates that open a line of the log."""
    handles = f"#{first}" if first == last else f"#{first}-{last}"
    dates = " – ".join(dict.fromkeys((min(days), max(days)))) if days else ""
    return f"{handles} [{dates}] " if dates else f"{handles} "


def lines_of(summary: Summary) -> list[str]:
    """Its lines, each of which says where it comes from. A plain summary is one line."""
    lines = summary.text.splitlines()
    if not lines or all(map(_OPENING.match, lines)):
        return lines
    days = [str(summary.time.date())] if summary.time else []
    return [opening(summary.start, summary.position, days).replace("[", "[– ") + summary.text]


def closing_positions(line: str) -> list[int]:
    """Those of the handles that end a line. One within it, as in "PR #12", may be no handle."""
    return _positions_in(found[0] if (found := _CLOSING.search(line)) else "")


def _positions_in(text: str) -> list[int]:
    """The numbers of its handles. A range gives its two ends."""
    return [int(number) for pair in HANDLES.findall(text) for number in pair if number]


def _split(line: str, lowest: int, highest: int) -> tuple[int, int, str]:
    """The first and the last position that a line cites within these bounds, and its text."""
    found = _OPENING.match(line)
    cited = _positions_in(found[0] if found else "")
    if not cited or max(cited) < lowest or min(cited) > highest:
        cited = [lowest, highest]
    return max(min(cited), lowest), min(max(cited), highest), line[found.end() if found else 0 :].strip()
