import json
import threading
from itertools import pairwise

import anthropic
import openai
import pytest

from recapper.proxy import tenant_of
from recapper.proxy.names import Naming
from recapper.testing import ScriptedModel
from recapper.text.tokens import estimate
from support.histories import assistant, block, chatter, chatter_zh, step, system, text_in, tool_result, tool_use, user
from support.proxying import KEY
from support.strict import faults, size
from support.waiting import until

LONG = [user("My name is Ada, and my order is ORD-58213."), assistant("Noted."), *chatter(80), user("Which order?")]


@pytest.mark.parametrize(
    "history", [LONG, [user("我的订单号是 ORD-58213。"), *chatter_zh(80)[1:], user("订单号是多少？")]]
)
def test_an_openai_request_is_fitted(proxy, provider, history):
    response = proxy.chat([system("Be brief."), *history], temperature=0.25, extra_body={"novel": {"a": [1, None]}})

    assert response.parse().choices[0].message.content == "ok"
    sent = provider.last.messages
    assert not faults(sent)
    assert sent[0] == system("Be brief.")
    assert "ORD-58213" in text_in(sent)
    assert provider.last.body | {"messages": 0} == {
        "model": "m",
        "messages": 0,
        "temperature": 0.25,
        "novel": {"a": [1, None]},
    }
    before, after = (int(response.headers[f"x-recapper-tokens-{when}"]) for when in ("before", "after"))
    assert size(sent, estimate) <= after <= 1500 < size(history, estimate) <= before


def test_an_anthropic_request_is_fitted(proxy, provider):
    prompt = [block("Be brief. " * 100) | {"cache_control": {"type": "ephemeral"}}]
    tools = [{"name": "bash", "description": "Runs a command. " * 50, "input_schema": {"type": "object"}}]
    history = [user("Fix the failing test.")]
    for n in range(40):
        history += [
            assistant([tool_use(f"t{n}", command=f"cat {n}.py")]),
            user([tool_result(f"t{n}", f"line {n}\n" * 30)]),
        ]

    message = proxy.anthropic.messages.create(model="m", max_tokens=9, system=prompt, tools=tools, messages=history)

    assert message.content[0].text == "ok"
    body = provider.last.body
    assert (body["system"], body["tools"], body["max_tokens"]) == (prompt, tools, 9)
    assert not faults(body["messages"])
    assert "Fix the failing test." in text_in(body["messages"][0])
    assert size(body["messages"], estimate) + estimate(text_in(prompt) + json.dumps(tools)) <= 1500


def test_a_request_of_the_responses_api_is_fitted(proxy, provider):
    items = [user("Fix the failing test.")]
    for n in range(40):
        items += [
            {"type": "reasoning", "id": f"rs_{n}", "summary": [], "encrypted_content": "opaque"},
            {"type": "function_call", "call_id": f"c{n}", "name": "bash", "arguments": f'{{"command": "cat {n}.py"}}'},
            {"type": "function_call_output", "call_id": f"c{n}", "output": f"line {n}\n" * 30},
        ]
    instructions = "Be brief. " * 100

    response = proxy.openai.responses.create(model="m", instructions=instructions, input=items, store=False)

    assert response.output_text == "ok"
    sent = provider.last.messages
    assert (provider.last.body["instructions"], provider.last.body["store"], sent[-1]) == (
        instructions,
        False,
        items[-1],
    )
    assert not faults(sent)
    assert "Fix the failing test." in text_in(sent[0])
    assert size(sent, estimate) + estimate(instructions) <= 1500


def test_an_agent_on_the_responses_api_keeps_one_conversation_from_its_first_step(proxy, provider):
    items = [user("Fix the failing test.")]
    for n in range(7):
        proxy.openai.responses.create(model="m", input=items if n else items[0]["content"])
        items += [
            assistant("Looking."),
            {"type": "function_call", "call_id": f"c{n}", "name": "bash", "arguments": "{}"},
            {"type": "function_call_output", "call_id": f"c{n}", "output": "ok"},
        ]
    assert provider.requests[0].body["input"] == "Fix the failing test."
    assert len(proxy.memory.conversations()) == 1


def test_both_clients_stream(proxy, provider):
    chunks = proxy.openai.chat.completions.create(model="m", messages=LONG, stream=True)
    assert [chunk.choices[0].delta.content for chunk in chunks] == ["o", "k"]
    assert "stream_options" not in provider.last.body

    with proxy.anthropic.messages.stream(model="m", max_tokens=9, messages=LONG) as events:
        assert list(events.text_stream) == ["o", "k"]
        assert int(events.response.headers["x-recapper-tokens-after"]) <= 1500
    assert "system" not in provider.last.body
    assert all(size(request.messages, estimate) <= 1500 for request in provider.requests)


def test_facts_in_system_go_to_anthropics_own_field(start, provider):
    proxy = start(facts_in_system=True)
    proxy.memory.conversation(f"{tenant_of(KEY)}//c").pin("order.id", "ORD-58213")
    proxy.anthropic.messages.create(model="m", max_tokens=9, messages=LONG, extra_headers={"X-Conversation-Id": "c"})

    assert "ORD-58213" in provider.last.body["system"]
    assert {message["role"] for message in provider.last.messages} == {"user", "assistant"}


@pytest.mark.parametrize("conversation", [None, "ticket-1"])
def test_a_growing_chat_keeps_its_prefix_between_rare_compactions(start, provider, conversation):
    proxy, history = start(recall=False), chatter(45)
    for length in range(1, len(history), 2):
        proxy.chat(history[:length], conversation=conversation)

    sent = [request.messages for request in provider.requests]
    changes = sum(new[: len(old) - 1] != old[:-1] for old, new in pairwise(sent))
    assert 0 < changes == proxy.metric("compactions_total") < 8
    chat = proxy.memory.conversation(proxy.memory.conversations()[-1])
    until(lambda: chat.history() == [*history[:-1], assistant("ok")])


@pytest.mark.parametrize("last_messages", [True, False])
def test_the_last_messages_continue_a_conversation_only_where_the_operator_says_so(start, provider, last_messages):
    proxy = start(naming=Naming(last_messages=last_messages))
    proxy.chat(LONG, conversation="c")
    proxy.chat([*LONG[-3:], assistant("Let me see."), user("Well?")], conversation="c")
    assert ("ORD-58213" in text_in(provider.last.messages)) is last_messages


def test_last_messages_that_cannot_be_placed_are_refused(start):
    proxy = start(naming=Naming(last_messages=True))
    for messages in (LONG, [user("Write a title.")]):
        reply = proxy.http.post("/v1/chat/completions", json={"messages": messages}, headers={"X-Conversation-Id": "c"})
    assert (reply.status_code, reply.json()["error"]["code"]) == (400, "unplaced_messages")


def test_a_tool_loop_stays_valid(proxy, provider):
    history = [user("Fix the build."), *(m for n in range(50) for m in step(n, f"make {n}", "warning: unused\n" * 40))]
    proxy.chat(history, tools=[{"type": "function", "function": {"name": "bash"}}])
    assert not faults(provider.last.messages)
    assert size(provider.last.messages, estimate) <= 1500


def test_half_an_emoji_is_mended(proxy, provider):
    proxy.http.post("/v1/chat/completions", content=json.dumps({"messages": [*LONG[:-1], user("cut \ud83d")]}))
    assert len(provider.last.messages) < len(LONG)
    assert json.loads(provider.last.raw.decode())["messages"][-1]["content"].startswith("cut \ufffd")


HUGE = {"name": "f", "description": "word " * 3000}


@pytest.mark.parametrize(
    "fields",
    [
        {"tools": [{"type": "function", "function": HUGE}]},
        {"functions": [HUGE]},
        {"response_format": {"type": "json_schema", "json_schema": HUGE}},
    ],
)
def test_schemas_that_leave_no_room_are_refused(proxy, provider, fields):
    with pytest.raises(openai.BadRequestError, match="budget") as refusal:
        proxy.chat([user("Hi")], **fields)
    assert refusal.value.code == "over_budget"
    assert not provider.requests


def test_anthropics_client_reads_a_refusal(proxy):
    with pytest.raises(anthropic.BadRequestError, match="budget"):
        proxy.anthropic.messages.create(model="m", max_tokens=9, system="word " * 3000, messages=[user("Hi")])


def test_a_request_never_waits_for_the_summariser(start, provider):
    release = threading.Event()
    summary = "The two talked of opinions on the garden, and on cooking."
    model = ScriptedModel(lambda prompt: release.wait(20) and summary)
    proxy, history = start(model=model, strategy="summary"), chatter(100)

    proxy.chat(history[:121], conversation="c")
    until(lambda: model.prompts)
    proxy.chat(history[:123], conversation="c")
    assert summary not in text_in(provider.last.messages)

    release.set()
    for length in range(125, len(history), 10):
        proxy.memory.wait()
        proxy.chat(history[:length], conversation="c")
    assert summary in text_in(provider.last.messages)
    assert proxy.metric("summariser_calls_total") > 0


def test_claude_is_asked_to_drop_the_thinking_that_a_compaction_made_stale(proxy, provider):
    asked = {"model": "m", "max_tokens": 9, "thinking": {"type": "adaptive"}, "betas": ["own"]}
    proxy.anthropic.beta.messages.create(messages=[user("Hi")], **asked)
    assert (provider.last.body["thinking"], provider.last.headers["anthropic-beta"]) == (asked["thinking"], "own")
    proxy.anthropic.beta.messages.create(messages=LONG, **asked)
    assert provider.last.body["thinking"]["block_binding"] == {"prefix_mismatch_behavior": "drop_block"}
    assert provider.last.headers["anthropic-beta"] == "own,thinking-binding-controls-2026-08-01"
