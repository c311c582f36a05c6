"""Questions in the first person, and requests that point to the past without naming what they mean."""

from datetime import date, timedelta

import pytest

from recapper import Memory
from support.histories import assistant, chatter, chatter_zh, text_in, user

TOLD = {
    "en": [
        "Please ship the lamp to 14 Alder Road, Leeds.",
        "The order number is KT-55120.",
        "I am allergic to peanuts.",
        "We named the puppy Biscuit.",
        "You can reach me on 0113 496 0722.",
        "I'll have a flat white with oat milk.",
    ],
    "zh": [
        "台灯请寄到杭州市文一路8号。",
        "订单号是 KT-55120。",
        "我对花生过敏。",
        "我们给小狗起名叫豆包。",
        "有事打 13900002222 找我。",
        "来一杯燕麦拿铁，少冰。",
    ],
}
ASKED = [
    ("en", "Send it to the same place as last time.", "14 Alder Road"),
    ("en", "send it to the same place as last time", "14 Alder Road"),
    ("en", "Use the address I gave you.", "14 Alder Road"),
    ("en", "what's my order number?", "KT-55120"),
    ("en", "whats my order number", "KT-55120"),
    ("en", "I forgot my order number.", "KT-55120"),
    ("en", "What am I allergic to?", "peanuts"),
    ("en", "What's our puppy called?", "Biscuit"),
    ("en", "Do you remember my phone number?", "496 0722"),
    ("en", "I'll have my usual.", "flat white"),
    ("en", "Same again as last time, thanks.", "flat white"),
    ("zh", "还是寄到上次那个地址", "文一路8号"),
    ("zh", "送到老地方。", "文一路8号"),
    ("zh", "地址和之前一样。", "文一路8号"),
    ("zh", "我的订单号是多少？", "KT-55120"),
    ("zh", "我订单号多少来着", "KT-55120"),
    ("zh", "我对什么过敏？", "花生"),
    ("zh", "我家小狗叫什么？", "豆包"),
    ("zh", "你还记得我的手机号吗", "13900002222"),
    ("zh", "老样子，来一杯。", "燕麦拿铁"),
]


def told(language):
    small_talk = {"en": chatter, "zh": chatter_zh}[language]
    return [
        message
        for n, text in enumerate(TOLD[language])
        for message in (user(text), assistant("OK."), *small_talk(2, 2 * n))
    ]


@pytest.mark.parametrize(("language", "asked", "answer"), ASKED)
def test_the_answer_is_recalled_from_the_same_conversation(chat, language, asked, answer):
    since = {"en": chatter, "zh": chatter_zh}[language](45, 12)
    context = chat(1200).fit([*told(language), *since, user(asked)])
    assert answer in text_in(context.messages[-1])


@pytest.mark.parametrize(
    ("language", "asked", "answer"),
    [
        ("en", "lamp never showed up", "14 Alder Road"),
        ("en", "Cold out today. Get a name tag made for the puppy", "Biscuit"),
        ("zh", "台灯咋还没影儿", "文一路8号"),
        ("zh", "给小狗做个名牌", "豆包"),
    ],
)
def test_a_mention_is_enough_whatever_the_wording(chat, language, asked, answer):
    conversation, history = chat(4000), [*told(language), *{"en": chatter, "zh": chatter_zh}[language](150, 12)]
    assert answer in text_in(conversation.fit([*history, user(asked)]).messages[-1])


@pytest.mark.parametrize(("language", "asked", "answer"), ASKED)
def test_the_answer_is_recalled_from_another_conversation_of_the_user(language, asked, answer):
    memory = Memory(":memory:", budget=3000)
    memory.conversation("monday", user="lin").add(told(language))
    assert answer in text_in(memory.conversation("friday", user="lin").fit([user(asked)]))


@pytest.mark.parametrize(
    ("said", "answer"),
    [
        ("that lamp never showed up", "14 Alder Road"),
        ("still no lamp", "14 Alder Road"),
        ("Get a name tag made for our puppy", "Biscuit"),
        ("台灯咋还没影儿", "文一路8号"),
        ("给那只小狗做个名牌", "豆包"),
    ],
)
def test_a_mention_of_something_known_is_looked_for_in_the_users_other_conversations(said, answer):
    memory = Memory(":memory:", budget=3000)
    memory.conversation("monday", user="lin").add([*told("en"), *told("zh")])
    assert answer in text_in(memory.conversation("friday", user="lin").fit([user(said)]))
    assert memory.conversation("saturday", user="lin", carry_over=False).fit([user(said)]).messages == [user(said)]


def test_a_question_finds_what_it_mentions_elsewhere_after_a_compaction_too():
    memory = Memory(":memory:", budget=4000)
    memory.conversation("monday", user="lin").add(told("en"))
    context = memory.conversation("friday", user="lin").fit([*chatter(150, 20), user("Does that lamp come in red?")])
    assert "14 Alder Road" in text_in(context.messages[-1])


@pytest.mark.parametrize(
    "said",
    [
        "Hi",
        "I like lamps.",
        "How do I wire a lamp?",
        "Write a poem about a puppy.",
        "What is the best way to wire a lamp?",
        "你好",
        "台灯怎么接线？",
        "帮我写一首小狗的诗",
    ],
)
def test_a_message_that_does_not_look_back_brings_nothing_from_another_conversation(said):
    memory = Memory(":memory:", budget=3000)
    memory.conversation("monday", user="lin").add([*told("en"), *told("zh")])
    assert memory.conversation("friday", user="lin").fit([user(said)]).messages == [user(said)]


@pytest.mark.parametrize("question", ["昨天聊了什么？", "总结一下昨天的对话", "What was decided on March 3?"])
def test_a_question_about_a_day_reaches_the_conversation_of_that_day(question):
    memory = Memory(":memory:", budget=4000)
    said = [user("Which novel?", timestamp="2025-03-03T10:00"), assistant("Persuasion.", timestamp="2025-03-03T10:00")]
    memory.conversation("first", user="u").add(said)
    next_day, another_day = (user(question, timestamp=time) for time in ("2025-03-04T10:00", "2031-03-02T10:00"))
    assert "Persuasion" in text_in(memory.conversation("second", user="u").fit([next_day]))
    assert "Persuasion" not in text_in(memory.conversation("third", user="u").fit([another_day]))


def test_chance_matches_do_not_crowd_out_the_day_that_is_named(chat):
    history = []
    for number in range(260):
        day = date(2024, 10, 1) + timedelta(number)
        said = (
            "金桔果酱怎么做？" if day == date(2025, 6, 13) else f"网上说第{number}题很难。" if number % 3 else "好的。"
        )
        history += [user(said, timestamp=f"{day}T08:00"), assistant("这需要耐心和练习。" * 8, timestamp=f"{day}T08:00")]
    history += [message | {"timestamp": "2025-06-18T09:00"} for message in chatter_zh(30)]
    context = chat(2500).fit([*history, user("上周五我们聊了什么？", timestamp="2025-06-18T12:00")])
    assert "金桔果酱" in context.messages[-1]["content"]


def test_the_last_place_is_offered_beside_an_older_address_however_long_ago_it_was(chat):
    said = [user("My address is 9 Fenwick Road, York."), assistant("Noted."), *chatter(10)]
    said += [user("Please ship the lamp to 48 Alder Road, Bristol."), assistant("Shipped.")]
    remarks = [
        each for n in range(260) for each in (user(f"I find {'very ' * (n % 9)}odd weather."), assistant("So it is."))
    ]
    context = chat(2000).fit([*said, *remarks, user("Send it to the same place as last time.")])
    assert "48 Alder Road" in context.messages[-1]["content"]
