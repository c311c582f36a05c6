"""Thinking that Claude binds to everything before it: compactions fall between turns wherever they can."""

import pytest
from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic

from recapper.formats.binding import BETA, dropping_stale_thinking
from recapper.langchain import SummarizationMiddleware
from support.chat_models import long_chat
from support.histories import assistant, block, thinking, tool_result, tool_use, user
from support.loopback import Loopback, Say

DROP = {"block_binding": {"prefix_mismatch_behavior": "drop_block"}}
LOOP = [user("Go."), assistant([thinking(), tool_use("a")]), user([tool_result("a", "1")])]


@pytest.mark.parametrize("settings", [{}, {"trigger": ("messages", 20)}])
def test_no_thinking_is_sent_after_another_prefix_than_it_was_written_for(chat, settings):
    conversation, history, prefixes, compactions = chat(5000, **settings), [], {}, 0

    def reply(last):
        nonlocal compactions
        context = conversation.fit(history)
        compactions += bool(context.report.compacted)
        for n, message in enumerate(context.messages):
            if message["role"] == "assistant" and "thinking" in message["content"][0]:
                assert context.messages[:n] == prefixes[message["content"][0]["thinking"]]
        prefixes[thought := f"Thought {len(history)}."] = context.messages
        history.append(assistant([thinking(thought), last]))

    for turn in range(24):
        history.append(user(f"What did module {turn // 2} print?"))
        for step in range(1 + turn % 3 // 2):
            reply(tool_use(id := f"t{turn}x{step}", command=f"run {turn}"))
            history.append(user([tool_result(id, f"Module {turn} printed this line.\n" * 35)]))
        reply(block(f"Module {turn} printed its line. " * 12))
    assert 0 < compactions <= 12


@pytest.mark.parametrize(
    ("model", "given", "messages", "sent"),
    [
        ("m", {"type": "adaptive", "display": "omitted"}, LOOP[:1], {"type": "adaptive", "display": "omitted"} | DROP),
        ("claude-x", None, LOOP, {"type": "adaptive"} | DROP),
        ("claude-x", None, [*LOOP, assistant("Done."), user("Now without thinking.")], None),
        ("deepseek", None, LOOP, None),
        ("claude-x", {"type": "enabled", "budget_tokens": 2000}, LOOP, None),
        ("claude-x", {"type": "adaptive", "block_binding": {}}, LOOP, None),
    ],
)
def test_claude_is_asked_to_drop_stale_thinking_only_where_it_can_be(model, given, messages, sent):
    assert dropping_stale_thinking(model, given, messages) == sent


@pytest.mark.parametrize("turns", [1, 40])
def test_the_middleware_asks_for_it_once_it_has_changed_the_history(turns):
    with Loopback(Say("Done.", usage={"input_tokens": 0, "output_tokens": 0})) as server:
        thinks = {"type": "adaptive"}
        model = ChatAnthropic(model="claude-test", base_url=server.origin, api_key="x", thinking=thinks, betas=["own"])
        with model._client:
            agent = create_agent(model, middleware=[SummarizationMiddleware(budget=1000)])
            agent.invoke({"messages": [*long_chat(turns), "So?"]})
    (request,) = server.requests
    expected = (thinks | DROP, f"own,{BETA}") if turns > 1 else (thinks, "own")
    assert (request.body["thinking"], request.headers["anthropic-beta"]) == expected
