"""A list in the block that is not whole says how many more there are."""

import re

import pytest

from recapper import Memory, Policy
from recapper.notes.kind import Line, Section
from recapper.view.compose import compose
from support.histories import assistant, say, user
from support.scribe import NoteTaker

ENGLISH = "The kettle leaks.", "I will refund ${} to your card.", "Hello", r"\((\d+) more not shown\.\)"
CHINESE = "水壶漏水了。", "我们会给您退款{}元。", "你好", r"（另有 (\d+) 条未列出。）"
AMOUNTS = range(711, 723)


def more_in(text, pattern=ENGLISH[-1]):
    return [int(count) for count in re.findall(pattern, text)]


@pytest.mark.parametrize("words", [ENGLISH, CHINESE])
@pytest.mark.parametrize("tickets", [2, 12])
def test_a_returning_customer_s_promises_are_shown_or_counted(words, tickets):
    asked, promised, greeting, more = words
    memory = Memory(":memory:", budget=4000, preset="support")
    for amount in AMOUNTS[:tickets]:
        memory.load(f"t{amount}", [user(asked), assistant(promised.format(amount))], user="ann")
    block = memory.conversation("next", user="ann").fit([user(greeting)]).report.memory
    shown = sum(promised.format(amount) in block for amount in AMOUNTS)
    assert more_in(block, more) == ([12 - shown] if tickets == 12 else [])


def test_rules_from_another_conversation_are_shown_or_counted():
    memory = Memory(":memory:", budget=500)
    rules = [f"From now on, never mention the supplier with the code ZX{amount}." for amount in range(700, 730)]
    memory.load("first", [each for rule in rules for each in (user(rule), assistant("Noted."))], user="ann")
    block = memory.conversation("next", user="ann").fit([user("Hello")]).report.memory
    assert more_in(block) == [30 - sum(rule in block for rule in rules)]


def items(name, count):
    return [Line(row, f"{name} number {row} of this list") for row in range(count)]


def composed(sections, room):
    return compose(sections, "memory", "Notes.", room, room, "en", len)


@pytest.mark.parametrize("room", range(100, 440, 17))
def test_the_count_is_right_and_within_the_room(room):
    text = composed([Section("Open:", items("promise", 10), total=12)], room).text
    assert len(text) <= room
    assert more_in(text) == [12 - text.count("- promise")]


def test_a_list_with_no_line_to_show_still_gives_its_count():
    assert "Open:\n(3 not shown.)" in composed([Section("Open:", [], total=3)], 200).text


def test_a_list_that_is_switched_off_or_not_counted_gives_no_count():
    sections = [Section("Open:", items("promise", 3), weight=0, total=3), Section("Said:", items("quotation", 30))]
    assert "not shown" not in composed(sections, 200).text


def test_no_pin_gives_way_to_a_count():
    pins = Section("Facts:", items("pin", 3), first=True, required=True)
    room = len(composed([pins], 1000).text) + 10
    block = composed([pins, Section("Facts:", [], total=5)], room)
    assert (block.text.count("- pin"), block.incomplete) == (3, [])


def test_a_log_that_is_too_long_for_the_block_says_how_many_lines_are_missing():
    log = "\n".join(f"#1 They spoke of {'the kettle and ' * n}the lid." for n in range(1, 21))
    chat = Memory(":memory:", budget=900, model=NoteTaker(f"## State\nThey talk.\n## Log\n{log}")).conversation("c")
    block = say(chat, "About the kettle and the lid.").report.memory
    assert more_in(block) == [20 - block.count("They spoke of")]


def test_urgent_signals_from_other_tickets_are_shown_or_counted():
    memory = Memory(":memory:", budget=4000, preset="support", policy=Policy(profile_tokens=40))
    for n, said in enumerate(["I will sue you.", "The charger caught fire.", "Let me speak to a manager."]):
        memory.load(f"t{n}", [user(said), assistant("Sorry.")], user="ann")
    block = memory.conversation("next", user="ann").fit([user("Hello")]).report.memory
    assert more_in(block) == [3 - block.count("\n- ")]
