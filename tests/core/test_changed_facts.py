"""Facts and rules that are changed in passing, by another person, or where no model has read."""

import pytest

from recapper import Memory
from support.histories import assistant, say, user
from support.scribe import NoteTaker

HOME, OFFICE = "14 Alder Road", "Unit 5, Calder Wharf"
ADDRESSES = f"My home is {HOME}. Send my orders to {OFFICE}."
NOTED = f'## Facts\nuser.home = {HOME} | #1 "My home is"\nuser.delivery = {OFFICE} | #1 "Send my orders"'


@pytest.mark.parametrize(
    ("said", "address"),
    [("Send everything to my home again.", HOME), ("Thanks a lot.", OFFICE), ("I want a green lamp.", OFFICE)],
)
def test_a_known_value_need_not_be_repeated_if_the_quote_points_at_it(chat, said, address):
    conversation = chat(model=NoteTaker(NOTED, f'## Facts\nuser.delivery = {HOME} | #4 "{said}"'))
    say(conversation, ADDRESSES)
    say(conversation, said, "I also need a desk.")
    assert conversation.facts().get("user.delivery").value == address


def test_a_fact_may_go_back_to_its_earlier_value(chat):
    said = {"I live in Leeds.": "Leeds", "I moved to York.": "York", "I am back at the old place.": "Leeds"}
    conversation = chat(
        model=NoteTaker(*(f'## Facts\nuser.city = {city} | #1 "{text}"' for text, city in said.items()))
    )
    for text in said:
        say(conversation, text)
    assert conversation.facts().get("user.city").value == "Leeds"


def in_group(chat, model, *turns):
    conversation = chat(1500, model=model)
    for name, text in turns:
        conversation.add([user(text, name=name), assistant("OK."), user("Thanks.", name=name)])
        block = conversation.compact().report.memory
    return block


@pytest.mark.parametrize(("name", "is_ended"), [("Mei", True), ("Tom", False)])
def test_only_its_owner_ends_a_rule(chat, name, is_ended):
    rule, change = "Never book my deliveries early.", "Any time suits me."
    model = NoteTaker(f'## Rules\nalways | #1 "{rule}"', f'## Rules\nended R1 | #4 "{change}"')
    assert (rule not in in_group(chat, model, ("Mei", rule), (name, change))) == is_ended
    assert f"R1 (always, Mei) {rule}" in model.prompts[-1]


def test_one_person_s_fact_does_not_replace_another_s(chat):
    replies = (f'## Facts\nuser.allergy = {food} | #1 "allergic to {food}"' for food in ("nuts", "eggs"))
    model = NoteTaker(*replies, checks=("OK", '2: user.Tom.allergy = eggs | #4 "allergic to eggs"'))
    block = in_group(chat, model, ("Mei", "I am allergic to nuts."), ("Tom", "I am allergic to eggs."))
    assert "user.allergy: nuts (Mei" in block
    assert "user.Tom.allergy: eggs (Tom" in block


@pytest.mark.parametrize(
    ("said", "is_read", "is_doubted"),
    [
        ("My home is now 82 Birch Avenue.", False, True),
        (f"I have left {HOME}, actually.", False, True),
        (f"I have left {HOME}.", False, True),
        (f"Yes, my home is {HOME}.", False, False),
        ("Which home address do you have?", False, False),
        ("I want a green lamp.", False, False),
        ("My home is rather cold.", True, False),
    ],
)
def test_a_fact_is_doubted_if_the_user_returned_to_it_where_no_model_has_read(said, is_read, is_doubted):
    memory = Memory(":memory:", budget=2000, model=NoteTaker(NOTED, ""))
    first, second, third = (memory.conversation(name, user="ann") for name in "abc")
    say(first, ADDRESSES)
    second.add([user(said), assistant("OK."), user("Thanks.")])
    if is_read:
        second.compact()
    lines = third.fit([user("Hello.")]).report.memory.splitlines()
    assert ("may have changed" in next(line for line in lines if "user.home" in line)) == is_doubted


PHONE = '## Facts\nuser.phone = 13812345678 | #1 "13812345678"'


@pytest.mark.parametrize(("quote", "is_doubted"), [("last digit is 9", True), ("words that nobody said", False)])
def test_a_fact_is_doubted_if_its_new_value_was_refused(chat, quote, is_doubted):
    conversation = chat(1500, model=NoteTaker(PHONE, f'## Facts\nuser.phone = 13812345679 | #4 "{quote}"'))
    say(conversation, "Ring me on 13812345678.")
    block = say(conversation, "The last digit is 9.").report.memory
    assert conversation.facts().get("user.phone").value == "13812345678"
    assert ("may have changed" in block) == is_doubted


def test_a_fact_is_doubted_if_a_later_message_was_read_before_it():
    model = NoteTaker("", f'## Facts\nuser.home = {HOME} | #1 "My home is"')
    memory = Memory(":memory:", budget=2000, model=model)
    early, late, third = (memory.conversation(name, user="ann") for name in "abc")
    early.add([user(f"My home is {HOME}.", timestamp="2024-05-08T09:00:00"), assistant("OK."), user("Thanks.")])
    say(late, "My home is the old place again.")
    early.compact()
    assert "may have changed" in third.fit([user("Hello.")]).report.memory


def test_the_model_cannot_remember_old_words_over_a_later_value():
    memory = Memory(":memory:", budget=2000, model=NoteTaker('## Facts\nuser.employer = Nokia | #1 "at Nokia"'))
    first, second = (memory.conversation(name, user="ann") for name in "ab")
    first.add([user("I work at Bosch."), assistant("Noted.")])
    say(second, "I work at Nokia now.")
    answer = first.run_tool("memory_remember", {"key": "user.employer", "value": "Bosch", "quote": "I work at Bosch"})
    assert "a later message" in answer
    assert first.facts().get("user.employer").value == "Nokia"


def test_a_line_of_the_state_is_shown_with_the_program_s_correction(chat):
    conversation = chat(1500, model=NoteTaker(f"## State\nUser wants it sent to {OFFICE}. (#1)\n{NOTED}"))
    say(conversation, ADDRESSES)
    conversation.correct("user.delivery", "9 Quay Street")
    assert f"{OFFICE}. (#1)\n  Noted later: user.delivery: 9 Quay Street" in conversation.context().report.memory
