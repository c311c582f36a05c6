"""Pydantic AI: the history keeps every message, and each request is fitted. It runs offline."""

import asyncio

from pydantic_ai import Agent
from pydantic_ai.models.test import TestModel

from recapper import Memory
from recapper.pydantic_ai import Recapper

model = TestModel(call_tools=[], custom_output_text="I am looking into it. " * 10)  # or "openai:gpt-4.1"
memory = Memory(":memory:", budget=1000)
agent = Agent(model, capabilities=[Recapper(memory)])


async def main():
    history = []
    for text in ["Order A-1047 has not arrived, and I need it by Friday.", *["Is there any news?"] * 19]:
        result = await agent.run(text, message_history=history, conversation_id="ticket-42")
        history = result.all_messages()
    print(f"The history has {len(history)} messages.")
    print(memory.conversation("ticket-42").summary())


asyncio.run(main())
