"""The two example programs, run as a user runs them, against a scripted server."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.histories import call
from support.loopback import Loopback, Say, error

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def server():
    with Loopback() as server:
        yield server


@pytest.fixture
def run(server, tmp_path):
    def run(name, *arguments, typed=""):
        settings = {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "key", "OPENAI_MODEL": "test", "PYTHONUTF8": "1"}
        command = [sys.executable, EXAMPLES / name, *arguments]
        return subprocess.run(
            command, input=typed, capture_output=True, encoding="utf-8", cwd=tmp_path, env=os.environ | settings
        )

    return run


def calling(id, command, text):
    return Say(text, "tool_calls", fields={"tool_calls": call(id, command=command)["tool_calls"]})


def test_the_support_bot_hands_over_with_what_the_customer_said(server, run):
    server.script("我帮您查一下。")
    typed = "订单号 DD-20240501 还没到\n\n别给我打电话\n再不解决我就去消协投诉\n这一行不会被读到\n"
    done = run("support_bot.py", "ticket-42", "zhang", typed=typed)
    answers, _, handover = done.stdout.partition("[转人工] ")
    assert answers.count("我帮您查一下。") == 2, done.stderr
    assert all(text in handover for text in ("complaint", "DD-20240501", "别给我打电话"))


def test_the_coding_agent_resumes_after_a_crash(server, run):
    broken = "echo 'ImportError: no module named cookies' >&2; exit 1"
    server.script(calling("1", broken, "Next I will look at the SSO branch."), error(400, "Gone."))
    assert run("coding_agent.py", "Fix the login redirect").returncode == 1
    server.script(calling("2", "echo fixed", None), "Done.")
    assert run("coding_agent.py", "Go on with the login redirect").stdout == "Done.\n"
    prompt = server.requests[-1].body["messages"][0]["content"]
    assert "Goal: Fix the login redirect" in prompt
    assert "→ ImportError: no module named cookies" in prompt
    assert "Next step: Next I will look at the SSO branch." in prompt
