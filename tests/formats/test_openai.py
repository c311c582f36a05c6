"""OpenAI's hosted tools, background calls, settings, SDK objects and broken ids."""

import json

import pytest
from openai.types.responses import ParsedResponseFunctionToolCall, ParsedResponseOutputMessage

from recapper.formats import read
from support import strict
from support.histories import assistant, block, call, chatter, result, system, text_in, tool_result, tool_use, user

TOOL = {"type": "function", "name": "ship", "parameters": {"type": "object"}}
LOG = "one more line of the log\n" * 900


def function_call(id, **fields):
    return {"type": "function_call", "call_id": id, "name": "bash", "arguments": "{}", **fields}


def output(id, text="fine"):
    return {"type": "function_call_output", "call_id": id, "output": text}


RAN = [{"stdout": "a.py", "stderr": "", "outcome": {"type": "exit", "exit_code": 0}}]
SAID = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "", "annotations": []}]}
VALID = {
    "hosted tool search": [
        {"type": "tool_search_call", "call_id": None, "execution": "server", "arguments": {"paths": ["ship"]}},
        {"type": "tool_search_output", "call_id": None, "execution": "server", "tools": [TOOL]},
    ],
    "a program that waits for a tool": [
        {"type": "program", "id": "p_1", "call_id": "p", "code": "await bash()", "fingerprint": "c2ln"},
        function_call("a", caller={"type": "program", "caller_id": "p"}),
        output("a"),
    ],
    "an async call": [function_call("a", **{"async": True}), assistant("Started."), user("And?"), output("a")],
    "a hosted shell between a call and its output": [
        function_call("a"),
        {"type": "shell_call", "call_id": "s", "action": {"commands": ["ls"]}},
        {"type": "shell_call_output", "call_id": "s", "output": RAN},
        SAID,
        output("a"),
    ],
    "an unknown item": [{"type": "reasoning", "id": "rs_1", "summary": []}, {"type": "dream_call", "call_id": "d"}],
    "a reference": [{"id": "msg_1"}],
    "a developer's message": [assistant("Yes."), {"role": "developer", "content": "Be brief."}, user("So?")],
}


@pytest.mark.parametrize("items", VALID.values(), ids=VALID)
def test_a_valid_history_is_unchanged_at_every_call(chat, items):
    conversation = chat()
    history = [system("Be kind."), {"role": "developer", "content": "Be exact."}, user("Go."), *items]
    ends = [n for n in range(3, len(history)) if history[n - 1].get("role") == "user"]
    for end in (*ends, len(history)):
        assert conversation.fit(history[:end]).messages == history[:end]


def test_tools_settings_and_a_compaction_outlast_a_cut(chat):
    tools = {"type": "additional_tools", "role": "developer", "tools": [TOOL]}
    low, high = ({"type": "configuration_update", "reasoning": {"effort": effort}} for effort in ("low", "high"))
    summary = {"type": "compaction", "encrypted_content": "c2ln"}
    conversation, history = (
        chat(),
        [summary, user("Go."), tools, low, assistant("Yes."), high, *chatter(15), user("ok")],
    )
    sent = conversation.fit(history).messages
    assert [item for item in sent if "type" in item] == [summary, tools, high]
    conversation.fit([*sent, assistant("Fine."), user("Bye")])
    assert conversation.history() == [*history, assistant("Fine."), user("Bye")]


def test_a_failed_shell_command_is_noted_with_its_cause(chat):
    run = {"stdout": "", "stderr": "make: no rule for target", "outcome": {"type": "exit", "exit_code": 2}}
    shell = {"type": "shell_call", "call_id": "s", "action": {"commands": ["make"]}}
    conversation = chat()
    conversation.fit([user("Build."), shell, {"type": "shell_call_output", "call_id": "s", "output": [run]}])
    assert "no rule for target" in str(conversation.attempts())


def test_a_screenshot_is_found_and_read_back_as_one(chat):
    shot = {"type": "computer_screenshot", "image_url": "data:image/png;base64,AAAA"}
    click = {"type": "computer_call", "call_id": "c", "action": {"type": "wait"}}
    conversation = chat(8000)
    conversation.add([user("Look."), click, {"type": "computer_call_output", "call_id": "c", "output": shot}])
    assert [hit.position for hit in conversation.search("screenshot")] == [3]
    assert "screenshot" in conversation.run_tool("memory_read", {"handle": "#3"})


def test_deferred_tools_cost_nothing(chat):
    tools = [
        TOOL | {"name": f"t{n}", "description": "It does a thing. " * 50, "defer_loading": True} for n in range(60)
    ]
    group = {"type": "namespace", "name": "more", "description": "More tools.", "tools": tools}
    assert chat(8000).fit([user("hi")], tools=[*tools, group]).tokens < 60


def test_parsed_objects_are_dumped_as_the_sdk_sends_them(chat):
    made = function_call("a", **{"async": False})
    text = {"type": "output_text", "text": "{}", "annotations": []}
    said = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [text]}
    objects = [
        ParsedResponseOutputMessage.construct(**said | {"content": [text | {"parsed": {}}]}),
        ParsedResponseFunctionToolCall.construct(**made, parsed_arguments={}),
    ]
    assert chat().fit([user("Go."), *objects, output("a")]).messages[1:3] == [said, made]


@pytest.mark.parametrize("ids", [["a", "a"], ["", ""], [""]])
def test_calls_with_one_id_or_none_get_their_own_and_keep_their_results(chat, ids):
    outputs = [f"output {n}" for n in range(len(ids))]
    steps = [
        [assistant(None, tool_calls=[call(id)["tool_calls"][0] for id in ids]), *map(result, ids, outputs)],
        [assistant(list(map(tool_use, ids))), user(list(map(tool_result, ids, outputs)))],
        [*map(function_call, ids), *map(output, ids, outputs)],
    ]
    for step in steps:
        sent = chat().fit([user("Go."), *step]).messages
        answered = [id for message in sent for id in strict.results(message)]
        assert strict.faults(sent) == []
        assert len(set(answered) - {""}) == len(ids)
        assert [line for line in text_in(sent).splitlines() if line.startswith("output")] == outputs


@pytest.mark.parametrize("text", ["Error: cut \ud83d", '{"error": "cut \\ud83d"}'])
def test_half_a_surrogate_pair_in_a_failure_reaches_no_request(chat, text):
    conversation, history = chat(), [user("Go."), call("1", command="make"), result("1", text)]
    for end in (history, [*history, *chatter(15), user("What was cut?")]):
        context = conversation.fit(end)
        assert "cut" in json.dumps(context.messages, ensure_ascii=False).encode().decode()
    assert conversation.read("#3") == history[2]


def test_a_moved_breakpoint_is_no_edit_and_a_preview_keeps_it(chat):
    mark = {"prompt_cache_breakpoint": {"mode": "explicit"}}
    part, conversation = {"type": "input_text", "text": LOG}, chat(2000)
    first = [user("Go."), function_call("a"), output("a", [part | mark])]
    assert conversation.fit(first).messages[-1]["output"][-1].items() >= mark.items()
    later = [*first[:2], output("a", [part]), assistant("Done."), user([{"type": "input_text", "text": "So?"} | mark])]
    context = conversation.fit(later)
    assert not context.report.compacted
    assert conversation.read("#3") == first[2]
    assert json.dumps(context.messages).count("prompt_cache_breakpoint") == 1


@pytest.mark.parametrize(
    "reply",
    [
        assistant("Yes.", reasoning_details=[{"type": "reasoning.text", "text": LOG}]),
        assistant(None, function_call={"name": "write", "arguments": json.dumps({"text": LOG})}),
        assistant([block("Yes."), {"type": "hologram", "script": LOG}]),
        {"type": "dream_call", "dream": LOG},
    ],
)
def test_unknown_fields_and_parts_are_counted(chat, reply):
    assert chat(100_000).fit([user("Go."), reply]).tokens > len(LOG.split())


def test_a_failure_is_noted_for_the_right_one_of_two_calls_with_one_id(chat):
    calls = [call("a", command=command)["tool_calls"][0] for command in ("make", "ls")]
    conversation = chat()
    conversation.fit(
        [user("Go."), assistant(None, tool_calls=calls), result("a", "Error: no rule"), result("a", "a.py")]
    )
    assert conversation.failed("bash", {"command": "make"})
    assert not conversation.failed("bash", {"command": "ls"})


def test_the_time_of_a_hosted_call_is_no_part_of_what_it_says():
    item = {"type": "web_search_call", "id": "ws_1", "action": {"type": "search", "query": "kettles"}}
    assert read(item | {"timestamp": "2024-05-08T09:00:00"}) == read(item)
