import json
from pathlib import Path

import pytest

from recapper import Memory, load_settings
from support.loopback import HANG, Loopback
from support.scoring import fair_judge
from support.scribe import Scribe, order_chat

pytestmark = pytest.mark.usefixtures("folder")
EVAL = ("eval", "chat.json", "--details", "details.txt")
TUNE = ("tune", "chat.json", "--budget", 300)


def test_eval_prints_scores_beside_their_cost_and_says_what_left(recapper):
    status, out, _ = recapper(*EVAL, "--budget", 300, "--strategy", "window")
    assert status == 0
    assert {"rougeL", "kept", "size", "cost", "calls", "seconds"} < set(out.splitlines()[0].split())
    assert "search  ORD-7731 (said in #1, left at turn 11)" in out


def test_a_change_for_the_worse_fails_the_build_and_keeps_the_baseline(recapper):
    assert recapper(*EVAL, "--budget", 300, "--save-baseline", "base.json").code == 0
    saved, gated = Path("base.json").read_text(), (*EVAL, "--budget", 300, "--baseline", "base.json")
    assert recapper(*gated, "--tolerance", 0, "--min", "kept=0.5").code == 0
    status, out, err = recapper(*gated, "--strategy", "window", "--json", "--save-baseline", "base.json")
    report = json.loads(out)
    assert (status, report["passed"], Path("base.json").read_text()) == (3, False, saved)
    assert "FAILED chat.json: kept fell" in err
    assert any("Left the context: ORD-7731" in failure for failure in report["failures"])
    assert report["results"]["chat.json"]["probes"][0]["left"] == 11


def test_a_summary_of_a_document_against_a_reference(recapper):
    Path("doc.txt").write_text("会议决定周五发布新版本。预算是 3000 元。", encoding="utf-8-sig")
    Path("summary.txt").write_text("周五发布。\r\n", encoding="utf-8-sig")
    arguments = ("eval", "doc.txt", "--summary", "summary.txt", "--min", "rougeL=0.9")
    assert recapper(*arguments, "--reference", "summary.txt").code == 0
    assert "doc.txt: rougeL is 0.4, below the minimum of 0.9." in recapper(*arguments).err


def test_the_judge_and_a_comparison_through_a_server(recapper):
    Path("old.txt").write_text("They chatted about the weather, gardens, football and many other things.")
    Path("new.txt").write_text("Order ORD-7731.")
    with Loopback(lambda body: fair_judge(body["messages"])) as server:
        judged = (*EVAL, "--summary", "new.txt", "--judge", "openai:m", "--judge-base-url", server.url)
        out = recapper(*judged, "--against", "old.txt").out
        assert "The judge gives 3 of 5. I counted." in out
        assert "missing       The cat is called Biscuit." in out
        assert "this result wins, in both orders" in out
        server.script("No.")
        status, out, err = recapper(*judged, "--min", "judge=1")
    assert (status, "The judge failed" in out, "judge was not measured" in err) == (3, True, True)


def test_the_judge_keeps_to_the_timeout_in_the_settings_file(recapper):
    Path("settings.toml").write_text("budget = 300\ntimeout = 0.2")
    with Loopback(HANG) as server:
        out = recapper(*EVAL, "--config", "settings.toml", "--judge", "openai:m", "--judge-base-url", server.url).out
    assert "openai:m timed out" in out


def test_users_text_cannot_drive_the_terminal(recapper):
    Path("chat.json").write_text(json.dumps([{"role": "user", "content": "see \x1b[2Jthis"}]))
    Path("details.txt").write_text("\x1b[2Jthis")
    assert "\\u001b[2Jthis" in recapper(*EVAL, "--summary", "chat.json").out


def test_tune_writes_a_file_that_the_library_and_the_commands_load(recapper):
    status, out, err = recapper(*TUNE, "--details", "details.txt")
    rows = [line.split()[0] for line in out.splitlines()]
    assert (status, len(rows), rows[-1], "Done 4 of 4." in err) == (0, 5, "window", True)
    with Memory(":memory:", **load_settings("recapper.toml")) as memory:
        assert memory.settings.strategy == rows[1]
    assert recapper(*EVAL, "--config", "recapper.toml", "--min", "kept=0.5").code == 0
    assert "--force" in recapper(*TUNE).refusal


def test_tune_asks_before_it_spends_and_every_axis_reaches_the_model(recapper):
    Path("chat.json").write_text(json.dumps(order_chat(4)))
    Path("mine.md").write_text('Say "what" matters, in brief:\r\n{messages}\r\n')
    scribe = Scribe()
    with Loopback(lambda body: scribe(body["messages"])) as server:
        grid = ("--chunk-size", "400", "--overlap", "0,100", "--temperature", "0,0.5", "--template", "mine.md")
        arguments = ("tune", "chat.json", "--max-tokens", 60, "--model", "openai:m", "--base-url", server.url, *grid)
        status, _, err = recapper(*arguments, stdin="n\n")
        assert (status, server.requests, Path("recapper.toml").exists()) == (1, [], False)
        assert "Estimate for the summariser:" in err
        status, out, _ = recapper(*arguments, "--template", "default", "--json", "--yes")
    trials = json.loads(out)["trials"]
    assert (status, len(trials)) == (0, 8)
    assert {body["temperature"] for body in server.bodies} == {0, 0.5}
    assert {prompt.startswith('Say "what"') for prompt in scribe.prompts} == {True, False}
    best = {name: value for name, value in trials[0]["choice"].items() if value is not None}
    assert load_settings("recapper.toml") == {"model": "openai:m", "base_url": server.url, **best}


def test_the_estimate_has_a_price_where_the_model_has_one(recapper):
    Path("chat.json").write_text(json.dumps(order_chat(12)))
    with Loopback() as server:
        err = recapper(
            *TUNE, "--strategy", "tiered", "--model", "openai:gpt-4o", "--base-url", server.url, stdin="n\n"
        ).err
    assert float(err.partition("$")[2].partition(".\n")[0]) > 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (EVAL, "Give --budget"),
        ((*EVAL, "--budget", 300, "--max-tokens", 50), "only one"),
        ((*EVAL, "--budget", 300, "--min", "rougeL"), "METRIC=NUMBER"),
        ((*EVAL, "--budget", 300, "--against", "details.txt"), "give --judge"),
        ((*EVAL, "--budget", 300, "--details", "details.txt"), "once for each log"),
        ((*EVAL, "--budget", 300, "--save-baseline", "chat.json"), "is not a baseline"),
        ((*EVAL, "--budget", 300, "--baseline", "chat.json"), "not one that"),
        (("eval", "nowhere.json", "--budget", 300), "cannot be read"),
        ((*TUNE, "--chunk-size", "big"), "whole numbers"),
        ((*TUNE, "--temperature", "0,1"), "Name a model"),
        ((*TUNE, "--output", "no/such.toml"), "folder that exists"),
    ],
)
def test_mistakes_are_named(arguments, message, recapper):
    assert message in recapper(*arguments).refusal
