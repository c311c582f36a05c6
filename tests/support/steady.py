"""A chat with one question that needs recall, and the check that a prompt cache serves its requests."""

from itertools import pairwise

from recapper.text.markup import ATTACHED
from support.histories import chatter, text_in

BUDGET = 1500
PAST = [
    *chatter(3),
    {"role": "user", "content": "Where do I leave my boots at the climbing hall?"},
    {"role": "assistant", "content": "The climbing hall keeps boots in the cellar, behind the green door."},
    *chatter(60, 3),
]
RECALLED = "behind the green door"
TURNS = ["Tell me a joke.", "Where did you say that the climbing hall keeps boots?", "Thanks.", "Tell me another."]


def assert_steady(requests):
    """`requests` has the messages that a provider was sent for each of `TURNS`, after `PAST`."""
    assert len(requests) == len(TURNS)
    assert RECALLED in text_in(requests[1][-1]).partition(f"<{ATTACHED}>")[2]
    for earlier, later in pairwise(requests):
        assert later[: len(earlier)] == earlier
        assert len(later) == len(earlier) + 2
