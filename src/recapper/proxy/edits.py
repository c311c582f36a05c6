"""Telling an edited conversation from a new one, where a user's requests carry no conversation id.

Such a conversation is named after its first messages, so an edit among them changes its name. If the old copy stayed
in the store under the old name, the text that the user took back would be recalled from it.
"""

from collections.abc import Sequence
from itertools import pairwise, takewhile
from typing import Any

from recapper.formats.identity import same
from recapper.formats.intake import admit
from recapper.memory.conversation import Conversation
from recapper.memory.memory import Memory
from recapper.messages import Message, ParsedMessage
from recapper.proxy.names import DERIVED, without_last_reply, without_system
from recapper.text.salience import says_nothing

_CANDIDATES = 100  # of the user's most recent conversations
_COMPARED = 40  # messages from the start


def former_name(memory: Memory, user: str, name: str, before: str, messages: Sequence[Any]) -> str:
    """The name under which this history is stored: that of the conversation which it edits, or else `before`."""
    names = memory.conversations(user=user)
    said = without_system(messages)[:_COMPARED]
    if name in names or before in names or len(said) <= 2:
        return before
    sent = [item.body for item in admit(said)]
    derived = [other for other in names if other.startswith(f"{user}/{DERIVED}")][-_CANDIDATES:]
    evidence = {other: _evidence_of_edit(memory.conversation(other), sent) for other in reversed(derived)}
    return max(filter(evidence.get, evidence), key=evidence.__getitem__, default=before)


def _evidence_of_edit(chat: Conversation, sent: list[Message]) -> int:
    """How many exchanges the two share. A model seldom gives one answer twice, so one is enough.

    A greeting counts only if this client asks the model for every reply. A new chat of such a client would have
    begun with a request of its own, and so have been known by its name.
    """
    stored = without_last_reply(without_system(chat.history()))
    asked = [each for run in _shared_runs(stored, sent) for each in _answered(run) if each.opens_turn]
    if asked and all(says_nothing(each.text) for each in asked) and chat.totals().requests <= len(_answered(stored)):
        return 0
    return len(asked)


def _shared_runs(stored: list[Message], sent: list[Message]) -> list[list[Message]]:
    """The messages before the first difference, and those after it if that is the only edit or deletion."""
    first = len(list(takewhile(bool, map(same, stored, sent))))
    edited = (stored[first + 1 :], sent[first + 1 :])
    deleted = ((stored[end:], sent[first:]) for end in range(first + 1, min(len(stored) - 1, _COMPARED)))
    after = [new[: len(old)] for old, new in (edited, *deleted) if all(map(same, old, new))]
    return [sent[:first], max(after, key=len, default=[])]


def _answered(messages: list[Message]) -> list[ParsedMessage]:
    """The user's messages and the tool results that a reply follows."""
    parsed = (item.parsed for item in admit(messages, stored=True))
    return [given for given, reply in pairwise(parsed) if given.role != "assistant" and reply.role == "assistant"]
