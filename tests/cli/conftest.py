import io
import json
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from recapper.cli import main
from support.loopback import Loopback, error
from support.scribe import Scribe


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    @property
    def refusal(self):
        """The one line of a command that failed."""
        assert (self.code, self.out, self.err.count("\n")) == (1, "", 1), self
        return self.err


@pytest.fixture
def recapper(monkeypatch, capsys, tmp_path):
    """Runs the command in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("RECAPPER_STORE", raising=False)

    def recapper(*args, stdin=""):
        text = stdin if isinstance(stdin, str) else json.dumps(stdin)
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        monkeypatch.setattr(sys, "argv", ["recapper", *map(str, args)])
        with pytest.raises(SystemExit) as end:
            main()
        return Ran(end.value.code, *capsys.readouterr())

    return recapper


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
