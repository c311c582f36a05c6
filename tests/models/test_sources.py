import asyncio

import anthropic
import openai
import pytest

from recapper.errors import ModelSetupError, SettingsError
from recapper.flow import arun, run
from recapper.models import Meter, Model
from recapper.models.providers import Endpoint


@pytest.mark.parametrize(
    ("source", "options", "advice"),
    [
        ("gpt-5", {}, "provider:name"),
        ("opnai:gpt-5", {}, "deepseek"),
        ("openai:", {}, "provider:name"),
        ("openai:test", {"base_url": "localhost:8000"}, "http://"),
        ("openai:test", {"timeout": 0}, "timeout"),
        ("openai:test", {"retries": -1}, "retries"),
        ("openai:test", {"window": 0.5}, "window"),
        ("openai:test", {"temperature": "low"}, "temperature"),
        ("test", {"client": object()}, "client"),
        (str, {"temperature": 0}, "no effect"),
        (42, {}, "not int"),
    ],
)
def test_bad_settings_fail_at_construction(source, options, advice):
    with pytest.raises(SettingsError, match=advice):
        Model(source, **options)


def test_a_missing_key_fails_at_the_call(server, ask, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    model = Model("openai:test")
    with pytest.raises(ModelSetupError, match="OPENAI_API_KEY"):
        ask(model)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret\n")
    assert ask(model) == "ok"
    assert [request.headers["authorization"] for request in server.requests] == ["Bearer sk-secret"]


@pytest.mark.parametrize("provider", ["openai", "deepseek", "qwen", "ollama", "anthropic"])
def test_nothing_from_the_environment_goes_to_another_address(provider, server, served, ask, monkeypatch):
    for name in ("OPENAI", "ANTHROPIC", "DEEPSEEK", "DASHSCOPE"):
        monkeypatch.setenv(f"{name}_API_KEY", "secret")
        monkeypatch.setenv(f"{name}_CUSTOM_HEADERS", "X-Gateway: secret\nauthorization: Bearer secret")
    for name in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, "secret")
    assert ask(served(f"{provider}:test", api_key=None)) == "ok"
    assert "secret" not in str(server.requests[0].headers)


@pytest.mark.parametrize(
    ("host", "key"),
    [
        ("dashscope-intl.aliyuncs.com", "secret"),
        ("ws-1.ap-southeast-1.maas.aliyuncs.com", "secret"),
        ("dashscope-files.oss-cn-hangzhou.aliyuncs.com", "none"),  # anybody can make a bucket of this name
        ("ws-1.maas.aliyuncs.com.example", "none"),
    ],
)
def test_only_a_providers_own_hosts_get_its_key(host, key, monkeypatch):
    monkeypatch.setenv("DASHSCOPE_API_KEY", "secret")
    assert Endpoint("qwen:test", f"https://{host}/compatible-mode/v1", None).client().api_key == key


def test_ollama_is_found_through_its_own_variable(server, ask, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{server.server_port}")
    assert ask(Model("ollama:test")) == "ok"
    assert server.requests[0].path == "/v1/chat/completions"


@pytest.mark.parametrize("kind", [openai.OpenAI, anthropic.Anthropic])
def test_a_configured_client_is_used_as_it_is(kind, server, ask):
    with kind(base_url=server.origin, api_key="key", default_headers={"X-Team": "support"}) as client:
        assert ask(Model("test", client=client)) == "ok"
        with pytest.raises(SettingsError, match="which model"):
            Model(client)
    assert server.requests[0].headers["x-team"] == "support"


@pytest.mark.parametrize("kind", [openai.AsyncOpenAI, anthropic.AsyncAnthropic])
def test_an_async_client_survives_several_loops(kind, server):
    client = kind(base_url=server.origin, api_key="key")
    model = Model("test", client=client, retries=0)
    flows = [model.complete([{"role": "user", "content": "Hi"}], max_tokens=9, meter=Meter()) for _ in range(4)]
    assert [asyncio.run(arun(flows[0])), run(flows[1]), asyncio.run(arun(flows[2])), run(flows[3])] == ["ok"] * 4
    asyncio.run(client.close())


def test_windows():
    assert Model("ollama:gpt-oss").window == 4096
    assert Model("ollama:gpt-oss", window=16_000).window == 16_000
    assert Model("anthropic:claude-haiku-4-5").window == 200_000
    assert Model("openai:unlisted").window == Model(str).window == 32_000
