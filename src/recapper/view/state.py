"""The decisions of the last compaction, which hold until the next; and the entries that they apply to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

from recapper.messages import Entry, Message
from recapper.notes.attempts import Attempt
from recapper.store.notes import Note
from recapper.store.record_types import RecordType
from recapper.text.language import cue
from recapper.text.salience import says_nothing


@dataclass(frozen=True, kw_only=True)
class CompactionState(Note):
    """It is anchored at the last entry that it draws on, so it survives a change to any later one."""

    RECORD_TYPE: ClassVar[RecordType] = "compaction"

    position: int = 0
    settings_key: str  # the settings that it was made for
    log_length: int = 0  # the length of the log at the time
    cut: int = 0  # entries up to here have left the window
    removed_tokens: int = 0  # their size
    forced: bool = False  # it was not made for want of room, so it stands even if everything would fit
    requests: tuple[int, ...] = ()  # the last request before the cut, and any "go on" after it
    pinned: tuple[int, ...] = ()  # entries before the cut that are sent all the same
    previews: dict[str, Message] = field(default_factory=dict)  # by position
    blanks: dict[str, Message] = field(default_factory=dict)
    block: str = ""
    system_notes: str = ""
    outdated: bool = False  # the notes behind the block have been rewritten
    heard: int = 0  # the id of the newest instruction or fact that the user's other conversations had
    last_command: int = 0  # the id of the program's last order that the block reflects

    @property
    def lookup(self) -> str:
        return self.settings_key

    @property
    def reach(self) -> int:
        """The last entry that is not sent whole."""
        return max([self.cut, *map(int, self.previews), *map(int, self.blanks)])


@dataclass(frozen=True)
class Scene:
    state: CompactionState
    entries: Sequence[Entry]  # those before the cut that the layout names, then the window
    length: int  # of the log
    repeats: Mapping[int, Sequence[Attempt]] = field(default_factory=dict)  # failures that are not the first
    attached: frozenset[int] = frozenset()  # user messages that once had notes attached
    always_warn: bool = False  # of repeats, even in a history that fits

    @cached_property
    def at(self) -> dict[int, Entry]:
        return {entry.position: entry for entry in self.entries}

    def requests(self, through: int) -> tuple[int, ...]:
        """The user's last message and, if that only says to go on, the request that it means."""
        found: list[int] = []
        for entry in reversed(self.entries):
            if entry.position <= through and entry.is_message and entry.parsed.opens_turn:
                if entry.parsed.media or not says_nothing(entry.parsed.text):
                    return (entry.position, *found)
                found = found or [entry.position]
                if cue("facts", "closing").search(entry.parsed.text) and not cue("facts", "go_on").search(
                    entry.parsed.text
                ):
                    break
        return tuple(found)
