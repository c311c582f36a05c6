import pytest

from recapper import Memory


@pytest.fixture
def chat():
    """Opens a conversation in a store of its own."""
    return lambda budget=600, **settings: Memory(":memory:", budget=budget, **settings).conversation("c")
