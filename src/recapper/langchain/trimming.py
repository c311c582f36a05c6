"""Replacing a graph's messages with the context that the model was sent.

The core knows such a context again, and goes on from the log, only if it comes back as it was made.
"""

import threading
import uuid
from collections.abc import Sequence
from itertools import dropwhile, takewhile
from typing import NamedTuple

from cachetools import LRUCache
from langchain_core.messages import BaseMessage, RemoveMessage, SystemMessage
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from recapper.formats.identity import same, without_notes
from recapper.formats.langchain.reading import OUR_ID, to_core
from recapper.formats.langchain.restoring import from_core
from recapper.messages import Message
from recapper.view.report import Context

_SHORTER = ("summarised", "dropped", "previewed", "blanked")
_WAITING = 1000  # trims; one waits beyond its own step only if another middleware jumps or interrupts


class Trim(NamedTuple):
    replaced: list[str | None]  # the ids of the messages that the context stands for
    messages: list[BaseMessage | str | None]  # an id stands for the state's own message


class Trimmer:
    """A trim is worked out in the model's node and applied in the next.

    A second write to `messages` in one node would turn that node's entry in the "updates" stream into a list.
    """

    def __init__(self) -> None:
        self._waiting: LRUCache[str | None, Trim] = LRUCache(_WAITING)
        self._lock = threading.Lock()

    def plan(
        self, reply: BaseMessage, messages: Sequence[BaseMessage], state: Sequence[BaseMessage], context: Context
    ) -> None:
        """Never where other middleware has edited the request's `messages`: the state alone has their originals."""
        if (trim := _trim(messages, context)) and to_core(messages) == to_core(state):
            with self._lock:
                self._waiting[reply.id] = trim

    def update(self, state: Sequence[BaseMessage]) -> list[BaseMessage] | None:
        """None also where other middleware has added or removed messages, since the trim would undo that."""
        with self._lock:
            replies = (message.id for message in reversed(state) if message.type == "ai")
            trim = self._waiting.pop(next(replies, None), None)
        if not trim or [message.id for message in state[: len(trim.replaced)]] != trim.replaced:
            return None
        own = {message.id: message for message in state}
        kept = (each if isinstance(each, BaseMessage) else own[each] for each in trim.messages)
        return [RemoveMessage(id=REMOVE_ALL_MESSAGES), *kept, *state[len(trim.replaced) :]]


def _trim(messages: Sequence[BaseMessage], context: Context) -> Trim | None:
    if not any(part.kind in _SHORTER for part in context.report.parts):
        return None
    system = list(takewhile(lambda message: isinstance(message, SystemMessage), messages))
    sent = [without_notes(body) for body in dropwhile(lambda body: body["role"] == "system", context.messages)]
    if _stands_for(messages[len(system) :], sent):
        return None
    originals = {message.id: message for message in messages}
    kept = from_core(sent, messages, same)
    for message in kept:
        message.id = message.id or f"{OUR_ID}{uuid.uuid4()}"
    if not _stands_for(kept, sent):
        return None
    new = [message.id if originals.get(message.id) is message else message for message in (*system, *kept)]
    return Trim([message.id for message in messages], new)


def _stands_for(messages: Sequence[BaseMessage], sent: list[Message]) -> bool:
    bodies = to_core(messages)
    return len(bodies) == len(sent) and all(map(same, bodies, sent))
