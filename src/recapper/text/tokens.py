"""Counting tokens."""

from collections.abc import Callable
from typing import TypeAlias

Counter: TypeAlias = Callable[[str], int]


def estimate(text: str) -> int:
    return (len(text.encode(errors="replace")) + 2) // 3


def counter(source: Counter | str | None) -> Counter:
    """The counter for the `token_counter` setting."""
    return source if callable(source) else estimate
