import asyncio
import re
import threading

import anthropic
import openai
import pytest
from starlette.responses import JSONResponse, Response

from recapper.proxy.lookups.rounds import MOST_ROUNDS
from recapper.proxy.names import Naming
from recapper.text.tokens import estimate
from support.histories import assistant, chatter, step, text_in, user
from support.proxying import delta, reply, saying, stream
from support.replies import Thought, ToolCall
from support.strict import faults, size
from support.waiting import until

SECRET = "The spare key is under the heron statue."
HISTORY = [user("Tell me a secret."), assistant(SECRET), *chatter(40), user("Go on.")]
SEARCH, READ = ToolCall("s", "memory_search", {"query": "spare key"}), ToolCall("r", "memory_read", {"handle": "#2"})
BASH = ToolCall("b", "bash", {"command": "ls"})
PARAMETERS = {"type": "object", "properties": {}}


def chat_completions(proxy, streams, history):
    """Each of these returns what the official client made of the reply: its thinking, text and calls."""
    tools = [{"type": "function", "function": {"name": "bash", "parameters": PARAMETERS, "strict": True}}]
    request = {"model": "m", "messages": history, "tools": tools}
    if streams:
        with proxy.openai.chat.completions.stream(**request, stream_options={"include_usage": True}) as events:
            (choice,) = events.get_final_completion().choices
    else:
        (choice,) = proxy.openai.chat.completions.create(**request).choices
    calls = [(call.id, call.function.name) for call in choice.message.tool_calls or []]
    assert (choice.message.role, choice.finish_reason) == ("assistant", "tool_calls" if calls else "stop")
    return None, (choice.message.content or "").split("\n\n"), calls


def messages(proxy, streams, history):
    request = {
        "model": "m",
        "max_tokens": 9,
        "messages": history,
        "tools": [{"name": "bash", "input_schema": PARAMETERS}],
    }
    if streams:
        with proxy.anthropic.messages.stream(**request) as events:
            message = events.get_final_message()
    else:
        message = proxy.anthropic.messages.create(**request)
    calls = [(block.id, block.name) for block in message.content if block.type == "tool_use"]
    assert message.stop_reason == ("tool_use" if calls else "end_turn")
    thinking = [block.thinking for block in message.content if block.type == "thinking"]
    return thinking, [block.text for block in message.content if block.type == "text"] or [""], calls


def responses(proxy, streams, history):
    request = {
        "model": "m",
        "input": history,
        "tools": [{"type": "function", "name": "bash", "parameters": PARAMETERS}],
    }
    if streams:
        with proxy.openai.responses.stream(**request) as stream:
            events, output = list(stream), stream.get_final_response().output
        done = [(event.output_index, event.item.id) for event in events if event.type == "response.output_item.done"]
        assert done == list(enumerate(item.id for item in output))
        assert [event.sequence_number for event in events] == list(range(len(events)))
    else:
        output = proxy.openai.responses.create(**request).output
    thinking = [item.encrypted_content for item in output if item.type == "reasoning"]
    calls = [(item.call_id, item.name) for item in output if item.type == "function_call"]
    return thinking, [item.content[0].text for item in output if item.type == "message"] or [""], calls


every_api = pytest.mark.parametrize("ask", [chat_completions, messages, responses])
both_ways = pytest.mark.parametrize("streams", [False, True], ids=["plain", "stream"])


@pytest.fixture
def proxy(proxy_with_tools):
    return proxy_with_tools


def offered(request):
    return [tool.get("function", tool)["name"] for tool in request.body.get("tools", [])]


@every_api
@both_ways
def test_the_model_gets_an_original_back_and_the_client_sees_one_reply(proxy, provider, ask, streams):
    provider.script(
        saying(Thought("first"), SEARCH),
        saying(Thought("second"), "Let me read it.", READ),
        saying(Thought("third"), "It is under the heron.", BASH),
    )

    lookups = proxy.metric("lookups_total")
    thinking, text, calls = ask(proxy, streams, HISTORY)

    assert (text, calls) == (["Let me read it.", "It is under the heron."], [("b", "bash")])
    assert thinking == {messages: ["first"], responses: ["second", "third"]}.get(ask)
    first, second, third = (request.messages for request in provider.requests)
    assert SECRET not in text_in(first)
    assert SECRET in text_in(second[-1]) and SECRET in text_in(third[-1])
    assert "first" in text_in(second), "A provider wants the thinking of a running tool loop back."
    for request in provider.requests:
        assert offered(request) == ["bash", "memory_search", "memory_read"]
        assert not faults(request.messages)
        assert size(request.messages, estimate) <= 1500
    chat = proxy.memory.conversation(*proxy.memory.conversations())
    until(lambda: len(chat.history()) > len(HISTORY))
    stored = chat.history()
    assert stored[: len(HISTORY)] == HISTORY
    assert "Let me read it." in str(stored) and "memory_" not in str(stored)
    assert proxy.metric("lookups_total") == lookups + 2


@every_api
@both_ways
def test_a_lookup_beside_the_clients_call_is_dropped(proxy, provider, ask, streams):
    provider.script(saying(SEARCH, BASH))
    assert ask(proxy, streams, HISTORY[:1])[2] == [("b", "bash")]
    assert len(provider.requests) == 1


@every_api
def test_a_model_that_never_stops_looking_is_stopped(proxy, provider, ask):
    provider.script(*(saying(SEARCH._replace(id=f"s{n}")) for n in range(MOST_ROUNDS)))
    assert ask(proxy, True, HISTORY[:1])[1:] == ([""], [])
    assert len(provider.requests) == MOST_ROUNDS
    assert offered(provider.last) == ["bash"]


@every_api
@both_ways
def test_a_failure_in_a_later_round_reaches_the_client(proxy, provider, ask, streams):
    provider.script(saying(SEARCH), JSONResponse({"error": {"message": "Slow down."}}, 429))
    with pytest.raises((openai.APIError, anthropic.APIError), match="Slow down"):
        ask(proxy, streams, HISTORY[:1])


def test_words_are_streamed_before_the_round_has_ended(proxy, provider):
    provider.script(stream(delta("a"), gate := threading.Event(), delta("b"), "data: [DONE]\n\n"))
    with proxy.chat(HISTORY[:1], stream=True).parse() as chunks:
        assert next(chunks).choices[0].delta.content == "a"
        gate.set()
        assert [chunk.choices[0].delta.content for chunk in chunks] == ["b"]


@pytest.mark.parametrize("content", [b'{"choices": [], "n": 1.10}', b"<html>", b'{"choices": [{"message": {}}] }'])
def test_a_reply_without_lookups_comes_back_byte_for_byte(proxy, provider, content):
    provider.script(Response(content))
    assert proxy.http.post("/v1/chat/completions", json={"messages": HISTORY[:1]}).content == content


def test_a_lookup_never_reads_another_customer_who_shares_the_log(proxy, provider):
    opening = chatter(8)

    def after_another_customer(request):
        other = threading.Thread(target=proxy.chat, args=([*opening, user("My spare key is in the shed.")],))

        async def respond(*asgi):
            other.start()
            await asyncio.to_thread(other.join)
            await saying(SEARCH)(request)(*asgi)

        return respond

    provider.script(after_another_customer, reply)
    proxy.chat([*opening, user("My spare key is in the attic.")])
    result = provider.last.messages[-1]["content"]
    assert "attic" in result and "shed" not in result


@pytest.mark.parametrize(
    ("memory_tools", "fields", "has_tools"), [(True, {}, True), (False, {}, False), (True, {"n": 2}, False)]
)
def test_a_stub_names_a_handle_only_where_the_model_can_read_it(start, provider, memory_tools, fields, has_tools):
    history = [user("Fix the build."), *(m for n in range(4) for m in step(n, f"make {n}", "warning: unused\n" * 90))]
    start(memory_tools=memory_tools).chat(history, **fields)
    stubs = [m["content"] for m in provider.last.messages if "Removed to save room" in str(m["content"])]
    assert {bool(re.search(r"#\d", stub)) for stub in stubs} == {has_tools} == {bool(offered(provider.last))}


def test_a_client_that_sends_only_its_last_messages_can_go_on_after_a_lookup(start, provider):
    proxy, history = start(naming=Naming(last_messages=True), memory_tools=True, recall=False), list(HISTORY)
    provider.script(reply, saying(SEARCH), saying(READ), reply)
    proxy.chat(history, conversation="c")
    for question in ("Where is the key?", "Are you sure?"):
        history += [assistant("ok"), user(question)]
        proxy.chat(history[-5:], conversation="c")
    assert SECRET in provider.requests[3].messages[-1]["content"]
    until(lambda: proxy.memory.conversation(*proxy.memory.conversations()).history() == [*history, assistant("ok")])
