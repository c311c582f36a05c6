"""One call writes the notes, and one follow-up checks them line by line."""

import random
import re

import pytest

from recapper import Memory, Model
from support.histories import assistant, chatter, say, step, text_in, user
from support.loopback import Loopback, Say
from support.scribe import NoteTaker

CHAT = [
    user("My kettle KT-5521 came broken. I want 45 dollars back.", timestamp="2024-05-08T09:00:00"),
    assistant("I will ask the warehouse tomorrow.", timestamp="2024-05-08T09:01:00"),
    user("The lid is cracked too.", timestamp="2024-05-10T09:00:00"),
    assistant("Noted.", timestamp="2024-05-10T09:01:00"),
    user("Thanks.", timestamp="2024-05-10T09:02:00"),
]
STATE = "User wants 45 dollars back (#1)"
LOG = "#1-2 Kettle KT-5521 broken; assistant to ask the warehouse on 2024-05-09."
GOOD = f"## State\n{STATE}\n## Log\n{LOG}\n#3 Lid cracked."


def compacted(chat, model, **settings):
    conversation = chat(1500, model=model, **settings)
    conversation.add(CHAT)
    return conversation, conversation.compact()


def test_the_block_has_the_state_and_a_log_with_handles_and_dates(chat):
    conversation, context = compacted(chat, NoteTaker(GOOD))
    log = "#1-2 [2024-05-08] Kettle KT-5521 broken; assistant to ask the warehouse on 2024-05-09.\n"
    log += "#3 [2024-05-10] Lid cracked."
    assert f"{log}\nState at #4, 2024-05-10:\n- {STATE} [2024-05-08]\n</memory>" in context.report.memory
    assert conversation.summary() == f"{log}\n{STATE}"
    assert "Quoted" not in context.report.memory


def test_a_compaction_is_one_call_and_a_check_that_begins_with_the_same_message(chat):
    model = NoteTaker(GOOD)
    assert chat(1500, model=model, preset="support").fit([*CHAT, *chatter(60)[1:], user("ok")]).report.usage.calls == 2
    [[prompt]], [check] = model.writing.prompts, model.checking.prompts
    assert prompt["content"].startswith("<source>\n[2024-05-08 Wed]\n#1 User: My kettle")
    assert {"State", "Log", "Rules", "Facts", "Signals", "Tried"} <= set(
        re.findall("^## (.+)", prompt["content"], re.M)
    )
    assert check[0] == prompt
    assert f"1. {STATE}" in check[1]["content"]


def test_claude_is_told_to_cache_the_message_that_the_check_repeats(chat):
    with Loopback(Say(GOOD), Say("OK")) as server:
        compacted(chat, "anthropic:test", base_url=server.origin)
    first, second = (body["messages"][0] for body in server.bodies[:2])
    assert first == second
    assert first["content"][0]["cache_control"] == {"type": "ephemeral"}


@pytest.mark.parametrize(
    ("line", "check", "shown", "gone"),
    [
        ("#3 Lid missing.", "4: #3 Lid is cracked.", "Lid is cracked.", "missing"),
        ("#3 Lid missing.", "4: drop", "Lid cracked.", "missing"),
        ("#1 Wants 54 dollars.", "4: #1 Wants 45 dollars.", "Wants 45 dollars.", "54"),
        ("#1 Wants 54 dollars.", "OK", "Lid cracked.", "54"),
        ("#1 Wants 54 dollars.", RuntimeError("down"), "Lid cracked.", "54"),
        ("#3 Lid missing.", "4: #3 Order ZZ-9001 is missing.", "Lid cracked.", "missing"),
    ],
)
def test_a_bad_line_is_mended_or_dropped_and_the_rest_is_used(chat, line, check, shown, gone):
    conversation, context = compacted(chat, NoteTaker(f"{GOOD}\n{line}", "", checks=[check]))
    assert shown in context.report.memory
    assert STATE in context.report.memory
    assert gone not in context.report.memory
    [summary] = conversation.summaries()
    assert (summary.outcome, line in summary.problems[0]) == ("repaired", True)


def test_a_reply_that_is_cut_off_loses_only_its_last_line(chat):
    with Loopback(Say(f"{GOOD}\n#1 Wants 45 dol", "length"), Say("OK")) as server:
        _, context = compacted(chat, "openai:test", base_url=server.url)
    assert "Lid cracked." in context.report.memory
    assert "45 dol\n" not in context.report.memory


def test_only_the_latest_state_is_sent_and_the_model_rewrites_it(chat):
    model = NoteTaker(GOOD, "## State\nNothing is open (#6)\n## Log\n#6 Kettle replaced.")
    conversation, _ = compacted(chat, model)
    memory = say(conversation, "The kettle was replaced.").report.memory
    assert STATE in model.prompts[1]
    assert STATE not in memory
    assert memory.index("Lid cracked.") < memory.index("Kettle replaced.") < memory.index("Nothing is open")


def test_a_focus_reaches_the_model(chat):
    conversation = chat(model=(model := NoteTaker()))
    conversation.add(CHAT)
    conversation.compact(focus="the state of the lid")
    assert "the state of the lid" in model.prompts[0]


def words_asked(prompt, section):
    return int(re.search(rf"## {section}\n.*?at most (\d+) words", prompt)[1])


def test_the_room_of_the_notes_and_the_limit_of_the_reply_follow_the_budget(chat):
    asked = []
    for budget in (1200, 8000, 60_000):
        with Loopback(Say("## Log\nThey talked."), Say("OK")) as server:
            model = Model("openai:test", base_url=server.url, window=200_000)
            history = [user("word " * (budget // 20)), assistant("Yes.")] * 22
            assert chat(budget, model=model).fit([*history, user("ok")]).report.usage.calls == 2
        asked.append((words_asked(server.bodies[0]["messages"][0]["content"], "Log"), server.bodies[0]["max_tokens"]))
    assert [words > budget / 20 for (words, _), budget in zip(asked, (1200, 8000, 60_000), strict=True)] == [True] * 3
    assert all(limit > 2 * words for words, limit in asked)


def test_the_oldest_part_of_the_log_is_condensed_in_the_same_call(chat):
    def reply(messages):
        prompt = messages[0]["content"]
        handles = re.findall(r"^#(\d+) User", prompt.partition("</source>")[0], re.M)
        log = "\n".join(f"#{handle} User asked what people say." for handle in handles[::2])
        return f"## Log\n{log}" + "\n## Older\n#1-900 User asked much." * ("## Older" in prompt)

    conversation, history = chat(1500, model=(model := NoteTaker(reply))), chatter(150)
    contexts = [conversation.fit(history[:end]) for end in range(1, len(history), 6)]
    parents = [summary for summary in conversation.summaries() if summary.level]
    assert parents
    assert re.search(rf"\n#1-{parents[-1].position} (\[.*\] )?User asked much\.\n", contexts[-1].report.memory)
    assert len(model.prompts) == sum(bool(context.report.compacted) for context in contexts)


def test_a_huge_result_is_read_only_at_its_ends(chat):
    model = NoteTaker()
    history = [
        user("Read it."),
        *step(1, "cat log", "START\n" + "a line of the log\n" * 40_000 + "END"),
        assistant("Long."),
    ]
    conversation = chat(4000, model=Model(model, window=128_000))
    conversation.fit(history[:-1])
    conversation.fit([*history, user("Thanks.")])
    conversation.compact()
    assert conversation.usage.input_tokens < 32_000
    assert "START" in model.prompts[0]
    assert "END" in model.prompts[0]


def test_a_model_that_keeps_failing_its_check_is_backed_off(chat):
    def run(reply):
        conversation = chat(model=(model := NoteTaker(reply)), trigger=("turns", 3))
        for turn in range(60):
            conversation.add(chatter(1, turn))
            conversation.context()
        return len(model.prompts)

    assert run("## Log\nJennifer paid 9,000 dollars.") < run("") / 4


def test_an_agent_pays_for_no_episodes_until_it_asks_for_them(chat):
    conversation = chat(3000, model=(model := NoteTaker()), preset="agent")
    conversation.add(user("Fix the parser."))
    compactions = 0
    for n in range(60):
        conversation.add(step(n, f"cat {n}.py", "x = 1\n" * 30, text="Reading on. " * 20))
        compactions += bool(conversation.context().report.compacted)
    assert 0 < len(model.prompts) <= compactions
    assert conversation.episodes()
    assert len(model.prompts) > compactions


def test_fixes_that_were_tried_in_words_are_noted(chat):
    conversation = chat(
        model=NoteTaker('## Tried\n重启路由器 | 不行 | #3 "试了 不行"\n换网线 | 还是不行 | #5 "还是不行"')
    )
    said = ["连不上网", "请重启路由器。", "试了 不行", "那请换网线。", "还是不行", "我再查查。"]
    conversation.add([(assistant if n % 2 else user)(text) for n, text in enumerate(said)])
    assert "重启路由器 → 不行 (#3)" in say(conversation).report.memory
    assert [attempt.passed for attempt in conversation.attempts()] == [False, False]


def test_a_summarizer_function_may_be_given_a_timeout():
    memory = Memory(":memory:", budget=600, summarizer=lambda messages: "Opinions differ.", timeout=120)
    assert "Opinions differ." in memory.conversation("c").fit([*chatter(30), user("ok")]).report.memory


INVENTED = ["ZZ-90417", "7,431 dollars", "2019-11-23", "jo@nowhere.example", "80417"]
FORMS = [
    "{text}",
    "#1 {text}",
    "#2-3 {text} (#1)",
    "#{value} {text}",
    "{text} (#{value})",
    "user.note = {text} | #1 {quote}",
]
FORMS += [
    "{text} = kettle | #1 {quote}",
    "always | #1 {quote}",
    "angry | 0.9 | #3 {quote}",
    "{text} | {text} | #3 {quote}",
]
FORMS += ["open | {text} | {value} | #2 {quote}", "{text}: | #2 {quote}"]


@pytest.mark.parametrize("seed", range(10))
def test_whatever_a_model_replies_no_unsupported_value_enters_a_context(chat, seed):
    chance = random.Random(seed)

    def line():
        value = chance.choice(INVENTED)
        text = chance.choice([f"The kettle {value} came broken.", value, "Lid cracked."])
        quote = chance.choice(['"kettle"', '"lid is cracked"', '"ask the warehouse"', f'"{text}"'])
        return chance.choice(FORMS).format(text=text, value=value, quote=quote)

    def model(messages):
        if len(messages) > 1:
            return "\n".join(f"{n}: {line()}" for n in range(30) if chance.random() < 0.3) or "OK"
        headings = re.findall("^## .+", messages[0]["content"], re.M) if seed % 5 else [""]
        return "\n".join(f"{heading}\nLid cracked.\n{line()}\n{line()}\n{line()}" for heading in headings)

    conversation, first = compacted(chat, model, preset="support")
    shown = text_in(first) + text_in(say(conversation, "What about the kettle?"))
    assert [value for value in INVENTED if value in shown] == []


@pytest.mark.parametrize(
    ("line", "ending"),
    [
        ("User wants 45 dollars back (#1-2)", " [2024-05-08]"),
        ("User wants 45 dollars back, and the lid is cracked (#1, #3)", ""),
        ("User wants 45 dollars back for kettle #1", ""),
    ],
)
def test_a_line_of_the_state_from_an_earlier_day_has_that_day(chat, line, ending):
    _, context = compacted(chat, NoteTaker(f"## State\n{line}\n## Log\n{LOG}"))
    assert context.report.memory.endswith(f"- {line}{ending}\n</memory>")
