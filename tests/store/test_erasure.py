import logging
import random
import threading
import time
import zlib
from array import array
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import pytest

from recapper import InputError, Job, Memory, StoreError
from recapper.store.schema import unpack
from recapper.store.sqlite import SQLite
from recapper.testing import ScriptedModel
from support.histories import assistant, user
from support.stores import contents, embedder, filler, model, populate, sql

SECRET = user("I live in Quillhaven, and my order number is ZQ48151623.")


@pytest.fixture
def memory(store):
    with Memory(store, budget=600, model=model) as memory:
        yield memory


def stored_text(store):
    slots = sql(store, "SELECT system, last_request FROM recapper_conversations")
    return repr([unpack(data) for row in (*slots, *sql(store, "SELECT body FROM recapper_records")) for data in row])


def raw_bytes(store):
    """Every file, followed by whatever in it can be decompressed."""
    data = b"".join(file.read_bytes() for file in Path(store).parent.iterdir())
    found, start = [data], 0
    while (start := data.find(b"x\x9c", start) + 1) > 0:
        with suppress(zlib.error):
            found.append(zlib.decompressobj().decompress(data[start - 1 : start + 1000]))
    return b"".join(found)


def test_erasing_a_user_leaves_no_row_of_theirs_and_all_of_the_others(store, memory):
    populate(memory := memory.using(embedder=embedder))
    kept = contents(memory)["anonymous"]
    assert memory.erase(user="zhang") == 2
    assert contents(memory) == {"anonymous": kept}
    assert memory.erase(conversation="anonymous") == 1
    for table in ("conversations", "records", "vectors", "terms" if "://" in store else "postings"):
        assert sql(store, f"SELECT count(*) FROM recapper_{table}") == [(0,)]


def test_only_what_is_named_is_erased(memory):
    memory.conversation("chat", user="zhang").add(SECRET)
    assert memory.erase(conversation="chat", user="li") == memory.erase(user="%") == 0
    for arguments in ({}, {"user": ""}, {"user": 7}):
        with pytest.raises(InputError):
            memory.erase(**arguments)
    assert memory.conversation("chat").history() == [SECRET]


def test_nothing_is_left_in_the_files_while_another_memory_has_them_open(tmp_path, monkeypatch):
    monkeypatch.setattr("recapper.store.sqlite.OWN_TERMS_FROM", 100)
    store, chance = str(tmp_path / "store.db"), random.Random(0)
    vector = array("f", [0.6, 0.8]).tobytes()
    traces = [b"Quillhaven", b"uillhaven", b"48151623", "鼯鼠".encode(), b"her-ticket", b"zhang", b"Xylograph", vector]

    def marking(texts):
        return [[0.6, 0.8] if "Quillhaven" in text else [1, 0] for text in texts]

    with Memory(store, budget=600, model=model, embedder=marking) as memory, Memory(store, budget=600) as other:
        hers, his = memory.conversation("her-ticket", user="zhang"), other.conversation("his", user="li")
        hers.add({"role": "system", "content": "Xylograph"})
        for _ in range(60):
            hers.add([SECRET, assistant("Quillhaven 有鼯鼠。" * chance.choice([1, 30]))])
            his.add(filler(1, f"w{chance.random()}"))
        hers.context()
        hers.rebuild()
        hers.compact()
        hers.search("Quillhaven")  # for the vectors
        before, history = raw_bytes(store), his.history()
        assert all(trace in before for trace in traces)
        memory.erase(user="zhang")
        after = raw_bytes(store)
        assert [trace for trace in traces if trace in after] == []
        assert his.history() == history
        assert len(his.search("hills", 100)) == 60


def test_an_interrupted_erasure_is_finished_by_the_next(tmp_path, monkeypatch):
    def die(_):
        raise StoreError("Killed.")

    with Memory(store := str(tmp_path / "store.db"), budget=600) as memory:
        memory.conversation("chat").add(SECRET)
        with monkeypatch.context() as patch, pytest.raises(StoreError):
            patch.setattr(SQLite, "scrub", die)
            memory.erase(conversation="chat")
        assert b"Quillhaven" in raw_bytes(store)
        assert memory.erase(conversation="chat") == 0
        assert b"uillhaven" not in raw_bytes(store)
        rewrites = sql(store, "PRAGMA schema_version")
        memory.expire(timedelta(days=1))
        assert sql(store, "PRAGMA schema_version") == rewrites, "With nothing to erase, the file is not rewritten."


@pytest.mark.parametrize("work", ["turn", "job", "backlog", "embedding"])
@pytest.mark.parametrize("name_is_taken_again", [False, True])
def test_work_in_flight_cannot_bring_it_back(store, memory, work, name_is_taken_again):
    erased, once = [], threading.Lock()

    def erasing(then):
        def call(given):
            with once:
                if not erased:
                    erased.append(memory.erase(user="zhang"))
                    if name_is_taken_again:
                        memory.conversation("chat", user="zhang").add(filler(15, "wind"))
            return then(given)

        return call

    memory.load("chat", [SECRET, assistant("Noted."), *filler(14)], user="zhang")
    slow = memory.using(model=erasing(model))
    match work:
        case "turn":
            slow.conversation("chat", user="zhang").context()
        case "job":
            slow.work(Job("chat", {"summaries": 20, "facts": 20}, episodes=20, block_room=300))
        case "backlog":
            slow.prepare("chat")
        case "embedding":
            memory.using(embedder=erasing(embedder)).work(Job("chat"))
            assert sql(store, "SELECT count(*) FROM recapper_vectors WHERE record <= 30") == [(0,)]
    assert erased == [1]
    assert "Quillhaven" not in stored_text(store)
    assert memory.conversations() == ["chat"] * name_is_taken_again


@pytest.fixture
def sibling(store, memory):
    """Its memory block and its excerpts quote the user's other conversation."""
    first = memory.conversation("first", user="zhang")
    first.add([SECRET, assistant("Noted.")])
    first.compact()
    sibling = memory.conversation("sibling", user="zhang")
    sibling.add(user("What is my order number?"))
    assert "Quillhaven" in sibling.context().report.memory
    return sibling


def test_the_users_other_conversations_stop_quoting_it(store, memory, sibling):
    memory.erase(conversation="first")
    assert "Quillhaven" not in stored_text(store)
    assert sibling.context().messages == [user("What is my order number?")]


def test_a_turn_in_flight_in_another_conversation_cannot_bring_it_back(store, memory, sibling):
    erasing = memory.using(on_signal=lambda _: memory.erase(conversation="first")).conversation("sibling", user="zhang")
    call = {"id": "c", "type": "function", "function": {"name": "log", "arguments": "{}"}}
    oversized = [
        assistant(None) | {"tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": "a\n" * 3000},
    ]
    erasing.fit([*sibling.history(), assistant("One moment."), user("This is your last chance!"), *oversized])
    assert memory.conversations() == ["sibling"]
    assert "Quillhaven" not in stored_text(store)


def test_a_job_in_flight_in_another_conversation_cannot_bring_it_back(store, memory, sibling):
    def resolving(messages):
        if len(messages) > 1:
            return "OK"
        assert "user.city = Quillhaven" in messages[0]["content"]
        memory.erase(conversation="first")
        return '## Facts\nactive.place = that town, Quillhaven | #3 "Send it to that town"'

    sibling.add([assistant("One moment."), user("Send it to that town.")])
    assert memory.using(model=resolving).work(Job("sibling", {"facts": 3})).errors == []
    assert memory.conversations() == ["sibling"]
    assert "Quillhaven" not in stored_text(store)


def test_expiry_goes_by_the_last_addition(store, memory):
    for name in ("idle", "read", "resumed"):
        memory.conversation(name).add(SECRET)
    sql(store, f"UPDATE recapper_conversations SET updated = {time.time() - 31 * 86400}")
    memory.conversation("read").compact()
    memory.conversation("resumed").add(assistant("Hello again."))
    assert memory.expire(timedelta(days=32)) == 0
    assert memory.expire(timedelta(days=30)) == 2
    assert memory.conversations() == ["resumed"]
    with pytest.raises(InputError):
        memory.expire(30)


def test_logs_and_errors_carry_no_text(store, caplog):
    caplog.set_level(logging.DEBUG)
    with Memory(store, budget=600, model=ScriptedModel("Quillhaven costs 999999.")) as memory:
        chat = memory.conversation("chat")
        chat.add([SECRET, assistant("Noted."), *filler(14)])
        chat.compact()
        chat.search("Quillhaven")
        sql(store, "ALTER TABLE recapper_records RENAME COLUMN turn TO gone")
        with pytest.raises(StoreError) as caught:
            memory.conversation("other").add(SECRET)
    assert caplog.records
    assert "uillhaven" not in caplog.text + str(caught.value)
