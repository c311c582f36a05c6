import pytest

from recapper import Memory
from support.histories import user


@pytest.fixture
def chat():
    """Opens a conversation in a store of its own."""
    return lambda budget=600, **settings: Memory(":memory:", budget=budget, **settings).conversation("c")


@pytest.fixture
def indexed(chat):
    """Logs some messages, and returns what a function makes of the transaction that holds their index."""

    def indexed(messages, work):
        conversation = chat()
        conversation.add([user(each) if isinstance(each, str) else each for each in messages])
        return conversation._store.now(work)

    return indexed
