import json

import pytest

from recapper import Memory

STORE = ("--store", "chats.db")
READERS = [("search", "order"), ("facts",), ("events",), ("episodes",), ("resume",), ("handover",)]


def record(action, minute, **payload):
    return {"action_type": action, "timestamp": f"2024-05-08T09:{minute:02}:00+00:00", "payload": payload}


TASK = [
    record("USER_INPUT", 0, text="Fix the invoice export."),
    record("TOOL_CALL", 1, call_id="1", tool="bash", arguments={"command": "pytest tests/test_invoice.py"}),
    record("TOOL_ERROR", 2, call_id="1", output="KeyError: 'currency'"),
]
FINISHED = [
    record("USER_INPUT", 10, text="Rename the logo file."),
    record("TOOL_CALL", 11, call_id="2", tool="bash", arguments={"command": "mv a.png logo.png"}),
    record("TOOL_RESULT", 12, call_id="2", output="ok"),
    record("MODEL_OUTPUT", 13, text="The logo is renamed."),
    record("TASK_END", 14),
]


@pytest.fixture
def memory(recapper):
    with Memory("chats.db", budget=1000, episode_events=3) as memory:
        for name, user, said, day in [
            ("monday", "lin", "我的订单号是 DD-20481，不要给我打电话。", 6),
            ("friday", "lin", "订单 DD-77001 的发票\x1b[2J还没开。", 10),
            ("other", "wang", "我的订单号是 DD-99999。", 7),
        ]:
            message = {"role": "user", "content": said, "timestamp": f"2024-05-{day:02}T09:00:00+00:00"}
            memory.conversation(name, user=user).add(message)
        memory.conversation("monday", user="lin").pin("user.city", "朝阳")
        memory.conversation("monday", user="lin").correct("user.city", "海淀")
        memory.conversation("invoice", user="dev").record(TASK)
        memory.conversation("invoice", user="dev").episodes()
        memory.using(episode_events=20).conversation("logo", user="dev").record(FINISHED)
        yield memory


@pytest.mark.parametrize("command", READERS)
def test_what_is_unknown_is_an_error_and_is_not_created(command, recapper, memory, tmp_path):
    before = memory.conversations()
    assert "no conversation 'mondya'" in recapper(*command, *STORE, "--conversation", "mondya").refusal
    assert "'friday'" in recapper(*command, *STORE, "--conversation", "new", "--user", "lin").refusal
    assert "DD-9" not in recapper(*command, *STORE, "--conversation", "other", "--user", "lin").refusal
    assert "'nobody'" in recapper(*command, *STORE, "--conversation", "other", "--user", "nobody").refusal
    assert "no store" in recapper(*command, "--store", "chast.db", "--conversation", "monday").refusal
    assert memory.conversations() == before
    assert not (tmp_path / "chast.db").exists()


def test_with_no_name_the_latest_are_suggested(recapper, memory):
    assert "--user. The latest are 'logo', 'invoice'" in recapper("facts", *STORE).refusal


@pytest.mark.parametrize(
    ("options", "sources"),
    [
        (["--conversation", "monday"], {"monday#1"}),
        (["--user", "lin"], {"monday#1", "friday#1"}),
        (["--user", "lin", "--since", "2024-05-08"], {"friday#1"}),
        (["--user", "lin", "--until", "2024-05-08"], {"monday#1"}),
        (["--user", "lin", "--kind", "episode"], set()),
    ],
)
def test_search_keeps_to_its_scope_and_filters(options, sources, recapper, memory):
    assert {hit["source"] for hit in recapper("search", "订单", *STORE, *options, "--json").json} == sources


def test_search_prints_the_source_the_time_and_the_speaker(recapper, memory, monkeypatch):
    monkeypatch.setenv("RECAPPER_STORE", "chats.db")
    ran = recapper("search", '发票" OR (*', "--user", "lin", "--limit", 1)
    assert ran.out == "friday#1 [2024-05-10 09:00] user: 订单 DD-77001 的发票\\u001b[2J还没开。\n"
    assert recapper("search", "zebra", "--user", "lin") == (0, "", "Nothing was found.\n")
    assert "kind must be" in recapper("search", "a", "--user", "lin", "--kind", "note").refusal


def test_facts_as_lines_records_and_nested_json(recapper, memory):
    out = recapper("facts", *STORE, "--user", "lin").out
    assert all(words in out for words in ("user.city: 海淀 (was: 朝阳)", "DD-20481", "DD-77001", "不要给我打电话"))
    assert "DD-99999" not in out
    assert recapper("facts", *STORE, "--user", "lin", "--nested").json["user"] == {"city": "海淀"}
    [city] = (fact for fact in recapper("facts", *STORE, "--user", "lin", "--json").json if fact["pinned"])
    assert (city["key"], city["value"], city["history"]) == ("user.city", "海淀", ["朝阳"])


@pytest.mark.parametrize("flags", [[], ["--lines"]])
def test_events_go_out_and_come_back_the_same(flags, recapper, memory):
    exported = recapper("events", *STORE, "--conversation", "invoice", *flags).out
    copy = ("events", "--store", "copy.db", "--conversation", "copy")
    assert recapper(*copy, "--import", "-", stdin=exported).out == "Events added to 'copy': 3\n"
    assert recapper(*copy).json == TASK


def test_messages_are_exported_as_events(recapper, memory):
    [event] = recapper("events", *STORE, "--conversation", "other").json
    assert (event["action_type"], event["payload"]) == ("USER_INPUT", {"text": "我的订单号是 DD-99999。"})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (json.dumps([*TASK, {"payload": {}}]), "Event 4"),
        (json.dumps([TASK[0] | {"timestamp": "last week"}]), "Event 1"),
        (json.dumps(TASK[0]) + "\n{oops", "Line 2"),
        ("", "no events"),
    ],
)
def test_a_bad_file_of_events_adds_nothing(text, cause, recapper, tmp_path):
    assert cause in recapper("events", *STORE, "--conversation", "a", "--import", "-", stdin=text).refusal
    assert not list(tmp_path.iterdir())


def test_events_cannot_be_added_to_another_users_conversation(recapper, memory):
    args = ("events", *STORE, "--conversation", "other", "--user", "lin", "--import", "-")
    assert "does not belong" in recapper(*args, stdin=TASK).refusal


@pytest.mark.parametrize(
    ("options", "goals"),
    [
        ([], ["Fix the invoice export.", "Rename the logo file."]),
        (["invoice"], ["Fix the invoice export."]),
        (["logo"], ["Rename the logo file."]),
        (["--limit", 1], ["Rename the logo file."]),
        (["--result", "success"], ["Rename the logo file."]),
    ],
)
def test_episodes_across_a_users_conversations(options, goals, recapper, memory):
    assert [each["goal"] for each in recapper("episodes", *options, *STORE, "--user", "dev", "--json").json] == goals


def test_an_episode_names_its_events_and_what_failed(recapper, memory):
    args = ("episodes", *STORE, "--conversation", "invoice")
    assert recapper(*args).out.startswith("invoice#1-3 [")
    [episode] = recapper(*args, "--json").json
    assert (episode["events"][-1], episode["end_time"]) == ("invoice#3", TASK[-1]["timestamp"])
    assert "KeyError" in episode["failures"][0]


def test_a_model_writes_the_episodes_that_are_due(recapper, memory, model):
    [episode] = recapper("episodes", *STORE, "--conversation", "logo", "--json", *model).json
    assert (episode["writer"], episode["summary"]) == ("model", "Work went on.")


def test_a_wrong_model_fails_episodes(recapper, memory, wrong_model):
    assert "openai:test" in recapper("episodes", *STORE, "--user", "dev", *wrong_model).refusal


@pytest.mark.parametrize("topic", [[], ["the invoice bug"]])
def test_resume_picks_the_task_that_was_left(topic, recapper, memory):
    out = recapper("resume", *topic, *STORE, "--user", "dev").out
    assert out.startswith("Goal: Fix the invoice export.\n")
    assert "KeyError: 'currency'" in out
    assert recapper("resume", *topic, *STORE, "--user", "dev", "--json").json["goal"] == "Fix the invoice export."


def test_resume_says_when_nothing_matches(recapper, memory):
    assert "No task matches 'invoice'" in recapper("resume", "invoice", *STORE, "--user", "wang").refusal


def test_handover_briefs_a_person_on_the_latest_ticket(recapper, memory):
    fields = recapper("handover", *STORE, "--conversation", "friday", "--user", "lin", "--json").json
    assert [item["source"] for item in fields["demand"]] == ["friday#1"]
    assert [item["text"] for item in fields["details"]] == ["user.city：海淀"]
    shown = recapper("handover", *STORE, "--conversation", "friday").out
    assert shown.startswith("friday 交接单")
    assert "\x1b" not in shown
