import gzip
import json
import socket
import threading

import httpx2
import openai
import pytest
from starlette.responses import JSONResponse, Response

from support.histories import chatter, user
from support.proxying import KEY, delta, stream
from support.waiting import until

HELLO = {"model": "m", "messages": [user("Hello")]}
LONG = json.dumps({"messages": chatter(80)}).encode()


@pytest.mark.parametrize(
    ("method", "target", "body"),
    [
        ("GET", "/v1/models?after=a%2Fb&x=%E4%BD%A0&x=", b""),
        ("GET", "/", b""),
        ("GET", "/v1/chat/completions", b""),
        ("DELETE", "/v1/files/a%2Fb/", b""),
        ("OPTIONS", "/v1/chat/completions", b""),
        ("PUT", "/upload", bytes(range(256))),
        ("POST", "/v1/threads/t/messages", LONG),
        ("POST", "/v1/responses/compact", LONG),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_other_routes_are_untouched(proxy, provider, method, target, body):
    provider.script(Response(b"\x00\xff", 207, {"x-request-id": "r1"}))
    headers = {"authorization": f"Bearer {KEY}", "x-novel": "1"}

    response = proxy.http.request(method, target, content=body, headers=headers)

    assert (provider.last.method, provider.last.target, provider.last.raw) == (method, target, body)
    assert headers.items() <= provider.last.headers.items()
    assert (response.status_code, response.content) == (207, b"\x00\xff")
    assert dict(response.headers) == {"x-request-id": "r1", "content-length": "2"}
    assert not proxy.memory.conversations()


@pytest.mark.parametrize(("method", "status"), [("HEAD", 200), ("DELETE", 204), ("GET", 304)])
def test_replies_without_a_body(proxy, provider, method, status):
    provider.script(Response(b"hello" if method == "HEAD" else None, status))
    response = proxy.http.request(method, "/v1/files/f")
    assert (response.status_code, response.content) == (status, b"")


def test_the_official_client_reaches_other_routes(proxy, provider):
    provider.script(JSONResponse({"object": "list", "data": [{"id": "m", "object": "model"}]}))
    assert [model.id for model in proxy.openai.models.list()] == ["m"]


def test_a_request_that_needs_no_change_goes_byte_for_byte(proxy, provider):
    body = b'{ "messages": [{"content": "\\u4f60", "role": "user", "novel": 1.10}],\r\n "seed": 1e3 }'
    proxy.http.post("/v1/chat/completions", content=body)
    assert provider.last.raw == body


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"[]",
        b"\xff",
        b"[" * 5000,
        b'{"messages": []}',
        b'{"messages": "hi"}',
        b'{"messages": [7]}',
        b'{"messages": [{"role": "function", "content": "x"}]}',
        b'{"messages": [{"role": "user", "content": 7}]}',
    ],
    ids=range(10),
)
@pytest.mark.parametrize("headers", [{}, {"x-conversation-id": "c"}], ids=["unnamed", "named"])
def test_what_cannot_be_read_is_left_to_the_upstream(proxy, provider, body, headers):
    provider.script(Response(b"no", 422))
    response = proxy.http.post("/v1/chat/completions", content=body, headers=headers)
    assert provider.last.raw == body
    assert (response.status_code, response.text, response.headers["x-recapper-unfitted"]) == (422, "no", "true")


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize("status", [400, 401, 429, 500])
def test_errors_come_back_as_they_are(proxy, provider, status, streams):
    provider.script(Response(body := b'{"error": {"message": "Not now."} }', status, {"retry-after": "7"}))
    with pytest.raises(openai.APIStatusError) as error:
        proxy.chat([user("Hello")], stream=streams)
    response = error.value.response
    assert (response.status_code, response.content, response.headers["retry-after"]) == (status, body, "7")
    assert len(provider.requests) == 1


def test_a_compressed_reply_stays_compressed(proxy, provider):
    provider.script(Response(gzip.compress(b"hello"), headers={"content-encoding": "gzip"}))
    response = proxy.http.get("/v1/files/f/content")
    assert (response.headers["content-encoding"], response.text) == ("gzip", "hello")


def test_headers_for_the_proxy_or_the_connection_stop_here(proxy, provider):
    own = {"x-user-id": "u", "x-conversation-id": "c", "connection": "x-hop", "x-hop": "1", "proxy-authorization": "p"}
    proxy.http.post("/v1/chat/completions", json=HELLO, headers=own)
    assert not own.keys() & provider.last.headers.keys()
    assert provider.last.headers["accept-encoding"] == "identity"


def test_one_callers_cookie_is_not_sent_for_another(proxy, provider):
    response = Response()
    response.raw_headers += [(b"set-cookie", b"a=1"), (b"set-cookie", b"b=2")]
    provider.script(response)
    assert proxy.http.get("/login").headers.get_list("set-cookie") == ["a=1", "b=2"]
    proxy.http.cookies.clear()
    provider.script(Response())
    proxy.http.get("/login")
    assert "cookie" not in provider.last.headers


@pytest.mark.parametrize(
    ("base", "paths"),
    [
        ("/v1/", {"/v1/models": "/v1/models", "/models": "/v1/models", "/v1beta/x": "/v1/v1beta/x"}),
        ("/mode/v1", {"/v1/models": "/mode/v1/models", "/mode/v1/models": "/mode/v1/models", "/x": "/mode/v1/x"}),
        ("/anthropic", {"/v1/models": "/anthropic/v1/models"}),
    ],
)
def test_paths_are_joined_without_repeating(start, provider, base, paths):
    provider.script(Response())
    proxy = start(upstream=provider.url + base)
    for path in paths:
        proxy.http.get(path)
    assert [request.target for request in provider.requests] == list(paths.values())


@pytest.mark.parametrize("path", ["/v1/chat/completions", "/v1/responses"])
def test_each_chunk_arrives_before_the_next_is_sent(proxy, provider, path):
    gates, pieces = [threading.Event() for _ in range(3)], [delta("你"), ": ping\r\n\r\n", 'data: {"cut']
    provider.script(stream(*(step for pair in zip(gates, pieces, strict=True) for step in pair)))
    with proxy.http.stream("POST", path, json=HELLO | {"input": "Hello", "stream": True}) as response:
        chunks = response.iter_raw()
        for gate, piece in zip(gates, pieces, strict=True):
            gate.set()
            assert next(chunks) == piece.encode()
        assert not list(chunks)


def test_hanging_up_on_a_stream_cancels_it(proxy, provider):
    provider.script(stream(delta("a"), threading.Event(), closed=(closed := threading.Event())))
    with proxy.openai.chat.completions.create(**HELLO, stream=True) as chunks:
        next(chunks)
        assert not closed.is_set()
    assert closed.wait(20)


@pytest.mark.parametrize("path", ["/v1/chat/completions", "/v1/messages", "/v1/embeddings"])
def test_hanging_up_before_the_reply_cancels_the_call(proxy, provider, path):
    provider.script(lambda request: provider.hang)
    body = json.dumps(HELLO)
    with proxy.connect() as connection:
        connection.sendall(
            f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        until(lambda: provider.requests)
        assert not provider.hung_up.is_set()
    assert provider.hung_up.wait(20)
    until(lambda: proxy.metric("requests_in_flight") == 0)


def test_a_stream_that_breaks_does_not_look_whole(proxy, provider):
    provider.script(stream(delta("a"), RuntimeError("the provider crashed")))
    with pytest.raises(httpx2.RemoteProtocolError):
        proxy.http.post("/v1/chat/completions", json=HELLO | {"stream": True})


def test_an_upstream_that_is_down_is_a_502(start):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        proxy = start(upstream=f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(openai.InternalServerError, match="ConnectError") as error:
            proxy.chat([user("Hello")])
    assert error.value.status_code == 502


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/responses", {"input": chatter(80), "previous_response_id": "resp_1"}),
        ("/v1/responses", {"input": "Hello", "conversation": "conv_1"}),
        ("/v1beta/models/m:streamGenerateContent", {"contents": []}),
        ("/model/m/converse", HELLO),
        ("/api/chat", HELLO),
    ],
    ids=range(5),
)
def test_a_chat_request_that_is_not_fitted_is_logged_and_counted(proxy, provider, caplog, path, body):
    provider.script(Response())
    before = proxy.metric("unfitted_total")
    assert proxy.http.post(path, json=body).headers["x-recapper-unfitted"] == "true"
    assert (provider.last.body, proxy.metric("unfitted_total")) == (body, before + 1)
    assert "went through unfitted" in caplog.text
    assert not proxy.memory.conversations()
