import json
import random
from contextlib import suppress

import pytest

from recapper import AccessError, InputError, Memory
from recapper.notes.kinds import NoteKinds
from support.histories import assistant, call, result, say, user
from support.scribe import NoteTaker
from support.stores import CODING, SUPPORT, contents, filler, model, populate, sql


@pytest.fixture(scope="module")
def source():
    with Memory(":memory:", budget=600) as memory:
        populate(memory.using(model=model))
        ticket = memory.using(model=NoteTaker('## Ticket\ndemand | A walk | #5 "a long walk"')).conversation("ticket")
        ticket.handover()
        ticket.add(assistant("运费会在明天退给您。"))
        memory.conversation("ticket").close_ticket()
        agent = memory.conversation("agent")
        agent.add([user("Tidy up."), call("p", "write_todos", todos=["Ask first"]), result("p", "Saved.")])
        agent.add([call("q", "ask_user", question="May I?"), result("q", "Yes.")])
        refused = NoteTaker('## Facts\nuser.plan = 7 | #1 "the seventh plan"')
        memory.conversation("plans").correct("user.plan", "basic")
        say(memory.using(model=refused).conversation("plans"), "Give me the seventh plan.")
        contents(memory)  # writes the episodes that are due
        yield memory


@pytest.fixture
def lines(source):
    return list(source.export())


@pytest.fixture
def target(store):
    with Memory(store, budget=600) as memory:
        yield memory


@pytest.fixture
def blank():
    with Memory(":memory:", budget=600) as memory:
        yield memory


def test_every_record_type_is_carried_and_tried(lines):
    tried = {record["record_type"] for line in lines[1:-1] for record in json.loads(line)["records"]}
    assert tried == {"log", *NoteKinds().classes}


def test_there_and_back_gives_the_same_history_and_notes(source, target, blank):
    assert target.restore(source.export()) == source.conversations()
    blank.restore(target.export())
    assert contents(source) == contents(target) == contents(blank)
    assert source.conversations() == target.conversations() == blank.conversations()
    assert target.conversation("ticket", user="zhang").facts().get("user.plan").value == "diamond"


def test_an_abandoned_branch_comes_back_with_its_notes(store, lines, target):
    target.restore(lines)
    chat, logged = target.conversation("ticket"), "SELECT count(*) FROM recapper_records WHERE record_type = 'log'"
    before = sql(store, logged)
    assert not chat.search("FP778899")
    chat.fit([*SUPPORT[:3], user("我的发票号是 FP778899，这条会被修改。")])
    assert "FP778899" in [fact.value for fact in chat.facts()]
    assert sql(store, logged) == before


def test_restoring_again_changes_nothing(lines, target):
    target.restore(lines)
    target.conversation("task").add(user("One more thing."))
    before = list(target.export())
    assert target.restore(lines) == []
    assert list(target.export()) == before


@pytest.mark.parametrize("owner", ["zhang", "li", None])
def test_a_different_conversation_of_the_same_name_stops_it_all(lines, target, owner):
    target.conversation("task", user=owner).add(user("Something else."))
    with pytest.raises(InputError, match="different conversation named 'task'"):
        target.restore(lines)
    assert target.conversations() == ["task"]


def test_a_conversation_that_was_only_opened_is_filled(source, lines, target):
    target.conversation("task", user="zhang").context()
    target.restore(lines)
    assert contents(target) == contents(source)


def test_one_user_or_one_conversation_can_be_exported(source, blank):
    assert blank.restore(source.export(conversation="task")) == ["task"]
    assert blank.restore(source.export(user="zhang")) == ["ticket"]
    with pytest.raises(InputError, match="no such"):
        source.export(conversation="task", user="li")


def test_an_archive_as_other_tools_save_it(source, lines, blank):
    resaved = [json.dumps(json.loads(line), sort_keys=True) for line in lines]
    blank.restore("\ufeff" + "\r\n\r\n".join(resaved))
    assert contents(blank) == contents(source)


def test_halves_of_a_character_that_were_streamed_apart_do_not_stop_a_restore(blank):
    with Memory(":memory:", budget=600) as source:
        source.conversation("chat").add([user("\ud83d" + "\ude00"), assistant("Hello.")])
        blank.restore("".join(source.export()).encode().decode())
    assert blank.conversation("chat").history() == [user("😀"), assistant("Hello.")]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda lines: lines[:-1], "cut short"),
        (lambda lines: [*lines[:2], lines[2][:-40]], "Line 3 .* cut short"),
        (lambda lines: [lines[0], *lines[2:]], "missing"),
        (lambda lines: [*lines[:2], lines[1], *lines[3:]], "repeated"),
        (lambda lines: lines[1:], "not an archive"),
        (lambda lines: [], "not an archive"),
        (lambda lines: ['{"recapper_archive": 99}', *lines[1:]], "Upgrade recapper"),
    ],
)
def test_a_spoilt_archive_stores_nothing(lines, blank, spoil, cause):
    with pytest.raises(InputError, match=cause):
        blank.restore(spoil(lines))
    assert blank.conversations() == []


def test_damage_anywhere_is_refused_or_leaves_a_store_that_works(lines):
    chance = random.Random(0)
    for _ in range(40):
        parsed = [json.loads(line) for line in lines]
        holder = parsed[chance.randrange(1, 4)]
        if chance.random() < 0.8:
            holder = chance.choice(holder["records"])
            holder = holder["body"] if chance.random() < 0.6 else holder
        holder[chance.choice(list(holder))] = chance.choice([None, 0, 5, 1e999, "", "log", [], [3], {}, {"a": 1}])
        with Memory(":memory:", budget=600) as memory:
            with suppress(InputError):
                memory.restore(map(json.dumps, parsed))
            for name in contents(memory):
                assert memory.conversation(name).context().tokens <= 600


def test_loading_a_log_again_adds_only_what_is_new(target):
    assert target.load("chat", SUPPORT[:5], user="zhang") == 4
    assert target.load("chat", SUPPORT, user="zhang") == len(SUPPORT) - 5
    assert target.load("chat", SUPPORT) == target.load("chat", SUPPORT[:3]) == 0
    with pytest.raises(InputError, match="differs at message 1"):
        target.load("chat", CODING)
    with pytest.raises(AccessError):
        target.load("chat", SUPPORT, user="li")
    assert target.conversation("chat").history() == SUPPORT


def test_even_one_loaded_message_is_not_dated_today(blank, target):
    blank.load("chat", [user("My order number is ZQ48151623.")])
    target.restore(blank.export())
    for chat in (blank.conversation("chat"), target.conversation("chat")):
        assert {found.time for found in (*chat.search("order"), *chat.facts())} == {None}


def test_a_prepared_conversation_needs_no_model_at_its_next_turn(target):
    memory = target.using(model=model)
    memory.load("chat", [*filler(20), *CODING])
    assert memory.prepare("chat").calls
    chat = memory.conversation("chat")
    assert chat.facts().get("user.city").value == "Quillhaven"
    assert "model" in {summary.writer for summary in chat.summaries()}
    assert chat.context().report.usage.calls == memory.prepare("chat").calls == 0
