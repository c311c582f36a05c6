from dataclasses import replace

import pytest

from recapper import InputError, SettingsError
from recapper.evaluation import Case, Gate, baseline_of, evaluate
from recapper.testing import ScriptedModel
from support.scoring import fair_judge, shop_chat

CASE = Case(shop_chat(), "shop", ["ORD-7731", "Biscuit"])
GOOD, WORSE = (evaluate(CASE, summary=text) for text in ("ORD-7731 and Biscuit", "ORD-7731 and a cat"))


def scoring(**metrics):
    return [replace(GOOD, metrics=metrics)]


def test_thresholds_include_their_ends():
    gate = Gate({"ROUGE-L": 0.25}, {"cost": 1})
    assert gate.failures(scoring(rougeL=0.25, cost=1)) == []
    assert gate.failures(scoring(rougeL=0.2499, cost=1.5)) == [
        "shop: rougeL is 0.2499, below the minimum of 0.25.",
        "shop: cost is 1.5, above the maximum of 1.",
    ]


def test_a_baseline_names_the_metric_and_the_details_that_got_worse():
    failures = Gate(baseline=baseline_of([GOOD])).failures([WORSE])
    assert "shop: kept fell from 1 to 0.5, beyond the tolerance of 5%. Left the context: Biscuit." in failures
    assert "shop: lost rose from 0 to 0.5, beyond the tolerance of 5%. Newly lost: Biscuit." in failures


def test_the_tolerance_is_a_share_and_only_worse_counts():
    saved = baseline_of(scoring(rougeL=1 / 3, calls=100, seconds=1, size=0.1))
    assert Gate(baseline=saved, tolerance=0).failures(scoring(rougeL=1 / 3, calls=100, seconds=99, size=0.5)) == []
    gate = Gate(baseline=saved, tolerance=0.1)
    assert gate.failures(scoring(rougeL=0.3, calls=110)) == gate.failures(scoring(rougeL=0.9, calls=1)) == []
    assert len(gate.failures(scoring(rougeL=0.29, calls=111))) == 2


def test_what_was_not_measured_does_not_pass():
    judged, failed = (evaluate(CASE, summary=GOOD.text, judge=judge) for judge in (fair_judge, ScriptedModel("?")))
    for gate in (Gate({"judge": 1}), Gate(baseline=baseline_of([judged]))):
        assert gate.failures([failed]) == ["shop: judge was not measured. The reply holds no JSON."]
        assert gate.failures([GOOD]) == ["shop: judge was not measured."]
    with pytest.raises(InputError, match="judge failed"):
        baseline_of([failed])


@pytest.mark.parametrize(
    ("baseline", "message"),
    [
        ("", "not valid JSON"),
        ("[]", "not one that"),
        ('{"results": {"other": {}}}', "nothing for shop, only for: other"),
        ('{"results": {"shop": {"metrics": {}, "probes": []}}}', "must be numbers"),
        ('{"results": {"shop": {"metrics": {"kept": NaN}, "probes": []}}}', "must be numbers"),
    ],
)
def test_an_unusable_baseline_is_an_error(baseline, message):
    with pytest.raises(InputError, match=message):
        Gate(baseline=baseline).failures([GOOD])


@pytest.mark.parametrize("given", [{"at_least": {"bleu": 1}}, {"at_most": {"cost": float("nan")}}, {"tolerance": 5}])
def test_a_gate_that_could_not_fail_is_refused(given):
    with pytest.raises(SettingsError):
        Gate(**given)
