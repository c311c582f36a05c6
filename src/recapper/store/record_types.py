"""The names under which records are stored. A new kind of note adds its name here."""

from typing import Literal, TypeAlias, get_args

RecordType: TypeAlias = Literal[
    # What happened, and what the program ordered: nothing can rebuild these.
    "log",
    "command",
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
    "progress",
    "draft",
    "compaction",
    "sent_context",
]
RECORD_TYPES: tuple[RecordType, ...] = get_args(RecordType)
DERIVED = tuple(record_type for record_type in RECORD_TYPES if record_type not in ("log", "command", "sent_context"))
CACHES: tuple[RecordType, ...] = ("draft", "compaction", "sent_context")
SEARCHED: tuple[RecordType, ...] = ("log", "summary", "fact", "command", "episode")
