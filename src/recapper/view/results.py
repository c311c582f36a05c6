"""Which tool results may be blanked, which go first, and which make up the file in hand."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from recapper.notes.attempts.outcomes import why_failed
from recapper.notes.calls import signature
from recapper.notes.files.access import paths_read, quote_files
from recapper.notes.kept_results.rule import rule_for
from recapper.notes.plans.plan import is_plan_tool
from recapper.notes.stream import Step
from recapper.settings import ToolRule


class SortedResults(NamedTuple):
    """The positions of the results that are not treated as the others are."""

    kept: set[int]
    first: set[int]  # to be blanked: stale and repeated reads, and what the program says


def sort_results(steps: Sequence[Step], tool_policy: Mapping[str, ToolRule]) -> SortedResults:
    kept: set[int] = set()
    first: set[int] = set()
    later: set[str] = set()  # the tools and the calls that come after the step in hand, and the files that they change
    for step in reversed(steps):
        call = step.call
        rule = rule_for(call, tool_policy) or ("keep_latest" if is_plan_tool(call.name) else None)
        read = paths_read(call)
        is_stale = bool(read) and (signature(call) in later or not later.isdisjoint(read))
        if rule == "blank_first" or (rule == "keep_latest" and call.name in later):
            first.add(step.entry.position)
        elif rule == "keep_latest" or (rule == "keep" and not (read and signature(call) in later)):
            kept.add(step.entry.position)
        elif is_stale:
            first.add(step.entry.position)
        later |= {call.name, signature(call), *_changed_by(step)}
    return SortedResults(kept, first - kept)


def file_in_hand(steps: Sequence[Step]) -> list[int]:
    """The last read of the file that was last read or changed, and each change to it since. The read comes first."""
    path = None
    changes: list[int] = []
    for step in reversed(steps):
        changed, read = _changed_by(step), paths_read(step.call)
        if read and why_failed(step.call, step.result):
            continue
        path = path or next(iter((*changed, *read)), None)
        if path and any(_is_same_file(path, each) for each in read):
            return [step.entry.position, *reversed(changes)]
        if path and any(_is_same_file(path, each) for each in changed):
            changes.append(step.entry.position)
    return []


def _changed_by(step: Step) -> list[str]:
    return [path for access in quote_files([step]) for path in access.changed]


def _is_same_file(one: str, other: str) -> bool:
    """A file may be named from the root in one call, and from the working directory in the next."""
    shorter, longer = sorted(("/" + path.removeprefix("./").lstrip("/") for path in (one, other)), key=len)
    return longer.endswith(shorter)
