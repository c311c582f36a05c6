"""Each kind of saved conversation. The samples in `saved` were written for these tests, in each format's layout."""

import io
import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, ChatMessage, HumanMessage, SystemMessage, ToolMessage, messages_to_dict

from recapper import Memory
from recapper.errors import InputError
from recapper.formats import read
from recapper.formats.files import NotAConversationError, read_conversations, read_records, read_request, read_text
from recapper.formats.intake import admit
from recapper.notes.facts.fact import Rule

SAVED = Path(__file__).with_name("saved")


def sample(name):
    return read_text(SAVED / name)


def gist(request):
    """Each message as 'role/author/name: words', with '!' before a failed result."""

    def line(message):
        parsed = read(message)
        who = "/".join(filter(None, [parsed.role, message.get("author"), "role" in message and message.get("name")]))
        results = ["!" * result.error + result.text for result in parsed.results]
        calls = [f"{call.name} {call.arguments}" for call in parsed.calls]
        return f"{who}: {' | '.join(filter(None, [*results, parsed.text, *calls]))}"

    admit(request.messages)
    return list(map(line, request.messages))


def times(request):
    return [message["timestamp"][:19] for message in request.messages]


def test_claude_code_follows_the_live_branch_across_a_compaction():
    request = read_request(sample("claude_code.jsonl"))
    assert gist(request) == [
        "user/harness: Caveat: local commands follow.",
        "user: Fix the rounding in tax.py.",
        'assistant: I will look. | Read {"file_path": "tax.py"} | Bash {"command": "pytest"}',
        "tool: RATE = 0.2 | !1 failed",
        "user: Keep the rate.",
        "assistant: It is fixed.",
        "user: Open a pull request.",
        "user/harness: This session is being continued.",
        "assistant: Opened.",
    ]
    assert times(request)[1] == "2025-03-04T10:00:02"
    assert [warning[-16:] for warning in request.warnings] == ["try replaced: 1.", "n sub-agents: 1."]


@pytest.mark.parametrize(
    ("link", "broken"),
    [('"logicalParentUuid": "u12"', '"logicalParentUuid": "u15"'), ('"parentUuid": "u9"', '"parentUuid": "gone"')],
)
def test_claude_code_loses_nothing_to_a_broken_link(link, broken):
    text = sample("claude_code.jsonl")
    assert link in text
    assert read_request(text.replace(link, broken)) == read_request(text)


def test_a_sub_agents_own_log_opens_with_an_agents_brief():
    records = [record for record in read_records(sample("claude_code.jsonl")) if record.get("isSidechain")]
    assert gist(read_request(json.dumps(records))) == ["user/agent: Find every caller."]


def said(role, uuid, parent, content, **fields):
    """A record of Claude Code's."""
    message = {"role": role, "content": content, "id": f"m{uuid}"}
    return {"type": role, "uuid": uuid, "parentUuid": parent, "message": message} | fields


def result(text, **fields):
    return [{"type": "tool_result", "tool_use_id": "t", "content": text} | fields]


def queued(uuid, parent, prompt, **fields):
    attachment = {"type": "queued_command", "prompt": prompt} | fields
    return {"type": "attachment", "uuid": uuid, "parentUuid": parent, "attachment": attachment}


BUILD = [
    said("user", "1", None, "Build it."),
    said("assistant", "2", "1", [{"type": "tool_use", "id": "t", "name": "make", "input": {}}]),
]
BUILT = [*BUILD, said("user", "3", "2", result("ok"))]
TAKEN = {"type": "queue-operation", "operation": "remove", "content": "Use clang."}


@pytest.mark.parametrize(
    ("records", "rest"),
    [
        ([*BUILD, said("assistant", "4", "2", "It is slow."), BUILT[2]], ["assistant: It is slow."]),
        (
            [*BUILT, queued("4", "3", "Use clang."), said("assistant", "5", "2", "Yes.")],
            ["user: Use clang.", "assistant: Yes."],
        ),
        ([*BUILT, TAKEN, said("assistant", "5", "3", "Yes.")], ["user: Use clang.", "assistant: Yes."]),
        ([*BUILT, TAKEN, queued("4", "3", "Use clang.")], ["user: Use clang."]),
        ([*BUILT, {"type": "progress", "uuid": "4", "parentUuid": None}, said("user", "5", "4", "Go")], ["user: Go"]),
        ([*BUILT, queued("4", "3", "Push it.", origin={"kind": "peer"})], ["user/agent: Push it."]),
        ([*BUILT, said("user", "4", "3", "Job over.", origin={"kind": "timer"})], ["user/harness: Job over."]),
        ([*BUILT, said("user", "4", "3", "Go", origin={"kind": "human"})], ["user: Go"]),
        (
            [*BUILT, said("user", "4", "3", "<command-name>/fix</command-name>\n<command-args>the tax</command-args>")],
            ["user: /fix the tax"],
        ),
    ],
)
def test_claude_code_keeps_what_happens_beside_the_chain_and_knows_who_said_it(records, rest):
    request = read_request(json.dumps(records))
    assert (gist(request), request.warnings) == (["user: Build it.", "assistant: make {}", "tool: ok", *rest], ())


def test_claude_code_starts_anew_where_the_first_prompt_was_edited():
    assert gist(read_request(json.dumps([*BUILT, said("user", "4", None, "Test it.")]))) == ["user: Test it."]


def test_claude_code_gives_a_replayed_message_once():
    records = read_records(sample("claude_code.jsonl"))
    again = json.loads(re.sub(r'"u(?!1")(\d+)"', r'"v\1"', json.dumps(records[3:])))
    assert read_request(json.dumps(records + again)) == read_request(json.dumps(records))


def test_answers_stay_beside_claude_codes_questions_and_neither_becomes_a_rule():
    answers = {"Which broker?": "NATS", "Never use gcc in this project. Agreed?": "No"}
    answered = ", ".join(f'"{question}"="{answer}"' for question, answer in answers.items())
    records = [
        BUILD[0],
        said("assistant", "2", "1", [{"type": "tool_use", "id": "t", "name": "AskUserQuestion", "input": {}}]),
        said("user", "3", "2", result(answered), toolUseResult={"answers": answers}),
    ]
    request = read_request(json.dumps(records))
    assert gist(request)[2:] == [f"tool: {answered}"]
    chat = Memory(":memory:", budget=2000).conversation("build")
    for message in request.messages:
        chat.add(message)
    assert not chat.notes(Rule)


def test_the_reason_for_refusing_a_call_is_the_persons():
    refusal = "The user doesn't want to proceed with this tool use. Instead, the user said:\nNever run make."
    records = [*BUILD, said("user", "3", "2", result(refusal, is_error=True))]
    assert gist(read_request(json.dumps(records)))[2:] == [f"tool: !{refusal}", "user: Never run make."]


@pytest.mark.parametrize("name", ["claude_code.jsonl", "codex.jsonl"])
def test_a_log_is_read_past_the_lines_that_a_crash_damaged(name):
    first, *rest = sample(name).splitlines()
    request = read_request("\n".join([first, first[:20], "\0" * 9 + rest[0], *rest[1:], rest[-1][:-9]]))
    assert request == read_request(sample(name))
    assert request.warnings[0] == "Left out lines that are not valid JSON: 2."


def item(role, text):
    return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}


def rollout(*items, **session):
    lines = [{"type": "response_item", "payload": each} for each in items]
    return [{"type": "session_meta", "payload": session}, *lines]


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        (
            [{"id": "s", "timestamp": 1, "instructions": None}, {"record_type": "state"}, item("user", "Go")],
            ["user: Go"],
        ),
        (
            rollout(item("user", "# Open files\ntax.py\n\n## My request for Codex:\nFix it.\n")),
            ["user/pasted: # Open files\ntax.py", "user: Fix it."],
        ),
        (rollout(item("user", "Review it."), source={"subagent": "review"}), ["user/agent: Review it."]),
        (
            rollout({"type": "agent_message", "author": "/root/a", "content": [{"text": "Green."}]}),
            ["user/agent: [from /root/a]\nGreen."],
        ),
        (
            rollout(item("user", "Warning: apply_patch was requested via sh."), {"type": "context_compaction"}),
            ["user/harness: Warning: apply_patch was requested via sh."],
        ),
    ],
)
def test_codex_tells_the_persons_words_from_the_rest(records, expected):
    assert gist(read_request(json.dumps(records))) == expected


def test_codex_gives_each_item_once_and_undoes_a_rollback():
    request = read_request(sample("codex.jsonl"))
    assert gist(request) == [
        "user/harness: <environment_context>\n<cwd>/shop</cwd>\n</environment_context>",
        "user: Run the tests.",
        "assistant: ",
        'assistant: shell {"command": ["pytest"]}',
        "tool: Exit code: 1\n1 failed",
        "assistant: One test fails.",
        "user: Fix it.",
    ]
    assert (request.system, times(request)[-1]) == ("You are Codex.", "2025-03-04T10:00:13")


def event(kind, **fields):
    return {"type": "event_msg", "payload": {"type": kind} | fields}


def test_codex_knows_from_its_events_who_wrote_an_element():
    bug, skill, new = "<bug_report>It fails.</bug_report>", "<skill>Mine</skill>", "<new_context>x</new_context>"
    records = rollout(*(item("user", text) for text in (new, skill, bug)))
    records += [event("user_message", message=text) for text in (skill, bug)]
    request = read_request(json.dumps(records))
    assert (gist(request), request.warnings) == ([f"user/harness: {new}", f"user: {skill}", f"user: {bug}"], ())
    undone = read_request(json.dumps([*records, event("thread_rolled_back", num_turns=1)]))
    assert undone.messages == request.messages[:2]


def test_codex_names_an_unknown_element_where_it_has_no_events():
    request = read_request(json.dumps(rollout(item("user", "<my_task>Go</my_task>"))))
    assert gist(request) == ["user: <my_task>Go</my_task>"]
    assert request.warnings[0].endswith("who wrote them: <my_task>.")


def test_codex_keeps_the_flag_of_a_failed_call():
    records = read_records(sample("codex.jsonl"))
    records[8]["payload"]["output"] = {"content": "Rejected", "success": False}
    assert gist(read_request(json.dumps(records)))[4] == "tool: !Rejected"


def test_chatgpt_follows_the_current_node():
    trip, other = read_conversations(sample("chatgpt.json"))
    assert [(each.id, each.title) for each in (trip, other)] == [("c-1", "Trip budget"), ("c-2", "翻译")]
    assert gist(request := trip.read()) == [
        "system: I live in Leeds.\nBe brief.",
        "user: [image]\nSplit this bill.",
        'assistant: python {"input": "90 / people"}',
        "tool: !NameError: people",
        "assistant: How many are you?",
        "user: Three.",
    ]
    assert request.messages[2]["reasoning_content"] == "Dividing\nUse Python."
    assert times(request)[-1] == "2025-03-04T10:00:08"


def test_chatgpt_keeps_content_of_an_unknown_type_and_a_call_with_no_result():
    trip = json.loads(sample("chatgpt.json"))[0]
    trip["mapping"]["n6"]["message"] = None
    trip["mapping"]["n7"]["message"]["content"] = {"content_type": "new", "card": "How many?"}
    assert gist(read_request(json.dumps(trip)))[3:5] == [
        "tool: ",
        'assistant: {"content_type": "new", "card": "How many?"}',
    ]


def chatgpt(*messages):
    """Each message is its role, its text and its other fields."""
    mapping = {
        str(number): {
            "parent": str(number - 1) if number else None,
            "message": {"author": {"role": role}, "content": {"content_type": "text", "parts": [text]}} | fields,
        }
        for number, (role, text, fields) in enumerate(messages)
    }
    return gist(read_request(json.dumps({"mapping": mapping})))


def test_chatgpt_joins_the_pieces_of_a_search_and_shows_its_sources():
    found = {"search_result_groups": [{"domain": "met", "entries": [{"title": "Leeds", "snippet": "Rain all day"}]}]}
    mark, bare = (f"\ue200cite\ue202turn0search{number}\ue201" for number in (1, 2))
    links = {"content_references": [{"matched_text": mark, "alt": "(Met)"}, {"matched_text": " ", "alt": "x"}]}
    assert chatgpt(
        ("assistant", "{}", {"recipient": "web"}),
        ("tool", "", {}),
        ("tool", "", {"metadata": found}),
        ("tool", "Wind too", {}),
        ("assistant", f"It is wet {mark}.{bare}", {"metadata": links}),
    ) == ["assistant: web {}", "tool: Leeds\nRain all day\nWind too", "assistant: It is wet (Met)."]


@pytest.mark.parametrize("saved", [dict, json.dumps])
def test_chatgpt_finds_a_research_report_in_its_card(saved):
    state = saved({"report_message": {"content": {"parts": ["Tea is older."]}}})
    assert chatgpt(("tool", "", {"metadata": {"chatgpt_sdk": {"widget_state": state}}})) == ["assistant: Tea is older."]


def test_claude_ai_with_the_apps_own_prompt_a_lost_parent_and_empty_blocks():
    blocks = [{"type": "injected_prompt_block", "prompt": "It is May."}, {"type": "text", "text": "Hi"}]
    messages = [
        {"uuid": "1", "parent_message_uuid": "0", "sender": "human", "content": blocks},
        {"uuid": "2", "parent_message_uuid": "1", "sender": "assistant", "text": "Yes?", "content": [{"type": "text"}]},
        {"uuid": "4", "parent_message_uuid": "3", "sender": "human", "files_v2": [{"file_name": "a.png"}]},
    ]
    assert gist(read_request(json.dumps({"chat_messages": messages}))) == [
        "user/harness: It is May.",
        "user: Hi",
        "assistant: Yes?",
        "user/pasted: [file: a.png]",
    ]


def test_claude_ai_keeps_attachments_apart_from_the_persons_words():
    request = read_request(sample("claude_ai.json"))
    assert gist(request) == [
        "user/pasted: [file: lease.txt]\nEnds 1 May.",
        "user: When does it end?",
        'assistant: Let me search. | web_search {"query": "notice"}',
        "tool: !Timed out",
        "assistant: On 1 May.",
    ]
    assert times(request)[-1] == "2025-03-04T10:00:03"


@pytest.mark.parametrize(
    "text", ["Yes.", "I wonder.\nYes.", "```\nThis block is not supported on your current device yet.\n```\nYes."]
)
@pytest.mark.parametrize("block", ["", "Yes."])
def test_claude_ai_gives_a_reply_once_beside_its_reasoning(text, block):
    blocks = [{"type": "thinking", "thinking": "I wonder."}, {"type": "text", "text": block}]
    request = read_request(json.dumps({"chat_messages": [{"sender": "assistant", "text": text, "content": blocks}]}))
    assert request.messages == [{"role": "assistant", "content": "Yes.", "reasoning_content": "I wonder."}]
    assert not request.warnings


def test_an_older_claude_ai_export_has_only_text():
    said = [{"sender": "human", "text": "Half \ud83d"}, {"sender": "assistant", "text": "Hello"}]
    assert gist(read_request(json.dumps([{"chat_messages": said}]))) == ["user: Half \ufffd", "assistant: Hello"]


@pytest.mark.parametrize(
    "dump",
    [
        messages_to_dict,
        dumpd,
        lambda messages: [message.model_dump() for message in messages],
        lambda messages: dumpd({"messages": messages}),
    ],
)
def test_langchain_as_it_serialises_its_own_messages(dump):
    blocks = ["Looking.", {"type": "tool_use", "id": "1", "name": "find", "input": {"q": "茶"}}]
    messages = [
        SystemMessage("Be brief."),
        HumanMessage("Find tea.", name="ann"),
        AIMessage(blocks, tool_calls=[{"id": "1", "name": "find", "args": {"q": "茶"}}]),
        ToolMessage("No index", tool_call_id="1", status="error"),
        ChatMessage("Try again.", role="critic"),
    ]
    assert gist(read_request(json.dumps(dump(messages)))) == [
        "system: Be brief.",
        "user/ann: Find tea.",
        'assistant: Looking. | find {"q": "茶"}',
        "tool: !No index",
        "assistant/critic: Try again.",
    ]


def test_langchain_keeps_a_refusal_and_marks_its_own_summary():
    summary = HumanMessage("She wants tea.", additional_kwargs={"lc_source": "summarization"})
    messages = dumpd([summary, AIMessage("", additional_kwargs={"refusal": "I cannot."})])
    assert gist(read_request(json.dumps(messages))) == ["user/harness: She wants tea.", "assistant: I cannot."]


@pytest.mark.parametrize(
    "example", [{"messages": [], "system_prompt": "Be kind."}, {"prompt": "a b", "completion": "c"}]
)
def test_a_field_whose_words_are_not_read_is_named(example):
    request = read_request(json.dumps(example | {"model": "any", "title": "A sum", "steps": "Add them.", "注": "加法"}))
    assert request.warnings == ("Left out these fields: 'steps', '注'.",)


ASIDE = {"aside": [{"note": "Call me."}], "request_id": "r-1", "seen": "2024-05-08 09:03"}


@pytest.mark.parametrize(
    ("saved", "name"),
    [
        ([{"from": "human", "value": "Hi"} | ASIDE], "aside"),
        ([{"type": "human", "content": "Hi"} | ASIDE], "aside"),
        ([{"type": "human", "content": "Hi", "additional_kwargs": ASIDE}], "additional_kwargs.aside"),
        ({"messages": [{"role": "user", "content": "Hi"}]} | ASIDE, "aside"),
        ({"prompt": "Hi", "chosen": "Yes", "rejected": ""} | ASIDE, "aside"),
        ({"chat_messages": [{"sender": "human", "text": "Hi"} | ASIDE]}, "aside"),
        ({"chat_messages": [{"sender": "human", "text": "Call me.", "content": [{"text": "Hi"}]}]}, "text"),
        (
            {"mapping": {"a": {"message": {"author": {"role": "user"}, "content": {"text": "Hi"} | ASIDE}}}},
            "content.aside",
        ),
    ],
)
def test_a_messages_field_whose_words_are_not_read_is_named(saved, name):
    request = read_request(json.dumps(saved))
    assert (gist(request)[0], request.warnings) == ("user: Hi", (f"Left out these fields: {name!r}.",))


@pytest.mark.parametrize("reasoning", ["Be brief.", {"summary": [{"type": "summary_text", "text": "Be brief."}]}])
def test_langchain_keeps_a_spoken_reply_and_its_reasoning(reasoning):
    reply = AIMessage("", additional_kwargs={"reasoning": reasoning, "audio": {"transcript": "At six."}})
    request = read_request(json.dumps(dumpd([reply])))
    assert request.messages == [{"role": "assistant", "content": "At six.", "reasoning_content": "Be brief."}]


RAIN = {"name": "rain", "arguments": {"city": "York"}}


@pytest.mark.parametrize("calls", [[RAIN], json.dumps(RAIN), [{"id": "7", "type": "function", "function": RAIN}]])
def test_sharegpt_keeps_a_turns_calls_and_reasoning(calls):
    turns = [{"from": "gpt", "value": None, "tool_calls": calls, "reasoning": "Look."}, {"from": "tool", "value": "no"}]
    request = read_request(json.dumps(turns))
    assert (gist(request), request.warnings) == (['assistant: rain {"city": "York"}', "tool: no"], ())
    assert request.messages[0]["reasoning_content"] == "Look."


ASKED, RIGHT = [{"role": "user", "content": "Add\n1 2"}], [{"role": "assistant", "content": "3"}]
WRONG = [{"role": "assistant", "content": "It is 4."}]


@pytest.mark.parametrize(
    "record",
    [
        {"prompt": "Add\n1 2", "chosen": "3", "rejected": "It is 4."},
        {"question": "Add\n1 2", "chosen": "3", "rejected": "It is 4."},
        {"instruction": "Add", "input": "1 2", "chosen": "3", "rejected": "It is 4."},
        {"prompt": ASKED, "chosen": RIGHT, "rejected": WRONG},
        {"prompt": "Add\n1 2", "chosen": RIGHT, "rejected": WRONG},
        {"prompt": "Add\n1 2", "chosen": ASKED + RIGHT, "rejected": ASKED + WRONG},
        {"chosen": ASKED + RIGHT, "rejected": ASKED + WRONG},
        {"input": {"messages": ASKED}, "preferred_output": RIGHT, "non_preferred_output": WRONG},
    ],
)
def test_of_two_ranked_replies_the_chosen_one_is_read(record):
    request = read_request(json.dumps(record))
    assert (gist(request), request.warnings) == (["user: Add\n1 2", "assistant: 3"], ("Left out rejected replies: 1.",))


def test_sharegpt_with_tools():
    first, second = (saved.read() for saved in read_conversations(sample("sharegpt.jsonl")))
    assert gist(first) == [
        "user: Is it wet in Leeds?",
        'assistant: weather {"city": "Leeds"}',
        "tool: rain",
        "assistant: Yes.",
    ]
    assert (first.system, first.tools) == ("Be kind.", [{"name": "weather"}])
    assert gist(second) == ["user: 你好", "assistant: 您好"]


@pytest.mark.parametrize(
    "example",
    [
        {"messages": [{"role": "user", "content": "Add\n1 2"}, {"role": "assistant", "content": "3", "weight": 1}]},
        [{"role": "user", "content": "Add\n1 2"}, {"role": "assistant", "content": "3"}],
        {"instruction": "Add", "input": "1 2", "output": "3"},
        {"instruction": "Add", "context": "1 2", "output": "3"},
        {"prompt": "Add\n1 2", "completion": "3"},
        {"prompt": [{"role": "user", "content": "Add\n1 2"}], "completion": [{"role": "assistant", "content": "3"}]},
        {"conversation": [{"human": "Add\n1 2", "assistant": "3"}]},
        {"conversations": [{"from": "human", "value": "Add\n1 2"}], "chosen": "3"},
        {"messages": [{"role": "user", "content": "Add\n1 2"}], "chosen": [{"role": "assistant", "content": "3"}]},
        {"conversations": [{"from": "human", "value": "Add\n1 2"}], "chosen": {"from": "gpt", "value": "3"}},
    ],
)
def test_fine_tuning_lines_are_a_conversation_each(example):
    found = read_conversations(f"{json.dumps(example)}\n" * 2)
    assert [gist(saved.read()) for saved in found] == [["user: Add\n1 2", "assistant: 3"]] * 2


def test_a_helpdesk_table_has_a_conversation_for_each_ticket():
    first, second = read_conversations(sample("helpdesk.csv"))
    assert (first.id, second.id) == ("7001", "7002")
    assert gist(first.read()) == [
        "user/Ann_Lee: My kettle, the red one, leaks.",
        'assistant/Bo: Sorry!\nIs it the "Mini"?',
        "user/harness: Ticket assigned to Dee",
        "assistant/Dee: A new one is on its way.",
    ]


@pytest.mark.parametrize(
    "saved_again",
    [
        lambda rows: rows,
        lambda rows: [rows[0], *reversed(rows[1:])],
        lambda rows: [row.replace(",", ";") + "\r" for row in rows],
        lambda rows: ["客服记录,,", "", *(row.replace(",", "\t") for row in rows), "\t\t"],
        lambda rows: [rows[0], rows[1], rows[0], *rows[2:]],
    ],
)
def test_a_chinese_table_however_it_is_saved(saved_again):
    request = read_request("\n".join(saved_again(sample("helpdesk.zh.csv").splitlines())))
    assert gist(request) == ["user/张伟: 订单还没到", "assistant/客服小王: 我查一下，请稍等", "user/张伟: 好的"]
    assert times(request)[-1] == "2024-05-18T15:05:00"


def test_a_time_that_a_spreadsheet_saved_as_a_number():
    assert times(read_request("Time,Speaker,Text\n45420.3770833333,customer,It leaks\n")) == ["2024-05-08T09:03:00"]


def test_a_table_names_what_it_leaves_out():
    request = read_request("Subject,Speaker,Text,Empty\nKettle,customer,It leaks,\nPhoto,customer,,\n")
    assert gist(request) == ["user: It leaks"]
    assert request.warnings == ("Left out these columns: 'Subject'.", "Left out rows with no text: 1.")


def test_a_table_with_an_unknown_heading_is_refused_with_a_fix_that_works():
    text = "IsSender,StrContent,StrTime,Sender\n0,在吗,2024-05-08 09:03:12,张伟\n"
    with pytest.raises(NotAConversationError, match=r"no 'text' column.*'StrContent', 'StrTime', 'Sender'\. Rename"):
        read_request(text)
    assert gist(read_request(text.replace("StrContent", "text"))) == ["user/张伟: 在吗"]


def test_a_table_of_tweets_is_refused_with_the_columns_to_add():
    with pytest.raises(NotAConversationError, match=r"no 'speaker' column.*'author_id'.*'role'.*'conversation'"):
        read_request("tweet_id,author_id,inbound,text\n1,804,True,It leaks\n")


def test_a_table_inside_a_chat_is_part_of_its_message():
    assert gist(read_request("User: Load this\nname,text\nann,hi\nAgent: Done"))[0].endswith("name,text\nann,hi")


def test_a_whatsapp_group_from_an_iphone():
    request = read_request(sample("whatsapp_iphone.txt"))
    assert gist(request) == [
        "user/harness/Family: Messages and calls are end-to-end encrypted.",
        "user/Ann_Lee: Dinner on Friday?\nNote: no nuts",
        "user/Bo_🌻: image omitted",
        "user/+44_7700_900123: I can come",
    ]
    assert times(request)[1] == "2024-05-08T09:03:12"


def test_a_whatsapp_chat_from_android():
    request = read_request(sample("whatsapp_android.txt"))
    assert gist(request) == [
        'user/harness: Ann changed the subject to "Plan: dinner"',
        "user/Ann: Friday?",
        "assistant/Bo: Yes: at 7",
    ]
    assert times(request)[1:] == ["2024-05-08T09:03:00", "2024-05-18T21:04:00"]
    titled = read_request("Chat with Bo\n" + sample("whatsapp_android.txt"))
    assert (titled, titled.warnings) == (request, ("Left out a title above the first message: 'Chat with Bo'.",))


@pytest.mark.parametrize(
    "opening",
    [
        "[08.05.24, 15:03:00] ",
        "[2024/5/8 下午3:03:00] ",
        "[8.5.2024 klo 15.03.00] ",
        "2024-05-08, 3:03 p. m. - ",
        "\u200e[2024-05-08 15:03] ",
        "[15:03, 8 May 2024] ",
        "08.05.24, 15:03:00: ",
        "08.05.24, 3:03 nachm. - ",
        "2024/05/08 3:03 da tarde - ",
        "2024. 5. 8. 오후 3:03 - ",
        "[2024/05/08 午後3:03:00] ",
        "2024/5/8 3:03 下午 - ",
        "2024/5/8 PM 3:03 - ",
        "2024-05-08, 15 h 03 - ",
        "\u200f٢٠٢٤\u200f/٥\u200f/٨، ٣:٠٣ م - ",
        "2024-05-08 3:03 PM ",
        "08.05.2024 15:03 ",
        "2024年5月8日 下午3:03 ",
        "08.05.24,  15:03 - ",
    ],
)
def test_times_as_phones_in_other_countries_write_them(opening):
    request = read_request(f"{opening}Megan: a\n{opening}Aisha: b")
    assert (gist(request), times(request)) == (["user/Megan: a", "assistant/Aisha: b"], ["2024-05-08T15:03:00"] * 2)


def test_whatsapp_with_a_nickname_in_quotes_and_a_pasted_log():
    lines = ['Ann "Red" Lee: See\n18.05.24, 09:00:01: db: down', "Bo nannte die Gruppe „Plan: Essen“"]
    assert gist(read_request("".join(f"18.05.24, 09:03 - {line}\n" for line in lines))) == [
        'user/Ann_"Red"_Lee: See\n18.05.24, 09:00:01: db: down',
        "user/harness: Bo nannte die Gruppe „Plan: Essen“",
    ]


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_qq_has_a_conversation_under_each_banner(line_end):
    rule = "=" * 64
    chats = (
        f"{rule}\n消息分组:同事\n{rule}\n消息对象:{name}\n{rule}\n\n"
        f"2024-05-08 9:03:12 {name}\n在吗\n\n2024-05-08 下午 3:04:00 早睡，早起\n在\n\n"
        for name in ("张伟", "李娜")
    )
    first, second = read_conversations(f"消息记录（文本）\n\n{''.join(chats)}".replace("\n", line_end))
    assert (first.id, second.id) == ("张伟", "李娜")
    assert gist(first.read()) == ["user/张伟: 在吗", "assistant/早睡，早起: 在"]
    assert times(second.read()) == ["2024-05-08T09:03:12", "2024-05-08T15:04:00"]


def qq_chat(contact, *lines):
    return "\n".join(["=" * 64, "消息分组:同事", "=" * 64, f"消息对象:{contact}", "=" * 64, "", *lines, ""])


QQ = qq_chat("张伟", "2024-05-18 15:03:00 张伟", "2024-05-20 9:00 开会", "2024-05-18 15:04:00 李娜", "好")
TEXTS = {
    "qq": QQ,
    "named": "Ann Lee: It leaks\nBo Li: Where?\nAnn Lee: At the lid\nBo Li: I see\n",
    **{name: sample(name) for name in ("chat_log.txt", "whatsapp_android.txt", "whatsapp_iphone.txt", "helpdesk.csv")},
}


def everything(text):
    """Without regard to the kind or the length of spaces."""
    found = [(saved.id, saved.read().messages) for saved in read_conversations(text)]
    return [(id_, each | {"content": each["content"].split()}) for id_, messages in found for each in messages]


@pytest.mark.parametrize("kind", TEXTS)
@pytest.mark.parametrize(
    "saved_again",
    [
        lambda text: "\ufeff" + text,
        lambda text: "\n" * 15 + text,
        lambda text: "Our chat\n\n" + text,
        lambda text: f"```text\n{text}```\n",
        lambda text: text.replace(" ", "\xa0"),
        lambda text: re.sub(r"(?m)^", "  ", text),
    ],
)
def test_text_however_it_is_copied(kind, saved_again):
    assert everything(saved_again(TEXTS[kind])) == everything(TEXTS[kind]) != []


@pytest.mark.parametrize("kind", TEXTS)
def test_files_that_were_joined_with_their_byte_order_marks(kind):
    assert everything(f"\ufeff{TEXTS[kind]}" * 2) == everything(TEXTS[kind] * 2)


@pytest.mark.parametrize(
    "time",
    [
        "18/05/2024 15:03:00",
        "2024.5.18  15:03:00",
        "2024-05-18T15:03:00Z",
        "2024-05-18 3:03:00 pm",
        "2024年5月18日 下午3:03:00",
        "18 May 2024, 15:03:00",
        "May 18, 2024 3:03:00 PM",
    ],
)
@pytest.mark.parametrize(
    "layout",
    ["Amy {0}\na\nBo {0}\nb", "{0} Amy\na\n{0} Bo\nb", "{0} Amy: a\n{0} Bo: b", qq_chat("Bo", "{0} Amy\na\n{0} Bo\nb")],
)
def test_every_layout_takes_the_same_spellings_of_a_time(layout, time):
    request = read_request(layout.format(time))
    assert (gist(request), times(request)) == (["user/Amy: a", "assistant/Bo: b"], ["2024-05-18T15:03:00"] * 2)


def test_a_qq_chat_whose_words_have_no_speaker_is_refused_and_the_others_are_read():
    first, second = read_conversations(QQ + qq_chat("王芳", "昨天 王芳", "在吗"))
    assert gist(first.read()) == ["user/张伟: 2024-05-20 9:00 开会", "assistant/李娜: 好"]
    with pytest.raises(InputError, match="Line 17 has no speaker"):
        second.read()


def test_qq_takes_the_order_of_dates():
    text = qq_chat("张伟", "01/02/2024 09:03:00 张伟", "在吗")
    assert read_request(text).warnings[0].startswith("Line 7: The date '01/02/2024' could")
    assert times(read_conversations(text, "dmy")[0].read()) == ["2024-02-01T09:03:00"]


def test_a_qq_banner_inside_a_chat_is_part_of_its_message():
    assert gist(read_request(f"User: Read this\n{QQ}Agent: Done"))[1:] == ["assistant: Done"]


def test_an_unclear_date_stays_in_the_text_until_its_order_is_given():
    text = "01/02/2024, 09:03 - Ann: a\n"
    request = read_request(text)
    assert request.messages == [{"role": "user", "content": "[01/02/2024 09:03] a", "name": "Ann"}]
    assert "Line 1: The date '01/02/2024' could have the day or the month first" in request.warnings[0]
    chosen = [times(read_conversations(text, order)[0].read()) for order in ("dmy", "mdy")]
    assert chosen == [["2024-02-01T09:03:00"], ["2024-01-02T09:03:00"]]


def test_a_log_with_a_header_above_each_message():
    request = read_request(sample("chat_log.txt"))
    assert gist(request) == ["user/张伟: 订单还没到\n地址：海淀区", "assistant/客服小王: 我查一下"]
    assert times(request)[0] == "2024-05-08T09:03:12"


@pytest.mark.parametrize(
    ("text", "speakers"),
    [
        ("Ann: a\nBo: b\nCy: c\n" * 2 + "Dee: d", ["user/Ann", "user/Bo", "user/Cy"] * 2 + ["user/Dee"]),
        ("Ann: a\nHelp bot: b\nCy: c\n" * 2, ["user/Ann", "assistant/Help_bot", "user/Cy"] * 2),
        ("Ai Ling: a\nClaude Roy: b\nCy: c\n" * 2, ["user/Ai_Ling", "user/Claude_Roy", "user/Cy"] * 2),
        ("You said:\na\nChatGPT said:\nb", ["user", "assistant"]),
        ("Customer: a\nBo: b\nCy: c\n" * 2, ["user", "assistant/Bo", "assistant/Cy"] * 2),
        ("Ann (2024-05-08 09:03): a\nBo (2024-05-08 09:04): b\nNote: c", ["user/Ann", "assistant/Bo"]),
        ("[09:03] 用户：a\n[09:04] 客服：b\n[09:05] 主管：c", ["user", "assistant", "assistant/主管"]),
    ],
)
def test_each_member_of_a_group_is_named(text, speakers):
    assert [line.partition(":")[0] for line in gist(read_request(text))] == speakers


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[{"type": "message", "user": "U1", "text": "hi", "ts": "1715.0"}]', "a Slack export. recapper reads"),
        ('{"messages": [{"id": 1, "type": "message", "date": "2024", "from": "A", "text": "hi"}]}', "a Telegram"),
        ('{"type": "summary", "summary": "x", "leafUuid": "1"}', "log that holds no messages"),
        ('[{"type": "note", "words": "hi"}]', "the first has these keys: 'type', 'words'"),
        ('[{"role": "user", "Text": "hi"}]', "does not read its 'Text'"),
        ("<html><p>hi</p></html>", "HTML or XML. recapper reads"),
        ("who,what\nann,hi\n", "a table without headings"),
        ("时间,发言人\n9:03,张伟\n", "no 'text' column"),
        ("\x1b[32mUser: hi\x1b[0m\n\x1b[33mAgent: yes\x1b[0m", "colour codes must be removed"),
        ("speaker,text\nann,hi, there\n", "Line 2 has more cells"),
        ('speaker,text\nann,a\nbo,"never closed\nann,b\n', "Line 3 is not valid CSV"),
        ("speaker,text\nann,a\nsecond line\n", "Line 3 ends before its text"),
        ("speaker,text\n,hi\n", "Line 2 has a text and no speaker"),
        ('{"mapping": {"a": {"parent": "a"}}}', "reply to itself"),
        ('{"mapping": {"a": {"parent": "b"}}}', "refers to the message 'b'"),
        ('[{"from": "human", "value": "a"}, {"from": "gpt"}]', "Record 2 is damaged.* value: Field required"),
        ('{"chosen": "a", "rejected": "b"}', 'has no "prompt"'),
        ('{"prompt": "a", "chosen": 1, "rejected": 0}', '"chosen" must be the reply'),
        ('{"type": "session_meta", "payload": {}}', "Codex log holds no messages"),
        ('{"chat_messages": [{"text": "hi"}]}', "chat_messages.0.sender: Field required"),
    ],
)
def test_anything_else_is_refused_with_what_it_looks_like(text, cause):
    with pytest.raises(InputError, match=cause):
        read_request(text)


@pytest.mark.parametrize(
    ("names", "roles", "in_doubt"),
    [
        (["Ann", "Tom Estate Agent", "Mum"], "user user user", ["Tom Estate Agent"]),
        (["Ann", "Bob System"], "user assistant", ["Bob System"]),
        (["Acme Support", "Ann"], "assistant user", ["Acme Support"]),
        (["Ann", "Acme Support"], "user assistant", []),
        (["Customer", "Agent", "Billing Support"], "user assistant assistant", []),
        (["Customer", "Agent", "Sara"], "user assistant assistant", ["Sara"]),
        (["Customer", "Agent", "Her son"], "user assistant user", ["Her son"]),
        (["Ann", "Agent", "Supervisor"], "user assistant assistant", []),
        (["Ann", "Manager", "Help bot"], "user user assistant", ["Manager"]),
        (["Me", "Help bot", "Cy"], "user assistant user", ["Cy"]),
        (["Ann", "Agent Bo", "Cy (support)", "AI小助手"], "user assistant assistant assistant", []),
        (["Aimée", "Aisha 🌻", "Cy"], "user user user", []),
    ],
)
def test_a_role_word_inside_a_name_never_sets_a_role_without_a_warning(names, roles, in_doubt):
    request = read_request("".join(f"18.05.24, 09:03 - {name}: hi\n" for name in names))
    assert [message["role"] for message in request.messages] == roles.split()
    assert [warning.split("'")[1] for warning in request.warnings] == in_doubt


@pytest.mark.parametrize("layout", ["name,role,text\n{}", "{}"])
@pytest.mark.parametrize(
    ("cells", "in_doubt"),
    [
        (["Customer", "Agent", "Supervisor"], False),
        (["customer", "Customer Support", "Customer Success Manager"], False),
        (["end-user", "Agent", "Customer care"], False),
        (["客户", "客服", "主管"], False),
        (["客户", "客户服务", "客户经理"], False),
        (["Customer", "Agent", "Escalations"], True),
    ],
)
def test_staff_stay_staff_after_a_hand_over(layout, cells, in_doubt):
    line = "{},{},Hello\n" if "role" in layout else "18.05.24, 09:03 - {} ({}): Hello\n"
    request = read_request(layout.format("".join(map(line.format, ["Ann", "Bo", "Cy"], cells))))
    assert [message["role"] for message in request.messages] == ["user", "assistant", "assistant"]
    assert ["'Cy (" in warning for warning in request.warnings] == [True] * in_doubt


@pytest.mark.parametrize(
    ("rows", "roles", "warning"),
    [
        ("Ann,customer Bo,agent Bo, Ann,", "user assistant assistant user", ""),
        ("Bo, Ann, Bo,agent", "assistant user assistant", ""),
        ("Sam,customer Sam,agent", "user assistant", ""),
        ("Bo,Tier_2_agent Ann,me Cy,客户A", "assistant user user", ""),
        ("客户, 用户运营小李, 客户张伟,客户", "user assistant user", ""),
        ("Ann, Agent_Bo, Cy,", "user assistant user", "'Cy' could be on either side"),
        ("Ann,customer Bo,agent Cy,Customer_Champion", "user assistant user", "'Cy (Customer Champion)' could be"),
        ("Ann,in Bo,out Cy,out", "user user user", "The table does not tell"),
        ("Ann,contact Bo,user", "user user", "The table does not tell"),
    ],
)
def test_a_tables_roles_are_stated_or_else_in_doubt(rows, roles, warning):
    request = read_request("name,role,text\n" + "".join(f"{row.replace('_', ' ')},Hi\n" for row in rows.split()))
    assert [message["role"] for message in request.messages] == roles.split()
    assert [each[: len(warning)] for each in request.warnings] == [warning] * bool(warning)


def test_sharegpt_warns_of_a_name_in_doubt():
    turns = [{"from": "Acme Support", "value": "Hello"}, {"from": "Ann", "value": "Hi"}]
    assert "could be a name or a role" in read_request(json.dumps({"conversations": turns})).warnings[0]


def test_a_zip_archive_is_named():
    with pytest.raises(InputError, match="zip archive"):
        read_text(io.BytesIO(b"PK\x03\x04\xff"))


def test_progress_is_reported_for_each_conversation():
    text, steps = sample("chatgpt.json").strip(), []
    read_conversations(text, on_progress=lambda done, total: steps.append(done / total))
    assert len(steps) == 2
    assert 0.5 < steps[0] < 0.99 < steps[1]


def places(value):
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(child, dict | list):
            yield from places(child)


@settings(derandomize=True, deadline=None, database=None, max_examples=400)
@given(st.sampled_from(sorted(SAVED.glob("*.json*"))), st.sampled_from([None, 7, "x", [], [7], {}]), st.data())
def test_a_damaged_export_is_read_or_refused_but_never_crashes(file, junk, data):
    records = read_records(read_text(file))
    holder, key = (every := list(places(records)))[data.draw(st.integers(0, len(every) - 1))]
    holder[key] = junk
    try:
        for saved in read_conversations(json.dumps(records)):
            admit(saved.read().messages)
    except InputError as error:
        assert "\n" not in str(error)
