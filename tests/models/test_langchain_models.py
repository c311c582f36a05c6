import asyncio

import pytest
from langchain_core.exceptions import ContextOverflowError, ModelAuthenticationError
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableLambda
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph

from recapper.errors import BadReplyError, ModelOverflowError, ModelSetupError
from recapper.flow import arun, run
from recapper.models import Meter, Model
from recapper.testing import ScriptedModel
from support.loopback import Raw

HELLO = [{"role": "user", "content": "Hello"}]


def answering(message, **fields):
    return GenericFakeChatModel(messages=iter([message]), **fields)


def test_text_usage_and_window_are_read(ask, meter):
    content = [{"type": "reasoning", "reasoning": "Let me see."}, {"type": "text", "text": "Done."}]
    usage = {"input_tokens": 11, "output_tokens": 7, "total_tokens": 18}
    model = Model(answering(AIMessage(content, usage_metadata=usage), profile={"max_input_tokens": 9000}))
    assert ask(model) == "Done."
    assert (meter.input_tokens, meter.output_tokens, model.window) == (11, 7, 9000)


@pytest.mark.parametrize(
    "metadata",
    [
        {"finish_reason": "MAX_TOKENS"},
        {"stop_reason": "refusal"},
        {"done_reason": "length"},
        {"status": "incomplete", "incomplete_details": {"reason": "reasoning_deadline_exceeded"}},
    ],
)
def test_unfinished_replies_are_refused(metadata, ask):
    with pytest.raises(BadReplyError):
        ask(Model(answering(AIMessage("The number", response_metadata=metadata))))


@pytest.mark.parametrize(
    ("raised", "kind"), [(ContextOverflowError(), ModelOverflowError), (ModelAuthenticationError(), ModelSetupError)]
)
def test_langchains_errors_are_recognised(raised, kind, ask):
    with pytest.raises(kind):
        ask(Model(RunnableLambda(ScriptedModel(raised))))


@pytest.mark.parametrize("is_async", [False, True])
def test_the_call_stays_out_of_the_users_stream(is_async):
    summariser, chat = Model(answering("Private")), answering("Public")
    summary = summariser.complete(HELLO, max_tokens=10, meter=Meter())

    def node(state):
        assert run(summary) == "Private"
        return {"messages": [chat.invoke(HELLO)]}

    async def async_node(state):
        assert await arun(summary) == "Private"
        return {"messages": [await chat.ainvoke(HELLO)]}

    graph = StateGraph(MessagesState).add_node("n", async_node if is_async else node).add_edge(START, "n").compile()

    async def streamed():
        events = graph.astream_events({"messages": HELLO})
        return [event["data"]["chunk"] async for event in events if event["event"] == "on_chat_model_stream"]

    chunks = (
        asyncio.run(streamed())
        if is_async
        else [c for c, _ in graph.stream({"messages": HELLO}, stream_mode="messages")]
    )
    assert "".join(chunk.content for chunk in chunks) == "Public"


@pytest.fixture
def responses_model(server):
    return Model(ChatOpenAI(model="test", base_url=server.url, api_key="sk-secret", use_responses_api=True))


def response(status, **fields):
    content = [{"type": "output_text", "text": "The number is 138", "annotations": []}]
    output = [{"type": "message", "id": "msg_1", "role": "assistant", "status": status, "content": content}]
    return Raw(
        200, {"id": "resp_1", "object": "response", "model": "test", "status": status, "output": output} | fields
    )


@pytest.mark.parametrize("reason", ["max_output_tokens", "reasoning_deadline_exceeded", "content_filter"])
def test_only_a_complete_reply_of_the_responses_api_is_used(reason, server, responses_model):
    server.script(response("completed"), response("incomplete", incomplete_details={"reason": reason}))
    assert run(responses_model.complete(HELLO, max_tokens=10, meter=Meter())) == "The number is 138"
    with pytest.raises(BadReplyError):
        run(responses_model.complete(HELLO, max_tokens=10, meter=Meter()))


TOO_LONG = {"code": "server_error", "message": "Your input exceeds the context window of this model."}


@pytest.mark.parametrize("step", [Raw(400, {"error": TOO_LONG}), response("failed", error=TOO_LONG)])
def test_an_overflow_of_the_responses_api_is_recognised(step, server, responses_model):
    server.script(step)
    with pytest.raises(ModelOverflowError):
        run(responses_model.complete(HELLO, max_tokens=10, meter=Meter()))
    assert [request.path for request in server.requests] == ["/v1/responses"]
