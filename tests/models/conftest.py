import asyncio
import os

import pytest

from recapper.flow import arun, run
from recapper.models import Meter, Model
from support.loopback import Loopback


@pytest.fixture(autouse=True)
def no_ambient_providers(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ANTHROPIC_", "DEEPSEEK_", "DASHSCOPE_", "OLLAMA_")):
            monkeypatch.delenv(name)


@pytest.fixture
def server():
    with Loopback() as server:
        yield server


@pytest.fixture(params=["sync", "async"])
def drive(request):
    return run if request.param == "sync" else lambda flow: asyncio.run(arun(flow))


@pytest.fixture
def meter():
    return Meter()


@pytest.fixture
def ask(drive, meter):
    def ask(model, prompt="Summarise this.", max_tokens=100, **options):
        messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
        return drive(model.complete(messages, max_tokens=max_tokens, meter=meter, **options))

    return ask


@pytest.fixture
def served(server):
    def served(source="openai:test", **options):
        url = server.origin if source.startswith("anthropic") else server.url
        return Model(source, **{"base_url": url, "api_key": "sk-secret"} | options)

    return served
