import asyncio
import tomllib

import pytest

from recapper import Memory, ModelError, SettingsError
from recapper.evaluation import Case, Tuning
from recapper.testing import ScriptedModel
from support.scoring import fair_judge, shop_chat, summaries_in
from support.scribe import Scribe, order_chat

SHOP = [Case(shop_chat(), details=["ORD-7731"])]
STRATEGIES = {"strategy": ["window", "tiered"]}


def test_the_best_comes_first_and_its_file_loads():
    steps = []
    tuning = Tuning(SHOP * 2, STRATEGIES, budget=300, keep=("turns", 2), token_counter=lambda text: len(text) // 4)
    best, other = tuning.run(lambda *step: steps.append(step))
    assert (best.choice, best.metrics["kept"], other.metrics["kept"]) == ({"strategy": "tiered"}, 1, 0)
    assert steps == [(1, 4), (2, 4), (3, 4), (4, 4)]
    with Memory(":memory:", **tomllib.loads(best.as_toml())) as memory:
        assert (memory.settings.strategy, memory.settings.ceiling, memory.settings.kept.amount) == ("tiered", 300, 2)


def test_a_metric_that_is_better_low_can_decide():
    trials = asyncio.run(Tuning(SHOP, {"budget": [2000, 200]}, by="size").arun())
    assert [trial.choice["budget"] for trial in trials] == [200, 2000]


@pytest.mark.parametrize("how", [{"budget": 3000, "trigger": ("turns", 8), "keep": ("turns", 2)}, {"max_tokens": 80}])
def test_the_estimate_spends_nothing_says_nothing_and_is_close(how, caplog):
    scribe, judge = Scribe(), ScriptedModel(fair_judge)
    tuning = Tuning([Case(order_chat(20))], {"chunk_size": [600, 4000]}, model=scribe, judge=judge, **how)
    estimate = tuning.estimate()
    assert (scribe.calls, judge.prompts, caplog.records) == (0, [], [])
    used = [each.usage for trial in tuning.run() for each in trial.evaluations]
    assert estimate.summariser.calls == pytest.approx(scribe.calls, rel=0.3)
    assert estimate.summariser.input_tokens == pytest.approx(sum(meter.input_tokens for meter in used), rel=0.3)
    assert estimate.judge.calls == len(judge.prompts) == 3  # the points are listed once


def test_a_trial_that_the_judge_failed_on_comes_last():
    def judge(messages):
        return "?" if any("ORD-7731" in text for text in summaries_in(messages)) else fair_judge(messages)

    scored, failed = Tuning(SHOP, STRATEGIES, budget=300, judge=judge).run()
    assert (scored.choice["strategy"], scored.metrics["judge"], "judge" in failed.metrics) == ("window", 1, False)


def test_a_broken_judge_is_found_before_the_summariser_is_paid():
    scribe = Scribe()
    with pytest.raises(ModelError):
        Tuning(SHOP, STRATEGIES, budget=200, model=scribe, judge=ScriptedModel("?")).run()
    assert scribe.calls == 0


def test_values_that_clash_are_skipped():
    tuning = Tuning(SHOP, {"chunk_size": [100, 1000, 100], "chunk_overlap": [0, 200]}, budget=300, model=Scribe())
    assert [tuple(choice.values()) for choice in tuning.choices] == [(100, 0), (1000, 0), (1000, 200)]
    assert "twice chunk_overlap" in tuning.skipped[0]


@pytest.mark.parametrize(
    ("grid", "options", "message"),
    [
        ({"strategy": ["tiered", "windw"]}, {}, "not 'windw'"),
        ({"strategy": "tiered"}, {}, "list of values"),
        ({}, {}, "list of values"),
        ({"chunk_size": [100]}, {}, "would change nothing"),
        ({"summary_prompt": [None, "Sum up."]}, {"model": fair_judge}, "placeholder"),
        (STRATEGIES, {"by": "judge"}, "would not be measured"),
        (STRATEGIES, {"max_tokens": 50}, "not a summary"),
    ],
)
def test_mistakes_are_named_before_anything_runs(grid, options, message):
    with pytest.raises(SettingsError, match=message):
        Tuning(SHOP, grid, budget=300, **options)
