"""A message in a format that recapper does not read is an error, and nothing of its list is stored."""

import pytest

from recapper import InputError, Memory
from recapper.formats.intake import admit
from support.histories import user


@pytest.mark.parametrize(
    ("record", "named"),
    [
        ({"type": "human", "data": {"content": "Hi"}}, "LangChain"),
        ({"lc": 1, "type": "constructor", "kwargs": {"content": "Hi"}}, "LangChain"),
        ({"type": "user", "message": {"role": "user", "content": "Hi"}}, "type 'user' and no 'role'"),
        ({"type": "click", "id": "1", "x": 3}, "'click'"),
        ({"role": "user", "text": "Hi"}, "'text'"),
        ({"role": "user", "parts": [{"type": "text", "text": "Hi"}]}, "'parts'"),
        ({"kind": "request", "parts": [{"part_kind": "user-prompt", "content": "Hi"}]}, "no 'role'"),
        ({"from": "human", "value": "Hi"}, "no 'role'"),
    ],
)
@pytest.mark.parametrize("call", ["add", "fit"])
def test_it_is_refused_by_name(chat, record, named, call):
    conversation = chat()
    with pytest.raises(InputError, match=named):
        getattr(conversation, call)([record] * 3)
    assert conversation.history() == []


def test_one_that_a_store_already_holds_can_still_be_moved():
    record = {"role": "user", "text": "Hi"}
    with Memory(":memory:", budget=600) as old, Memory(":memory:", budget=600) as new:
        conversation = old.conversation("c")
        conversation.add(user("Hello"))
        conversation._store.now(lambda tx: tx.log.append(admit([record], stored=True)))
        new.restore(old.export())
        assert new.conversation("c").history() == [user("Hello"), record]
