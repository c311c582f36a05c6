"""Promises, the closing of a ticket, and the briefing for a person."""

import asyncio
import re

import pytest

from recapper import InputError, Memory, mask_personal_data
from support.histories import assistant, chatter, user
from support.scribe import NoteTaker

ASKED, PROMISED = "The kettle from order KT-20431 leaks.", "I will refund $45 to your card by 10 May."
OPEN = '## Promises\nopen | refund for the kettle | $45 | 2024-05-10 | #2 "I will refund $45"'
TICKET = '## Ticket\ndemand | A leaking kettle | #1 "kettle"\noutcome | A refund of $45 was promised | #2 "refund $45"'


def desk(**settings):
    return Memory(":memory:", **{"budget": 4000, "preset": "support"} | settings)


def ticket(memory, name, *texts, day="2024-05-08"):
    """The customer and the assistant speak in turn."""
    messages = [(user, assistant)[n % 2](text) | {"timestamp": f"{day}T09:00:00"} for n, text in enumerate(texts)]
    memory.load(name, messages, user="ann")
    return memory.conversation(name, user="ann")


def opening(memory, name="next", **options):
    return memory.conversation(name, user="ann", **options).fit([user("Hello")]).report.memory


def test_a_promise_is_quoted_with_no_model_and_can_be_overdue():
    chat = ticket(desk(), "t1", ASKED, PROMISED)
    (promise,) = chat.promises(overdue=True)
    assert (promise.what, promise.amount, promise.due, promise.source) == (PROMISED, "$45", "2024-05-10", "t1#2")
    chat.resolve(promise)
    chat.rebuild()
    assert [promise.status for promise in chat.promises()] == ["done"]
    assert chat.promises(overdue=True) == []


@pytest.mark.parametrize(
    ("said", "due"),
    [
        ("45 元会在 5 月 10 日前退给您。", "2024-05-10"),
        ("We will refund you within 3 business days.", "2024-05-13"),
        ("We will call you within 48 hours.", "2024-05-10"),
        ("24小时内为您退款50元。", "2024-05-09"),
        ("I will refund $45 by 10 May and ship a new kettle by 20 May.", "2024-05-10"),
        ("I will refund $45. It will arrive in 5 days.", "2024-05-13"),
        ("明天一定发出。", "2024-05-09"),
        ("We will refund the order of 1 May.", ""),
    ],
)
def test_the_due_date_of_a_quoted_promise(said, due):
    assert [promise.due for promise in ticket(desk(), "t1", ASKED, said).promises()] == [due]


@pytest.mark.parametrize(
    "said",
    [
        "Shall I refund it?",
        "We will not refund it.",
        "I have refunded $45.",
        "我们不会退款。",
        "No refund will be made.",
        "It will rain tomorrow.",
        "We will be closed on Monday.",
        "明天会下雨，请您带伞",
        "The refund is with our office in Leeds, which will write.",
        "You will need to send it back by Friday.",
        "I hope the replacement will serve you well.",
        "请您明天把水壶寄回来。",
        "您需要在7天内寄回。",
        "明天可能会发货。",
        "一般三天内会发货。",
        "会员明天可以领券",
        "会员退款更快。",
        "明天有优惠券活动。",
        "您有机会获得赔偿。",
    ],
)
def test_what_promises_nothing_is_not_listed(said):
    assert ticket(desk(), "t1", ASKED, said).promises() == []


@pytest.mark.parametrize(
    ("promised", "later"),
    [
        (PROMISED, ["The money landed this morning."]),
        (PROMISED, ["No need, I would rather keep it."]),
        (PROMISED, ["Thanks.", "Sorry, my supervisor declined that."]),
        (PROMISED, ["That is too little.", "Let us say $60."]),
        (PROMISED, ["What are your hours?", "Nine to five.", "And on Sundays?", "Closed. Your refund was issued."]),
        ("We will send a replacement tomorrow.", ["Do you sell mugs?", "We do.", "It turned up at last."]),
        ("差价 200 元会在明天退给您。", ["你们几点下班？", "六点。", "200 收到了。"]),
        ("我们会给您补发一个。", ["不用了，我自己买了。"]),
    ],
)
def test_a_quoted_promise_never_comes_without_the_words_that_may_have_ended_it(promised, later):
    chat = ticket(memory := desk(), "t1", ASKED, promised, *later)
    ending = later[-1].removeprefix("Closed. ")
    for shown in (opening(memory), chat.handover().text):
        assert promised in shown
        assert ending in shown


def test_a_promise_stays_in_the_block_until_it_is_closed():
    chat = ticket(desk(budget=800), "t1", ASKED, PROMISED)
    chat.add([*chatter(150), user("ok")])
    assert f"“{PROMISED}” (Assistant, 2024-05-08, #2)" in chat.context().report.memory
    chat.resolve(chat.promises()[0])
    assert f"“{PROMISED}”" not in chat.context().report.memory


@pytest.mark.parametrize("preset", ["support", None])
def test_a_threat_and_a_promise_follow_the_customer_until_they_are_resolved(preset):
    first = ticket(memory := desk(preset=preset), "t1", "I will sue you.", PROMISED)
    assert "legal threat: “I will sue you.”" in opening(memory)
    assert PROMISED in opening(memory)
    assert opening(memory, "apart", carry_over=False) == ""

    second = memory.conversation("next", user="ann")
    second.resolve()
    assert "legal threat" in opening(memory)
    second.resolve(next(signal for signal in first.signals() if signal.urgent))
    assert "legal threat" not in opening(memory)


@pytest.mark.parametrize("preset", [None, "chat", "agent"])
def test_promises_stay_out_of_other_kinds_of_conversation(preset):
    ticket(memory := desk(preset=preset), "t1", ASKED, PROMISED)
    assert opening(memory) == ""


def test_the_opening_stays_short_however_many_tickets_there_were():
    memory = desk()
    for n in range(30):
        ticket(
            memory, f"t{n}", ASKED, f"I will refund ${n + 100} to your card.", day=f"2024-05-{n + 1:02}"
        ).close_ticket()
    context = memory.conversation("next", user="ann").fit([user("Hello")])
    assert "$129" in context.report.memory
    assert context.tokens < 550


def test_what_is_carried_is_masked_and_what_was_forgotten_is_shown_nowhere():
    memory = desk(mask=mask_personal_data)
    chat = ticket(
        memory, "t1", "I live at 12 Larch Avenue.", "We will send it to 12 Larch Avenue, and call you on 415-555-0134."
    )
    chat.pin("user.address", "12 Larch Avenue")
    chat.forget("user.address")
    own = [chat.handover().text, chat.close_ticket().text, repr(chat.promises())]
    carried = [opening(memory), memory.conversation("next", user="ann").handover().text]
    assert ["call you on" in text and "Larch" not in text for text in (*own, *carried)] == [True] * 5
    assert ["0134" in text for text in (*own, *carried)] == [True] * 3 + [False] * 2


def test_closing_reads_a_short_ticket_once_and_the_next_ticket_knows_its_outcome():
    model = NoteTaker(f"{OPEN}\n{TICKET}")
    chat = ticket(memory := desk(model=model, preset=None), "t1", ASKED, PROMISED)
    outcome = chat.close_ticket()
    assert asyncio.run(chat.aclose_ticket()) == outcome
    briefing = asyncio.run(chat.ahandover())
    assert len(model.prompts) == 1
    assert [(item.text, item.source) for item in briefing.open] == [
        ("[overdue] refund for the kettle | $45 | due 2024-05-10", "t1#2")
    ]
    assert ([item.text for item in briefing.demand], briefing.quoted) == (["A leaking kettle"], [])
    assert "A refund of $45 was promised" in opening(memory)
    assert "refund for the kettle | $45 | due 2024-05-10 (Assistant, 2024-05-08," in opening(memory)


def test_a_later_ticket_closes_a_promise_and_keeps_none_of_its_words():
    model = NoteTaker(OPEN, '## Promises\ndone P1 | refund for the kettle | $45 | - | #1 "The money is back"')
    first = ticket(memory := desk(model=model), "t1", ASKED, PROMISED)
    first.close_ticket()
    second = ticket(memory, "t2", "The money is back on my card.", "Good to hear.", day="2024-05-11")
    assert [item.source for item in second.handover().closed] == ["t2#1"]
    assert [(promise.status, promise.overdue) for promise in first.promises()] == [("done", False)]
    memory.erase(conversation="t1")
    assert second.promises() == []
    assert "kettle" not in "".join(memory.export())


@pytest.mark.parametrize(
    "line",
    [
        'open | refund | $450 | - | #2 "I will refund $45"',
        'open | a voucher | - | - | #2 "I will send a voucher"',
        'done | refund | $45 | - | #2 "I will refund $45"',
        "none",
        'done P7 | #2 "I will refund $45"',
    ],
)
def test_a_line_that_the_messages_do_not_support_leaves_the_quotation(line):
    chat = ticket(desk(model=NoteTaker(f"## Promises\n{line}")), "t1", ASKED, PROMISED)
    chat.close_ticket()
    assert [(promise.what, promise.status) for promise in chat.promises()] == [(PROMISED, "open")]


def test_a_date_that_nobody_gave_is_left_out():
    chat = ticket(desk(model=NoteTaker(OPEN.replace("05-10", "06-21"))), "t1", ASKED, PROMISED)
    chat.close_ticket()
    assert [(promise.writer, promise.due) for promise in chat.promises()] == [("model", "")]


def test_words_that_the_model_has_not_read_come_with_its_promise():
    chat = ticket(memory := desk(model=NoteTaker(OPEN, "none")), "t1", ASKED, PROMISED)
    chat.handover()
    chat.add(assistant("The refund was issued a moment ago."))
    assert "The refund was issued" in opening(memory)
    assert "still open" not in opening(memory)


def test_a_failing_model_leaves_a_quoted_briefing_and_outcome():
    def broken(messages):
        raise ConnectionError

    chat = ticket(desk(model=broken), "t1", ASKED, PROMISED)
    assert PROMISED in chat.handover().text
    assert chat.close_ticket().text == f"User: {ASKED}\nAssistant: {PROMISED}"


def test_a_briefing_works_from_the_first_message_in_its_language():
    briefing = ticket(desk(), "t1", "充电器冒烟了").handover()
    assert briefing.text.startswith("t1 交接单\n客户：ann\n\n紧急信号")
    assert [item.source for item in (*briefing.signals, *briefing.demand)] == ["t1#1", "t1#1"]


def test_a_quoted_briefing_has_the_correction_of_a_detail():
    said = ["My address is 12 Oak Street.", "Noted.", "When do you open?", "At nine.", "Actually it is 14 Oak Street."]
    assert "14 Oak Street" in ticket(desk(), "t1", *said, "Fine.", "Is the blue kettle in stock?").handover().text


def test_an_empty_conversation_has_an_empty_briefing_and_cannot_be_closed():
    chat = desk(model=NoteTaker()).conversation("t1")
    assert chat.handover().text == "Hand-over of t1"
    with pytest.raises(InputError, match="no messages"):
        chat.close_ticket()


def test_a_promise_does_not_borrow_the_amount_of_another():
    chat = ticket(memory := desk(), "t1", ASKED, PROMISED, "And the filter?", "We will ship a new filter tomorrow.")
    chat.resolve(chat.promises()[0])
    assert "filter" in opening(memory)
    assert "$45" not in opening(memory)


@pytest.mark.parametrize("refusal", ["算了不退了，换货吧。", "算了，我要个新的。"])
def test_a_borrowed_amount_comes_with_the_words_that_took_it_back(refusal):
    said = ["漏水。", "退款200元可以吗？", refusal, "好的，明天给您补发。"]
    assert [words.quote for words in ticket(desk(), "t1", *said).promises()[0].earlier] == said[1:3]


@pytest.mark.parametrize(
    ("pinned", "said"),
    [
        ("13812345678", "138 1234 5678"),
        ("13812345678", "+8613812345678"),
        ("+86 138 1234 5678", "13812345678"),
        ("415-555-0134", "4155550134 24 hours a day"),
        ("1234567", "1,234,567"),
    ],
)
def test_a_forgotten_number_is_found_however_it_is_grouped(pinned, said):
    chat = ticket(desk(), "t1", f"Use {said}, not 139 8765 4321.")
    chat.pin("user.number", pinned)
    chat.forget("user.number")
    assert re.findall(r"\d+", chat.context().messages[-1]["content"]) == ["139", "8765", "4321"]


def test_only_the_program_ends_a_danger():
    chat = ticket(desk(), "t1", "The charger caught fire.", "Sorry.", "I got my refund.")
    assert len(chat.handover().signals) == 1
    chat.resolve("danger")
    assert chat.handover().signals == []


@pytest.mark.parametrize(
    ("said", "status"),
    [
        ("I still haven't received the refund.", "open"),
        ("The refund has not been issued.", "open"),
        ("我没有收到退款。", "open"),
        ("Thanks, I got the email.", "unclear"),
    ],
)
def test_a_promise_is_overdue_until_it_is_closed(said, status):
    assert [promise.status for promise in ticket(desk(), "t1", ASKED, PROMISED, said).promises(overdue=True)] == [
        status
    ]


SHIPPING = "We will ship a new filter by 20 May."


def test_two_promises_in_one_message_keep_their_own_terms():
    chat = ticket(desk(), "t1", ASKED, f"{PROMISED} {SHIPPING}")
    assert [(each.amount, each.due) for each in chat.promises()] == [("$45", "2024-05-10"), ("", "2024-05-20")]


@pytest.mark.parametrize("said", [[PROMISED, "And the filter?", SHIPPING], [f"{SHIPPING} {PROMISED}"]])
def test_a_promise_that_the_model_leaves_out_stays_quoted_with_its_later_words(said):
    chat = ticket(desk(model=NoteTaker(OPEN)), "t1", ASKED, *said, "The filter arrived.")
    chat.close_ticket()
    promises = {each.what: [words.quote for words in each.later] for each in chat.promises()}
    assert promises.keys() == {"refund for the kettle", SHIPPING}
    assert promises[SHIPPING] == ["The filter arrived."]


def test_a_line_on_a_later_message_covers_the_quoted_promise():
    model = NoteTaker('## Promises\ndone | refund | $45 | - | #3 "The money is back"')
    chat = ticket(desk(model=model), "t1", ASKED, PROMISED, "The money is back.")
    chat.close_ticket()
    assert [promise.status for promise in chat.promises()] == ["done"]


def test_forgetting_leaves_the_labels_amounts_and_dates_of_a_briefing():
    said = [
        "I live at 12 Rose Street and I will sue you.",
        "I will refund $45 and ship one to 12 Rose Street by 10 May.",
    ]
    chat = ticket(desk(), "t1", *said)
    chat.pin("user.address", "12 Rose Street")
    chat.forget("user.address")
    briefing = chat.handover()
    assert [item.text for item in (*briefing.signals, *briefing.quoted)] == [
        "legal threat: “I live at [forgotten] and I will sue you.”",
        "“I will refund $45 and ship one to [forgotten] by 10 May.” | due 2024-05-10",
    ]


def test_a_detail_has_its_correction_in_its_own_section():
    said = ["My address is 12 Rose Street.", "Sorry, it's 21 Rose Street."]
    chat = ticket(desk(), "t1", "Please cancel order KT-20431.", PROMISED, "Actually don't cancel, I will keep it.")
    chat.add([user(text) for text in said])
    assert [item.text for item in chat.handover().details] == [f"“{text}”" for text in said]


def test_a_resolve_outlasts_the_ticket_in_which_it_was_called():
    first = ticket(memory := desk(), "t1", "I will sue you.", PROMISED)
    second = ticket(memory, "t2", "Any news?")
    second.resolve(first.promises()[0])
    second.resolve(next(signal for signal in first.signals() if signal.urgent))
    memory.erase(conversation="t2")
    assert opening(memory) == ""


@pytest.mark.parametrize(
    "said",
    [
        "我们明天会把新水壶寄到您家",
        "积分会在24小时内补到您的账户",
        "An engineer will visit you on Friday.",
        "We will repair it free of charge.",
        "We will look at it, and refund the difference.",
        "You need to pack it, and we will collect it.",
        "师傅周五上午上门维修。",
        "到时会退差价。",
        "将原路退回。",
    ],
)
def test_any_act_with_a_time_is_a_promise_and_so_is_a_well_known_one_without(said):
    assert [promise.what for promise in ticket(desk(), "t1", ASKED, said).promises()] == [said]


@pytest.mark.parametrize(
    ("threat", "news", "ends"),
    [
        ("I will sue you over the burn.", "I got my refund.", False),
        ("I will sue you if this is not resolved.", "The login issue is resolved.", False),
        ("等着收传票吧。", "现在可以了，谢谢", False),
        ("Refund me or I sue.", "I got my refund.", True),
        ("我要起诉你们。", "我不起诉了。", True),
    ],
)
def test_only_news_of_the_same_matter_ends_a_legal_threat(threat, news, ends):
    assert len(ticket(desk(), "t1", threat, "Sorry.", news).handover().signals) == (not ends)


def test_a_sentence_is_listed_once_with_all_its_kinds():
    said = "Get me a manager or I will sue you, this is your last chance."
    chat = ticket(memory := desk(), "t1", said)
    line = f"legal threat / last chance / escalation: “{said}”"
    assert [item.text for item in chat.handover().signals] == [line]
    assert line in opening(memory)


def test_an_accident_does_not_make_a_chat_a_ticket():
    chat = ticket(desk(preset=None, budget=800), "t1", "I cut my finger while cooking.", "Ouch!")
    chat.add([*chatter(100), user("ok")])
    assert "signals" not in chat.context().report.memory


@pytest.mark.parametrize(
    ("said", "kinds"),
    [
        ("Your agent said: I will call you. Nobody did, so I will sue you.", ["legal_threat"]),
        ("你们客服说：明天退。到现在没退，我要起诉你们", ["legal_threat"]),
        ("我要投诉你们。请转发给经理。", ["complaint"]),
        ("I already sent the email: nobody replied. The heater is smoking!", ["danger"]),
        ("Here is the email:\nDear customer, we will sue you unless you pay.", []),
        ("我收到一条短信：再不还款我们就要起诉你。", []),
        ("Is this real?\n\nDear customer,\nWe will sue you unless you pay.\n\nRegards,\nAcme", []),
        ("这是你们发的吗\n尊敬的客户：\n再不还款我们就要起诉你。\n某某金融", []),
        ('"Pay now or we will sue you." Is this real?', []),
        ("“再不还款我们就要起诉你。”这是真的吗", []),
        ('"The heater caught fire." That is from our tenant.', ["danger"]),
        ("Order 1234\nDear Sir,\nWe will sue you.\nSmith and Sons", ["legal_threat"]),
        ("This is the third try.\nDear Sir,\nI will sue you.\nAnn", ["legal_threat"]),
        ("Is this yours?\nDear customer,\nPay now.\nAcme\n\nIf so, I will sue you.", ["legal_threat"]),
        ('I told your agent: "Refund me or I will sue you."', ["legal_threat"]),
        ('"We will call you." Nobody did, so I will sue you.', ["legal_threat"]),
    ],
)
def test_a_signal_is_in_the_customers_own_words_unless_it_is_a_danger(said, kinds):
    assert [signal.kind for signal in ticket(desk(), "t1", said).signals() if signal.urgent] == kinds


@pytest.mark.parametrize(
    ("said", "kinds"),
    [("Your agent said: soon. Splendid work, all of you.", ["lost_trust"]), ("Translate this: Splendid work.", [])],
)
def test_the_model_hears_the_same_words(said, kinds):
    chat = ticket(desk(model=NoteTaker('## Signals\nlost_trust | 0.8 | #1 "Splendid work"')), "t1", said)
    chat.handover()
    assert [signal.kind for signal in chat.signals() if signal.urgent] == kinds


@pytest.mark.parametrize(
    "said", ["The kettle leaks. Can you translate the manual?", "Your agent said: soon. I want my $45 back."]
)
def test_a_short_demand_is_quoted_whole(said):
    assert [item.text for item in ticket(desk(), "t1", said).handover().demand] == [f"“{said}”"]


def test_a_briefing_takes_in_the_other_tickets_though_the_customer_is_not_named():
    ticket(memory := desk(), "t1", "I will sue you.", PROMISED)
    briefing = ticket(memory, "t2", "Any news?").handover()
    assert memory.conversation("t2").handover() == briefing
    assert memory.conversation("t2", carry_over=False).handover().signals == []


def test_a_ticket_stays_closed_when_its_notes_are_rebuilt():
    chat = ticket(memory := desk(), "t1", ASKED, "Please descale it.")
    chat.close_ticket()
    chat.rebuild()
    assert ASKED in opening(memory)


def test_a_correction_that_the_reply_confirms_is_among_the_details_of_a_long_ticket():
    orders = [text for n in range(8) for text in (f"别再给我发第{n}种广告了，不要发。", "好的。")]
    corrected = ["地址写错了，不是朝阳区，是海淀区。", "好的，地址改为海淀区示例路 88 号。"]
    assert "海淀区示例路 88 号" in ticket(desk(), "t1", ASKED, "好的。", *corrected, *orders).handover().text


@pytest.mark.parametrize(
    "said",
    [
        [ASKED, PROMISED, "Thanks.", "Would you also like a spare lid?", "No need."],
        [ASKED, PROMISED, "Thanks.", "I can also post you a spare lid.", "No need."],
        [ASKED, PROMISED, "Has my address been updated?", "Done."],
        ["Will you pay the postage too?", "Yes, we will refund it."],
        ["漏水", "明天给您退款45元。", "好", "要不要再看看别的型号？", "不用了"],
    ],
)
def test_a_short_reply_among_the_promises_comes_after_its_question(said):
    chat = ticket(memory := desk(), "t1", *said)
    pair = [(f"“{said[n - 1]}”", f"t1#{n}") for n in (len(said) - 1, len(said))]
    for briefing in (chat.handover(), ticket(memory, "t2", "Any news?").handover()):
        assert [(item.text, item.source) for item in briefing.quoted[-2:]] == pair
    assert opening(memory).index(said[-2]) < opening(memory).index(said[-1])


def test_a_question_is_kept_and_discarded_with_its_reply():
    said = [ASKED, PROMISED, "Has my address been updated?", "Done."]
    unread, read = (ticket(desk(model=NoteTaker(reply)), "t1", *said) for reply in ("## Promises\nnone", OPEN))
    assert [item.source for item in unread.handover().quoted] == ["t1#2", "t1#3", "t1#4"]
    assert read.handover().quoted == []


DETAILS = (
    "Our Leeds warehouse checked batch 7731 of the Brewmaster K200 on 2 May, and found 14 faulty gaskets. "
    "Our engineer Priya Shah has logged case C-99812 with the Shenzhen factory. "
    "The Brewmaster K300 costs 79 and has a 1.7 litre steel tank with a 3000 W element. "
    "Order KT-20431 left Dover on 28 April with Parcelforce under the number PF-5521."
)


@pytest.mark.parametrize(
    ("message", "condition"),
    [
        (f"{PROMISED} {SHIPPING} {{}}", "Both depend on the old one coming back."),
        (f"{{}} {PROMISED} {SHIPPING}", "Send us a photo first."),
        (f"{{}} {SHIPPING}", "If it still leaks, I will refund $45."),
        (f"{DETAILS} {PROMISED} {{}}", "That is as long as you still have the box."),
        (f"{PROMISED} {DETAILS} {{}}", "It is only if you have the box."),
        ("明天给您退款45元。后天给您补发滤芯。{}", "前提是包装完好。"),
    ],
)
def test_every_promise_is_quoted_with_what_may_be_its_condition(message, condition):
    promises = ticket(desk(), "t1", ASKED, message.format(condition)).promises()
    assert {condition in promise.quote for promise in promises} == {True}


def test_words_that_the_model_has_read_cast_no_doubt_on_its_own_promise():
    chat = ticket(desk(model=NoteTaker(OPEN)), "t1", ASKED, f"{SHIPPING} {PROMISED}", "Any news?", "Done, it is sent.")
    chat.close_ticket()
    assert {each.what: each.status for each in chat.promises()} == {
        "refund for the kettle": "open",
        SHIPPING: "unclear",
    }


@pytest.mark.parametrize(("due", "promises"), [("2024-05-22", 1), ("-", 2)])
def test_a_line_with_the_same_due_date_covers_a_quoted_promise_in_fewer_words(due, promises):
    model = NoteTaker(f'## Promises\nwithdrawn | 管线机送货 | - | {due} | #4 "订单已取消"')
    said = ["我想买个管线机。", "好的，管线机会在5月22日前送到江南大道300号。", "算了，家里没地方放。", "订单已取消。"]
    chat = ticket(desk(model=model), "t1", *said)
    chat.close_ticket()
    assert len(chat.promises()) == promises


def test_the_summariser_is_told_which_urgent_signals_are_open():
    model = NoteTaker("")
    chat = ticket(desk(model=model), "t1", "Return my $240 or I will sue you.", "I have told billing.", "Hello?")
    chat.compact()
    chat.add([assistant("I have reset your login."), user("The login is sorted."), assistant("Good."), user("Bye.")])
    chat.compact()
    assert "legal_threat: “Return my $240 or I will sue you.”" in next(
        each for each in model.prompts if "login" in each
    )
