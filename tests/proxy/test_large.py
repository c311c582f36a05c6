import json

import pytest
from starlette.responses import JSONResponse

from recapper import Memory
from recapper.proxy import ingest
from support.histories import assistant, chatter, system, user
from support.proxying import reply, serve_command
from support.stores import sql
from support.waiting import until

PADDING = {"metadata": {"note": "x" * ingest.LARGE}}  # makes a request large, and costs nothing to fit


@pytest.mark.parametrize("status", [401, 403, 429])
def test_a_large_request_with_a_refused_key_is_never_stored(proxy, provider, status):
    provider.script(JSONResponse(error := {"error": {"message": "Incorrect API key provided."}}, status))
    body = {"model": "m", "messages": chatter(3000)}
    response = proxy.http.post("/v1/chat/completions", json=body, headers={"authorization": "Bearer wrong"})
    assert (response.status_code, response.json()) == (status, error)
    assert [request.body for request in provider.requests] == [{"model": "m"}]
    assert not proxy.memory.conversations()


def test_a_key_is_tried_only_until_the_upstream_has_accepted_it(start, provider):
    provider.script(lambda request: reply(request) if "messages" in request.body else JSONResponse({}, 400))
    proxy = start()
    for _ in range(2):
        assert proxy.chat([user("Hi")], extra_body=PADDING).parse().choices[0].message.content == "ok"
    assert ["messages" in request.body for request in provider.requests] == [False, True, True]


def test_a_second_process_stores_a_large_history_as_fit_would(provider, tmp_path):
    store, first = str(tmp_path / "store.db"), [system("Be brief."), *chatter(43), user("And then?")]
    edited = [*first[:22], user("No."), assistant("Very well."), *chatter(30, start=50), user("And now?")]
    with serve_command("--upstream", provider.url, "--store", store, "--budget", 1500) as (process, proxy):
        for number, history in enumerate((first, edited)):
            padding = {"metadata": {"note": str(number) * ingest.LARGE}}
            headers = proxy.chat(history, conversation="c", extra_body=padding).headers
            assert int(headers["x-recapper-tokens-after"]) <= 1500
            with Memory(store, budget=1500) as memory:
                chat, answered = memory.conversation(headers["x-recapper-conversation"]), [*history, assistant("ok")]
                until(lambda chat=chat, answered=answered: chat.history() == answered)
        counting = {"messages": first[1:], "metadata": PADDING["metadata"]}
        proxy.http.post("/v1/messages/count_tokens", json=counting).raise_for_status()
        assert 0 < len(provider.last.messages) < len(first[1:])
        too_much = {"messages": first, "tools": [{"name": "f", "description": "word " * 30_000}]}
        assert proxy.http.post("/v1/messages/count_tokens", json=too_much).json()["error"]["code"] == "over_budget"
        process.terminate()
        assert (process.wait(40), process.stdout.read()) == (0, "")
    stored = sql(store, "SELECT time FROM recapper_records WHERE record_type = 'log'")
    dated = [time is not None for (time,) in stored]
    assert dated.count(False) == len(first[1:]) + len(edited[22:]), "Each is stored once, and none is dated today."
    assert dated.count(True) == 2, "Only the upstream's replies are."


def test_a_history_is_stored_in_short_transactions():
    history = chatter(500)
    batches = list(ingest._batches(history))
    stored = [message for batch in batches for message in batch]
    assert stored == history[: len(stored)]
    assert max(len(history) - len(stored), *map(len, batches)) < 25


def test_only_what_is_new_in_a_conversation_counts_as_large():
    ingester, history = ingest.Ingester("unused.db", {}), chatter(2000)
    first, second = (ingester._new_bytes("c", json.dumps(part).encode()) for part in (history[:-2], history))
    assert second < 5000 < ingest.LARGE < first
