from pathlib import Path

import pytest

from support.loopback import Loopback, error
from support.scribe import Scribe


@pytest.fixture
def examples():
    return Path(__file__).parents[2] / "examples"


@pytest.fixture
def scribe():
    return Scribe()


@pytest.fixture
def model(scribe):
    with Loopback(lambda body: scribe(body["messages"])) as server:
        yield "--model", "openai:test", "--base-url", server.url


@pytest.fixture(params=[error(401, "Incorrect API key provided"), error(404, "No such model", code="model_not_found")])
def wrong_model(request):
    with Loopback(request.param) as server:
        yield "--model", "openai:test", "--base-url", server.url
