from contextlib import ExitStack

import pytest

from support.command import run_command
from support.postgres import Server, UnavailableError


@pytest.fixture(scope="session")
def postgres():
    """One server for each test process."""
    with ExitStack() as stack:
        try:
            server = stack.enter_context(Server())
        except UnavailableError as reason:
            pytest.skip(str(reason))
        yield server


@pytest.fixture
def postgres_url(postgres):
    with postgres.database() as url:
        yield url


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path):
    """The first argument of `Memory`, for an empty store of each kind."""
    return str(tmp_path / "store.db") if request.param == "sqlite" else request.getfixturevalue("postgres_url")


@pytest.fixture
def recapper(monkeypatch, tmp_path):
    """Runs the command in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("RECAPPER_STORE", raising=False)
    return run_command
