"""Contexts in Gemini's and Bedrock's formats, checked by their own SDKs."""

import base64

import botocore.session
import pytest
from botocore.validate import validate_parameters
from google.genai import types

from recapper import Memory
from support import strict
from support.histories import assistant, chatter, text_in, user
from support.random_histories import BedrockWriter, GeminiWriter

LOG = "one more line of the log\n" * 900
CONVERSE = botocore.session.get_session().get_service_model("bedrock-runtime").operation_model("Converse").input_shape


def gemini_accepts(context):
    return [types.Content.model_validate(message) for message in context.messages]


def bedrock_accepts(context):
    validate_parameters({"modelId": "m", "messages": context.messages}, CONVERSE)


def contents(messages):
    roles = {"user": "user", "assistant": "model"}
    return [types.Content(role=roles[m["role"]], parts=[types.Part(text=m["content"])]) for m in messages]


def converse(messages):
    return [message | {"content": [{"text": message["content"]}]} for message in messages]


@pytest.mark.parametrize("seed", [1])
@pytest.mark.parametrize(("writer", "accepts"), [(GeminiWriter, gemini_accepts), (BedrockWriter, bedrock_accepts)])
def test_the_sdk_accepts_a_compacted_and_repaired_history(chat, writer, accepts, seed):
    writer = writer(seed)
    history = [*writer.history(), writer.user("Go."), *writer.step(["a", "b"])[:1], writer.user("Never mind.")]
    for budget in (500, 3000):
        context = chat(budget).fit([*writer.step(["lost"])[1:], *history])
        accepts(context)
        assert strict.faults(context.messages) == []


def test_geminis_objects_keep_their_signatures_through_a_cut_and_a_preview(chat):
    call = types.Part(function_call=types.FunctionCall(id="1", name="read", args={}), thought_signature=b"\xfb\xff")
    answer = types.Part.from_function_response(name="read", response={"result": LOG})
    history = [*contents([user("My order is A-1024."), assistant("Noted."), *chatter(30), user("Read it.")])]
    context = chat(900).fit([*history, types.ModelContent([call]), types.Content(role="tool", parts=[answer])])
    *_, reply, answered = gemini_accepts(context)
    assert "A-1024" in context.messages[0]["parts"][1]["text"]
    assert reply.parts == [call]
    assert "Original: #65" in answered.parts[0].function_response.response["result"]


def test_geminis_calls_are_paired_by_name_and_order_where_a_response_has_no_id(chat):
    calls = [
        {"functionCall": {"id": f"id{n}", "name": "bash", "args": {"command": c}}} for n, c in enumerate(["ls", "make"])
    ]
    responses = [
        {"functionResponse": {"name": "bash", "response": r}} for r in ({"output": "a"}, {"error": "No rule."})
    ]
    history = [{"parts": [{"text": "Go."}]}, {"role": "model", "parts": calls}, {"role": "user", "parts": responses}]
    conversation = chat()
    assert conversation.fit(history).messages == history
    assert conversation.failed("bash", {"command": "make"})
    assert not conversation.failed("bash", {"command": "ls"})


def test_bytes_come_back_as_bytes_and_a_text_file_can_be_searched(chat, tmp_path):
    file = {"document": {"format": "txt", "name": "notes", "source": {"bytes": b"The zebra crossed."}}}
    history = [user([{"text": "Read it."}, file])]
    with Memory(tmp_path / "a.db", budget=900) as memory, Memory(":memory:", budget=900) as other:
        assert memory.conversation("c").fit(history).messages == history
        other.restore(memory.export())
        assert other.conversation("c").history() == history
        assert other.conversation("c").search("zebra")

    inline = {"inlineData": {"mimeType": "text/plain", "data": base64.b64encode(b"The zebra crossed.").decode()}}
    conversation = chat()
    conversation.add({"role": "user", "parts": [inline]})
    assert "The zebra crossed." in conversation.run_tool("memory_read", {"handle": "#1"})


def test_bedrocks_cache_point_moves_without_an_edit_and_survives_a_preview(chat):
    point = {"cachePoint": {"type": "default"}}
    use = assistant([{"toolUse": {"toolUseId": "a", "name": "read", "input": {}}}])
    answer = {"toolResult": {"toolUseId": "a", "content": [{"json": {"lines": LOG.splitlines()}}]}}
    conversation, opening = chat(2000), [*converse([user("Go.")]), use]
    context = conversation.fit([*opening, user([answer, point])])
    bedrock_accepts(context)
    assert context.messages[-1]["content"][-1] == point
    later = conversation.fit(
        [*opening, user([answer]), *converse([assistant("Done.")]), user([{"text": "So?"}, point])]
    )
    assert not later.report.compacted
    assert str(later.messages).count("cachePoint") == 1


def test_facts_join_bedrocks_system_prompt(chat):
    conversation = chat(facts_in_system=True)
    conversation.pin("user.name", "Lin")
    context = conversation.fit(converse([user("Hi")]), system=[{"text": "Be brief."}])
    validate_parameters({"modelId": "m", "messages": context.messages, "system": context.system}, CONVERSE)
    assert "Lin" in text_in(context.system)
