"""LangChain: a chat of 30 turns, of which the model sees a summary and the last few. It runs offline."""

from itertools import repeat

from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langgraph.checkpoint.memory import InMemorySaver

from recapper.langchain import EventStreamRecorder, SummarizationMiddleware
from recapper.langchain.state import DeltaState

model = GenericFakeChatModel(messages=repeat("I am looking into it."))  # or "openai:gpt-4.1"
middleware = SummarizationMiddleware(
    trigger=("messages", 20), keep=("messages", 4)
)  # with model=, it writes the summary
agent = create_agent(model, middleware=[middleware], checkpointer=InMemorySaver(), state_schema=DeltaState)

chat = middleware.conversation("ticket-42")
config = {"configurable": {"thread_id": "ticket-42"}, "callbacks": [EventStreamRecorder(chat)]}
for text in ["Order A-1047 has not arrived, and I need it by Friday.", *["Is there any news?"] * 29]:
    result = agent.invoke({"messages": [text]}, config)

print(f"The state has {len(result['messages'])} messages, and the log {len(chat.events())} events.")
print(chat.summary())
