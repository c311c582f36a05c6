import json
import stat

import pytest

from recapper import Memory
from support.histories import user
from support.stores import CODING, SUPPORT, contents, populate, sql


def test_import_names_each_conversation_after_its_file_and_goes_on_past_a_bad_one(recapper, store, tmp_path):
    (tmp_path / "ticket.json").write_text(json.dumps({"system": "你是客服。", "messages": SUPPORT[1:]}))
    (tmp_path / "task.jsonl").write_text("\r\n".join(map(json.dumps, CODING)), encoding="utf-8-sig")
    (tmp_path / "call.txt").write_text("客户：我的订单还没到\n客服：我帮您查一下\n", encoding="utf-8")
    (tmp_path / "bad.json").write_text('[{"role": "user", "content": "Hi"}, {"content": "Hi"}]')
    command = "import", "ticket.json", "bad.json", "task.jsonl", "call.txt", "--store", store, "--user", "zhang"
    code, out, err = recapper(*command)
    assert code == 1
    assert "bad.json: Message 2" in err
    assert "call: 2 new messages" in out
    assert recapper(*command).out.count(": 0 new messages") == 3
    with Memory(store, budget=600) as memory:
        assert memory.conversations(user="zhang") == ["ticket", "task", "call"]
        assert memory.conversation("ticket").history() == SUPPORT
        assert memory.conversation("task").history() == CODING
        assert [hit.time for hit in memory.conversation("call").search("订单")] == [None]


def test_export_then_import(recapper, store, tmp_path):
    with Memory("old.db", budget=600) as old, Memory(store, budget=600) as new:
        populate(old)
        assert recapper("export", "--store", "old.db", "-o", "all.jsonl") == (0, "", "")
        assert stat.S_IMODE((tmp_path / "all.jsonl").stat().st_mode) == 0o600
        assert recapper("export", "--store", "old.db") == (0, (tmp_path / "all.jsonl").read_text(encoding="utf-8"), "")
        assert recapper("import", "all.jsonl", "--store", store) == (0, "all.jsonl: 3 new conversations\n", "")
        assert contents(new) == contents(old)


def test_export_replaces_nothing_but_an_archive(recapper):
    with Memory("old.db", budget=600) as memory:
        memory.conversation("chat").add(user("Hello"))
    assert [recapper("export", "--store", "old.db", "-o", "all.jsonl").code for _ in range(2)] == [0, 0]
    assert "is not an archive" in recapper("export", "--store", "old.db", "-o", "old.db").refusal
    assert sql("old.db", "SELECT name FROM recapper_conversations") == [("chat",)]


def test_erase_and_expire(recapper, store):
    with Memory(store, budget=600) as memory:
        populate(memory)
        assert recapper("erase", "--store", store, "--user", "zhang") == (0, "Erased 2 conversations.\n", "")
        assert recapper("erase", "--store", store, "--user", "zhang").code == 1
        assert recapper("expire", "--store", store, "--days", "30") == (0, "Erased 0 conversations.\n", "")
        sql(store, "UPDATE recapper_conversations SET updated = 0")
        assert recapper("expire", "--store", store, "--days", "30") == (0, "Erased 1 conversation.\n", "")
        assert memory.conversations() == []


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("erase --store new.db", "Say what to erase"),
        ("erase --store new.db --user zhang", "no store"),
        ("export --store new.db", "no store"),
        ("import a.json b.json --store new.db --conversation chat", "names one file"),
        ("import a.json --store new.db --queue", "postgresql://"),
        ("worker --store new.db --budget 600", "postgresql://"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_no_file(recapper, tmp_path, command, cause):
    assert cause in recapper(*command.split()).refusal
    assert list(tmp_path.iterdir()) == []
