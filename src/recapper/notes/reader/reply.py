"""The form of the model's replies: sections of lines, and then corrections by number."""

import re
from collections.abc import Collection

_HEADING = re.compile(r"\s*(#{1,4} *|\*\*|【)?([^\W\d][\w ]{0,30}?)[*】]*\s*[:：]?[*\s]*")
_BULLET = re.compile(r"^\s*(?:[-*•]|\d{1,3}[.)])\s+")
_NOTHING = re.compile(r"\W*(?:none|nothing(?: new)?|n/a|no changes?|无|没有|暂无)?\W*|```\w*", re.IGNORECASE)
_CORRECTION = re.compile(r"\W{0,3}(\d{1,5})\s*[:：.)]\s*(.+)")
_DROP = re.compile(r"\W*(?:drop|删除)\b.*", re.IGNORECASE)
_PASSES = re.compile(r"\W*(?:ok|correct|supported|无误)\W*", re.IGNORECASE)


def sections_in(reply: str, headings: Collection[str]) -> list[tuple[str, str]] | None:
    """Each line with its heading, or None if the reply has none of the headings."""
    by_name = {heading.lower(): heading for heading in headings}
    found: list[tuple[str, str]] = []
    current, has_sections = None, False
    for line in reply.splitlines():
        heading = _HEADING.fullmatch(line)
        if heading and heading[2].lower() in by_name:
            current, has_sections = by_name[heading[2].lower()], True
        elif heading and (heading[1] or "").startswith("#"):
            current = None  # a section that was not asked for
        elif current and not _NOTHING.fullmatch(line):
            found.append((current, _BULLET.sub("", line).strip()))
    return found if has_sections else None


def corrections_in(reply: str) -> dict[int, str]:
    """The new text of each line that failed, by its number. It is empty for a line that is to be dropped."""
    found = filter(None, map(_CORRECTION.fullmatch, reply.splitlines()))
    return {
        int(each[1]): "" if _DROP.fullmatch(each[2]) else each[2].strip()
        for each in found
        if not _PASSES.fullmatch(each[2])
    }
