"""Through each adapter, `carry_over=False` keeps a user's conversations apart, and the user can still be erased.

Each test also runs without the argument, to show that the model is then sent what the test looks for.
"""

import asyncio
from functools import partial

import agents
import pydantic_ai
import pytest
from agents.testing import ScriptedModel, assistant_message, function_call
from deepagents import create_deep_agent
from langchain.agents import create_agent
from pydantic_ai import messages as pai
from pydantic_ai.models.function import FunctionModel

from recapper import InputError, Memory
from recapper.langchain import SummarizationMiddleware
from recapper.openai_agents import InputFilter, Session
from recapper.pydantic_ai import Recapper
from support.chat_models import Chat, Summariser, calling, in_turn, thread

TOLD = "From now on, always answer in French. My parcel goes to 12 Rose Street."
ASKED = "Where did I say that my parcel goes last time?"
PIN = "platinum"
EARLIER = (PIN, "in French", "Rose Street")  # a pin, a rule and a statement
SEARCH = ("memory_search", {"query": "parcel"})

# Each of these runs an agent for the user ann, and returns the model's last request.
# With `call`, the model first calls that tool. With `delegated`, the model is a sub-agent's, and `text` is its brief.


def langchain(memory, name, text, call=None, *, delegated=False, user="ann", **options):
    steps = [calling(call[0], "c", **call[1])] if call else []
    brief = [calling("task", "t", description=text, subagent_type="general-purpose")] if delegated else []
    model = Chat(answer=in_turn(*brief, *steps, "Noted."))
    middleware = SummarizationMiddleware(memory=memory, user=user, **options)
    agent = (create_deep_agent if delegated else create_agent)(model, middleware=[middleware])
    agent.invoke({"messages": ["Ask a helper." if delegated else text]}, thread(name))
    return str(model.calls[-2 if delegated else -1])


def openai_agents(memory, name, text, call=None, *, delegated=False, with_session=False, **options):
    session = Session(memory, name, user="ann", **options) if with_session else None
    input_filter = session.input_filter if session else InputFilter(memory, name, user="ann", **options)
    steps = [[function_call(*call, call_id="c")]] if call else []
    model = ScriptedModel([*steps, [assistant_message("Noted.")]])
    agent = agents.Agent("helper", model=model, tools=input_filter.tools())
    if delegated:
        lead = ScriptedModel([[function_call("ask", {"input": text}, call_id="t")], [assistant_message("Done.")]])
        agent, text = agents.Agent("lead", model=lead, tools=[agent.as_tool("ask", "Ask.")]), "Ask a helper."
    config = input_filter.run_config(tracing_disabled=True)
    asyncio.run(agents.Runner.run(agent, text, session=session, run_config=config))
    return str((model.last_call.system_instructions, model.last_call.input))


def pydantic(memory, name, text, call=None, **options):
    def answer(messages, info):
        sent.append(messages)
        return pai.ModelResponse([pai.ToolCallPart(*call) if call and len(sent) == 1 else pai.TextPart("Noted.")])

    sent = []
    agent = pydantic_ai.Agent(FunctionModel(answer), capabilities=[Recapper(memory, **options)])
    asyncio.run(agent.run(text, conversation_id=name, user_id="ann"))
    return str(sent[-1])


WITH_SUB_AGENTS = {
    "middleware": langchain,
    "user function": partial(langchain, user=lambda context: "ann"),
    "filter": openai_agents,
    "session": partial(openai_agents, with_session=True),
}
ADAPTERS = WITH_SUB_AGENTS | {"capability": pydantic}


@pytest.fixture(params=ADAPTERS)
def run(request):
    return ADAPTERS[request.param]


@pytest.fixture(params=[{"carry_over": False}, {}], ids=["apart", "by default"])
def options(request):
    return request.param


@pytest.fixture
def memory(run, options):
    with Memory(":memory:", budget=8000) as memory:
        run(memory, "first", TOLD, **options)
        first = memory.conversation("first", user="ann")
        first.add({"role": "assistant", "content": "Anything else?"})  # only an answered request can be resumed
        first.pin("user.tier", PIN)
        yield memory


def earlier_in(text):
    return tuple(each for each in EARLIER if each in text)


def test_the_request_and_erasing_the_user(run, memory, options):
    assert earlier_in(run(memory, "second", ASKED, **options)) == (() if options else EARLIER)
    assert memory.erase(user="ann") == 2
    assert memory.conversations() == []


@pytest.mark.parametrize(
    "call",
    [SEARCH, ("memory_read", {"handle": "first#1"}), ("memory_resume", {"topic": "parcel"})],
    ids=lambda call: call[0],
)
def test_the_models_tools(run, memory, options, call):
    sent = run(memory, "second", "Hello.", call, **options)
    assert earlier_in(sent) == (() if options else EARLIER)


@pytest.mark.parametrize("run", WITH_SUB_AGENTS, indirect=True)
def test_a_sub_agent(run, memory, options):
    sent = run(memory, "second", ASKED, SEARCH, delegated=True, **options)
    assert "memory_search" in sent  # so it is the sub-agent's request
    assert earlier_in(sent) == (() if options else EARLIER)
    assert memory.erase(user="ann") == 3
    assert memory.conversations() == []


@pytest.mark.parametrize("queued", [False, True], ids=["thread", "queue"])
def test_a_background_job(run, memory, options, queued):
    jobs, summariser = [], Summariser()
    working = memory.using(model=summariser, background=jobs.append if queued else True, facts_every_turn=True)
    run(working, "second", "My tier has changed, and I live in Bergen now.", **options)
    for job in jobs:
        working.work(job)
    working.wait()
    assert bool(jobs) is queued
    assert "Bergen" in str(summariser.calls)
    assert bool(earlier_in(str(summariser.calls))) is not bool(options)


@pytest.mark.parametrize("run", ["session"], indirect=True)
def test_the_conversations_that_an_adapter_hands_out(memory, options):
    middleware = SummarizationMiddleware(memory=memory, user="ann", **options)
    result = create_agent(Chat(), middleware=[middleware]).invoke({"messages": ["Hello."]})
    session = Session(memory, "third", user="ann", **options)
    for chat in (middleware.conversation("second"), middleware.conversation(result), session.conversation):
        assert (chat.user, "user.tier" in str(chat.facts())) == ("ann", not options)


@pytest.mark.parametrize("value", ["false", None, lambda context: False], ids=["text", "none", "function"])
def test_only_true_or_false_is_taken(run, value):
    with Memory(":memory:", budget=8000) as memory, pytest.raises(InputError, match="carry_over must be True or False"):
        run(memory, "first", "Hello.", carry_over=value)
