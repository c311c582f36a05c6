import asyncio

import pytest

import recapper


@pytest.fixture(params=["sync", "async"])
def summarize(request):
    if request.param == "sync":
        return recapper.summarize
    return lambda *args, **options: asyncio.run(recapper.asummarize(*args, **options))


@pytest.fixture
def open_memory():
    opened = []

    def open_memory(store=":memory:", **settings):
        opened.append(recapper.Memory(store, **{"budget": 1500} | settings))
        return opened[-1]

    yield open_memory
    for memory in opened:
        memory.wait()
        memory.close()
