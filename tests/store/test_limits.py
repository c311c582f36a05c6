import pytest

from recapper import InputError, Memory
from recapper.formats.intake import MAX_CHARACTERS, MAX_NESTING
from recapper.store.header import MAX_NAME
from support.histories import user


def nested(depth):
    value = "core"
    for _ in range(depth):
        value = [value]
    return value


def cyclic():
    value = []
    value.append(value)
    return value


def doubling():
    """Small in memory, and terabytes as JSON."""
    value = ["x" * 10_000]
    for _ in range(40):
        value = [value, value]
    return value


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda: "x" * MAX_CHARACTERS, "larger"),
        (doubling, "larger"),
        (lambda: nested(MAX_NESTING), "nested"),
        (cyclic, "nested"),
    ],
)
@pytest.mark.parametrize("call", ["add", "fit"])
def test_a_message_past_a_limit_is_refused_with_all_its_batch(make, limit, call):
    with Memory(":memory:", budget=400) as memory:
        chat = memory.conversation("chat")
        with pytest.raises(InputError, match=f"Message 2: it is {limit}"):
            getattr(chat, call)([user("Hello"), user("There", extra=make())])
        assert chat.history() == []


def test_what_is_just_within_the_limits_can_be_stored_and_moved(store):
    name, message = "".join(chr(0x20000 + 37 * n) for n in range(MAX_NAME)), user("Hi", extra=nested(MAX_NESTING - 1))
    with Memory(":memory:", budget=400) as source, Memory(store, budget=400) as target:
        source.conversation(name, user=name).add(message)
        target.restore(source.export())
        assert target.conversation(name, user=name).history() == [message]


@pytest.mark.parametrize("name", ["", "x" * (MAX_NAME + 1), "a\0b", "\ud83d", None, 7])
def test_names_that_no_store_could_keep(name):
    with Memory(":memory:", budget=400) as memory, pytest.raises(InputError, match="named by a string"):
        memory.conversation(name)
