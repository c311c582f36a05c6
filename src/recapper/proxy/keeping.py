"""Storing a reply once the client has it, since the last reply of a conversation comes back in no request."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple
from weakref import WeakValueDictionary

from recapper.errors import RecapperError
from recapper.memory.conversation import Conversation, log_reply
from recapper.messages import Message
from recapper.proxy.apis import OPENAI
from recapper.proxy.chat_request import ChatRequest
from recapper.proxy.names import without_system
from recapper.proxy.relayed import reply_in

logger = logging.getLogger("recapper")
PAUSE = 0.05  # seconds; a request that comes sooner brings the reply itself, and so does not wait for the storing


class _Waiting(NamedTuple):
    chat: Conversation
    due: asyncio.Event  # ends the pause


class Keeper:
    """`turn` gives the lock that the requests of a conversation take turns with."""

    def __init__(self, turn: Callable[[str], asyncio.Lock]) -> None:
        self._turn = turn
        self._newest: WeakValueDictionary[str, Conversation] = WeakValueDictionary()
        self._waiting: dict[asyncio.Task[None], _Waiting] = {}

    def expect(self, chat: Conversation) -> None:
        """A request has been fitted with this object. The replies to earlier ones of its name are no longer wanted."""
        self._newest[chat.name] = chat

    def keep(self, request: ChatRequest, chat: Conversation, relayed: list[bytes]) -> None:
        """Returns at once. `relayed` is what the client got, which may not be a whole reply."""
        waiting = _Waiting(chat, asyncio.Event())
        task = asyncio.create_task(self._store(request, waiting, relayed))
        self._waiting[task] = waiting
        task.add_done_callback(self._waiting.pop)

    async def flush(self, is_needed: Callable[[Conversation], bool] = lambda chat: True) -> None:
        """Store now the replies that wait for these conversations."""
        if needed := {task: waiting for task, waiting in self._waiting.items() if is_needed(waiting.chat)}:
            for waiting in needed.values():
                waiting.due.set()
            await asyncio.wait(needed)

    async def _store(self, request: ChatRequest, waiting: _Waiting, relayed: list[bytes]) -> None:
        chat, whole = waiting.chat, request.caller.whole
        with suppress(TimeoutError):
            async with asyncio.timeout(PAUSE):
                await waiting.due.wait()
        if not self._is_newest(chat):
            return
        asked = without_system(request.messages)
        try:
            reply = await asyncio.to_thread(reply_in, request.api, b"".join(relayed))
            async with self._turn(chat.name):
                if reply and self._is_newest(chat):
                    await asyncio.to_thread(log_reply, chat, asked, _as_spelled_in(request, reply), whole=whole)
        except RecapperError as error:
            logger.error("A reply was not stored. %s", error)

    def _is_newest(self, chat: Conversation) -> bool:
        return self._newest.get(chat.name) is chat


def _as_spelled_in(request: ChatRequest, reply: list[Message]) -> list[Message]:
    """With the empty fields of the client's last reply. Each message that comes back otherwise slows every request."""
    if request.api is not OPENAI:
        return reply
    last: Message = next((sent for sent in reversed(request.messages) if sent.get("role") == "assistant"), {})
    empty = {name: value for name, value in last.items() if value in (None, [])}
    return [empty | message for message in reply]
