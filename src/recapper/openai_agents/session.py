"""The SDK's `Session`, kept in a conversation's log."""

import asyncio
from typing import Any

from agents import RunConfig, SessionSettings
from agents.memory.session import await_session_mutation

from recapper.errors import SettingsError
from recapper.memory.memory import Memory
from recapper.openai_agents.filtering import InputFilter


class Session:
    """Holds every item as it came. Only `input_filter` makes what is sent any smaller."""

    session_settings: SessionSettings | None = None

    def __init__(self, memory: Memory, session_id: str, *, user: str | None = None, carry_over: bool = True) -> None:
        if not isinstance(memory, Memory):
            raise SettingsError('Give a Memory first, as in Session(Memory("chats.db", budget=8000), "ticket-42").')
        self.session_id = session_id
        self.conversation = memory.conversation(session_id, user=user, carry_over=carry_over)
        self.input_filter = InputFilter(memory, session_id, user=user, carry_over=carry_over, session=True)
        self._memory = memory

    def run_config(self, **options: Any) -> RunConfig:
        """The same as `input_filter.run_config`."""
        return self.input_filter.run_config(**options)

    async def get_items(self, limit: int | None = None) -> list[Any]:
        items = await asyncio.to_thread(self.conversation.history)
        if limit is None and self.session_settings:
            limit = self.session_settings.limit
        return items if limit is None else items[max(len(items) - limit, 0) :]

    async def add_items(self, items: list[Any]) -> None:
        await await_session_mutation(self.conversation.aadd(items))

    async def pop_item(self) -> Any:
        return await await_session_mutation(asyncio.to_thread(self.conversation.pop))

    async def clear_session(self) -> None:
        erasing = asyncio.to_thread(self._memory.erase, conversation=self.session_id, user=self.conversation.user)
        await await_session_mutation(erasing)
