import dataclasses

import pytest
from anthropic.types import Usage
from openai.types import CompletionUsage
from pydantic_ai.usage import RequestUsage

from recapper.errors import BadReplyError, ModelError, ModelSetupError
from recapper.models import prompt_tokens
from recapper.text.tokens import estimate
from support.loopback import Say


@pytest.mark.parametrize(
    "usage",
    [
        100,
        {"prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 80}},
        {"input_tokens": 100, "input_tokens_details": {"cached_tokens": 80}},
        {"input_tokens": 100, "input_token_details": {"cache_read": 80}},
        {"input_tokens": 0, "cache_read_input_tokens": 100, "cache_creation_input_tokens": None},
        CompletionUsage(prompt_tokens=100, completion_tokens=5, total_tokens=105),
        Usage(input_tokens=5, output_tokens=5, cache_creation_input_tokens=15, cache_read_input_tokens=80),
        RequestUsage(input_tokens=100, cache_read_tokens=80),
        {"inputTokens": 5, "cacheWriteInputTokens": 15, "cacheReadInputTokens": 80},
        {"promptTokenCount": 100, "cachedContentTokenCount": 80},
        {"prompt_token_count": 100, "cached_content_token_count": 80},
        {"input_tokens": 100, "server_tool_use": {"web_search_requests": 0}, "iterations": [{"type": "message"}]},
    ],
)
def test_cached_tokens_are_counted_once(usage):
    assert prompt_tokens(usage) == 100


@pytest.mark.parametrize(
    "usage",
    [
        Usage(input_tokens=100, output_tokens=5, server_tool_use={"web_search_requests": 2, "web_fetch_requests": 0}),
        {"input_tokens": 100, "server_tool_use": {"web_fetch_requests": 1}},
        {"input_tokens": 100, "iterations": [{"type": "message"}, {"type": "message"}]},
        {"input_tokens": 100, "iterations": [{"type": "compaction"}]},
    ],
)
def test_a_sum_of_several_prompts_is_no_count(usage):
    assert prompt_tokens(usage) is None


@pytest.mark.parametrize("usage", [None, {}, 0, -1, True, "100", {"prompt_tokens": "many"}])
def test_no_count_is_none(usage):
    assert prompt_tokens(usage) is None


def test_reported_usage_is_priced_even_for_a_bad_reply(server, served, ask, meter):
    server.script(Say("Half", "max_tokens", {"input_tokens": 1000, "output_tokens": 100}))
    model = served("anthropic:claude-haiku-4-5")
    with pytest.raises(BadReplyError):
        ask(model)
    assert dataclasses.astuple(meter) == (1, 1000, 100, model.price(1000, 100), [], None, False)
    assert meter.cost == pytest.approx(0.0015)


def test_missing_usage_is_estimated(server, served, ask, meter):
    server.script("客户要退款。")
    ask(served(), "我的订单还没到")
    assert meter.input_tokens >= estimate("我的订单还没到")
    assert (meter.output_tokens, meter.cost) == (estimate("客户要退款。"), None)


def test_each_failure_is_logged_once(meter, caplog):
    for error in (ModelError("slow"), ModelError("slow"), ModelSetupError("key")):
        meter.fail(error)
    assert meter.errors == ["slow", "key"]
    assert [(r.name, r.levelname) for r in caplog.records] == [("recapper", "WARNING"), ("recapper", "ERROR")]
