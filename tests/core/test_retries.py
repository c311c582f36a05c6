"""Random chats with retries, regenerated replies, edits and side calls, handed to `fit` in each of its three ways."""

import os
import random
import re

import pytest

from recapper import InputError, Memory
from support import strict
from support.histories import assistant, step, text_in, user

SEEDS = range(int(os.environ.get("RECAPPER_SEEDS", 5)))
SETTINGS = [{}, {"strategy": "window"}, {"preset": "agent"}, {"join_memory": False}, {"trigger": ("messages", 9)}]
TITLE = user("Write a title for this chat.")
CODE = re.compile(r"PK-\d+")
BUDGET = 500


class Program:
    """Holds a history, changes it at random, and hands it to `fit`."""

    def __init__(self, seed, way):
        self.random, self.way, self.numbers = random.Random(seed), way, iter(range(1000, 10_000))
        self.memory = Memory(":memory:", budget=BUDGET, **self.random.choice(SETTINGS))
        self.chat = self.memory.conversation("c")
        self.history, self.deleted = [user(self.text()), assistant(self.text()), self.question()], set()
        self.calls = []  # the length of the history, and the context, at each call that still stands

    def text(self):
        return f"Parcel PK-{next(self.numbers)} is late." + " It was sent last week." * self.random.choice([0, 2, 8])

    def question(self):
        return user(self.random.choice(["ok", self.text(), self.text()]))

    def change(self):
        match self.random.choice(["turn", "turn", "turn", "tool", "tool", "regenerate", "edit"]):
            case "regenerate" | "edit" as change if len(self.calls) > 1:
                self.calls.pop()
                taken, self.history = self.history[-2:], self.history[:-2]
                self.deleted |= set(CODE.findall(text_in(taken)))
                self.history += [assistant(self.text()), self.question()] if change == "edit" else []
            case "tool":
                self.history += step(next(self.numbers), "track", self.text())
            case _:
                self.history += [assistant(self.text()), self.question()]

    def listed(self):
        if self.way == "context" and self.calls:
            length, messages = self.calls[-1]
            return [*messages, *self.history[length:]]
        return self.history[-7:] if self.way == "last messages" else self.history

    def side_call(self, messages):
        """A title is asked for on its own, or after the messages so far."""
        if self.random.random() < 0.5:
            self.chat.fit([*messages, assistant("A draft."), TITLE], whole=self.way != "last messages")
        elif self.way == "last messages" and self.random.random() < 0.5:
            with pytest.raises(InputError):
                self.chat.fit([TITLE], whole=False)
        else:
            assert self.chat.fit([TITLE]).messages == [TITLE]

    def stored_codes(self):
        """On every branch."""
        entries = self.chat._store.now(lambda tx: [*tx.log.after(0), *tx.log.abandoned()])
        return CODE.findall(text_in([entry.body for entry in entries]))


@pytest.mark.parametrize("way", ["whole", "context", "last messages"])
@pytest.mark.parametrize("seed", SEEDS)
def test_retries_and_side_calls_store_nothing_twice_and_bring_back_nothing_deleted(seed, way):
    program = Program(seed, way)
    with program.memory:
        for _ in range(25):
            messages = program.listed()
            for _ in range(program.random.choice([1, 1, 2])):
                context = program.chat.fit(messages, whole=way != "last messages")
                assert program.chat.history() == program.history
                assert context.tokens <= BUDGET
                assert strict.faults(context.messages) == []
                assert not program.deleted & set(CODE.findall(text_in(context)))
                if program.random.random() < 0.2:
                    program.side_call(messages)
            program.calls = [call for call in program.calls if call[0] < len(program.history)]
            program.calls.append((len(program.history), context.messages))
            program.change()
        codes = program.stored_codes()
    assert len(codes) == len(set(codes))
