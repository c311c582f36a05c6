"""Saved conversations of every kind, through the commands that take a file."""

import json
from pathlib import Path

import pytest

from recapper import Memory

SAVED = Path(__file__).parents[1] / "formats" / "saved"
EXPORT = SAVED / "chatgpt.json"
COMMANDS = [("compact", "--budget", 900), ("summarize",), ("eval", "--budget", 900), ("inspect", "--budget", 900)]


@pytest.mark.parametrize("file", sorted(SAVED.iterdir()), ids=lambda file: file.name)
def test_every_sample_is_compacted_and_evaluated(file, recapper):
    sent = recapper("compact", file, "--pick", 1, "--budget", 900, "--json").json
    assert len(sent) > 1
    assert not any(message.keys() & {"author", "timestamp"} for message in sent)
    assert recapper("eval", file, "--pick", 1, "--budget", 900, "--json").json["passed"]


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_a_file_of_many_is_listed_until_one_is_picked(command, recapper):
    code, out, err = recapper(*command, EXPORT)
    assert (code, out, err.splitlines()[:2]) == (1, "", ["   1  c-1  Trip budget", "   2  c-2  翻译"])
    assert "--pick" in err
    assert recapper(*command, EXPORT, "--pick", 2).code == 0


@pytest.mark.parametrize("pick", ["1", "c-1", "BUDGET", "number:1", "id:c-1"])
def test_a_pick_is_a_number_an_id_or_words_of_a_title(pick, recapper):
    ran = recapper("compact", EXPORT, "--budget", 900, "--json", "--pick", pick)
    assert ran.json[-1]["content"] == "Three."
    assert ran.err == "recapper: warning: Left out messages that an edit or a retry replaced: 1.\n"


def test_a_pick_that_matches_nothing_lists_each_by_its_first_words(recapper):
    code, _, err = recapper("compact", SAVED / "helpdesk.csv", "--budget", 900, "--pick", 3)
    assert (code, err.splitlines()[1]) == (1, "   2  7002  Where is order 0042?")


def picked(recapper, ids, pick, titles=("", "")):
    """Each conversation's only message is its id."""
    records = [
        {"id": id_, "title": title, "messages": [{"role": "user", "content": id_}]}
        for id_, title in zip(ids, titles, strict=True)
    ]
    Path("tickets.json").write_text(json.dumps(records))
    return recapper("compact", "tickets.json", "--budget", 900, "--json", "--pick", pick)


def test_a_pick_that_is_one_conversations_number_and_anothers_id_is_refused(recapper):
    code, out, err = picked(recapper, "21", 2)
    assert (code, out, err.splitlines()[:2]) == (1, "", ["   1  2  2", "   2  1  1"])
    assert "--pick number:1, or by its id, as in --pick id:2." in err


@pytest.mark.parametrize(
    ("ids", "pick", "taken"), [("21", "id:2", "2"), ("21", "number:2", "1"), ("12", 2, "2"), ("77", "number:2", "7")]
)
def test_a_pick_with_one_meaning_needs_no_warning(ids, pick, taken, recapper):
    ran = picked(recapper, ids, pick)
    assert (ran.json[-1]["content"], ran.err) == (taken, "")


@pytest.mark.parametrize(("ids", "titles"), [("34", ("", "")), ("ab", ("Part 2", "Tax")), ("ab", ("第2章", "税"))])
def test_a_number_that_may_mean_an_id_or_a_title_names_what_it_took(ids, titles, recapper):
    ran = picked(recapper, ids, 2, titles)
    assert ran.json[-1]["content"] == ids[1]
    assert f"--pick 2 took number 2 in the list: '{ids[1]} " in ran.err


def test_eval_takes_several_conversations_of_one_file(recapper):
    results = recapper("eval", EXPORT, EXPORT, "--pick", 1, "--pick", 2, "--budget", 900, "--json").json["results"]
    assert list(results) == ["chatgpt.json (1)", "chatgpt.json (2)"]


def test_import_takes_the_whole_file_and_goes_on_past_a_damaged_conversation(recapper):
    trip, other = json.loads(EXPORT.read_text(encoding="utf-8"))
    Path("all.json").write_text(json.dumps([{"id": "bad", "mapping": 7}, trip, {"id": "new", "mapping": {}}]))
    code, out, err = recapper("import", "all.json", "--store", "chats.db")
    assert (code, out) == (1, "all/c-1: 5 new messages\n")
    assert "all/bad: The conversation is damaged" in err
    assert "all/new: It holds no messages" in err
    Path("all.json").write_text(json.dumps([other, trip]))
    again = recapper("import", "all.json", "--store", "chats.db")
    assert again[:2] == (0, "all/c-2: 2 new messages\nall/c-1: 0 new messages\n")
    with Memory("chats.db", budget=900) as memory:
        assert memory.conversation("all/c-2").history()[-1]["content"] == "茶"


def test_the_order_of_dates_can_be_given(recapper):
    Path("chat.txt").write_text("01/02/2024, 09:03 - Ann: The kettle leaks\n")
    assert "--date-order" in recapper("import", "chat.txt", "--store", "unclear.db").err
    assert recapper("import", "chat.txt", "--store", "chats.db", "--date-order", "dmy").err == ""
    assert "2024-02-01" in recapper("search", "kettle", "--store", "chats.db", "--conversation", "chat").out


def test_a_terminal_gets_progress_bars(recapper, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    err = recapper("import", EXPORT, "--store", "chats.db").err
    assert all(step in err for step in ("Reading", "Importing", "1/2", "2/2"))
