"""Ctrl-C in the middle of a call leaves a SQLite store whole and usable."""

import pytest
from sqlalchemy.engine.default import DefaultDialect
from sqlalchemy.engine.util import TransactionalContext

from recapper import Memory
from support.histories import assistant, user


@pytest.mark.parametrize("name", [":memory:", "store.db"])
@pytest.mark.parametrize(("owner", "method"), [(TransactionalContext, "__enter__"), (DefaultDialect, "do_commit")])
def test_an_interrupted_call_stores_nothing_and_the_next_one_works(tmp_path, monkeypatch, name, owner, method):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.chdir(tmp_path)
    with Memory(name, budget=1000) as memory:
        chat = memory.conversation("c")
        chat.add(user("Hello."))
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(owner, method, interrupt)
            chat.add(assistant("Lost."))
        chat.add(assistant("Hi."))
        assert chat.history() == [user("Hello."), assistant("Hi.")]
