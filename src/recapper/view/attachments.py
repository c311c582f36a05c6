"""Notes that are attached to a user message: excerpts, new pins, and the date.

They stay where they are until the state's generation rises. So each request begins with the one before, which is what
every kind of prompt cache needs.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

from recapper.store.notes import Note
from recapper.view.state import CompactionState


@dataclass(frozen=True, kw_only=True)
class Attachment(Note):
    """The notes on the user message at `position`. A later one takes its place."""

    RECORD_TYPE: ClassVar[str] = "attachment"

    generation_key: str  # it is sent only under the state that it was made for
    text: str
    is_in_string: bool = False  # the message's content was a string when the notes were first joined to it
    handles: tuple[str, ...] = ()  # of its excerpts
    excerpt_tokens: int = 0
    last_command: int = 0  # the id of the program's last command that it tells of


def sent_with(state: CompactionState, attachments: Iterable[Attachment]) -> dict[int, Attachment]:
    """Those that belong to this state, by position."""
    key = state.generation_key
    own = (each for each in attachments if each.generation_key == key)
    return {each.position: each for each in own if each.position > state.cut or each.position in state.retained}
