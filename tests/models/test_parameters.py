import pytest

from recapper.errors import ModelError
from support.loopback import error


@pytest.mark.parametrize(
    ("provider", "extra"),
    [
        ("openai", {}),
        ("anthropic", {}),
        ("ollama", {}),
        ("deepseek", {"thinking": {"type": "disabled"}}),
        ("qwen", {"enable_thinking": False}),
    ],
)
def test_by_default_only_a_limit_is_sent_and_thinking_is_off(provider, extra, server, served, ask):
    ask(served(f"{provider}:name:tag"), "Hello")
    (body,) = server.bodies
    assert body.pop("max_tokens") >= 100
    assert body == {"model": "name:tag", "messages": [{"role": "user", "content": "Hello"}], **extra}


def test_anthropic_gets_the_system_prompt_apart(server, served, ask):
    ask(served("anthropic:test"), [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hello"}])
    assert server.bodies[0]["system"] == "Be brief."
    assert server.bodies[0]["messages"] == [{"role": "user", "content": "Hello"}]


@pytest.mark.parametrize(
    ("provider", "parameter", "complaint"),
    [
        ("openai", "temperature", "Unsupported value: 'temperature' does not support 0.2 with this model."),
        ("anthropic", "temperature", "`temperature` is deprecated for this model."),
        ("openai", "max_tokens", "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
        ("openai", "response_format", "'json_object' is not available for this model."),
        ("qwen", "enable_thinking", "The value of the enable_thinking parameter is restricted to True."),
    ],
)
def test_a_rejected_parameter_is_not_sent_again(provider, parameter, complaint, server, served, ask):
    server.script(lambda body: error(400, complaint) if parameter in body else "{}")
    model = served(f"{provider}:test", temperature=0.2, retries=0)
    assert [ask(model, "Reply in JSON.", json=True) for _ in range(2)] == ["{}", "{}"]
    first, *later = server.bodies
    renamed = {"max_completion_tokens"} if parameter == "max_tokens" else set()
    assert [set(body) for body in later] == [set(first) - {parameter} | renamed] * 2


def test_a_server_that_rejects_everything_ends_in_an_error(server, served, ask):
    server.script(error(400, "Unsupported: temperature, max_tokens, max_completion_tokens"))
    with pytest.raises(ModelError, match="HTTP 400"):
        ask(served(temperature=0))


def test_json_mode_needs_the_word_in_the_prompt(server, served, ask):
    ask(served(), "List the facts.", json=True)
    ask(served(), "List the facts as JSON.", json=True)
    assert [body.get("response_format") for body in server.bodies] == [None, {"type": "json_object"}]
