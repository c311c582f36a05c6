import asyncio
import json

import pytest

from support.histories import assistant, chatter, chatter_zh, user


def hearing(*signals):
    def model(messages):
        heard = [dict(zip(("kind", "quote", "severity"), signal, strict=True)) for signal in signals]
        return json.dumps({"signals": heard, "facts": [], "claims": []}) if "JSON" in messages[0]["content"] else "好。"

    return model


def say(conversation, *texts):
    conversation.add([message for text in texts for message in (user(text), assistant("好的。"))])


def test_the_mood_has_turning_points_at_once_with_no_model(chat):
    conversation = chat()
    say(conversation, "你好，查一下订单", "怎么还没到，烦死了", "气死我了！", "订单号是 12345678", "问题解决了，谢谢")
    turns = [signal for signal in conversation.signals() if signal.turning_point]
    assert [(signal.kind, signal.source) for signal in turns] == [
        ("irritated", "c#3"),
        ("angry", "c#5"),
        ("calm", "c#9"),
    ]
    assert [signal.severity >= 0.4 for signal in turns] == [True, True, False]


@pytest.mark.parametrize(
    ("warning", "filler", "settle"),
    [
        ("这是最后一次机会。", chatter_zh, lambda conversation: say(conversation, "问题已经解决了，谢谢")),
        ("This is your last chance.", chatter, lambda conversation: conversation.resolve("last_chance")),
    ],
)
def test_an_urgent_signal_stays_in_the_context_until_it_is_resolved(chat, warning, filler, settle):
    conversation = chat(preset="support")
    say(conversation, warning)
    conversation.add([*filler(200), user("ok")])
    assert f"“{warning}”" in conversation.context().report.memory
    settle(conversation)
    conversation.add(user("ok"))
    memory = conversation.compact().report.memory
    assert "Unresolved" not in memory
    assert "未解决" not in memory
    assert [signal.resolved for signal in conversation.signals() if signal.urgent] == [True]


def test_the_chat_preset_leaves_signals_out(chat):
    history = [user("I will sue you."), assistant("Sorry."), *chatter(30), user("ok")]
    assert "legal threat" in chat().fit(history).report.memory
    assert "legal threat" not in chat(preset="chat").fit(history).report.memory


def test_the_callback_hears_each_signal_once(chat):
    heard = []
    conversation, history = chat(on_signal=heard.append), [user("我要去消协投诉你们")]
    conversation.fit(history)
    conversation.fit([*history, assistant("抱歉。"), user("好的")])
    assert [(signal.kind, signal.conversation) for signal in heard if signal.urgent] == [("complaint", "c")]


def test_an_async_callback_is_awaited_and_its_failure_does_not_fail_the_turn(chat, caplog):
    async def page(signal):
        raise RuntimeError(signal.kind)

    context = asyncio.run(chat(on_signal=page).afit([user("I will sue you.")]))
    assert context.messages == [user("I will sue you.")]
    assert "RuntimeError: legal_threat" in caplog.text


def test_a_model_hears_a_change_of_mood_that_cue_words_miss(chat):
    heard = []
    model = hearing(
        ("calm", "我同意", 0),
        ("irritated", "你们说了算", 0.5),
        ("lost_trust", "以后走别家", 7),
        ("angry", "没说过的话", 1),
    )
    conversation = chat(model=model, preset="support", on_signal=heard.append)
    say(conversation, "我同意", "你们说了算", "以后走别家", "嗯")
    memory = conversation.compact().report.memory
    found = [(signal.kind, signal.severity, signal.turning_point) for signal in conversation.signals()]
    assert found == [("calm", 0, False), ("irritated", 0.5, True), ("lost_trust", 1, False)]
    assert {signal.kind for signal in heard} == {"irritated", "lost_trust"}
    assert "以后走别家" in memory


def test_a_grudging_yes_is_not_a_calm_one(chat):
    grudging, calm = chat(), chat()
    say(grudging, "行吧，我同意")
    say(calm, "我同意")
    assert [signal.kind for signal in grudging.signals()] == ["irritated"]
    assert calm.signals() == []


@pytest.mark.parametrize(("word", "resolved"), [("对了，登录的问题解决了。", False), ("退款的问题解决了。", True)])
def test_only_the_matter_that_is_settled_is_resolved(chat, word, resolved):
    conversation = chat()
    say(conversation, "退款再不到我就起诉你们！", word)
    assert [signal.resolved for signal in conversation.signals() if signal.urgent] == [resolved]


def test_resolving_does_not_cover_a_threat_that_an_edit_brings_later(chat):
    conversation = chat()
    conversation.fit([user("我要投诉！"), assistant("抱歉。")])
    conversation.resolve()
    conversation.fit([user("我要起诉你们，法院见！")])
    assert [signal.resolved for signal in conversation.signals() if signal.urgent] == [False]
