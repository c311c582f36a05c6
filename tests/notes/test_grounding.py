import pytest

from recapper.notes.summaries.grounding import Problem, unsupported

ENGLISH = """User: I'm Maria Lopez. Order AB-20931 cost $1,200 and came broken on 2024-05-20 at 14:30. I want a refund.
Assistant: Sorry, Ms. Lopez. We will refund it within two days. Is 415-555-0134 or maria@example.com best?
User: The phone. My card is 4111222233334444, and I pay $40 per month for three lines."""
CHINESE = """用户：我叫张三，住在北京海淀区，手机13800138000。5月20日花一百二十元买的耳机坏了，我想退款。
助手：好的张先生，订单A20931会在3天内退款，周五下午两点前回电。"""
CODING = """User: Fix the crash in the parser.
Assistant: bash({"command": "cd src/app && pytest tests/test_parser.py"})
Tool: parser.py:212: KeyError in parse_header"""


@pytest.mark.parametrize(
    ("summary", "source"),
    [
        ("Maria Lopez paid 1200 dollars for order AB20931, which came on May 20, 2024 at 2:30 pm.", ENGLISH),
        ("The Customer asked twice for a refund; the Agent promised one in 2 days.", ENGLISH),
        ("The order has not been refunded. Call (415) 555 0134 or 4155550134; card ending in 4444.", ENGLISH),
        ("Wants a refund. [Customer mood: irritated→angry] [Urgent signal: Churn Risk] Unresolved.", ENGLISH),
        ("## Open Issues\n1. Refund\n14. **Preferred Channel**: Phone\n- Awaiting action on 4 points", ENGLISH),
        ("Intent: Repair the Parser.\nFiles touched: src/app/parser.py:212\nNext steps: Rerun the tests.", CODING),
        ("Progress and decisions: Ran `test_parser.py`; 2 attempts hit a KeyError in parse_header().", CODING),
        ("张三（138 0013 8000，尾号8000）五月二十日花120元买耳机，要求退款。[客户情绪：烦躁→愤怒]", CHINESE),
        ("客户张先生两次提出三个问题，十分不满，客服承诺三天内退款，星期五14:00前回电。[紧急信号：流失风险]", CHINESE),
        ("1、客户在小区内，尚未退款；2、订单Ａ２０９３１待处理。", CHINESE),
        ("Zhang San of Haidian wants a refund of 120 yuan by Friday for a purchase on May 20.", CHINESE),
        ("The agent replaced the loop.", "Assistant: I will replace the loop.\nTool: exit 0"),
        ("2-3天到货。", "助手：两三天到货。"),
        ("Key Takeaways\nFinal mood: Neutral/Calm, Impatient. Refund Pending.", ENGLISH),
        ("", ""),
    ],
)
def test_a_faithful_summary_passes(summary, source):
    assert unsupported(summary, source) == []


@pytest.mark.parametrize(
    ("summary", "source", "kind", "text"),
    [
        ("It cost $1,300.", ENGLISH, "number", "1,300"),
        ("A refund is due in six days.", ENGLISH, "number", "six"),
        ("She has seven lines.", ENGLISH, "number", "seven"),
        ("Her phone is 415-555-013.", ENGLISH, "number", "013"),
        ("Order AB-20932 is broken.", ENGLISH, "identifier", "AB-20932"),
        ("Write to lopez@example.com.", ENGLISH, "identifier", "lopez@example.com"),
        ("Edited src/app/lexer.py.", CODING, "identifier", "src/app/lexer.py"),
        ("It came on May 21.", ENGLISH, "date", "May 21"),
        ("It came in June.", ENGLISH, "date", "June"),
        ("It came on Monday at 14:30.", ENGLISH, "date", "Monday"),
        ("It came at 16:30.", ENGLISH, "date", "16:30"),
        ("The customer is Maria Garcia.", ENGLISH, "name", "Garcia"),
        ("Sarah wants a refund.", ENGLISH, "name", "Sarah"),
        ("The order was refunded.", ENGLISH, "status", "was refunded"),
        ("She asked for help and the agent issued a full refund.", ENGLISH, "status", "issued a full refund"),
        ("She pays $40 per year.", ENGLISH, "status", "per year"),
        (
            "It was cancelled.",
            "User: Please cancel.\nAssistant: cancel_order()\nTool: Error: too late",
            "status",
            "was cancelled",
        ),
        ("It cost $200.", ENGLISH, "number", "200"),
        ("耳机花了一百五十元。", CHINESE, "number", "一百五十"),
        ("手机1380013800。", CHINESE, "number", "1380013800"),
        ("订单A2093有问题。", CHINESE, "identifier", "A2093"),
        ("6月20日买的耳机。", CHINESE, "date", "6月20日"),
        ("客户李四想退款。", CHINESE, "name", "李四"),
        ("王先生想退款。", CHINESE, "name", "王先生"),
        ("客户住在朝阳区。", CHINESE, "name", "朝阳区"),
        ("客户住在北京朝阳区。", CHINESE, "name", "朝阳区"),
        ("客服已退款。", CHINESE, "status", "已退款"),
        ("客户要求退款，客服已为其办理退款。", CHINESE, "status", "已为其办理退款"),
    ],
)
def test_an_unsupported_claim_is_named(summary, source, kind, text):
    assert unsupported(summary, source) == [Problem(kind, text)]


@pytest.mark.parametrize(
    ("summary", "source"),
    [
        ("The order was refunded.", ENGLISH + "\nAssistant: Your refund has been issued."),
        ("The order was refunded.", ENGLISH + '\nTool: {"refund_id": 7,\n"state": "closed"}'),
        ("客服已退款。", CHINESE + "\n助手：已经为您办理好了。"),
        ("客服已退款。", CHINESE + '\n工具：{"status": "refunded"}'),
    ],
)
def test_an_act_that_the_source_shows_done_may_be_reported(summary, source):
    assert unsupported(summary, source) == []


def test_a_problem_is_one_line_and_reported_once():
    (problem,) = unsupported("It cost $99. Yes, $99.", ENGLISH)
    assert str(problem) == 'The number "99" is not in the source: copy it as written there, or leave it out.'


@pytest.mark.parametrize("noise", ["9", "1,", "1.1", "万", "one ", "a_", " ", "[", "May ", "\n"])
def test_long_runs_in_the_source_are_harmless(noise):
    source = f"{ENGLISH} {noise * 20_000}"
    assert unsupported("Maria was refunded $777 on May 20.", source)[-1] == Problem("number", "777")
