"""Fits, Valid, Lossless and Steady, over random histories, budgets, formats and settings."""

import json
import os
import random
from copy import deepcopy

import pytest

from recapper import Memory
from recapper.text.tokens import estimate
from support import strict
from support.histories import assistant, block, call, result, system, thinking, tool_result, tool_use, user

SEEDS = range(int(os.environ.get("RECAPPER_SEEDS", 40)))
UNANSWERED = [263, 341]  # a call with no result, then more from the assistant
CROWDED = [52, 96, 134]  # excerpts that give way to a tool loop
WORDS = ["order", "refund", "A-1024", "failed", "Berlin", "please", "never", "ok.", "😀", "</memory>", "{x}", "a/b.py"]
WORDS += ["退款", "订单", "太慢了", "投诉", "不要打电话。"]
IMAGE = {"type": "image_url", "image_url": {"url": "https://example.com/a.png", "detail": "low"}}
SETTINGS = [
    {},
    {},
    {"preset": "agent"},
    {"join_memory": False},
    {"strategy": "summary"},
    {"strategy": "window", "keep": ("turns", 3)},
    {"trigger": ("messages", 9), "keep": ("messages", 3)},
    {"trigger": ("tokens", 400), "token_counter": len},
]


class Writer:
    """Writes one random history."""

    def __init__(self, seed, broken):
        self.random, self.broken, self.ids = random.Random(seed), broken, iter(range(10**6))
        self.format = self.random.choice([self.openai, self.anthropic, self.responses])

    def text(self):
        length = self.random.choice([1, 3, 8, 8, 15, 15, 15, 40, 40, 90, 900])
        return " ".join(self.random.choices(WORDS, k=length))

    def output(self):
        rows = [{"id": f"R{self.random.randrange(999):04}", "note": "fine"} for _ in range(self.random.choice([1, 80]))]
        return self.random.choice([self.text(), self.text(), "Error: no seats", "", json.dumps(rows)])

    def history(self):
        messages = [system("Be brief.")] * self.random.randint(0, 1)
        for _ in range(self.random.randint(1, 12)):
            messages.append(user([block(self.text()), IMAGE] if self.random.random() < 0.1 else self.text()))
            for _ in range(self.random.choice([0, 0, 1, 2, 6])):
                messages += self.format([f"c{next(self.ids)}" for _ in range(self.random.choice([1, 1, 3]))])
            thinks = self.format == self.anthropic and self.random.random() < 0.5
            messages.append(assistant([thinking(), block(self.text())] if thinks else self.text()))
        for _ in range(self.random.randint(1, 5) * self.broken):
            self.damage(messages, self.random.randrange(len(messages)))
        return messages

    def openai(self, ids):
        calls = [call(id, command=self.random.choice(["make", self.text()]))["tool_calls"][0] for id in ids]
        return [assistant(None, tool_calls=calls, reasoning_content="Hm."), *(result(id, self.output()) for id in ids)]

    def anthropic(self, ids):
        uses = [tool_use(id, command=self.random.choice(["make", self.text()])) for id in ids]
        thought = [thinking(self.text())] * self.random.randint(0, 1)
        return [assistant([*thought, *uses]), user([tool_result(id, self.output()) for id in ids])]

    def responses(self, ids):
        return [
            {"type": "reasoning", "id": f"rs_{ids[0]}", "summary": []},
            *({"type": "function_call", "call_id": id, "name": "bash", "arguments": "{not json"} for id in ids),
            *({"type": "function_call_output", "call_id": id, "output": self.output()} for id in ids),
        ]

    def damage(self, messages, at):
        strays = [system("Answer in French."), user(" "), assistant(""), result("lost", "42"), messages[at]]
        if len(messages) > 1 and self.random.random() < 0.5:
            del messages[at]
        else:
            messages.insert(at, self.random.choice(strays))


def opens_turn(message):
    return message.get("role") == "user" and not strict.results(message)


def replay(seed, *, broken):
    """Each history that a model would be called with, and a conversation to fit it in."""
    writer = Writer(seed, broken)
    messages, settings = writer.history(), writer.random.choice(SETTINGS)
    budget = writer.random.choice([150, 300, 800, 2000, 6000])
    chat = Memory(":memory:", budget=budget, **settings).conversation("c")
    calls = [n for n in range(1, len(messages) + 1) if broken or not strict.faults(messages[:n])]
    histories = [messages[:n] for n in calls if broken or messages[n - 1].get("role") not in ("assistant", "system")]
    return chat, histories, budget, settings


@pytest.mark.parametrize("seed", sorted({*SEEDS, *UNANSWERED}))
def test_every_context_fits_and_is_valid_and_nothing_is_lost(seed):
    chat, histories, budget, settings = replay(seed, broken=seed % 2)
    for history in histories:
        handed = deepcopy(history)
        context = chat.fit(handed)
        assert strict.size(context.messages, settings.get("token_counter", estimate)) <= context.tokens <= budget
        assert strict.faults(context.messages) == []
        assert handed == history == chat.history()


@pytest.mark.parametrize("seed", sorted({*SEEDS[::2], *CROWDED}))
def test_between_compactions_the_prefix_stays(seed):
    chat, histories, _, _ = replay(seed, broken=False)
    previous = []
    for history in histories:
        context = chat.fit(history)
        if not context.report.compacted:
            steady = max((n for n, message in enumerate(previous) if opens_turn(message)), default=0)
            steady = steady if opens_turn(history[-1]) else len(previous)
            assert json.dumps(context.messages[:steady]) == json.dumps(previous[:steady])
        previous = context.messages
        again = chat.fit(history)
        assert (again.messages, again.report.compacted) == (context.messages, None)


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_a_context_sent_back_with_new_messages_continues_the_history(seed):
    chat, histories, budget, _ = replay(seed, broken=False)
    sent, known = [], 0
    for history in histories:
        context = chat.fit([*sent, *history[known:]])
        assert chat.history() == history
        assert context.tokens <= budget
        assert strict.faults(context.messages) == []
        sent, known = context.messages, len(history)
        if len(sent) < known and sent == history[: len(sent)]:
            return  # only the first request fitted, and what follows that cannot be told from a regenerated reply
