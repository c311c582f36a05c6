"""Which files are still where the calls named them, and which have been deleted or moved since."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from posixpath import basename, join, normpath, splitext
from typing import Literal, NamedTuple

from recapper.notes.files.access import FileAccess
from recapper.notes.files.removals import Removal, part_covered

Use = Literal["read", "scripted", "changed"]
_USES: tuple[Use, ...] = ("read", "scripted", "changed")  # A file is listed under the last that applies.


class Gone(NamedTuple):
    path: str
    target: str  # empty if it was deleted
    position: int


class Whereabouts:
    """What the notes of one conversation, in their order, show of each file."""

    def __init__(self, accesses: Sequence[FileAccess]) -> None:
        self._root = _working_folder(accesses)
        self._uses: dict[str, Use] = {}  # by the name that a call used, the latest last
        self._gone: dict[str, Gone] = {}  # by the full name
        self._full_names: dict[str, str] = {}
        for access in accesses:
            self._follow(access)

    def present(self, use: Use) -> list[str]:
        return [path for path, its_use in self._uses.items() if its_use == use and not self.fate(path)]

    @property
    def gone(self) -> list[Gone]:
        return list(self._gone.values())

    def fate(self, path: str) -> Gone | None:
        """None for a file that is not known to be gone."""
        return self._gone.get(self._full(path)) if self._gone else None

    def _follow(self, access: FileAccess) -> None:
        if access.reverts_tree:  # Git brings back the files that it tracks, and the calls do not show which those are.
            self._uses = {path: use for path, use in self._uses.items() if not self.fate(path)}
            self._gone.clear()
        for use, paths in zip(_USES, (access.read, access.scripted, access.changed), strict=True):
            for path in paths:
                self._touch(path, use)
        self._find_again((*access.changed, *(access.read if access.shown else ())))
        for removal in access.removals:
            self._remove(removal, access.position)
        self._find_again(access.remade)

    def _touch(self, path: str, use: Use) -> None:
        self._uses[path] = max(self._uses.pop(path, use), use, key=_USES.index)

    def _find_again(self, paths: Sequence[str]) -> None:
        for path in paths if self._gone else ():
            self._gone.pop(self._full(path), None)

    def _remove(self, removal: Removal, position: int) -> None:
        pattern, name = self._full(removal.path), basename(removal.path)
        covered = {path: part for path in self._uses if (part := part_covered(pattern, self._full(path)))}
        if not covered and splitext(name)[1] and "*" not in name:
            self._touch(removal.path, "changed")
            covered = {removal.path: pattern}
        folder = f"{self._full(removal.target)}/"
        inside = (path for path in self._uses if self._full(path).startswith(folder) and not self.fate(path))
        is_into = bool(removal.target) and (removal.target.endswith("/") or any(inside))
        for path, part in covered.items():
            if self.fate(path):
                continue
            moved = join(removal.target, basename(part)) if is_into else removal.target
            target = removal.target and normpath(moved + self._full(path).removeprefix(part))
            self._gone[self._full(path)] = Gone(path, target, position)
            if target:
                self._touch(target, self._uses[path])
                self._find_again([target])

    def _full(self, path: str) -> str:
        if path not in self._full_names:
            self._full_names[path] = normpath(path if path.startswith("~") else join(self._root, path))
        return self._full_names[path]


def _working_folder(accesses: Sequence[FileAccess]) -> str:
    """The folder under which the most files are named both from the root and from the working directory.

    Two names in one call, as in `cp a.py /backup/a.py`, are two files.
    """
    removed = {path for access in accesses for path in access.removed}
    if not removed:
        return ""
    calls = [{*map(normpath, (*each.read, *each.changed, *each.removed))} for each in accesses]
    named = set[str]().union(*calls)
    apart = {path for call in calls for path in call if any(rest in call for _, rest in _splits(path))}
    starts = {first: list(paths) for first, paths in groupby(sorted(removed), key=lambda path: path[0])}
    votes = Counter(
        root
        for path in named - apart
        for root, rest in _splits(path)
        if root != "/tmp" and (rest in named or any(part_covered(each, rest) for each in starts.get(rest[0], ())))
    )
    return min(votes, key=lambda root: (-votes[root], len(root), root), default="")


def _splits(path: str) -> Iterator[tuple[str, str]]:
    """Each way to divide a path from the root into a folder and the rest."""
    if path.startswith(("/", "~")):
        yield from ((path[:n], path[n + 1 :]) for n, character in enumerate(path) if n and character == "/")
