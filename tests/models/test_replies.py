import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recapper.errors import BadReplyError, ModelSetupError
from recapper.models.reply import strip_reasoning
from support.loopback import Raw, Say, error

THINKING = {"type": "thinking", "thinking": "Let me see.", "signature": "s"}
UNUSABLE = [
    *(("openai", Say("The number is 138", stop)) for stop in ("length", "content_filter", "MAX_TOKENS", "SAFETY")),
    *(
        ("openai", Say("The number", stop))
        for stop in ("RECITATION", "PROHIBITED_CONTENT", "time_limit", "network_error")
    ),
    *(("anthropic", Say("The number", stop)) for stop in ("max_tokens", "pause_turn", "schema_enforcement_failed")),
    ("anthropic", Say("I cannot", "refusal")),
    ("anthropic", Say([THINKING])),
    ("anthropic", Say([THINKING], "max_tokens")),
    ("openai", Say("Sorry.", fields={"refusal": "I cannot help."})),
    ("openai", Say(None, "length")),
    ("deepseek", Say("The number", "insufficient_system_resource")),
    ("deepseek", Say("   \n ")),
    ("deepseek", Say("", fields={"reasoning_content": "Let me see."})),
    ("deepseek", error(400, "Content Exists Risk", code="invalid_request_error")),
    ("qwen", error(400, "Input data may contain inappropriate content.", code="DataInspectionFailed")),
    ("qwen", error(400, "Input data may contain inappropriate content.", code="data_inspection_failed")),
    ("qwen", Say("<think>Let me see")),
]


@pytest.mark.parametrize(("provider", "step"), UNUSABLE)
def test_unusable_replies_are_refused(provider, step, server, served, ask):
    server.script(step)
    with pytest.raises(BadReplyError):
        ask(served(f"{provider}:test"))


@pytest.mark.parametrize(
    ("provider", "content"),
    [
        ("qwen", "<think>想一想</think>\n\n客户要退款。"),
        ("qwen", "想一想\n</think>\n\n客户要退款。"),
        ("anthropic", [THINKING, {"type": "text", "text": "客户要退款。"}]),
    ],
)
def test_reasoning_is_stripped(provider, content, server, served, ask):
    server.script(Say(content))
    assert ask(served(f"{provider}:test")) == "客户要退款。"


def test_a_model_that_reasons_gets_room_for_it_from_then_on(server, served, ask):
    server.script(lambda body: "Done." if body["max_tokens"] > 5000 else Say("", "length"))
    model = served()
    assert [ask(model), ask(model)] == ["Done.", "Done."]
    assert len(server.requests) == 3


def test_a_model_that_rambles_does_not(server, served, ask):
    server.script(Say("And then, and then", "length"))
    with pytest.raises(BadReplyError, match="cut off"):
        ask(served())
    assert len(server.requests) == 1


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_web_page_in_place_of_a_reply_points_at_the_address(provider, server, served, ask):
    server.script(Raw(200, "<html>Welcome</html>"))
    with pytest.raises(ModelSetupError, match="address"):
        ask(served(f"{provider}:test"))


def test_half_a_surrogate_pair_breaks_neither_direction(server, served, ask):
    server.script("Half \ud83d")
    assert ask(served(), "Half \ud83d") == "Half \ufffd"


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("<THINKING>a</THINKING>b<think>c</think>d", "bd"),
        ("<think>a<think>b</think>c</think>d", "d"),
        ('<think>say "yes"</think>"Yes," she said.', '"Yes," she said.'),
        ("The parser drops `</think>` tags.", "The parser drops `</think>` tags."),
        ("It printed a <think> tag and stopped.", "It printed a <think> tag and stopped."),
        ("Done.\n<think>But wait", "Done."),
        ('{"tag": "a </think> b"}', '{"tag": "a </think> b"}'),
    ],
)
def test_odd_reasoning_tags(text, kept):
    assert strip_reasoning(text) == kept


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(
    st.sampled_from(["<think>", "", " \n<THINK>"]),
    st.lists(st.sampled_from(["<think>", "<thi", "nk>", "a", " ", "\n", '"', "{"])).map("".join),
    st.text().filter(lambda text: "think" not in text.lower()),
)
def test_only_the_answer_survives(opening, reasoning, answer):
    assert strip_reasoning(f"{opening}{reasoning if opening else 'Hm.'}</think>{answer}") == answer.strip()
