import pytest

from recapper import InputError
from recapper.evaluation import Case, Detail, evaluate
from recapper.evaluation.case import read_details
from recapper.evaluation.details import MOST_FOUND, Needle, details_of, folded
from support.scoring import shop_chat

WINDOW = {"budget": 2000, "strategy": "window", "keep": ("turns", 3)}


def probed(details, messages=None, **settings):
    return {p.detail: p for p in evaluate(Case(messages or shop_chat(), details=details), **settings).probes}


def test_each_fate_and_the_turn_at_which_a_detail_left():
    probes = probed([Detail("ORD-7731", "order number"), Detail("Biscuit", "pet"), "painting again"], **WINDOW)
    assert [(p.fate, p.said, p.left) for p in probes.values()] == [
        ("search", 1, 4),
        ("lost", 3, 5),
        ("context", 31, None),
    ]


def test_the_memory_block_counts_as_context():
    assert probed(["ORD-7731"], budget=300)["ORD-7731"].fate == "context"


def test_a_detail_that_is_said_again_leaves_again():
    messages = shop_chat()
    messages[14]["content"] = "Any news of ORD-7731?"  # the eighth turn
    assert probed(["ORD-7731"], messages, **WINDOW)["ORD-7731"].left == 11


def test_the_search_does_not_know_the_answer():
    probe = probed(["Biscuit"], **WINDOW)["Biscuit"]
    assert probe.fate == "search"
    assert "cat is called" in probe.query
    assert "biscuit" not in probe.query.lower()


def test_a_bare_answer_is_searched_for_by_the_question_before_it():
    said = [{"role": "assistant", "content": "Which locker is yours?"}, {"role": "user", "content": "B-114"}]
    assert details_of(Case(said)) == [(Detail("B-114", "which locker is yours?"), [2])]


def test_details_are_found_in_both_languages_but_not_in_tool_output_or_passwords():
    call = {"id": "1", "type": "function", "function": {"name": "read", "arguments": '{"path": "src/app.py"}'}}
    messages = [
        {"role": "user", "content": "订单DD2024-0042花了3299元，5月20日前发到a@example.com。我的密码是 hunter2024"},
        {"role": "assistant", "content": "That is $1,200.50, due on March 3.", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "noise 99999"},
    ]
    found = details_of(Case(messages))
    wanted = {"DD2024-0042", "3299", "5月20日", "a@example.com", "1,200.50", "March 3", "src/app.py"}
    assert {detail.text for detail, _ in found} == wanted
    assert "hunter" not in repr(found)


def test_a_long_source_is_sampled_from_start_to_end():
    found = [detail.text for detail, _ in details_of(Case(" ".join(f"ID-{n}" for n in range(1000, 2000))))]
    assert (len(found), found[0], found[-1]) == (MOST_FOUND, "ID-1000", "ID-1995")


@pytest.mark.parametrize(
    ("detail", "text", "held"),
    [
        ("200", "refund 200.", True),
        ("200", "退款200元", True),
        ("200", "1200, 200.5, 1,200, 200,000, A-200 and then 200", True),
        ("200", "1200, 200.5, 1,200, 200,000 or A-200", False),
        ("Ann", "planning", False),
        ("5月20日", "她 5 月 20 日过生日", True),
        ("5月2日", "15月2日", False),
        ("ord-1", "ＯＲＤ-1", True),
        ("a.*b", "a to b", False),
    ],
)
def test_a_detail_is_matched_whole(detail, text, held):
    assert bool(Needle(detail).within(folded(text))) is held


def test_a_detail_that_was_never_said_is_a_mistake_not_a_loss():
    with pytest.raises(InputError, match="'ORD-7732' is not in conversation"):
        probed(["ORD-7732"], budget=300)


def test_a_list_as_people_type_it():
    text = "# Details\r\n\r\n- ORD-1 | which order?\r\n2. 林建国｜抬头\r\n  #W123\tticket  \r\na|b |\r\n-5"
    assert read_details(text) == [
        ("ORD-1", "which order?"),
        ("林建国", "抬头"),
        ("#W123", "ticket"),
        ("a|b", ""),
        ("-5", ""),
    ]
    with pytest.raises(InputError, match="empty"):
        read_details("# nothing\n")


@pytest.mark.parametrize(
    ("source", "summary", "kept"),
    [
        ("Order A-1 cost 250 and came as B-2, in box C-3.", "Values: A-1, 250, B-2, C-3", 0.5),
        ("订单 A-1 花了 250 元，运单是 B-2，工单是 C-3。", "编号：A-1、250、B-2、C-3", 0.5),
        ("Order A-1 cost 250 and came as B-2, in box C-3.", "Order A-1: 250 paid, parcel B-2, box C-3", 1),
        ("Cancel these orders: A-1, 250, B-2, C-3.", "To cancel: A-1, 250, B-2, C-3", 1),
    ],
)
def test_packing_values_into_a_bare_list_does_not_keep_them(source, summary, kept):
    assert evaluate(Case(source, details=["A-1", "250", "B-2", "C-3"]), summary=summary).metrics["kept"] == kept
