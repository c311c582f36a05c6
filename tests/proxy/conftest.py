from contextlib import ExitStack, contextmanager
from datetime import timedelta

import pytest

from recapper import Memory
from recapper.proxy.app import create_app
from recapper.proxy.upstream import Upstream
from support.proxying import Clients, Provider, running


@contextmanager
def proxying(store, upstream, naming=None, memory_tools=False, **settings):
    with (
        Memory(store, budget=1500, background=True, **settings) as memory,
        running(create_app(memory, Upstream(upstream), 2**20, naming=naming, memory_tools=memory_tools)) as url,
        Clients(url) as clients,
    ):
        clients.memory = memory
        yield clients


def empty(memory):
    """A reply that is being stored can make its conversation too new for one try."""
    while memory.conversations():
        memory.expire(timedelta(0))


@pytest.fixture(scope="session")
def _provider():
    provider = Provider()
    with running(provider) as provider.url:
        yield provider


@pytest.fixture
def provider(_provider):
    _provider.__init__()
    return _provider


@pytest.fixture
def start(provider):
    """Starts a proxy in front of the provider, and returns clients of it."""
    with ExitStack() as stack:
        yield lambda store=":memory:", upstream=provider.url, **settings: stack.enter_context(
            proxying(store, upstream, **settings)
        )


@pytest.fixture(scope="session")
def _proxy(_provider):
    with proxying(":memory:", _provider.url) as clients:
        yield clients


@pytest.fixture
def proxy(_proxy, provider):
    """One with the usual settings and an empty store. Its metrics run on from test to test."""
    yield _proxy
    empty(_proxy.memory)


@pytest.fixture(scope="session")
def _proxy_with_tools(_provider):
    with proxying(":memory:", _provider.url, memory_tools=True, recall=False, strategy="window") as clients:
        yield clients


@pytest.fixture
def proxy_with_tools(_proxy_with_tools, provider):
    """As `proxy`, but it offers the memory tools, and nothing else brings an old message back."""
    yield _proxy_with_tools
    empty(_proxy_with_tools.memory)
