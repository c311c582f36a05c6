"""Telling an edited conversation from a new one, where a user's requests carry no conversation id.

Such a conversation is named after its first messages, so an edit among them changes its name. If the old copy stayed
in the store under the old name, the text that the user took back would be recalled from it.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from recapper.formats.identity import same
from recapper.formats.intake import admit
from recapper.memory.memory import Memory
from recapper.proxy.names import DERIVED, without_system
from recapper.text.salience import says_nothing

_CANDIDATES = 10  # of the user's most recent conversations
_COMPARED = 40  # messages from the start


def former_name(memory: Memory, user: str, name: str, before: str, messages: Sequence[Any]) -> str:
    """The name under which this history is stored: that of the conversation which it edits, or else `before`."""
    names = memory.conversations(user=user)
    sent = without_system(messages)[:_COMPARED]
    if name in names or before in names or len(sent) <= 2:
        return before
    derived = [other for other in names if other.startswith(f"{user}/{DERIVED}")]
    for other in reversed(derived[-_CANDIDATES:]):
        if _is_edit(without_system(memory.conversation(other).history()), sent):
            return other
    return before


def _is_edit(stored: Sequence[Any], sent: Sequence[Any]) -> bool:
    """A model seldom gives one answer twice, so two histories that share an exchange are one conversation.

    A greeting does not count. Nor does an exchange after the first difference, unless that is the only difference.
    """
    items = admit(sent)
    alike = [same(old, new.body) for old, new in zip(stored, items, strict=False)]
    end = alike.index(False) if alike.count(False) > 1 else len(alike)
    shared = [item.parsed if is_alike else None for item, is_alike in zip(items[:end], alike, strict=False)]
    return any(
        asked and answer and asked.opens_turn and answer.role == "assistant" and not says_nothing(asked.text)
        for asked, answer in pairwise(shared)
    )
