"""What does not cross from one of a user's conversations into another."""

import pytest

from recapper import Memory
from support.histories import chatter


def said(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]


@pytest.fixture
def memory():
    with Memory(":memory:", budget=2000) as memory:
        first = memory.conversation("first", user="ann")
        first.add(said("My password is hunter2!x and the parcel goes to 12 Rose Street.", "Noted."))
        first.pin("user.tier", "platinum")
        yield memory


@pytest.mark.parametrize("opened", [{"user": "ann", "carry_over": False}, {}], ids=["carry_over", "no_user"])
def test_what_was_carried_over_once_is_not_sent_where_nothing_is_to_be(memory, opened):
    history = said("Where did I say that my parcel goes last time?")
    carried = str(memory.conversation("second", user="ann").fit(history).messages)
    assert "platinum" in carried
    assert "Rose Street" in carried

    history = said(history[0]["content"], "Let me look.", "Thank you.")
    assert memory.conversation("second", **opened).fit(history).messages == history


def test_the_model_reads_a_secret_only_in_the_conversation_where_it_was_said(memory):
    elsewhere = memory.conversation("second", user="ann").run_tool("memory_read", {"handle": "first#1"})
    assert "Rose Street" in elsewhere
    assert "hunter2" not in elsewhere
    assert "hunter2" in memory.conversation("first", user="ann").run_tool("memory_read", {"handle": "#1"})


@pytest.mark.parametrize("carry_over", [True, False])
def test_preparing_a_conversation_shows_its_summariser_no_more_than_a_turn_would(memory, carry_over):
    prompts = []
    writing = memory.using(model=lambda messages: prompts.append(str(messages)) or "They talked.")
    writing.load("second", chatter(60), user="ann")
    writing.prepare("second", carry_over=carry_over)
    assert prompts
    assert ("platinum" in " ".join(prompts)) == carry_over
