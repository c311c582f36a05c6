"""A reply is stored once the client has it."""

import json
import threading
from contextlib import contextmanager, suppress
from itertools import islice, pairwise

import httpx2
import pytest
from starlette.responses import JSONResponse

from recapper import Memory
from recapper.errors import StoreError
from recapper.formats import read
from recapper.proxy import keeping
from recapper.proxy.apis import ANTHROPIC, OPENAI, RESPONSES
from recapper.proxy.app import create_app
from recapper.proxy.names import Naming
from recapper.proxy.relayed import reply_in
from recapper.proxy.upstream import Upstream
from support.histories import assistant, block, chatter, text_in, user
from support.proxying import Clients, data, delta, reply, running, saying, stream
from support.replies import Thought, ToolCall, reply_to
from support.waiting import until

PROMISE = "We will refund you 45 dollars by Friday."
ASKED = [user("My parcel came broken. I want a refund.")]
BASH = ToolCall("b", "bash", {"command": "ls"})
IDS = {"X-Conversation-Id": "c"}
PATHS = {OPENAI: "/v1/chat/completions", ANTHROPIC: "/v1/messages", RESPONSES: "/v1/responses"}


def chat_completions(proxy, history, streams=False):
    """Each of these returns the reply as the official client's objects."""
    api, request = proxy.openai.chat.completions, {"model": "m", "messages": history, "extra_headers": IDS}
    if not streams:
        return [api.create(**request).choices[0].message]
    with api.stream(**request) as events:
        return [events.get_final_completion().choices[0].message]


def messages(proxy, history, streams=False):
    api, request = proxy.anthropic.messages, {"model": "m", "max_tokens": 9, "messages": history, "extra_headers": IDS}
    if not streams:
        return [assistant(api.create(**request).content)]
    with api.stream(**request) as events:
        return [assistant(events.get_final_message().content)]


def responses(proxy, history, streams=False):
    api, request = proxy.openai.responses, {"model": "m", "input": history, "extra_headers": IDS}
    if not streams:
        return api.create(**request).output
    with api.stream(**request) as events:
        return events.get_final_response().output


def dumped(value):
    """With every null field."""
    return json.loads(json.dumps(value, default=lambda model: model.model_dump(mode="json", warnings=False)))


SPELLINGS = {
    "objects": lambda got: got,
    "dumps": dumped,
    "a string": lambda got: [assistant(PROMISE)],
    "parts": lambda got: [assistant([block(PROMISE)])],
}
every_api = pytest.mark.parametrize("ask", [chat_completions, messages, responses])
both_ways = pytest.mark.parametrize("streams", [False, True], ids=["plain", "stream"])


def only_chat(memory):
    return memory.conversation(*memory.conversations())


def said(chat):
    records = chat.events()
    return [record["payload"].get("text") or record["payload"]["tool"] for record in records]


@pytest.fixture
def session(provider, monkeypatch):
    """A proxy that stores a reply only when it must. Its store outlasts it, so what is not there was never stored."""
    monkeypatch.setattr(keeping, "PAUSE", 3600)
    with Memory(":memory:", budget=1500) as memory:

        @contextmanager
        def serve(**options):
            with running(create_app(memory, Upstream(provider.url), 2**20, **options)) as url, Clients(url) as clients:
                yield clients

        serve.memory = memory
        yield serve


@every_api
@both_ways
@pytest.mark.parametrize("looks_up", [False, True], ids=["no tools", "memory tools"])
def test_the_last_reply_is_stored_as_the_client_got_it(request, provider, ask, streams, looks_up):
    proxy = request.getfixturevalue("proxy_with_tools" if looks_up else "proxy")
    lookups = [saying(ToolCall("s", "memory_search", {"query": "parcel"}))] if looks_up else []
    provider.script(*lookups, saying(Thought("hm"), PROMISE, BASH))
    ask(proxy, ASKED, streams)

    chat = only_chat(proxy.memory)
    until(lambda: chat.history() != ASKED)
    assert said(chat) == [ASKED[0]["content"], PROMISE, "bash"]
    assert chat.events()[-1]["payload"]["arguments"] == BASH.arguments
    assert PROMISE in str(chat.handover())
    assert PROMISE in chat.search("45 dollars")[0].text


@every_api
@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("last_messages", [False, True], ids=["whole", "last messages"])
def test_a_reply_that_comes_back_is_there_once_with_its_time(start, provider, ask, spelling, last_messages):
    proxy = start(naming=Naming(last_messages=last_messages))
    provider.script(saying(Thought("hm"), PROMISE), reply)
    got = SPELLINGS[spelling](ask(proxy, ASKED, streams=True))
    chat = only_chat(proxy.memory)
    until(lambda: chat.history() != ASKED)
    first = chat.events()[1]

    ask(proxy, history := [*ASKED, *got, user("Thanks.")])
    ask(proxy, [*history[-1 if last_messages else 0 :], assistant("ok"), user("Bye.")])

    assert [record for record in chat.events() if record["payload"].get("text") == PROMISE] == [first]
    assert [promise.quote for promise in chat.promises() if promise.author == "assistant"] == [PROMISE]
    for earlier, later in pairwise(request.messages for request in provider.requests):
        assert len(later) > len(earlier)
        assert list(map(read, later[: len(earlier)])) == list(map(read, earlier))
        assert last_messages or later[: len(earlier)] == earlier


@every_api
def test_a_request_that_comes_at_once_brings_the_reply_itself(session, provider, ask):
    provider.script(saying(Thought("hm"), PROMISE), reply)
    with session() as proxy:
        ask(proxy, ASKED, streams=True)
        ask(proxy, [*ASKED, assistant(PROMISE), user("Thanks.")], streams=True)
    chat = only_chat(session.memory)
    assert said(chat)[1:] == [PROMISE, "Thanks.", "ok"]
    assert sum(PROMISE in line and '"role"' in line for line in session.memory.export()) == 1


@pytest.mark.parametrize("empty", [{}, {"refusal": None, "annotations": []}])
def test_a_reply_is_stored_with_the_empty_fields_that_the_client_sends(session, provider, empty):
    provider.script(JSONResponse({"choices": [{"message": assistant(PROMISE) | {"refusal": None}}]}))
    with session() as proxy:
        proxy.chat([user("Hi"), assistant("Hello.") | empty, *ASKED])
    assert only_chat(session.memory).history()[-1] == assistant(PROMISE) | empty


def test_requests_that_meet_the_storing_leave_each_reply_once(start, provider, monkeypatch):
    monkeypatch.setattr(keeping, "PAUSE", 0)
    proxy, history = start(), []
    provider.script(lambda request: reply(request, f"Answer {len(provider.requests)}"))
    for n in range(1, 21):
        chat_completions(proxy, [*history, user(f"Question {n}")], streams=True)
        history += [user(f"Question {n}"), assistant(f"Answer {n}")]
    until(lambda: only_chat(proxy.memory).history() == history)
    assert "".join(proxy.memory.export()).count('"Answer 7"') == 1


@pytest.mark.parametrize("last_messages", [False, True], ids=["whole", "last messages"])
@pytest.mark.parametrize("added", [[], [assistant("No refund."), user("Why?")]], ids=["regenerated", "edited"])
def test_the_clients_history_wins(session, provider, added, last_messages):
    provider.script(saying(PROMISE), reply)
    for history in (ASKED, [*ASKED, *added]):
        with session(naming=Naming(last_messages=last_messages)) as proxy:
            chat_completions(proxy, history)
    chat = only_chat(session.memory)
    assert chat.history() == [*ASKED, *added, assistant("ok")]
    assert PROMISE not in str(chat.handover())


@pytest.mark.parametrize("window", [2, 4])
def test_last_messages_are_placed_though_the_same_reply_comes_again(session, provider, window):
    history = []
    provider.script(*[saying("Not yet.")] * 3)
    with session(naming=Naming(last_messages=True)) as proxy:
        for day in range(3):
            history += [user(f"Any news on day {day}?")]
            chat_completions(proxy, history[-window:])
            history += [assistant("Not yet.")]
    assert only_chat(session.memory).history() == history


def test_a_resolved_promise_stays_so_when_its_reply_comes_back_with_fewer_fields(session, provider):
    provider.script(saying(Thought("hm"), PROMISE), reply)
    with session() as proxy:
        responses(proxy, ASKED)
    chat = only_chat(session.memory)
    chat.resolve(chat.promises()[0])
    with session() as proxy:
        responses(proxy, [*ASKED, assistant(PROMISE), user("When do you open?")])
    assert [promise.status for promise in chat.promises()] == ["done"]


def test_the_users_next_conversation_knows_the_reply_at_once(session, provider):
    provider.script(saying(PROMISE), reply)
    with session() as proxy:
        proxy.chat(ASKED, user="ada", conversation="first")
        proxy.chat([user("When do I get my refund?")], user="ada", conversation="second")
    assert "45 dollars" in text_in(provider.last.messages)


def test_customers_who_share_a_log_never_get_each_others_reply(session, provider):
    opening = chatter(8)
    with session() as proxy:
        provider.script(saying(PROMISE))
        proxy.chat([*opening, *ASKED])
    with session() as proxy:
        provider.script(reply)
        proxy.chat([*opening, *ASKED])
        proxy.chat(other := [*opening, *ASKED, assistant("ok"), *chatter(60, 8), user("How many dollars by Friday?")])
    assert not [request for request in provider.requests if "45 dollars" in text_in(request.messages)]
    assert only_chat(session.memory).history() == [*other, assistant("ok")]


@pytest.mark.parametrize("mover", ["this proxy", "another process"])
@pytest.mark.parametrize("last_messages", [False, True], ids=["whole", "last messages"])
def test_a_reply_is_not_stored_on_a_branch_that_has_moved(session, provider, mover, last_messages):
    opening, gate = chatter(2), threading.Event()
    provider.script(stream(gate, delta(PROMISE), "data: [DONE]\n\n"), reply)
    with session(naming=Naming(last_messages=last_messages)) as proxy:
        slow = proxy.chat([*opening, *ASKED], conversation="c", stream=True)
        if mover == "this proxy":
            proxy.chat([*opening, user("Hello?")], conversation="c")
        else:
            only_chat(session.memory).fit([*opening, user("Hello?"), assistant("ok")])
        gate.set()
        assert PROMISE in slow.http_response.read().decode()
    assert only_chat(session.memory).history() == [*opening, user("Hello?"), assistant("ok")]


def events_of(api, *parts):
    return reply_to(PATHS[api], {"stream": True}, parts)


@pytest.mark.parametrize("api", PATHS, ids=lambda api: api.name)
@pytest.mark.parametrize("memory_tools", [False, True])
@pytest.mark.parametrize("ending", ["hang-up", "break", "error", "silence", "hang-up after the last event"])
def test_only_a_whole_stream_is_stored(session, provider, api, memory_tools, ending):
    events, closed = events_of(api, PROMISE), threading.Event()
    is_whole = ending == "hang-up after the last event"
    sent = events if is_whole else events[:-2]
    last = {"break": ConnectionError(), "error": data({"type": "error", "error": {"message": "Busy."}}), "silence": ""}
    provider.script(stream(*sent, last.get(ending, threading.Event()), closed=closed))
    body = {api.messages_field: ASKED, "stream": True}

    with session(memory_tools=memory_tools) as proxy:
        with suppress(httpx2.RemoteProtocolError), proxy.http.stream("POST", PATHS[api], json=body) as response:
            lines = (line for line in response.iter_lines() if line.startswith("data:"))
            assert len(list(lines if ending in last else islice(lines, len(sent)))) >= len(sent)
        until(closed.is_set)
    assert said(only_chat(session.memory))[1:] == ([PROMISE] if is_whole else [])


@pytest.mark.parametrize(
    ("api", "content"),
    [
        (OPENAI, {"choices": [{"index": n, "message": assistant(PROMISE)} for n in range(2)]}),
        (OPENAI, {"choices": [{"message": assistant(PROMISE), "finish_reason": "error"}]}),
        (OPENAI, {"choices": [{"message": assistant(PROMISE)}], "error": {"message": "Busy."}}),
        (OPENAI, {"choices": [{"message": assistant("")}]}),
        (OPENAI, {"choices": [{"message": assistant(7)}]}),
        (ANTHROPIC, {"type": "error"}),
        (RESPONSES, {"status": "in_progress", "output": [assistant(PROMISE)]}),
    ],
)
def test_what_is_not_one_reply_is_relayed_and_not_stored(session, provider, api, content):
    provider.script(JSONResponse(content))
    with session() as proxy:
        assert proxy.http.post(PATHS[api], json={api.messages_field: ASKED}).json() == content
    assert only_chat(session.memory).history() == ASKED


def test_a_stream_of_several_choices_is_not_one_reply():
    choices = [{"index": n, "delta": {"content": "ok"}, "finish_reason": "stop"} for n in range(2)]
    events = [data({"choices": [choice]}).encode() for choice in choices]
    assert reply_in(OPENAI, events[0]) == [assistant("ok")]
    assert reply_in(OPENAI, b"".join(events)) == []


def test_a_streamed_block_keeps_its_citations():
    citation = {"type": "char_location", "cited_text": "45"}
    events = events_of(ANTHROPIC, PROMISE)
    cited = {"type": "content_block_delta", "index": 0, "delta": {"type": "citations_delta", "citation": citation}}
    content = "".join([*events[:2], data(cited), *events[2:]]).encode()
    assert reply_in(ANTHROPIC, content) == [assistant([block(PROMISE) | {"citations": [citation]}])]


def test_a_store_that_is_stuck_or_fails_holds_up_no_reply(start, provider, monkeypatch, caplog):
    release = threading.Event()

    def fail(*_, **__):
        release.wait(20)
        raise StoreError("The disk is full.")

    monkeypatch.setattr(keeping, "log_reply", fail)
    events = events_of(OPENAI, PROMISE)
    provider.script(stream(*events))
    assert start().http.post(PATHS[OPENAI], json={"messages": ASKED, "stream": True}).text == "".join(events)
    release.set()
    until(lambda: "A reply was not stored. The disk is full." in caplog.text)


def test_an_erased_conversation_does_not_come_back(session):
    with session() as proxy:
        proxy.chat(ASKED, user="ada")
        session.memory.erase(conversation=only_chat(session.memory).name)
    assert session.memory.conversations() == []


def test_counting_tokens_leaves_a_stored_reply_as_it_was(session, provider):
    long = "It is a long story. " * 40
    provider.script(saying(long), saying(PROMISE))
    with session() as proxy:
        messages(proxy, history := [*chatter(30), *ASKED])
    chat = only_chat(session.memory)
    before = chat.events()
    with session() as proxy:
        history += [assistant(long), user("Go on. " * 60)]
        proxy.anthropic.messages.count_tokens(model="m", messages=history, extra_headers=IDS)
    assert chat.events() == before
    with session() as proxy:
        messages(proxy, history)
    assert provider.requests[1].messages == provider.requests[2].messages


def test_an_edit_after_a_greeting_is_recognised_when_every_reply_is_stored(session):
    greeting = [user("Hi"), assistant("ok")]
    for history in (greeting[:1], [*greeting, user("To Quillhaven.")], [*greeting, user("To Porto.")]):
        with session() as proxy:
            proxy.chat(history, user="ada")
    assert only_chat(session.memory).history() == [*history, assistant("ok")]
