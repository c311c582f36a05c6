"""Providers' own fields, on the way to the core and back."""

import json

import pytest
from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver

from recapper.formats.langchain.reading import to_core
from recapper.formats.langchain.restoring import from_core
from recapper.langchain import SummarizationMiddleware
from support import strict
from support.chat_models import Chat, Summariser, calling, in_turn, long_chat, thread
from support.histories import block, thinking, tool_use
from support.loopback import Loopback, Say

CALL = {"name": "write", "args": {"text": "订单"}, "id": "c1"}
CLAUDE = {"model_provider": "anthropic"}
REPLIES = {
    "plain": AIMessage("", tool_calls=[CALL]),
    "deepseek": AIMessage("", tool_calls=[CALL], additional_kwargs={"reasoning_content": "Write it."}),
    "gemini": AIMessage(
        [{"type": "text", "text": "Writing.", "extras": {"signature": "c2ln"}}],
        tool_calls=[CALL],
        additional_kwargs={"__gemini_function_call_thought_signatures__": {"c1": "c2ln"}},
    ),
    "claude": AIMessage(
        [thinking(), tool_use("c1", "write", text="订单")], tool_calls=[CALL], response_metadata=CLAUDE
    ),
    "claude, standard blocks": AIMessage(
        [{"type": "reasoning", "reasoning": "Hm.", "extras": {"signature": "c2ln"}}, {"type": "tool_call", **CALL}],
        tool_calls=[CALL],
        response_metadata=CLAUDE | {"output_version": "v1"},
    ),
    "responses": AIMessage(
        [
            {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "c2ln"},
            {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "write", "arguments": '{"text": "订单"}'},
        ],
        tool_calls=[CALL],
    ),
    "malformed": AIMessage("", invalid_tool_calls=[{"name": "write", "args": '{"text', "id": "c1", "error": None}]),
}


@tool
def write(text: str) -> str:
    """Write a text."""
    return "Written: " + "a line of the file\n" * 60


@pytest.mark.parametrize("reply", REPLIES.values(), ids=REPLIES)
def test_a_message_can_be_rebuilt_from_the_store_alone(reply):
    picture = {"type": "image", "url": "https://example.com/a.png"}
    failure = ToolMessage("No room.", tool_call_id="c1", name="write", status="error", artifact={"free": 0}, id="r")
    messages = [SystemMessage("Be brief."), HumanMessage([block("Write it."), picture], name="li"), reply, failure]
    stored = json.loads(json.dumps(to_core(messages)))

    assert not strict.faults(stored)
    assert from_core(stored, {}) == messages


@pytest.mark.parametrize("kind", [kind for kind in REPLIES if kind != "malformed"])
def test_a_shortened_call_keeps_its_signature_and_no_copy_of_the_long_arguments(kind):
    long = json.loads(REPLIES[kind].model_dump_json().replace("订单", "many words " * 3000))
    reply, model = AIMessage(**long), Chat()
    history = [HumanMessage("Write it."), reply, ToolMessage("Written.", tool_call_id="c1")]
    create_agent(model, middleware=[SummarizationMiddleware(budget=1500)]).invoke({"messages": history})

    (sent,) = (message for message in model.calls[0] if message.type == "ai")
    assert len(sent.model_dump_json()) < 15_000
    assert (sent.id, sent.additional_kwargs, sent.content[:1]) == (reply.id, reply.additional_kwargs, reply.content[:1])


@pytest.mark.parametrize("circular", [False, True])
def test_an_artifact_that_json_cannot_carry_is_left_on_its_message(circular):
    class Table:
        def __bool__(self):
            raise ValueError("The truth of a table is ambiguous.")

    artifact, model = [] if circular else Table(), Chat()
    if circular:
        artifact.append(artifact)
    result = ToolMessage("row\n" * 9000, tool_call_id="c1", artifact=artifact)
    history = [HumanMessage("Query it."), calling("query", "c1"), result]
    create_agent(model, middleware=[SummarizationMiddleware(budget=1500)]).invoke({"messages": history})

    assert len(model.calls[0][-1].text) < 5000
    assert model.calls[0][-1].artifact is artifact


@pytest.mark.parametrize("output_version", ["v0", "v1"])
def test_claude_gets_its_thinking_back_only_in_the_running_loop(output_version):
    steps = [
        Say([thinking("Old."), block("Fine.")]),
        Say([thinking("New."), tool_use("c1", "write", text="x")]),
        "Done.",
    ]
    with Loopback(*steps) as server:
        usage = {"input_tokens": 0, "output_tokens": 0}
        server.script(*(Say(getattr(step, "content", step), usage=usage) for step in steps))
        model = ChatAnthropic(model="claude-test", base_url=server.origin, api_key="x", output_version=output_version)
        middleware = SummarizationMiddleware(Summariser(), trigger=("messages", 13), keep=("messages", 4))
        agent = create_agent(model, [write], middleware=[middleware], checkpointer=InMemorySaver())
        agent.invoke({"messages": long_chat(5)}, thread())
        agent.invoke({"messages": ["Write it."]}, thread())
        model._client.close()

    sent = server.bodies[-1]["messages"]
    assert not strict.faults(sent)
    assert "Fine." in str(sent)
    assert [b for m in sent for b in m["content"] if "thinking" in b] == [thinking("New.")]


@pytest.mark.parametrize("kind", [kind for kind in REPLIES if kind != "malformed"])
def test_a_trimmed_state_stays_small_through_a_tool_loop_and_the_log_stays_whole(kind, tmp_path):
    def step(n):
        text = "many words " * 2000 if n == 9 else f"part {n}"
        return AIMessage(**json.loads(REPLIES[kind].model_dump_json().replace("c1", f"c{n}").replace("订单", text)))

    model = Chat(answer=in_turn(*map(step, range(15)), "Done.", *map(step, range(15, 25)), "Done."))
    middleware = SummarizationMiddleware(budget=2500, store=tmp_path / "store.db", trim_state=True)
    agent = create_agent(model, [write], middleware=[middleware], checkpointer=InMemorySaver())
    with middleware.memory:
        agent.invoke({"messages": [SystemMessage("Be brief."), "Write the parts."]}, thread())
        state = agent.invoke({"messages": ["Write the rest."]}, thread())["messages"]
        log = from_core(middleware.conversation(thread()).history(), {})

    assert state[0].text == "Be brief."
    assert sum(len(message.text) for message in state) < 10_000
    assert [m.text for m in log if m.type == "human"] == ["Write the parts.", "Write the rest."]
    assert [m.text for m in log if m.type == "tool"] == [write.invoke("")] * 25
    assert [m.tool_calls for m in log if m.type == "ai" and m.tool_calls] == [step(n).tool_calls for n in range(25)]
