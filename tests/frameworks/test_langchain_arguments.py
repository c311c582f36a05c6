import asyncio
import sys
from dataclasses import dataclass

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware as TheirMiddleware
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages.utils import count_tokens_approximately
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from pydantic import BaseModel, Field

from recapper import AccessError, BudgetError, InputError, Memory, SettingsError
from recapper.langchain import SummarizationMiddleware
from support.chat_models import SUMMARY, Chat, Summariser, long_chat, text_in, thread


def sent(middleware, messages, **options):
    model = Chat()
    create_agent(model, middleware=[middleware], **options).invoke({"messages": messages})
    return model.calls[-1]


@pytest.mark.parametrize(
    "arguments",
    [
        {"trigger": ("messages", 30)},
        {"trigger": ("messages", 41), "keep": ("messages", 5)},
        {"trigger": ("messages", 42), "keep": ("messages", 5)},
        {"trigger": {"messages": 10, "tokens": 50_000}, "keep": ("messages", 5)},
        {"trigger": [("tokens", 50_000), ("messages", 10)], "keep": ("messages", 2)},
        {"trigger": ("tokens", 41), "keep": ("tokens", 7), "token_counter": len},
        {"trigger": ("tokens", 42), "keep": ("tokens", 7), "token_counter": len},
        {},
    ],
    ids=str,
)
def test_the_same_messages_are_kept_as_by_langchains_own(arguments):
    history = long_chat(20)
    theirs, ours = (
        sent(kind(Summariser(), **arguments), history) for kind in (TheirMiddleware, SummarizationMiddleware)
    )
    ids = {message.id for message in history}
    assert [m.id in ids and m.id for m in ours] == [m.id in ids and m.id for m in theirs]


def test_the_summary_leads_and_the_state_keeps_everything():
    model, history = Chat(), long_chat(10)
    middleware = SummarizationMiddleware(Summariser(), trigger=("messages", 10), keep={"messages": 2})
    result = create_agent(model, system_prompt="Be brief.", middleware=[middleware]).invoke({"messages": history})

    system, summary, *kept = model.calls[0]
    assert (system.type, system.text) == ("system", "Be brief.")
    assert (summary.type, summary.additional_kwargs) == ("human", {"lc_source": "summarization"})
    assert SUMMARY in summary.text
    assert [message.id for message in kept] == [message.id for message in history[-2:]]
    assert kept[0] is history[-2]
    assert kept[1].text.startswith(history[-1].text)
    assert result["messages"][:-1] == history
    assert middleware.conversation(result).summary() == SUMMARY


@pytest.mark.parametrize(
    ("profile", "arguments", "budget"),
    [
        (10_000, {}, 7000),
        (10_000, {"trigger": ("fraction", 0.8)}, 9200),
        (10_000, {"trigger": ("fraction", 1.0), "reply_tokens": 500}, 9500),
        (10_000, {"budget": 0.5}, 5000),
        (10_000, {"budget": 50_000}, 50_000),
        (10_000, {"window": 2000}, 1400),
        (None, {}, 100_000),
        (None, {"trigger": ("tokens", 200_000)}, 230_000),
    ],
)
def test_the_budget_comes_from_the_profile_and_leaves_room_for_the_trigger(profile, arguments, budget):
    model = Chat(profile={"max_input_tokens": profile} if profile else None)
    assert SummarizationMiddleware(model, **arguments).memory.settings.ceiling == budget


def test_a_name_is_resolved_by_langchain(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    settings = SummarizationMiddleware("openai:gpt-4.1", summarizer="gpt-4.1-mini").memory.settings
    assert (type(settings.model).__name__, settings.model.model_name) == ("ChatOpenAI", "gpt-4.1-mini")
    assert settings.window > 1_000_000


def test_a_counter_of_messages_sets_the_size():
    def one_a_letter(messages):
        return sum(3 + len(message.text) for message in messages)

    history = long_chat(40)
    assert sent(SummarizationMiddleware(budget=4000, token_counter=count_tokens_approximately), history) == history
    assert one_a_letter(sent(SummarizationMiddleware(budget=4000, token_counter=one_a_letter), history)) <= 4000


@pytest.mark.parametrize("name", ["trim_tokens_to_summarize", "max_tokens"])
def test_the_trim_limit_is_the_size_of_a_chunk(name):
    summariser = Summariser()
    sent(SummarizationMiddleware(summariser, trigger=("messages", 40), **{name: 300}), long_chat(40))
    rounds = [prompt.count("in round") for prompt in summariser.prompts]
    assert sum(rounds) == 31
    assert max(rounds) < 10


@pytest.mark.parametrize("form", ["function", "coroutine", "runnable", "async runnable"])
@pytest.mark.parametrize("asynchronous", [False, True])
def test_a_summarizer_gets_the_messages_that_leave(form, asynchronous):
    given = []

    def summarise(messages):
        given.extend(messages)
        return SUMMARY

    async def asummarise(messages):
        return summarise(messages)

    function = asummarise if form in ("coroutine", "async runnable") else summarise
    model, idle, history = Chat(), Summariser(), long_chat(10)
    middleware = SummarizationMiddleware(
        idle,
        trigger=("messages", 10),
        keep=("messages", 3),
        summarizer=RunnableLambda(function) if "runnable" in form else function,
    )
    agent = create_agent(model, middleware=[middleware])
    asyncio.run(agent.ainvoke({"messages": history})) if asynchronous else agent.invoke({"messages": history})

    assert given == history[:-3]
    assert SUMMARY in model.calls[0][0].text
    assert not idle.calls


def test_the_old_argument_names_work_with_a_warning():
    with pytest.warns(DeprecationWarning) as caught:
        settings = SummarizationMiddleware(Chat(), max_tokens_before_summary=900, messages_to_keep=4).memory.settings
    assert (settings.trigger, settings.keep) == (("tokens", 900), ("messages", 4))
    assert {warning.filename for warning in caught} == {__file__}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"trim_stat": True}, "Did you mean 'trim_state'"),
        ({"trim_state": True}, "needs a store"),
        ({"trim_state": True, "store": ":memory:"}, "needs a store"),
        ({"trim_state": "no"}, "True or False"),
        ({"trigger": ("fraction", 0.8)}, "window="),
        ({"keep": ("messages", 0)}, "keep takes"),
        ({"max_tokens": 0}, "max_tokens must"),
        ({"max_tokens": 500, "trim_tokens_to_summarize": 600}, "one of them"),
        ({"token_counter": lambda messages: 7}, "list of messages"),
        ({"summarizer": 3}, "summarizer must"),
        ({"memory": "chats.db"}, "store="),
        ({"store": {}}, "file path"),
        ({"user": 3}, "user must"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(SettingsError, match=message):
        SummarizationMiddleware(Chat(), **arguments)


def test_a_memory_keeps_its_own_settings_and_model():
    with Memory(":memory:", budget=1500, model=Summariser()) as memory:
        assert SUMMARY in sent(SummarizationMiddleware(memory=memory), long_chat(60))[0].text
        assert len(memory.conversations()) == 1


def test_a_user_from_the_context_has_facts_in_every_thread_and_nobody_else_does():
    @dataclass
    class Visitor:
        id: int | None

    model, middleware = Chat(), SummarizationMiddleware(budget=2000, user=lambda context: context.id)
    agent = create_agent(model, middleware=[middleware], context_schema=Visitor)
    agent.invoke({"messages": ["My name is Ingrid Solheim."]}, thread("first"), context=Visitor(7))
    agent.invoke({"messages": ["What is my name?"]}, thread("second"), context=Visitor(7))
    agent.invoke({"messages": ["What is my name?"]}, thread("third"), context=Visitor(8))

    assert ["Ingrid" in text_in(call) for call in model.calls] == [True, True, False]
    assert any("Ingrid" in fact.value for fact in middleware.conversation("second", user="7").facts())
    with pytest.raises(AccessError):
        agent.invoke({"messages": ["Hello."]}, thread("first"), context=Visitor(8))
    with pytest.raises(InputError, match="no user"):
        agent.invoke({"messages": ["Hello."]}, thread("first"), context=Visitor(None))


def test_tools_and_the_response_format_count_towards_the_budget():
    @tool(description="Look up a word. " * 400)
    def look_up(word: str) -> str:
        return word

    class Answer(BaseModel):
        text: str = Field(description="Say it well. " * 400)

    for options in ({"tools": [look_up]}, {"response_format": Answer}):
        with pytest.raises(BudgetError):
            sent(SummarizationMiddleware(budget=1500), ["Hello."], **options)


def test_recall_tools_are_offered_only_to_a_model_that_can_call_tools():
    able, unable = Chat(), Chat(profile={"tool_calling": False})
    for model in (able, unable, GenericFakeChatModel(messages=iter(["Hi."]))):
        create_agent(model, middleware=[SummarizationMiddleware(budget=1000)]).invoke({"messages": ["Hello."]})
    offered = [tool["function"]["name"] for tool in able.offered[0]]
    assert offered == [
        "memory_search",
        "memory_read",
        "memory_resume",
        "memory_remember",
    ]
    assert unable.offered == [[]]


@pytest.mark.parametrize(
    ("module", "needs"), [("langchain", "langchain"), ("openai_agents", "agents"), ("pydantic_ai", "pydantic_ai")]
)
def test_a_missing_extra_is_named(module, needs, monkeypatch):
    monkeypatch.setitem(sys.modules, needs, None)
    monkeypatch.delitem(sys.modules, f"recapper.{module}", raising=False)
    with pytest.raises(ModuleNotFoundError, match=rf"recapper\[{module.replace('_', '-')}\]"):
        __import__(f"recapper.{module}")
