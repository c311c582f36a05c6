"""The decisions of the last compaction, which hold until the next one."""

from dataclasses import dataclass, field
from typing import ClassVar

from recapper.messages import Message
from recapper.store.notes import Note


@dataclass(frozen=True, kw_only=True)
class CompactionState(Note):
    """What a compaction decided. Rendering it again gives the same bytes, in any process.

    It is stored as a note, anchored at the last entry that it draws on. So it survives an edit of any later entry.
    """

    RECORD_TYPE: ClassVar[str] = "compaction"

    position: int = 0
    settings_key: str  # it is used again only under the settings that shaped it
    log_length: int = 0  # when it was made
    cut: int = 0  # the entries up to here are no longer sent
    removed_tokens: int = 0  # their size
    loop_tokens: int = 0  # of the largest tool loop with bound thinking that the last cut saw
    is_final: bool = False  # it was not made for lack of room, so it stands even if everything would fit
    allowance: int = 0  # the lowest count that usage showed to fill the budget, at this compaction or an earlier one
    requests: tuple[int, ...] = ()  # the last request before the cut, and any "go on" after it
    retained: tuple[int, ...] = ()  # entries before the cut that are sent all the same
    in_force: dict[str, Message] = field(default_factory=dict)  # what is still in force of the others, by position
    previews: dict[str, Message] = field(default_factory=dict)  # shortened messages, by position
    preview_caps: dict[str, int] = field(default_factory=dict)  # the tokens that each piece of a preview was allowed
    blanks: dict[str, Message] = field(default_factory=dict)  # messages with their tool results removed, by position
    block: str = ""
    generation: int = 0  # rises when the block is written or the excerpts are dropped. That ends all attachments
    pin_tokens: int = 0  # what the pins need of the block
    system_notes: str = ""  # the part of the block that `facts_in_system` moves to the system prompt
    outdated: bool = False  # the notes behind the block have been rewritten
    last_from_elsewhere: int = 0  # the id of the newest rule or fact that the user's other conversations had
    last_command: int = 0  # the id of the program's last command that the block reflects

    @property
    def lookup(self) -> str:
        return self.settings_key

    @property
    def generation_key(self) -> str:
        return f"{self.settings_key}.{self.generation}"

    @property
    def reach(self) -> int:
        """The last entry that is not sent whole."""
        return max([self.cut, *map(int, self.previews), *map(int, self.blanks)])
