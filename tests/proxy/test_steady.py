"""Between compactions, each request that the provider gets begins with the whole of the one before."""

import pytest

from recapper.formats.marks import unmarked
from support.histories import assistant, block, user
from support.steady import PAST, TURNS, assert_steady

MARK = {"cache_control": {"type": "ephemeral"}}
APIS = {
    "chat": lambda proxy, history: proxy.chat(history),
    "responses": lambda proxy, history: proxy.openai.responses.create(model="m", input=history),
    "anthropic": lambda proxy, history: proxy.anthropic.messages.create(model="m", max_tokens=9, messages=history),
}


@pytest.mark.parametrize("api", APIS)
def test_excerpts_stay_in_the_turns_after_a_recall(proxy, provider, api):
    history = list(PAST)
    for text in TURNS:
        APIS[api](proxy, [*history, user(text)])
        history += [user(text), assistant("ok")]
    assert_steady([request.messages for request in provider.requests])


def test_cache_marks_reach_the_provider_where_the_caller_has_them_now(proxy, provider):
    history, prompt = list(PAST), [block("Be brief.") | MARK]
    tools = [{"name": "bash", "input_schema": {"type": "object"}} | MARK]
    for text in TURNS:
        messages = [*history, user([block(text) | MARK])]
        proxy.anthropic.messages.create(model="m", max_tokens=9, system=prompt, tools=tools, messages=messages, **MARK)
        history += [user([block(text)]), assistant("ok")]

        body = provider.last.body
        assert (body["system"], body["tools"], body["cache_control"]) == (prompt, tools, MARK["cache_control"])
        assert body["messages"][-1]["content"][0] == block(text) | MARK
        assert provider.last.raw.count(b"cache_control") == 4
    assert_steady([unmarked(request.messages) for request in provider.requests])
