"""LangChain's own objects, in and out of `fit`."""

import asyncio

from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage, convert_to_messages
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from support.histories import chatter

CALL = AIMessage("", tool_calls=[{"name": "read", "args": {"path": "a.py"}, "id": "c1"}])


@tool
def read(path: str) -> str:
    """Read one file of the project, and return all of its text."""
    return path


def test_a_history_that_fits_comes_back_as_the_same_objects(chat):
    history = [SystemMessage("Be brief."), HumanMessage("Read it."), CALL, ToolMessage("x = 1", tool_call_id="c1")]
    context = asyncio.run(chat().afit(history, tools=[read]))
    assert list(map(id, context.messages)) == list(map(id, history))
    assert context.tokens > chat().fit(history).tokens + 20


def test_a_long_history_is_compacted_and_its_context_can_be_sent_back(chat):
    artifact, conversation = object(), chat()
    history = [("system", "Be brief."), HumanMessage("My order is A-1024."), *convert_to_messages(chatter(30)[1:])]
    history += [HumanMessage("Read it."), CALL, ToolMessage("a line\n" * 900, tool_call_id="c1", artifact=artifact)]
    system, memory, *_, call, result = sent = conversation.fit(history).messages
    assert (system, memory.type) == (SystemMessage("Be brief."), "human")
    assert "A-1024" in memory.text
    assert call is CALL
    assert (len(result.text) < 2000, result.artifact) == (True, artifact)
    conversation.fit([*sent, AIMessage("Done."), HumanMessage("Thanks.")])
    assert len(conversation.history()) == len(history) + 2


def test_a_plain_langgraph_node_needs_nothing_more(chat):
    conversation, seen = chat(), []

    def answer(state):
        seen.append(conversation.fit(state["messages"]).messages)
        return {"messages": [AIMessage("Opinions differ a good deal. " * 12)]}

    graph = StateGraph(MessagesState).add_node(answer).add_edge(START, "answer").compile(checkpointer=InMemorySaver())
    for text in ["My order is A-1024.", *(f"What about round {n}?" for n in range(10))]:
        state = graph.invoke({"messages": [text]}, {"configurable": {"thread_id": "1"}})
    assert len(seen[-1]) < len(conversation.history()) == len(state["messages"]) - 1
    assert "A-1024" in seen[-1][0].text
