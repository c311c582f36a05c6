"""deepagents: the middleware takes the built-in summariser's place, and trims the state. It runs offline."""

import tempfile
from itertools import repeat

from deepagents import create_deep_agent
from langchain_core.language_models import GenericFakeChatModel
from langgraph.checkpoint.memory import InMemorySaver

from recapper import Memory
from recapper.langchain import SummarizationMiddleware


class StandIn(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


with tempfile.TemporaryDirectory() as folder, Memory(f"{folder}/chats.db", budget=16_000) as memory:
    middleware = SummarizationMiddleware(memory=memory, trigger=("messages", 12), keep=("messages", 4), trim_state=True)
    model = StandIn(messages=repeat("I am looking into it."))  # or "anthropic:claude-sonnet-4-6"
    agent = create_deep_agent(model, middleware=[middleware], checkpointer=InMemorySaver())
    for text in ["Order A-1047 has not arrived, and I need it by Friday.", *["Is there any news?"] * 9]:
        result = agent.invoke({"messages": [text]}, {"configurable": {"thread_id": "ticket-42"}})

    print(f"The state has {len(result['messages'])} messages. The first is the summary:")
    print(result["messages"][0].text)
