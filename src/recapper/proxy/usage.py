"""Storing the usage that a reply reports, while the reply goes on to the client."""

import asyncio
import logging
from collections.abc import Collection

from recapper.errors import StoreError
from recapper.memory.conversation import Conversation
from recapper.view.report import Context

logger = logging.getLogger("recapper")


class UsageWriter:
    """No reply waits for the store. The conversation's next request does, so that its counts are corrected."""

    def __init__(self) -> None:
        self._pending: dict[asyncio.Task[None], str] = {}  # with the name of each one's conversation

    def write(self, chat: Conversation, context: Context, tokens: int) -> None:
        """Returns at once. One conversation's reports are stored in their order."""
        task = asyncio.create_task(_store(self._pending_for([chat.name]), chat, context, tokens))
        self._pending[task] = chat.name
        task.add_done_callback(self._pending.pop)

    async def flush(self, names: Collection[str] | None = None) -> None:
        """Wait until the reports of these conversations, or of all, are stored."""
        if pending := self._pending_for(names):
            await asyncio.wait(pending)

    def _pending_for(self, names: Collection[str] | None) -> list[asyncio.Task[None]]:
        return [task for task, name in self._pending.items() if names is None or name in names]


async def _store(earlier: list[asyncio.Task[None]], chat: Conversation, context: Context, tokens: int) -> None:
    if earlier:
        await asyncio.wait(earlier)
    try:
        await asyncio.to_thread(chat.report_usage, context, tokens)
    except StoreError as error:
        logger.error("%s", error)
