import json
from datetime import timedelta

import pytest

from recapper import Memory
from recapper.notes.episodes.episode import Episode
from recapper.testing import ScriptedModel
from support.histories import assistant, chatter, step, user
from support.scribe import NoteTaker

QUIET = {"episode_events": None, "episode_on_finish": False}
LOGIN = [
    user("Fix the login redirect loop."),
    *step(1, "pytest test_login.py", "CookieError: domain mismatch\nExit code: 1", text="The cookie may be stale."),
    *step(
        2,
        "cat auth/session.py",
        "def refresh(): ...",
        text="It fails only on refresh. Next I will check the SSO branch.",
    ),
]
WRITTEN = {
    "category": "debugging",
    "summary": "The login test fails on a cookie domain mismatch.",
    "reasoning": "It fails only on refresh.",
    "action": "Ran pytest and read auth/session.py.",
    "result": "open",
    "importance": 0.9,
    "next_step": "Check the SSO branch.",
}


def task(name, time="2024-05-01T09:00:00", **metadata):
    messages = [
        user(f"Count the {name}.", metadata=metadata),
        *step(name, f"count {name}", "7"),
        assistant(f"7 {name}."),
    ]
    return [message | {"timestamp": time} for message in messages]


def ranges(conversation):
    return [(episode.start, episode.position) for episode in conversation.episodes()]


@pytest.mark.parametrize(
    ("trigger", "expected"),
    [
        ({"episode_events": 6}, [(1, 7)]),
        ({"episode_tokens": 25}, [(1, 5), (6, 11)]),
        ({"episode_on_finish": True}, [(1, 4), (5, 8), (9, 12)]),
        ({"episode_boundary": "daily"}, [(1, 8)]),
        ({"episode_boundary": timedelta(hours=2)}, [(1, 4), (5, 8)]),
        ({"episode_boundary": "daily", "episode_events": 6}, [(1, 7), (8, 8)]),
        ({}, []),
    ],
)
def test_each_trigger_ends_an_episode_and_never_between_a_call_and_its_result(chat, trigger, expected):
    conversation = chat(**QUIET | trigger)
    conversation.add([*task("cats"), *task("dogs", "2024-05-01T15:00:00"), *task("owls", "2024-05-02T09:00:00")])
    assert ranges(conversation) == ranges(conversation) == expected


def test_by_default_an_episode_is_twenty_events(chat):
    conversation = chat()
    conversation.add(chatter(25))
    assert ranges(conversation) == [(1, 20), (21, 40)]


def test_a_quoted_episode_keeps_the_cause_of_a_failure(chat):
    conversation = chat()
    conversation.add([*LOGIN, *task("cats")])
    stopped, done = conversation.episodes()
    assert (stopped.result, stopped.category, done.result) == ("open", "debugging", "success")
    assert stopped.failures == ("bash(pytest test_login.py) → CookieError: domain mismatch (#3)",)
    assert stopped.next_step == "Next I will check the SSO branch."
    assert [conversation.read(handle) for handle in stopped.events] == LOGIN
    assert stopped.importance > done.importance
    assert done.start_time.hour == done.end_time.hour == 9


@pytest.mark.parametrize(
    ("summaries", "writer"),
    [([], "model"), (["Ticket AB-991 is fixed."], "model"), (["Ticket AB-991 is fixed."] * 2, "quoting")],
)
def test_a_model_writes_an_episode_which_is_checked_repaired_or_replaced(chat, summaries, writer):
    replies = [json.dumps(WRITTEN | {"summary": summary}) for summary in summaries]
    conversation = chat(model=ScriptedModel(*replies, json.dumps(WRITTEN), '{"claims": []}'))
    conversation.add([*LOGIN, user("Leave that, and count the cats.")])
    (episode,) = conversation.episodes()
    assert episode.writer == writer
    assert ({name: getattr(episode, name) for name in WRITTEN} == WRITTEN) == (writer == "model")
    assert "CookieError" in episode.failures[0]


def test_episodes_are_searched_with_filters_and_ranked(chat):
    conversation = chat()
    failing = [user("Count the cats again."), *step(1, "count cats", "Error: they moved"), assistant("I cannot.")]
    conversation.add([*task("cats", team="a"), *task("dogs"), *task("cats", "2024-06-01T09:00:00", team="b"), *failing])

    def found(query="cats", **filters):
        return [episode.start for episode in conversation.episodes(query, **filters)]

    assert found(result="success") == [9, 1]
    assert found(min_importance=0.5) == found(result="failure") == found("", category="debugging") == [13]
    assert found(metadata={"team": "a"}) == found(until="2024-05-15") == [1]
    assert len(found(limit=1)) == 1


def test_a_model_writes_no_episode_until_one_is_asked_for_or_a_trigger_is_set(chat):
    history = [*LOGIN, *task("cats"), *chatter(60), user("ok")]
    unasked, triggered = chat(model=NoteTaker("", "")), chat(model=NoteTaker("", ""), episode_events=30)
    assert "Episode" not in unasked.fit(history).report.memory
    assert unasked.notes(Episode) == []
    assert unasked.episodes()[0].goal == "Fix the login redirect loop."
    triggered.fit(history)
    assert triggered.notes(Episode)[0].goal == "Fix the login redirect loop."


def test_consolidation_merges_or_retires_minor_episodes_and_spares_open_ones(chat):
    conversation, history = chat(), [*task("cats"), *task("dogs"), *LOGIN, *task("owls")]
    conversation.add(history)
    assert len(conversation.episodes()) == 4
    assert conversation.consolidate(below=1.1) == 2
    merged, stopped = conversation.episodes()
    assert (merged.start, merged.position, merged.summary, stopped.result) == (1, 8, "7 cats. / 7 dogs.", "open")
    assert conversation.consolidate(below=1.1) == 0
    assert conversation.history() == history


def test_a_task_stopped_midway_resumes_after_other_work_and_a_restart(store):
    with Memory(store, budget=800) as memory:
        friday = memory.conversation("friday", user="lin")
        for message in [*task("cats"), *LOGIN, *task("dogs"), user("Rename the invoice export."), *step(9, "ls", "a")]:
            friday.add(message)
            friday.context()
    with Memory(store, budget=800) as memory:
        monday = memory.conversation("monday", user="lin")
        monday.add(user("Where were we with the login bug?"))
        assert monday.resume("login bug").text == (
            "Goal: Fix the login redirect loop.\n"
            "Where work stopped: It fails only on refresh. Next I will check the SSO branch."
            " | bash(cat auth/session.py)\n"
            "Tried and failed:\n"
            "- bash(pytest test_login.py) → CookieError: domain mismatch (friday#7)\n"
            "Next step: Next I will check the SSO branch."
        )
        assert monday.resume().goal == "Rename the invoice export."
        assert monday.resume("kubernetes") is None
        assert memory.conversation("other", user="wang").resume("login") is None


def test_a_task_taken_up_again_in_other_words_is_one_task(chat):
    conversation = chat()
    again = [user("Back to the login redirect."), *step(3, "patch sso", "Error: read-only", text="Let me try SSO.")]
    conversation.add([*LOGIN, *task("cats"), *again, *task("dogs")])
    briefing = conversation.resume("login redirect")
    assert (briefing.goal, briefing.next_step) == ("Fix the login redirect loop.", "Let me try SSO.")
    assert len(briefing.failures) == 2


def test_an_episode_quoted_while_the_model_was_down_can_be_redone(chat):
    conversation = chat(model=ScriptedModel(RuntimeError("down"), json.dumps(WRITTEN), '{"claims": []}'))
    conversation.add([*LOGIN, user("Leave that, and count the cats.")])
    assert [episode.writer for episode in conversation.episodes()] == ["quoting"]
    assert conversation.redo() == 1
    assert [episode.summary for episode in conversation.episodes()] == [WRITTEN["summary"]]


def test_a_new_task_is_not_briefed_on_another_that_shares_only_common_words(chat):
    conversation = chat()
    conversation.add(
        [user("Fix the login bug"), *step(1, "pytest", "Error: x"), user("修复导出的问题"), *step(2, "make", "")]
    )
    assert conversation.resume("Fix the payment bug") is conversation.resume("修复支付的问题") is None
    assert conversation.resume("继续导出").goal == "修复导出的问题"


def test_a_reply_about_unfinished_work_goes_on_with_its_task(chat):
    conversation = chat()
    conversation.add([*LOGIN, assistant("Still failing. Shall I retry?"), user("Yes, try the second approach")])
    conversation.add(step(3, "pytest -k b", "Error: clock skew", text="Next I will check the clock."))
    briefing = conversation.resume("login redirect")
    assert (briefing.goal, briefing.next_step) == ("Fix the login redirect loop.", "Next I will check the clock.")
