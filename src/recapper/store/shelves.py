"""The names under which records are stored. A new kind of note adds its name here."""

from typing import Literal, TypeAlias, get_args

Shelf: TypeAlias = Literal[
    # What happened, and what the program ordered: nothing can rebuild these.
    "log",
    "order",
    # Notes.
    "summary",
    "fact",
    "statement",
    "identifier",
    "instruction",
    "mood",
    "urgent",
    "attempt",
    "file",
    "episode",
    # Bookkeeping.
    "pass",
    "draft",
    "layout",
    "echo",
]
SHELVES: tuple[Shelf, ...] = get_args(Shelf)
DERIVED = tuple(shelf for shelf in SHELVES if shelf not in ("log", "order", "echo"))
CACHES: tuple[Shelf, ...] = ("draft", "layout", "echo")
SEARCHED: tuple[Shelf, ...] = ("log", "summary", "fact", "order", "episode")
