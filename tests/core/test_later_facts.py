"""An excerpt that has a fact's old value is shown with the later one."""

import pytest

from recapper import Memory
from support.histories import assistant, chatter, say, text_in, user
from support.scribe import NoteTaker


def noting(key, *values):
    """A model that notes one value in each call. `say` gives each call three more messages."""
    return NoteTaker(*(f'## Facts\n{key} = {value} | #{3 * n + 1} "{value}"' for n, value in enumerate(values)), "")


def found(conversation, query, text):
    """The line with this text in the search tool's result, and the lines that hang from it."""
    items = conversation.run_tool("memory_search", {"query": query}).replace("\n  ", " | ").splitlines()
    return next(item for item in items if text in item)


@pytest.mark.parametrize(
    ("old", "new", "said", "is_shown"),
    [
        ("red", "green", "The bicycle must be Red.", True),
        ("red", "green", "I ordered a bicycle.", False),
        ("4", "5", "The bicycle has order 14552.", False),
        ("4", "5", "The bicycle in order 14552 is size 4.", True),
        ("300", "400", "The bicycle costs 1,300 or 300.50.", False),
        ("non-smoker", "smoker", "I ride a bicycle and am a non-smoker.", True),
        ("朝阳区", "海淀区", "bicycle 送到朝阳区吧", True),
    ],
)
def test_the_old_value_counts_as_a_whole_and_in_any_letter_case(chat, old, new, said, is_shown):
    conversation = chat()
    conversation.pin("choice", old)
    conversation.add([user(said), assistant("OK.")])
    conversation.correct("choice", new)
    assert found(conversation, "bicycle", said).endswith(new) == is_shown


def test_the_later_fact_has_its_speaker_date_and_handle_and_claims_no_change(chat):
    conversation = chat(model=noting("user.job", "nurse", "theatre nurse"))
    say(conversation, "I am a nurse in Leeds.")
    say(conversation, "I work as a theatre nurse.")
    day = conversation.facts().get("user.job").time.date()
    assert found(conversation, "Leeds", "Leeds").endswith(f" | Noted later: user.job: theatre nurse (User, {day}, #4)")
    assert "Noted later" not in found(conversation, "theatre", "I work as")


def test_a_return_to_the_old_value_is_not_overruled(chat):
    conversation = chat(model=noting("user.city", "Leeds", "York"))
    say(conversation, "I live in Leeds.")
    say(conversation, "I live in York.")
    conversation.add([user("I am back in Leeds for good."), assistant("OK.")])
    assert "York" not in found(conversation, "good", "for good")
    assert "York" in found(conversation, "Leeds", "I live in Leeds")


def test_a_later_fact_from_another_conversation_is_masked():
    def phone(messages):
        number = "555-0101" if "courier" in messages[0]["content"] else "555-0199"
        return f'## Facts\nuser.phone = {number} | #1 "{number}"'

    model = NoteTaker(phone)
    memory = Memory(":memory:", budget=1500, model=model)
    first, second = (memory.conversation(name, user="lin") for name in ("first", "second"))
    say(first, "My phone for the courier is 555-0101.")
    say(second, "My phone is now 555-0199.")
    first.add([*chatter(3), user("Which number did I give for the courier?")])
    masking = memory.using(mask=lambda text: text.replace("555-0199", "[phone]"))
    shown = text_in(masking.conversation("first", user="lin").context())
    assert "Noted later: user.phone: [phone]" in shown
    assert "555-0199" not in shown


def test_a_withdrawn_value_is_shown_as_such(chat):
    model = NoteTaker('## Facts\nuser.city = Leeds | #1 "Leeds"', '## Facts\nuser.city = - | #4 "left town"', "")
    conversation = chat(model=model)
    say(conversation, "I live in Leeds.")
    say(conversation, "I have left town.")
    assert "Noted later: user.city: no longer holds (User" in found(conversation, "Leeds", "I live in")


@pytest.mark.parametrize(
    ("key", "second", "is_shown"), [("order.id", "a", True), ("order.id", "b", False), ("active.order", "a", False)]
)
def test_another_order_is_no_correction_of_the_first(key, second, is_shown):
    model = NoteTaker(*(f'## Facts\n{key} = {order} | #1 "{order}"' for order in ("HB-77120", "HB-78455")), "")
    memory = Memory(":memory:", budget=2000, model=model)
    say(memory.conversation("a", user="ann"), "The desk in order HB-77120 is cracked.")
    say(conversation := memory.conversation(second, user="ann"), "Look up HB-78455.")
    assert conversation.facts().get(key).value == "HB-78455"
    assert ("Noted later" in found(conversation, "desk", "The desk")) == is_shown
