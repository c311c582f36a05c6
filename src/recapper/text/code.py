"""Telling source code from prose, logs and data."""

import re

_LINE_NUMBER = re.compile(r"^\s*\d+(?:\t|→|[:|] ?)", re.MULTILINE)
_OF_CODE = re.compile(r"^(?:\t| {2})\s*\S|[;{}]\s*$|^(?:def|class|import|from|func|fn|#include) |^[\w.]+ = ")
_JSON = re.compile(r'\s*(?:\{\s*"|\[\s*["{\[\d])')
_READ = 20_000  # characters


def is_code(text: str) -> bool:
    """Whether at least half of its lines are indented or written as statements are."""
    lines = [line for line in _LINE_NUMBER.sub("", text[:_READ]).splitlines() if line.strip()]
    matching = sum(bool(_OF_CODE.search(line)) for line in lines)
    return matching >= max(len(lines) / 2, 3) and not _JSON.match(text)
