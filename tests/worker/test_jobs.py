"""Whatever a queue does to its jobs, contexts are sound."""

import random

import pytest

from recapper import Job, Memory
from support.histories import assistant, user
from support.stores import filler, model, sql

HISTORY = [user("I live in Quillhaven."), assistant("Noted."), *filler(25)]
DUPLICATES = """
    SELECT count(*) FROM recapper_records WHERE record_type IN ('summary', 'fact', 'episode', 'progress')
    GROUP BY conversation, record_type, position, hash, body HAVING count(*) > 1
"""


@pytest.mark.parametrize("fate", ["lost", "doubled", "late"])
def test_jobs_that_are_lost_doubled_or_late(store, fate):
    waiting, chance = [], random.Random(0)
    with (
        Memory(store, budget=700, model=model, background=waiting.append) as program,
        Memory(store, budget=700, model=model) as worker,
    ):
        chat = program.conversation("chat")
        for end in range(1, len(HISTORY), 2):
            context = chat.fit(HISTORY[:end])
            assert context.tokens <= 700
            assert context.messages[-1]["content"].startswith(HISTORY[end - 1]["content"])
            assert "Quillhaven" in str(context.messages)
            if fate == "doubled":
                for job in waiting[-1:]:
                    worker.work(job)
                    assert worker.work(job).calls == 0
        assert waiting
        if fate == "late":
            chance.shuffle(waiting)
            for job in waiting:
                worker.work(job)
        assert chat.context().messages == context.messages
        assert chat.history() == HISTORY[:-1]
        assert ("user.city" in [fact.key for fact in chat.facts()]) == (fate != "lost")
    assert sql(store, DUPLICATES) == []


def test_a_job_for_a_branch_that_is_gone_writes_nothing_of_it(store):
    waiting = []
    with Memory(store, budget=700, model=model, background=waiting.append) as memory:
        chat = memory.conversation("chat")
        chat.fit(HISTORY[:-1])
        assert waiting
        chat.fit([user("I live in Marrowgate."), *HISTORY[1:-1]])
        for job in waiting:
            memory.work(job)
        assert "Quillhaven" not in str([chat.context().messages, list(chat.facts()), chat.summaries()])


def test_a_job_knows_the_facts_of_the_users_other_conversations(store):
    prompts = []
    with Memory(store, budget=700, model=lambda prompt: prompts.append(prompt) or model(prompt)) as memory:
        memory.conversation("first", user="zhang").pin("user.plan", "platinum")
        memory.conversation("second", user="zhang").add(HISTORY[:2])
        memory.work(Job("second", {"facts": 2}))
    assert "platinum" in str(prompts)
