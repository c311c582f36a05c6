import io
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recapper.errors import InputError
from recapper.formats.files import NotAConversationError, Request, read_records, read_request, read_text

EXAMPLES = Path(__file__).parents[2] / "examples"
CHAT = [{"role": "user", "content": "Where is it?"}, {"role": "assistant", "content": "已发货。"}]
LINES = [json.dumps(message, ensure_ascii=False) for message in CHAT]


def said(text):
    return [(message["role"], message["content"]) for message in read_request(text).messages]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(CHAT, indent=2),
        json.dumps({"model": "any", "messages": CHAT}),
        json.dumps(CHAT).replace("user", "USER"),
        "\r\n\r\n".join(LINES) + "\r\n",
        "User: Where is it?\nAssistant: 已发货。",
        "用户：Where is it?\r\n\r\n客服:已发货。\r\n",
        "CUSTOMER : Where is it?\ragent： 已发货。",
        "**User:** Where is it?\n\n**Assistant**: 已发货。",
        "### User:\nWhere is it?\n\n### Assistant:\n已发货。",
        "【顾客】：Where is it?\n【坐席】：已发货。",
        "[User]: Where is it?\n[AI]: 已发货。",
        "    User: Where is it?\n    Agent: 已发货。",
        "[Chat log]\n==========\nExported: 2024-05-08\n\nUser: Where is it?\nAgent: 已发货。",
    ],
)
def test_every_way_to_save_a_chat_gives_the_same_messages(text):
    assert read_request(read_text(io.BytesIO(text.encode("utf-8-sig")))) == Request(CHAT)


def test_a_request_body_keeps_its_system_prompt_tools_and_unknown_fields():
    messages = [CHAT[0] | {"Extra": 1}]
    body = {"system": [{"type": "text", "text": "Be brief."}], "tools": [{"name": "f"}], "messages": messages}
    assert read_request(json.dumps(body)) == Request(**body)


def test_records_are_a_list_or_lines():
    assert read_records(json.dumps(CHAT)) == read_records("\n".join(LINES)) == CHAT
    assert read_records('{"text": "one\u2028record"}') == [{"text": "one\u2028record"}]


@pytest.mark.parametrize(
    "inner",
    [
        "地址：海淀区\n客服电话：400",
        "Note: a\nNote: b\nUser ID: 7\nUser-Agent: curl",
        "\nSystem: Android 14",
        "db:\n  user: root",
        "```yaml\nuser: root\n```",
        "agent://host",
        "```\nnever closed",
    ],
)
def test_a_line_that_only_looks_like_a_label_stays_in_its_message(inner):
    assert said(f"User: See:\n{inner}\nAgent: Thanks") == [("user", f"See:\n{inner}"), ("assistant", "Thanks")]


def test_trailing_spaces_change_nothing():
    assert said("User: a \nb\t\nAgent: c ") == [("user", "a\nb"), ("assistant", "c")]


def test_an_open_fence_does_not_swallow_later_messages():
    assert len(said("User: a\n```\nAgent: b\nUser: c\n```python\nx\n```\nAgent: d")) == 4


def test_a_system_label_counts_at_the_start():
    assert said("System: Be brief.\nUser: Hi") == [("system", "Be brief."), ("user", "Hi")]


@pytest.mark.parametrize(
    "time", ["[2024-05-08 09:03]", "【2024年5月8日 9:03】", "2024/5/8 9:03", "(8 May 2024 9:03 am)"]
)
def test_a_leading_time_becomes_the_timestamp(time):
    (message,) = read_request(f"{time} 用户：在吗").messages
    assert message == {"role": "user", "content": "在吗", "timestamp": "2024-05-08T09:03:00+00:00"}


def test_a_time_of_day_and_an_aside_stay_in_the_text():
    assert said("[09:03] User: Hi\n客服(小周)：您好") == [("user", "[09:03] Hi"), ("assistant", "(小周) 您好")]


@pytest.mark.parametrize(
    ("first", "second", "roles"),
    [
        ("Ann", "Bo", ["user", "assistant"]),
        ("张伟", "客服", ["user", "assistant"]),
        ("客服小王", "张伟", ["assistant", "user"]),
        ("Bo", "Customer", ["assistant", "user"]),
    ],
)
def test_two_names_that_take_turns_are_the_two_sides(first, second, roles):
    assert [role for role, _ in said(f"{first}: a\n{second}: b\n" * 2)] == roles * 2


def test_an_unknown_speaker_keeps_their_name():
    assert [m["name"] for m in read_request("Ann Lee: a\nBo: b\n" * 2).messages] == ["Ann_Lee", "Bo"] * 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("The meeting began at nine.\nNote: it ran late.", "No speaker labels"),
        ("- role: user\n  content: hi\n" * 3, "No speaker labels"),
        ("My order is late.\nAgent: Sorry\nUser: Well?", "Line 1: the text before"),
        ("\none\ntwo\nthree\nUser: Hi", "Line 2: the text before"),
        ("张伟：在吗\n客服：在的", "Line 1: the text before"),
    ],
)
def test_other_text_is_not_a_conversation(text, cause):
    with pytest.raises(NotAConversationError, match=cause):
        read_request(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" \n", "empty"),
        ('[{"role": "user",\nUser: hi', "Line 2, column 1 is not valid JSON"),
        (f"{LINES[0]}\n\n{{'role': 'user'}}", "Line 3, column 2"),
        (f"```json\n{LINES[0]}\n```", "Line 1, column 1.*code fence"),
        (f"// exported\n{LINES[0]}", "Line 1, column 1.*comment"),
        (f"[{LINES[0]},\n]", "comma"),
        (f"[{LINES[0]}", "ends too soon"),
        (f'[{LINES[0]}, "hi"]', "Message 2 is not a JSON object"),
        ('{"messages": "hi"}', '"messages" must be a list'),
        ('{"messages": [], "system": 1}', '"system" must be'),
        ('{"messages": [], "tools": [1]}', "Tool 1"),
        ('{"messages": []}\n{"messages": []}', "Give only one"),
        pytest.param("[" * 100_000, "nested", id="endless nesting"),
        pytest.param('{"a":' * 200 + "1" + "}" * 200, "nested", id="deep nesting"),
        pytest.param('{"a": ' + "1" * 5000 + "}", "too many digits", id="long number"),
    ],
)
def test_a_bad_file_gets_one_line_with_the_place_and_the_cause(text, cause):
    with pytest.raises(InputError, match=cause) as caught:
        read_request(text)
    assert caught.type is InputError
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_another_encoding_is_refused_with_the_fix(encoding):
    with pytest.raises(InputError, match="Save it again with the UTF-8"):
        read_text(io.BytesIO("用户：你好".encode(encoding)))


def test_an_unreadable_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.txt' cannot be read"):
        read_text(tmp_path / "gone.txt")


PIECES = ["User:", "客服：", "System:", "Ann:", "Bo:", "[2024-05-08 09:03]", "[9:03]", "**", "```", " ", "(", ")", "§"]


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=4).map("".join), max_size=8).map("\n".join))
def test_a_transcript_is_refused_or_loses_no_text(rest):
    try:
        messages = read_request(f"User: §\n{rest}").messages
    except InputError as error:
        assert str(error).startswith("Line ")
    else:
        assert json.dumps(messages, ensure_ascii=False).count("§") == rest.count("§") + 1


def test_the_bundled_examples_read():
    chat = read_request(read_text(EXAMPLES / "support_chat.zh.txt")).messages
    assert [message["role"] for message in chat] == ["user", "assistant"] * 100
    assert (times := [message["timestamp"] for message in chat]) == sorted(times)
    run = read_request(read_text(EXAMPLES / "coding_run.json"))
    assert run.tools
    assert run.messages[-1]["role"] == "tool"
