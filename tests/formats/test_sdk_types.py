"""Every item and block that the installed SDKs declare. A new one fails here until it has been given its place."""

import pytest
from anthropic.types import ContentBlockParam
from anthropic.types.beta import BetaContentBlockParam, BetaMessageParam, BetaToolResultBlockParam
from openai.types.chat import ChatCompletionMessageParam
from openai.types.responses import ResponseInputItemParam

from recapper.formats.responses import KNOWN_TYPES, TOOLS
from support import strict
from support.histories import assistant, block, text_in, tool_use, user
from support.sdk_types import by_name, conforms, example, items_of, members

SHORT = "The zebra crossed."
LONG = SHORT + " Then a line of the report follows.\n" * 200
ITEMS = by_name(members(ResponseInputItemParam))
BLOCKS = by_name([*members(BetaContentBlockParam), *members(ContentBlockParam)])
IN_RESULTS = by_name(items_of(BetaToolResultBlockParam, "content"))

SERVER_PAIRS = {"program": "program_output", "clock_call": "clock_call_output"}
SERVER_PAIRS |= {"mcp_approval_request": "mcp_approval_response"}
PAIRS = {call: tool.output for call, tool in TOOLS.items()} | SERVER_PAIRS
ALONE = sorted(ITEMS.keys() - {*PAIRS, *PAIRS.values(), "message"})

PLACES = {
    "user": ["text", "image", "document", "search_result", "container_upload"],
    "assistant": ["thinking", "redacted_thinking", "compaction", "mcp_tool_listing", "fallback"],
    "system": ["tool_addition", "tool_removal"],
    "call": ["tool_use", "server_tool_use", "mcp_tool_use"],
    "result": ["tool_result", "mcp_tool_result"]
    + [f"{tool}_tool_result" for tool in ("web_search", "web_fetch", "advisor", "tool_search", "code_execution")]
    + [f"{tool}_code_execution_tool_result" for tool in ("bash", "text_editor")],
}
ENCRYPTED = ("reasoning", "thinking", "redacted_thinking")  # whatever text they have is not for reading


def item_step(kind, text):
    return [example(ITEMS[name], text) for name in (kind, PAIRS.get(kind)) if name]


def block_step(kind, text):
    if kind in IN_RESULTS.keys() - BLOCKS.keys() or kind.startswith("result with "):
        part = example(IN_RESULTS[kind.removeprefix("result with ")], text)
        return [assistant([tool_use("x1")]), user([{"type": "tool_result", "tool_use_id": "x1", "content": [part]}])]
    made = example(BLOCKS[kind], text)
    if kind == "tool_result":
        return [assistant([example(BLOCKS["tool_use"], text)]), user([made])]
    if kind in PLACES["result"]:
        call = example(BLOCKS["mcp_tool_use" if kind == "mcp_tool_result" else "server_tool_use"], text)
        return [assistant([call]), assistant([made, block("Found.")])]
    if kind in PLACES["user"]:
        return [assistant("Show me."), user([made, block("Here.")])]
    return [{"role": "system", "content": [made]}] if kind in PLACES["system"] else [assistant([made, block("So.")])]


CASES = [
    *(pytest.param(item_step, kind, ResponseInputItemParam, id=f"responses {kind}") for kind in [*PAIRS, *ALONE]),
    *(
        pytest.param(block_step, kind, BetaMessageParam, id=f"anthropic {kind}")
        for kind in [*sorted(BLOCKS.keys() - {*PLACES["call"]}), *(f"result with {name}" for name in IN_RESULTS)]
    ),
]


def invalid(context, hint):
    return [message for message in context.messages if not conforms(message, hint)] + strict.faults(context.messages)


def test_every_type_has_its_place():
    assert ITEMS.keys() - {"message"} == KNOWN_TYPES
    assert BLOCKS.keys() == {kind for kinds in PLACES.values() for kind in kinds}
    roles = by_name(members(ChatCompletionMessageParam), "role").keys()
    assert roles == {"developer", "system", "user", "assistant", "tool", "function"}


@pytest.mark.parametrize(("step", "kind", "hint"), CASES)
def test_it_goes_through_unchanged_and_its_text_can_be_found(chat, step, kind, hint):
    conversation, history = chat(30_000), [user("Go."), *step(kind, SHORT), assistant("Done."), user("Thanks.")]
    context = conversation.fit(history)
    assert context.messages == history
    assert invalid(context, hint) == []
    if SHORT in text_in(history) and kind not in ENCRYPTED:
        hit, *_ = conversation.search("zebra")
        assert SHORT in conversation.run_tool("memory_read", {"handle": hit.source.rpartition("/")[2]})


@pytest.mark.parametrize(("step", "kind", "hint"), CASES)
def test_it_is_shortened_and_cut_validly(chat, step, kind, hint):
    conversation, history = chat(900), [user("Go."), *step(kind, LONG), assistant("Done.")]
    for context in (conversation.fit(history[:-1]), conversation.fit([*history, user("So?")]), conversation.compact()):
        assert strict.size(context.messages, lambda text: len(text.split())) <= context.tokens <= 900
        assert invalid(context, hint) == []


@pytest.mark.parametrize("kind", TOOLS)
def test_a_large_output_is_previewed_and_then_blanked_beside_its_call(chat, kind):
    def step(n, text):
        call, output = (example(ITEMS[kind], "ls"), example(ITEMS[TOOLS[kind].output], text))
        return [item | {"call_id" if "call_id" in item else "id": f"c{n}"} for item in (call, output)]

    previewed = chat(1500).fit([user("Go."), *step(0, LONG)])
    blanked = chat(20_000).fit([user("Go."), *(item for n in range(8) for item in step(n, LONG * 2))])
    assert [item.get("type") for item in previewed.messages[1:]] == [kind, TOOLS[kind].output]
    assert len(blanked.messages) == 17
    assert invalid(previewed, ResponseInputItemParam) == invalid(blanked, ResponseInputItemParam) == []


@pytest.mark.parametrize("kind", TOOLS)
def test_a_call_with_no_output_gets_one_of_its_own_type(chat, kind):
    call, _ = item_step(kind, SHORT)
    answer = chat(30_000).fit([user("Go."), call, user("Well?")]).messages[2]
    assert conforms(answer, ITEMS[TOOLS[kind].output] if kind != "local_shell_call" else dict)
    assert answer["call_id"] == call["call_id"]


@pytest.mark.parametrize("kind", PAIRS)
def test_an_output_with_no_call_is_not_sent_as_one(chat, kind):
    _, output = item_step(kind, SHORT)
    context = chat(30_000).fit([user("Go."), output, user("Well?")])
    assert all("role" in message for message in context.messages)


@pytest.mark.parametrize("role", ["developer", "system", "user", "assistant", "tool", "function"])
def test_each_role_of_chat_completions(chat, role):
    before = {
        "tool": assistant(None, tool_calls=[{"id": "x1", "type": "custom", "custom": {"name": "name", "input": "a"}}]),
        "function": assistant(None, function_call={"name": "name", "arguments": "{}"}),
    }.get(role, assistant("Yes?"))
    for text in (SHORT, LONG):
        history = [user("Go."), before, example(by_name(members(ChatCompletionMessageParam), "role")[role], text)]
        context = chat(900).fit(history)
        assert context.messages == history or text is LONG
        assert SHORT in text_in(context.messages[-1])
        assert all(conforms(message, ChatCompletionMessageParam) for message in context.messages)
