"""Through each adapter, a request between compactions begins with the whole of the one before."""

import asyncio

import agents
import pydantic_ai
import pytest
from agents.testing import ScriptedModel, assistant_message
from langchain.agents import create_agent
from langchain_core.messages import HumanMessage, convert_to_openai_messages
from langgraph.checkpoint.memory import InMemorySaver
from pydantic_ai import messages as pai
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from recapper import Memory
from recapper.langchain import SummarizationMiddleware
from recapper.openai_agents import InputFilter, Session
from recapper.pydantic_ai import Recapper
from support.chat_models import Chat, Summariser, thread
from support.histories import assistant, block, user
from support.loopback import Loopback
from support.steady import BUDGET, PAST, TURNS, assert_steady

MARK = {"cache_control": {"type": "ephemeral"}}


@pytest.fixture
def memory():
    with Memory(":memory:", budget=BUDGET) as memory:
        yield memory


@pytest.mark.parametrize("trim_state", [False, True])
@pytest.mark.parametrize("marked", [False, True])
def test_langchain(tmp_path, trim_state, marked):
    model = Chat()
    middleware = SummarizationMiddleware(
        Summariser(), store=tmp_path / "store.db", budget=BUDGET, trim_state=trim_state
    )
    agent = create_agent(model, middleware=[middleware], checkpointer=InMemorySaver())
    with middleware.memory:
        for turn, text in enumerate(TURNS):
            asked = HumanMessage([block(text) | MARK] if marked else text)
            agent.invoke({"messages": [asked] if turn else [*PAST, asked]}, thread())
            assert not marked or model.calls[-1][-1].content[0] == block(text) | MARK
    assert_steady([convert_to_openai_messages(messages, text_format="block") for messages in model.calls])


@pytest.mark.parametrize("with_session", [False, True])
def test_openai_agents(memory, with_session):
    model = ScriptedModel([[assistant_message("Noted.", item_id=f"msg_{n}")] for n in range(len(TURNS))])
    agent, session = agents.Agent("helper", model=model), Session(memory, "c") if with_session else None
    input_filter = session.input_filter if session else InputFilter(memory, "c")
    config = agents.RunConfig(call_model_input_filter=input_filter, tracing_disabled=True)

    async def talk():
        held = list(PAST)
        for text in TURNS:
            result = await agents.Runner.run(agent, [*held, user(text)], run_config=config, session=session)
            held = [] if session else result.to_input_list()

    asyncio.run(talk())
    assert_steady([call.input for call in model.calls])


def for_pydantic_ai(messages):
    return [
        pai.ModelRequest([pai.UserPromptPart(message["content"])])
        if message["role"] == "user"
        else pai.ModelResponse([pai.TextPart(message["content"])])
        for message in messages
    ]


def test_pydantic_ai(memory):
    async def talk():
        provider, held = OpenAIProvider(base_url=server.url, api_key="unused"), for_pydantic_ai(PAST)
        async with provider.client:
            agent = pydantic_ai.Agent(OpenAIChatModel("stand-in", provider=provider), capabilities=[Recapper(memory)])
            for text in TURNS:
                held = (await agent.run(text, message_history=held)).all_messages()

    with Loopback("Noted.") as server:
        asyncio.run(talk())
    assert_steady([body["messages"] for body in server.bodies])


def test_a_cache_point_of_pydantic_ai_stays_where_the_caller_has_it(memory):
    requests, held, point = [], list(PAST), pai.CachePoint(ttl="1h")

    def answer(messages, info):
        contents = [part.content for message in messages for part in message.parts]
        assert contents[-1][:2] == [TURNS[len(requests)], point]
        items = [[each] if isinstance(each, str) else each for each in contents]
        assert sum(each.count(point) for each in items) == 1
        requests.append([[item for item in each if item != point] for each in items])
        return pai.ModelResponse([pai.TextPart("Noted.")])

    agent = pydantic_ai.Agent(FunctionModel(answer), capabilities=[Recapper(memory)])
    for text in TURNS:
        asyncio.run(agent.run([text, point], message_history=for_pydantic_ai(held), conversation_id="c"))
        held += [user(text), assistant("Noted.")]
    assert_steady(requests)
