import openai
import pytest
from prometheus_client.parser import text_string_to_metric_families
from starlette.responses import RedirectResponse, Response

from support.histories import chatter, user
from support.loopback import Loopback
from support.waiting import until


def status_of(proxy, head):
    with proxy.connect() as connection:
        connection.sendall(f"{head}\r\n\r\n".encode())
        return int(connection.recv(4096).split()[1])


def test_health_states_the_limits(proxy, provider):
    assert proxy.http.get("/health").json() == {"status": "ok", "budget": 1500, "max_body_bytes": 2**20}
    assert (provider.requests, proxy.memory.conversations()) == ([], [])


def test_a_failed_store_is_a_503(start, provider):
    proxy = start()
    proxy.memory.close()
    assert proxy.http.get("/health").status_code == 503
    with pytest.raises(openai.InternalServerError, match="store failed"):
        proxy.chat([user("Hi")])
    assert not provider.requests


def test_metrics_add_up_and_name_nobody(start, provider):
    proxy = start()
    headers = proxy.chat(chatter(80)[:-1], user="zhang", conversation="ticket").headers
    provider.script(Response(status_code=404))
    proxy.http.get("/v1/private-path")

    until(lambda: proxy.metric('requests_total{route="other",status="404"}') == 1)
    text = proxy.http.get("/metrics").text
    values = {sample.name: sample.value for family in text_string_to_metric_families(text) for sample in family.samples}
    assert values["recapper_tokens_before_total"] == int(headers["x-recapper-tokens-before"])
    assert values["recapper_tokens_after_total"] == int(headers["x-recapper-tokens-after"])
    assert values["recapper_fit_seconds_count"] == values["recapper_compactions_total"] == 1
    assert proxy.metric('requests_total{route="openai",status="200"}') == 1
    assert not [word for word in ("zhang", "ticket", "private") if word in text]


def test_a_declared_length_is_refused_before_the_body_is_sent(proxy):
    assert status_of(proxy, f"POST /v1/messages HTTP/1.1\r\nHost: localhost\r\nContent-Length: {2**20 + 1}") == 413


def test_the_official_client_is_told_the_limit(proxy, provider):
    with pytest.raises(openai.APIStatusError, match="limit of 1,048,576 bytes"):
        proxy.chat([user("x" * 2**23)])
    assert not provider.requests


@pytest.mark.parametrize(("extra", "status"), [(b"", 200), (b"x", 413)])
def test_a_body_of_no_declared_length_is_limited_too(proxy, provider, extra, status):
    provider.script(Response())
    assert proxy.http.post("/v1/files", content=iter([b"x" * 2**19, b"x" * 2**19, extra])).status_code == status


def test_nothing_in_a_request_or_a_reply_leads_to_another_server(proxy, provider):
    with Loopback() as other:
        host = other.origin.removeprefix("http://")
        provider.script(RedirectResponse(other.url))
        for target in (f"//{host}/v1", f"/@{host}/v1", "/v1"):
            head = f"POST {target} HTTP/1.1\r\nHost: {host}\r\nX-Forwarded-Host: {host}"
            assert status_of(proxy, head) == 307
            assert (provider.last.target, f"http://{provider.last.headers['host']}") == (target, provider.url)
        assert status_of(proxy, f"POST {other.url} HTTP/1.1\r\nHost: {host}") == 404
        assert not other.requests


@pytest.mark.parametrize("path", ["/v1/../admin", "/v1/%2e%2e/admin", "/v1/..%2Fadmin", "/v1/..\\admin"])
def test_a_path_cannot_climb(proxy, provider, path):
    assert (status_of(proxy, f"GET {path} HTTP/1.1\r\nHost: localhost"), provider.requests) == (400, [])


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "page.example", "origin": "http://page.example"}, 403),
        ({"host": "localhost:8787", "origin": "http://localhost:3000"}, 200),
        ({"host": "[::1]:8787", "origin": "http://localhost:3000"}, 200),
        ({"host": "proxy.example"}, 200),
        ({"host": "localhost.page.example", "sec-fetch-site": "same-origin"}, 403),
        ({"host": "[", "origin": "null"}, 403),
    ],
)
def test_a_web_page_cannot_pose_as_loopback(proxy, provider, headers, status):
    provider.script(Response())
    assert proxy.http.get("/v1/models", headers=headers).status_code == status
