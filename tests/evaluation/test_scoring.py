import asyncio
from itertools import pairwise

import pytest

from recapper import InputError, Model, ModelSetupError, SettingsError, summarize
from recapper.evaluation import Case, aevaluate, evaluate, rouge
from recapper.evaluation.replay import Script
from recapper.testing import ScriptedModel
from support.loopback import Loopback, error
from support.scoring import fair_judge, shop_chat
from support.scribe import Scribe, order_chat

CASE = Case(shop_chat(), details=["ORD-7731", "Biscuit"])


def test_a_conversation_that_fits_loses_nothing():
    metrics = evaluate(Case([{"role": "system", "content": "Be brief."}, *shop_chat()]), budget=8000).metrics
    assert [metrics[name] for name in ("rouge1", "rougeL", "kept", "size", "cost")] == pytest.approx([1] * 5)
    assert (metrics["lost"], metrics["calls"], metrics["dollars"]) == (0, 0, 0)
    assert metrics["seconds"] > 0


def test_a_sliding_window_misses_the_cache_and_so_costs_more_than_sending_everything():
    messages = [{"role": ("user", "assistant")[n % 2], "content": f"Message {n}"} for n in range(11)]
    settings = {"budget": 999, "strategy": "window", "keep": ("turns", 2), "token_counter": lambda text: 6}
    metrics = evaluate(Case(messages), **settings).metrics
    # Each message is 10 tokens. Prompts have 1, 3, 3, 3, 3 and 3, and only the second begins like the one before.
    uncompacted = sum(0.1 * before + 1.25 * (now - before) for before, now in pairwise([0, *range(10, 111, 20)]))
    assert metrics["cached"] == pytest.approx(10 / 160)
    assert metrics["cost"] == pytest.approx((0.1 * 10 + 1.25 * 150) / uncompacted)


def test_a_turn_is_a_reply_however_many_items_it_has():
    roles = ["system", "user", "user", "assistant", "assistant", "system", "user", "assistant"]
    script = Script.of({"role": role, "content": role} for role in roles)
    assert (script.stops, len(script.prompt)) == ([2, 5, 6], 1)


def test_a_summary_is_scored_against_references_or_else_the_source():
    source = "The order ORD-7731 is late. The cat is asleep."
    given = evaluate(Case(source, references=["ORD-7731 is late."]), summary="ORD-7731 is late.")
    assert (given.metrics["rougeL"], given.metrics["kept"]) == (1, 1)
    assert "calls" not in given.metrics
    written = evaluate(Case(source), max_tokens=10)
    assert written.text == summarize(source, max_tokens=10).text
    assert written.rouge == rouge(written.text, source)
    assert 0 < written.metrics["size"] < 1


def test_the_summariser_and_the_judge_are_counted_apart():
    scribe = Scribe()
    result = evaluate(Case(order_chat(12)), budget=500, model=scribe, judge=fair_judge)
    assert result.metrics["calls"] == scribe.calls > 0
    assert (result.judgement.usage.calls, result.metrics["judge"]) == (2, 1)
    assert "dollars" not in result.metrics  # a function has no price


def test_a_failing_summariser_is_counted_and_a_wrongly_named_one_stops_the_replay():
    assert evaluate(Case(order_chat(12)), budget=500, model=ScriptedModel("")).metrics["errors"] > 0
    with Loopback(error(401, "Incorrect API key")) as server, pytest.raises(ModelSetupError):
        evaluate(Case(order_chat(12)), budget=500, model=Model("openai:m", base_url=server.url, api_key="wrong"))


def test_a_replay_alerts_nobody_and_queues_nothing():
    heard = []
    angry = [{"role": "user", "content": "This is your last chance. I will sue you!"}, *order_chat(12)]
    result = evaluate(Case(angry), budget=500, model=Scribe(), on_signal=heard.append, background=heard.append)
    assert (heard, result.metrics["calls"] > 0) == ([], True)


@pytest.mark.parametrize("how", [{"budget": 250}, {"max_tokens": 40}])
def test_the_async_form_gives_the_same(how):
    plain, awaited = evaluate(CASE, judge=fair_judge, **how), asyncio.run(aevaluate(CASE, judge=fair_judge, **how))
    assert (plain.text, plain.probes, plain.judgement) == (awaited.text, awaited.probes, awaited.judgement)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Case([]), "no text"),
        (lambda: Case({"role": "user"}), "list of messages"),
        (lambda: Case([{"role": "user", "content": "hi"}, {"content": "?"}]), "Message 2"),
        (lambda: Case("text", details="text"), "list of texts"),
        (lambda: Case("text", references=[" "]), "blank"),
        (lambda: evaluate(shop_chat(), budget=100), "as a Case"),
        (lambda: evaluate(Case("Plain text."), budget=100), "not a conversation"),
        (lambda: evaluate(CASE, summary="x", max_tokens=5), "not both"),
        (lambda: evaluate(CASE, budgt=100), "Did you mean 'budget'"),
        (lambda: evaluate(CASE, summary="x", jugde=fair_judge), "no setting 'jugde'"),
    ],
)
def test_mistakes_are_named(attempt, message):
    with pytest.raises((InputError, SettingsError), match=message):
        attempt()


def test_only_a_prefix_cache_serves_the_start_of_a_request_whose_rest_has_changed():
    messages = [{"role": ("user", "assistant")[n % 2], "content": f"Message {n}"} for n in range(11)]
    settings = {"budget": 999, "strategy": "window", "keep": ("turns", 2), "token_counter": lambda text: 6}
    metrics = evaluate(Case([{"role": "system", "content": "Be brief."}, *messages]), **settings).metrics
    # Prompts have 20 tokens and then 40, five times. Only the second begins with a whole earlier one.
    uncompacted = sum(0.1 * before + 1.25 * (now - before) for before, now in pairwise([0, *range(20, 121, 20)]))
    assert metrics["cost_whole"] == pytest.approx((0.1 * 20 + 1.25 * 200) / uncompacted)
    assert metrics["cost"] == pytest.approx((0.1 * 60 + 1.25 * 160) / uncompacted)


def test_the_summariser_is_billed_in_the_same_unit_as_the_prompts():
    result = evaluate(Case(order_chat(12)), budget=500, model=Scribe(), token_counter=lambda text: min(len(text), 26))
    sizes = [0, *range(30, 24 * 30, 60), 24 * 30]
    uncompacted = sum(0.1 * before + 1.25 * (now - before) for before, now in pairwise(sizes))
    spent = result.usage.input_tokens + 5 * result.usage.output_tokens
    assert 0 < result.metrics["cost_summariser"] == pytest.approx(spent / uncompacted)
