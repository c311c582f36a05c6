"""Tables, and their places on the benchmarks page."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    first, *rest = (f"| {' | '.join(cells)} |" for cells in [head, *rows])
    return "\n".join([first, "|---" + "|--:" * (len(head) - 1) + "|", *rest])


def place(docs: Path, name: str, text: str) -> None:
    """In place of the table that follows the comment with this name."""
    page, mark = docs / "benchmarks.md", f"<!-- {name} -->\n"
    before, found, after = page.read_text(encoding="utf-8").partition(mark)
    if not found:
        raise SystemExit(f"{page} has no line {mark.strip()} to put a table under.")
    after = re.sub(r"\A\n*(?:\|.*\n)*\n*", "", after)
    page.write_text(f"{before}{mark}\n{text}\n\n{after}".rstrip() + "\n", encoding="utf-8")
