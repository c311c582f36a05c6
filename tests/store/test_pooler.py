import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from recapper import Job, Memory
from recapper.worker import Queue, Worker
from support.postgres import UnavailableError
from support.stores import sql
from support.writers import exchange


@pytest.fixture
def pooled_url(postgres, postgres_url):
    with ExitStack() as stack:
        try:
            url = stack.enter_context(postgres.pooled(postgres_url))
        except UnavailableError as reason:
            pytest.skip(str(reason))
        yield url


def test_turns_work_through_a_pooler_and_leave_its_sessions_as_they_were(pooled_url):
    def talk(name):
        chat, history = memory.conversation(name, user=name), []
        for number in range(15):
            history += exchange(number)
            assert chat.fit(history[:-1]).tokens <= 400
        assert chat.history() == history[:-1]
        assert chat.search("parcel")

    with Memory(pooled_url, budget=400) as memory, ThreadPoolExecutor(4) as pool:
        list(pool.map(talk, "abcd"))
        assert memory.erase(user="a") == 1
    for _ in range(2):  # each session in turn
        assert sql(pooled_url, "SELECT current_setting('enable_seqscan'), current_setting('lock_timeout')") == [
            ("on", "0")
        ]
        assert sql(pooled_url, "SELECT name FROM pg_prepared_statements") == []


def test_a_queue_and_a_worker_work_through_a_pooler(pooled_url, caplog):
    with Queue(pooled_url) as queue, Memory(pooled_url, budget=400) as memory:
        for number in range(15):
            queue(Job(f"chat-{number}"))
        asyncio.run(asyncio.wait_for(Worker(pooled_url, memory, timeout=1).run(until_empty=True), 60))
    assert sql(pooled_url, "SELECT 1 FROM procrastinate_jobs") == []
    assert "lost its connection" not in caplog.text
