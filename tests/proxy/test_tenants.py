import hashlib

import pytest
from starlette.responses import Response

from recapper import SettingsError
from recapper.proxy import stored_user
from recapper.proxy.names import Naming
from support.histories import assistant, text_in, user
from support.proxying import KEY

TOLD = [user("My order number is ORD-58213."), assistant("Noted."), user("Thanks.")]
ASKED = [user("What is my order number?")]


def post(proxy, messages, *, path="/v1/chat/completions", headers=(), body=()):
    """Returns the tenant."""
    headers = {"x-user-id": "zhang", **dict(headers)}
    response = proxy.http.post(path, json={"messages": messages, **dict(body)}, headers=headers)
    return response.raise_for_status().headers["x-recapper-conversation"].partition("/")[0]


def in_header(name, form="{}"):
    return lambda key, others: {"headers": others | {name: form.format(key)}}


def in_path(form):
    return lambda key, others: {"headers": others, "path": form.format(key)}


NAMED_LIKE_KEYS = {
    "x-api-token": in_header("x-api-token"),
    "x-client-secret": in_header("x-client-secret"),
    "session cookie": in_header("cookie", "theme=dark; JSESSIONID={}"),
    "?token": in_path("/v1/chat/completions?token={}"),
    "body": lambda key, others: {"headers": others, "body": {"api_key": key}},
}
NAMED_OTHERWISE = {
    "header": in_header("x-gateway"),
    "cookie": in_header("cookie", "u={}"),
    "query": in_path("/v1/chat/completions?t={}"),
    "path": in_path("/{}/v1/chat/completions"),
}


@pytest.mark.parametrize(
    ("place", "shared_key"),
    [
        *((place, key) for place in NAMED_LIKE_KEYS for key in ("", KEY)),
        *((place, key) for place in NAMED_OTHERWISE for key in ("", "unused")),
    ],
)
def test_callers_are_kept_apart_wherever_their_keys_are(proxy, provider, place, shared_key):
    carrying = (NAMED_LIKE_KEYS | NAMED_OTHERWISE)[place]
    others = {"authorization": f"Bearer {shared_key}"} if shared_key else {}
    post(proxy, TOLD, **carrying("alice", others))
    for key in ("bob", "alice"):
        post(proxy, ASKED, **carrying(key, others))
        assert ("ORD-58213" in text_in(provider.last.messages)) is (key == "alice")


@pytest.mark.parametrize(
    "request_with_key",
    [
        {"headers": {"authorization": "Bearer k", "x-request-id": "1", "x-stainless-retry-count": "2"}},
        {"headers": {"Authorization": "bearer  k"}, "path": "/chat/completions?api-version=1"},
        {"headers": {"x-api-key": "k", "traceparent": "00-1-2-01"}, "body": {"prompt_cache_key": "p"}},
        {"headers": {"ocp-apim-subscription-key": "k"}},
        {"headers": {"idempotency-key": "1"}, "path": "/v1/chat/completions?key=k"},
    ],
)
def test_a_key_is_the_same_tenant_wherever_it_is_put(proxy, request_with_key):
    assert post(proxy, ASKED, **request_with_key) == hashlib.sha256(b"k").hexdigest()[:24]


def test_fields_beside_a_real_key_do_not_change_its_tenant(proxy):
    headers = {"authorization": f"Bearer {KEY}", "x-our-span": "7", "cookie": "AWSALB=8"}
    assert post(proxy, ASKED, headers=headers) == hashlib.sha256(KEY.encode()).hexdigest()[:24]


@pytest.mark.parametrize("naming", [Naming(tenant="acme"), Naming(tenant_header="X-Team")])
def test_a_named_tenant_outlasts_its_tokens(start, provider, naming):
    proxy = start(naming=naming)
    post(proxy, TOLD, headers={"authorization": "Bearer first", "x-team": "acme"})
    post(proxy, ASKED, headers={"authorization": "Bearer second", "x-team": "acme"})
    assert "ORD-58213" in text_in(provider.last.messages)
    assert proxy.memory.erase(user=stored_user("acme", "zhang")) == 2


def test_a_refused_key_cannot_write_to_a_named_tenants_memory(start, provider):
    proxy = start(naming=Naming(tenant="acme"))
    provider.script(Response(status_code=401))
    assert proxy.http.post("/v1/chat/completions", json={"messages": TOLD}).status_code == 401
    assert not proxy.memory.conversations()


def test_a_tenant_header_keeps_tenants_apart_and_must_be_there(start, provider):
    proxy = start(naming=Naming(tenant_header="X-Team"))
    post(proxy, TOLD, headers={"x-team": "a"})
    post(proxy, ASKED, headers={"x-team": "b"})
    assert "ORD-58213" not in text_in(provider.last.messages)
    provider.requests.clear()
    refusal = proxy.http.post("/v1/chat/completions", json={"messages": ASKED})
    assert (refusal.status_code, provider.requests) == (400, [])
    assert "X-Team" in refusal.text


@pytest.mark.parametrize("given", [{"tenant": ""}, {"tenant": "x" * 65}, {"tenant": "a", "tenant_header": "b"}])
def test_a_bad_tenant_is_refused_at_the_start(given):
    with pytest.raises(SettingsError, match="--tenant"):
        Naming(**given)
