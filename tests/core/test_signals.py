import asyncio
import subprocess
import sys
import threading

import pytest

from recapper import Memory, NoteKind, UrgentSignal
from support.histories import assistant, chatter, chatter_zh, user
from support.scribe import Gate, NoteTaker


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
    assert f"“{warning}”" not in memory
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
    lines = ['calm | 0 | #1 "我同意"', 'irritated | 0.5 | #3 "你们说了算"', 'lost_trust | 7 | #5 "以后走别家"']
    model = NoteTaker("\n".join(["## Signals", *lines, 'angry | 1 | #5 "没说过的话"']))
    conversation = chat(model=model, preset="support", on_signal=heard.append)
    say(conversation, "我同意", "你们说了算", "以后走别家", "几点下班")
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


@pytest.mark.parametrize("way", ["add", "fit"])
def test_a_new_message_is_read_while_the_turn_goes_on_and_each_signal_is_heard_once(way):
    said = "I will sue you. My neighbour already shops elsewhere, and so shall I."
    reply = '## Signals\nlegal_threat | 1 | #1 "I will sue you"\nlost_trust | 0.8 | #1 "so shall I"'
    gate, heard = Gate(lambda messages: reply), []
    model = NoteTaker(gate)
    memory = Memory(":memory:", budget=4000, preset="support", model=model, on_signal=heard.append)
    conversation = memory.conversation("c")
    getattr(conversation, way)([user(said)])
    assert gate.reached.wait(30)
    conversation.fit([user(said)])
    assert [signal.kind for signal in heard if signal.urgent] == ["legal_threat"]
    gate.opened.set()
    memory.wait()
    conversation.fit([user(said), assistant("I am sorry.")])
    memory.wait()
    assert [signal.kind for signal in heard if signal.urgent] == ["legal_threat", "lost_trust"]
    assert len(model.prompts) == 1
    assert "## Promises" not in model.prompts[0]


@pytest.mark.parametrize("ending", ["memory.close()", "pass"])
def test_a_program_that_ends_at_once_still_hears_the_last_signal(ending):
    program = f"""
import time
from recapper import Memory

def model(messages):
    time.sleep(0.2)
    return "OK" if len(messages) > 1 else '## Signals\\nlost_trust | 0.8 | #1 "so shall I"'

memory = Memory(":memory:", budget=4000, preset="support", model=model, on_signal=lambda signal: print(signal.kind))
memory.conversation("c").add({{"role": "user", "content": "My neighbour shops elsewhere, and so shall I."}})
{ending}
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "lost_trust\n"


def test_without_the_support_preset_no_message_is_read_as_it_comes():
    memory = Memory(":memory:", budget=4000, model=(model := NoteTaker()))
    memory.conversation("c").add(user("I will sue you."))
    memory.wait()
    assert model.prompts == []


def test_a_compaction_keeps_its_summary_when_the_live_reading_is_stored_first():
    live, compacting = Gate(lambda messages: "none"), threading.Event()

    def model(messages):
        if len(messages) > 1:
            return "OK"
        if "## Log" not in messages[0]["content"]:
            return live(messages)
        compacting.set()
        live.opened.set()
        memory.wait()
        return "## Log\n#1 They talked."

    memory = Memory(":memory:", budget=4000, preset="support", model=model)
    conversation = memory.conversation("c")
    conversation.add(chatter(5))
    conversation.add(user("Where is my parcel now?"))
    assert live.reached.wait(30)
    assert "They talked." in conversation.compact().report.memory
    assert compacting.is_set()


def test_a_compaction_keeps_the_signals_that_an_earlier_live_reading_did_not_reach():
    live = Gate(lambda messages: "none")

    def model(messages):
        if len(messages) > 1:
            return "OK"
        if "## Log" not in messages[0]["content"]:
            return live(messages)
        live.opened.set()
        memory.wait()
        return '## Log\n#1 They talked.\n## Signals\nlost_trust | 0.8 | #3 "my neighbour shops elsewhere"'

    memory = Memory(":memory:", budget=4000, preset="support", model=model)
    conversation = memory.conversation("c")
    conversation.add(user("Where is my parcel now?"))
    assert live.reached.wait(30)
    conversation.add([assistant("It is late."), user("I see why my neighbour shops elsewhere."), *chatter(3)[1:-1]])
    conversation.compact()
    assert [signal.kind for signal in conversation.signals() if signal.urgent] == ["lost_trust"]


def test_a_program_adds_its_own_kind_of_signal(chat):
    class Chargebacks(NoteKind):
        name = "chargebacks"

        def notes_from(self, new):
            for entry in new.entries:
                if "chargeback" in entry.persons_text:
                    yield UrgentSignal(position=entry.position, kind="chargeback", quote=entry.persons_text)

    heard = []
    conversation = chat(note_kinds=[Chargebacks()], on_signal=heard.append)
    conversation.add([user("My bank mentioned a chargeback."), assistant("I see."), *chatter(30), user("ok")])
    assert "chargeback" in [signal.kind for signal in heard]
    assert "chargeback: “My bank" in conversation.context().report.memory
    conversation.resolve("chargeback")
    assert "chargeback: “My bank" not in conversation.context().report.memory
