import asyncio
import signal
import sys
import threading

import pytest

from recapper import Memory
from recapper.testing import ScriptedModel
from recapper.worker import Worker
from support.command import run_command
from support.histories import assistant, chatter, text_in, user
from support.loopback import HANG, Loopback
from support.proxying import KEY, delta, serve_command, stream
from support.waiting import until

LONG = [*chatter(80), user("And then?")]


def test_it_serves_from_a_config_file_and_never_writes_the_key(provider, store, tmp_path):
    config = tmp_path / "recapper.toml"
    config.write_bytes(b'\xef\xbb\xbfbudget = 1200\r\nstrategy = "window"\r\n')
    with serve_command("--upstream", f"{provider.url}/v1", "--store", store, "--config", config) as (process, proxy):
        name = proxy.chat(LONG, conversation="c", extra_query={"key": KEY}).headers["x-recapper-conversation"]
        assert provider.last.headers["authorization"] == f"Bearer {KEY}"
        assert 0 < len(sent := provider.last.messages) < len(LONG)
        assert sent[1:] == LONG[1 - len(sent) :]

        provider.script(stream(RuntimeError("the provider crashed")))
        assert proxy.http.post(f"/v1/chat/completions?key={KEY}", json={"messages": LONG}).status_code == 502
        process.send_signal(signal.SIGINT)
        assert process.wait(40) == 0
        log = process.stdout.read()

    assert "The upstream failed" in log
    assert KEY not in log
    assert not [file for file in tmp_path.iterdir() if KEY.encode() in file.read_bytes()]
    with Memory(store, budget=1200) as memory:
        assert memory.conversation(name).history() == [*LONG, assistant("ok")]


def test_it_finishes_a_stream_before_it_stops_and_waits_for_no_summary(provider, tmp_path):
    provider.script(stream(delta("a"), gate := threading.Event(), delta("b"), "data: [DONE]\n\n"))
    options = ["--upstream", provider.url, "--store", tmp_path / "store.db", "--budget", 1500]
    with Loopback(HANG) as summariser:
        options += ["--model", "openai:m", "--base-url", summariser.url]
        with serve_command(*options) as (process, proxy), proxy.chat(LONG, stream=True).parse() as chunks:
            next(chunks)
            until(lambda: summariser.requests)
            process.terminate()
            until(lambda: is_closed(proxy))
            gate.set()
            assert [chunk.choices[0].delta.content for chunk in chunks] == ["b"]
            assert (process.wait(40), process.stdout.read()) == (0, "")

    assert KEY not in str(summariser.requests)
    assert [file.name for file in tmp_path.iterdir()] == ["store.db"]


def test_workers_write_the_summaries_of_a_proxy_with_a_queue(provider, postgres_url):
    summary = "The two talked of opinions on the garden, and on cooking."
    with Loopback() as unused:
        options = ["--upstream", provider.url, "--store", postgres_url, "--budget", 1500, "--queue"]
        with serve_command(*options, "--model", "openai:m", "--base-url", unused.url) as (_, proxy):
            proxy.chat(LONG, conversation="c")
            with Memory(postgres_url, budget=1500, model=ScriptedModel(summary)) as memory:
                asyncio.run(Worker(postgres_url, memory).run(until_empty=True))
            proxy.chat([*LONG[:-1], *chatter(20, start=80), LONG[-1]], conversation="c")
    assert summary in text_in(provider.last.messages)
    assert not unused.requests


def is_closed(proxy):
    try:
        proxy.connect().close()
    except ConnectionError:
        return True
    return False


def refusal(provider, *options):
    given = ["serve", "--store", ":memory:", "--upstream", provider.url, "--port", provider.url.rpartition(":")[2]]
    return run_command(*given, *options).refusal


@pytest.mark.parametrize(
    "url", ["localhost:11434", "ftp://localhost", "http://me:pw@localhost", "http://localhost?key=pw"]
)
def test_a_bad_upstream_is_named_but_not_repeated(provider, url):
    assert "base URL" in (message := refusal(provider, "--budget", "900", "--upstream", url))
    assert "pw" not in message


def test_other_mistakes_name_their_fix(provider, monkeypatch):
    assert "--budget" in refusal(provider)
    assert "Cannot listen on 127.0.0.1" in refusal(provider, "--budget", "900")
    assert "--model" in refusal(provider, "--budget", "900", "--queue")
    assert "postgresql://" in refusal(provider, "--budget", "900", "--queue", "--model", "ollama:m", "--port", "0")
    monkeypatch.setitem(sys.modules, "recapper.proxy.app", None)
    assert "recapper[proxy]" in refusal(provider, "--budget", "900")
