"""Which lines of a transcript start a message: people who join a chat, and labels inside a message."""

import re

import pytest

from recapper.formats.files import NotAConversationError, read_request

ENGLISH = "Customer: It leaks.\nBot: One moment.\nCustomer: OK.\n{}\nCustomer: Good."
CHINESE = "客户：空调坏了\n客服：我帮您转接\n客户：好的\n{}\n客户：谢谢"
KEPT, GUESSED = "Kept in the message above", "Read as a speaker"


def around(line):
    """The line stands on line 4, between two of the customer's messages."""
    return read_request((CHINESE if "：" in line else ENGLISH).format(line))


def speakers(request):
    return [message.get("name", message["role"]) for message in request.messages]


def warning(request, opening):
    (found,) = (each for each in request.warnings if each.startswith(opening))
    return found


@pytest.mark.parametrize(
    "label",
    [
        *["Agent Tom", "Support agent", "Supervisor", "Duty Manager", "Dr. Lee", "Agent Price", "Agent #2", "🤖 Bot"],
        *["Sara (agent)", "Tom (Billing)", "Tom, Billing team", "[Agent] Tom", "Senior Support Specialist Tom"],
        *[
            "客服小王",
            "客服001",
            "客服糖糖",
            "王经理",
            "维修师傅",
            "售后-小张",
            "【客服】小王",
            "星河客服",
            "客服主管张伟",
        ],
    ],
)
def test_staff_who_speak_once_have_their_own_message(label):
    colon, text = ("：", "明天给您退款") if re.search("[一-鿿]", label) else (": ", "I will pay.")
    request = around(label + colon + text)
    assert request.messages[3] == {"role": "assistant", "content": text, "name": label.replace(" ", "_")}
    assert not request.warnings


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("Sara: I will pay.", "Sara"),
        ("Sara Price: Refund approved.", "Sara Price"),
        ("Supervisor: Refund approved", "Supervisor"),
        ("小李：我来处理", "小李"),
        ("糖糖：您好", "糖糖"),
    ],
)
def test_a_likely_speaker_is_named_with_a_fix_that_works(line, name):
    request = around(line)
    assert [message["role"] for message in request.messages[2:]] == ["user", "assistant", "user"]
    assert f"{name!r} (line 4, as assistant)" in warning(request, GUESSED)
    fixed = around(f"> {line}")
    assert (len(fixed.messages), fixed.warnings) == (4, ())


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Sara", ": Refund approved"),
        ("sara", ": i will pay"),
        ("tom@example.com", ": I will pay."),
        ("My manager said", ": you must pay."),
        ("    Agent", ": I will pay."),
        ("Model", ": I will pay."),
        ("\x1b[32mAgent Tom", ": I will pay."),
        ("🤖", ": I will pay."),
        ("  Sara", ": I will pay."),
        ("Tom from the Acme billing and refunds department", ": I will pay."),
        ("System", ": I left it on."),
        ("糖糖", "：明天退款"),
        ("外机", "：不转，有异响"),
    ],
)
def test_a_possible_speaker_who_stays_in_the_message_is_named(name, text):
    request = around(name + text)
    assert request.messages[2]["content"].endswith(f"\n{name}{text}")
    assert f"{name.strip()!r} (line 4)" in warning(request, KEPT)


def test_a_role_in_brackets_settles_every_line_of_that_speaker():
    request = around("Sara (agent): 90\nSara: By Friday")
    assert request.messages[3:5] == [
        {"role": "assistant", "content": text, "name": "Sara_(agent)"} for text in ("90", "By Friday")
    ]
    assert not request.warnings


@pytest.mark.parametrize(
    "lines",
    [
        "Note: I am away on Friday.\nAddress: 4 Mill Lane\nError: You cannot log in.",
        "Customer number: 7\nSupport Ticket: 12\nUser agent: curl\nTypeError: x is not a function.",
        "- User: the person who logs in\n- Colour: red",
        "It is at https://example.com from 9:30",
        "客服电话：400\n收货地址：海淀区\n用户名：zw\n备注：请下午来",
    ],
)
def test_fields_stay_in_their_message_with_no_warning(lines):
    request = around(lines)
    assert request.messages[2]["content"].endswith(f"\n{lines}")
    assert not request.warnings


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Customer: It leaks.\nSupport agent: I will pay.\nCustomer: Good.", "user Support_agent user"),
        ("Customer: It leaks.\nTom: I will pay.", "user Tom"),
        ("Customer Ann: It leaks.\nAgent Tom: Sorry.", "Customer_Ann Agent_Tom"),
        ("Ann: It leaks.\nJon: I will pay.\nAnn: Good.", "Ann Jon Ann"),
        ("Ann: a\nJon: b\nAnn: c\nSara: I am the manager.\nJon: d", "Ann Jon Ann Sara Jon"),
        ("Customer: a\nAgent: One moment.\nSara: Hi there\nCustomer: b", "user assistant Sara user"),
        ("Customer: a\nBot: b\nAgent Tom:\nI will pay.\nCustomer: c", "user assistant Agent_Tom user"),
        ("Customer: a\n   Agent: b\nCustomer: c", "user assistant user"),
        ("客服小王：您好\n客户：空调坏了", "客服小王 user"),
        ("张伟：空调坏了\n客服小王：您好\n张伟：退款", "张伟 客服小王 张伟"),
        ("Ann: a\nDate: Monday\nJon: b\nDate: Friday\nAnn: c\nJon: d", "Ann Jon Ann Jon"),
        ("Ann: a\nBoiler: 30 kW\nJon: b\nBoiler: 40 kW\nAnn: c\nJon: d", "Ann Jon Ann Jon"),
        ("User: 1+1\nModel: 2\n" * 2, "user assistant user assistant"),
        ("Customer: a\nBot: b\nAgent Tom 10:32: Hello\nCustomer: c", "user assistant Agent_Tom user"),
        ("Sam (customer): a\nSam (agent): b\n" * 2 + "Bot: c", "Sam_(customer) Sam_(agent) " * 2 + "assistant"),
        ("Sam (customer): a\nBo (agent): b", "Sam_(customer) Bo_(agent)"),
        ("Ann 10:30: a\nBo 10:31: b\nAnn 11:02: c\nBo 11:03: d", "Ann Bo Ann Bo"),
        ("Question: a\nAnswer: b\n" * 2, "Question Answer Question Answer"),
        ("User: a\nAssistant: b\n**Sales:** down a little.\nUser: c", "user assistant user"),
        ("Customer: a\nAgent: Booked.\nTechnician: Bob Hale\nCustomer: b", "user assistant user"),
    ],
)
def test_who_speaks(text, expected):
    assert speakers(read_request(text)) == expected.split()


@pytest.mark.parametrize("line", ["System: Tom has joined the chat", "系统：客服小王已接入"])
def test_a_notice_of_a_hand_over_is_the_apps(line):
    notice = around(line).messages[3]
    assert (notice["role"], notice["author"]) == ("user", "harness")


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("Customer: Here is my last chat:\nAgent: We will pay.\nAgent: I see.", "'Agent' (line 2, as assistant)"),
        ("Agent: Booked.\nCustomer: Ann Lee\nDate: 4 May\nCustomer: Thanks", "'Customer' (line 2, as user)"),
    ],
)
def test_a_known_label_that_may_be_quoted_is_named(text, named):
    assert named in warning(read_request(text), GUESSED)


def test_an_answer_after_a_colon_is_not_in_doubt():
    assert not read_request("客服：请提供订单号：\n客户：123").warnings


def test_a_long_list_of_doubts_is_cut_and_starts_with_the_likeliest():
    parts = "".join(f"Part {letter}: steel\n" for letter in "ABCDEFGHIJKL")
    found = warning(read_request(f"User: See\n{parts}Sara: I will pay\nAgent: Thanks"), KEPT)
    assert "speaker: 'Sara' (line 14), 'Part A' (line 2)" in found
    assert "and 3 more." in found


def test_a_document_with_a_job_before_a_colon_is_not_a_conversation():
    with pytest.raises(NotAConversationError):
        read_request("Manager: We chose the red one.\nSummary: It costs less.")
