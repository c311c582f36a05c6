"""Finding the task that was left, and briefing the program or the model on it."""

from datetime import UTC, datetime

import pytest

from recapper import InputError, Memory
from support.histories import assistant, call, chatter, result, step, text_in, user
from support.scribe import NoteTaker

STRIPE, EXPORT = "Fix the Stripe webhook signature check.", "修复订单导出的乱码"
TODOS = [{"content": "Read the raw body", "status": "completed"}, {"content": "Rotate the key", "status": "pending"}]
STUCK = [
    user(STRIPE),
    call("p", "write_todos", todos=[{"content": "Look around", "status": "pending"}]),
    result("p", "Updated."),
    call("e", "edit_file", path="billing/webhook.py", new="raw = request.body"),
    result("e", "Edited."),
    call("q", "write_todos", todos=TODOS),
    result("q", "Updated."),
    *step("t", "pytest tests/test_webhook.py", "SignatureError: no match for lin@example.com\nExit code: 1"),
    *step("c", "cat billing/keys.py", "KEY = load()"),
    assistant("I see no reason for the mismatch."),
]
STUCK_IN_CHINESE = [user(EXPORT), *step("z", "python export.py", "UnicodeError: gbk\nExit code: 1")]
PLANS_IN_WORDS = [
    [
        user("nginx 一直 502 怎么办"),
        assistant("先重启 php-fpm。"),
        user("试了 不行"),
        assistant("那调大超时。"),
        user("还是不行"),
    ],
    [user("My nginx gives 502."), assistant("Restart it."), user("That didn't help"), assistant("Raise the timeout.")],
]


def done(request, path="README.md"):
    return [user(request), call(path, "write_file", path=path, text="x"), result(path, "Written."), assistant("Done.")]


def on(day, messages):
    return [message | {"timestamp": f"{day}T12:00:00+00:00"} for message in messages]


@pytest.fixture
def memory():
    with Memory(":memory:", budget=2000) as memory:
        history = [*done("Add the Stripe logo.", "logo.html"), *STUCK, *done("Update the install guide.")]
        memory.conversation("friday", user="lin").add(history)
        yield memory


@pytest.fixture
def monday(memory):
    return memory.conversation("monday", user="lin")


@pytest.mark.parametrize(
    "topic",
    [
        "",
        "Stripe",
        "continue where we left off on Friday",
        "Morning! Had a long weekend. Let's pick up where we left off.",
        "Can you tell me how far we got with the Stripe integration last week?",
        "What were we working on yesterday?",
        "I'd like to finish the webhook thing",
        "Can we pick this up again?",
        "Let's continue from where we stopped last time",
        "Continue our previous conversation",
        "Remind me what I was in the middle of",
        "what is still open from last week",
        "咱们把剩下的活干完吧",
        "继续昨天没做完的活",
        "接着上次的继续",
        "昨天那个任务还没做完，我们接着做吧",
        "上次 Stripe 那个回调弄到哪了？",
    ],
)
def test_a_whole_sentence_finds_the_unfinished_task_among_finished_ones(monday, topic):
    assert monday.resume(topic).goal == STRIPE


@pytest.mark.parametrize("topic", ["Continue with the kubernetes migration", "继续上次的数据库迁移", "Add a theme"])
def test_a_sentence_about_an_unknown_task_finds_none(monday, topic):
    assert monday.resume(topic) is None


def test_a_topic_is_text(monday):
    with pytest.raises(InputError, match="topic"):
        monday.resume(None)


def test_the_briefing_has_the_latest_plan_and_the_files_of_its_own_task(monday):
    assert monday.resume().text == (
        f"Goal: {STRIPE}\n"
        "Where work stopped: I see no reason for the mismatch. | bash(cat billing/keys.py)\n"
        "Plan, as last written:\n"
        "- [completed] Read the raw body\n"
        "- [pending] Rotate the key\n"
        "Changed files: billing/webhook.py\n"
        "Tried and failed:\n"
        "- bash(pytest tests/test_webhook.py) → SignatureError: no match for lin@example.com (friday#13)\n"
        "  Failed after: edit_file(path=billing/webhook.py, new=raw = request.body)"
    )
    assert monday.resume("install guide").text.endswith("\nFinished: Done.\nChanged files: README.md")


def test_a_day_that_is_named_chooses_between_unfinished_tasks(chat):
    conversation, year = chat(), datetime.now(UTC).year - 1
    conversation.add([*on(f"{year}-05-03", STUCK), *on(f"{year}-05-06", STUCK_IN_CHINESE)])
    assert conversation.resume("Continue what we did on 3 May").goal == STRIPE
    assert conversation.resume("continue").goal == conversation.resume("导出那个弄得怎么样了？").goal == EXPORT


@pytest.mark.parametrize("asks_each_turn", [False, True])
@pytest.mark.parametrize(
    ("pause", "other"),
    [
        ([user("OK, let's stop here for today."), assistant("Sure. Anything else?")], "Update the install guide."),
        ([user("I have a train to catch."), assistant("See you.")], "Update the install guide."),
        ([user("好，今天先到这里吧"), assistant("好的。")], "更新安装说明"),
        ([], "OK, now update the install guide."),
        ([], "好，那先更新安装说明"),
    ],
)
def test_a_stuck_task_does_not_take_the_ending_of_the_next(chat, pause, other, asks_each_turn):
    conversation = chat()
    for message in [*STUCK, *pause, *done(other)]:
        conversation.add(message)
        if asks_each_turn:
            conversation.episodes()
    briefing = conversation.resume("Stripe")
    assert (briefing.result, briefing.changed) == ("open", ("billing/webhook.py",))
    assert briefing.stopped.startswith("I see no reason")
    assert conversation.resume() == briefing
    assert (conversation.resume(other).goal, conversation.resume(other).result) == (other, "success")


@pytest.mark.parametrize(
    "todos",
    [
        TODOS,
        "[x] Read\n[ ] Rotate",
        [{"title": "Rotate", "status": "not-started"}],
        [{"title": "Rotate", "done": False}],
    ],
)
def test_a_plan_with_a_pending_item_leaves_the_task_unfinished(chat, todos):
    conversation, planned = chat(), [*STUCK[:5], call("q", "write_todos", todos=todos), result("q", "Updated.")]
    conversation.add([*planned, assistant("It reads the raw body."), *done("Update the install guide.")])
    assert conversation.resume().goal == STRIPE


def test_an_answer_to_the_agents_question_is_not_the_goal(chat):
    conversation = chat()
    conversation.add([user(STRIPE), assistant("Which account is it?"), user("The sandbox one"), *STUCK[1:]])
    assert conversation.resume().goal == STRIPE


@pytest.mark.parametrize("history", PLANS_IN_WORDS)
def test_plans_that_failed_in_words_leave_the_task_unfinished(chat, history):
    conversation = chat()
    conversation.add([*history, assistant("Hm."), *done("Update the install guide.")])
    briefing = conversation.resume()
    assert (briefing.goal, briefing.result) == (history[0]["content"], "open")
    assert [message["content"] for message in history if message["role"] == "user"][-1] in briefing.stopped


def test_trouble_that_nobody_says_is_over_is_not_done(chat):
    conversation = chat()
    conversation.add(
        [user("nginx gives 502"), assistant("Restart it."), user("now a blank page"), assistant("Reload.")]
    )
    assert conversation.resume("nginx").result == "open"


def test_a_model_notes_each_plan_that_failed_in_words(chat):
    noted = '## Tried\n重启 php-fpm | 不行 | #3 "试了 不行"\n调大超时 | 不行 | #5 "还是不行"'
    conversation = chat(model=NoteTaker(noted, ""))
    conversation.add([*PLANS_IN_WORDS[0], assistant("我再想想。"), user("好")])
    conversation.compact()
    assert conversation.resume().failures == ("重启 php-fpm → 不行 (#3)", "调大超时 → 不行 (#5)")


def test_the_user_has_the_last_word_on_whether_it_worked(chat):
    conversation = chat()
    conversation.add([*done("Fix the broken link."), user("That didn't work, the page is a 404"), assistant("Sorry.")])
    assert (conversation.resume().goal, conversation.resume().result) == ("Fix the broken link.", "open")
    conversation.add([user("Oh, it works after a reload."), assistant("Good.")])
    assert conversation.resume("link").result == "success"


def test_a_task_that_is_finished_in_another_conversation_is_finished(memory, monday):
    monday.add([user("Continue where we left off"), *step("t", "pytest tests/test_webhook.py", "3 passed")])
    monday.add(assistant("It passes."))
    assert (monday.resume("webhook").goal, monday.resume("webhook").result) == (STRIPE, "success")
    opening = [user("Continue where we left off")]
    assert "Goal" not in text_in(memory.conversation("tuesday", user="lin").fit(opening))


def test_the_model_has_it_as_a_tool(monday):
    expected = f"<source>\n{monday.resume().text}\n</source>"
    monday.add([user("What was I doing?"), call("r", "memory_resume")])
    for arguments in ({}, "", '{"topic": null}', {"topic": "the Stripe bug"}):
        assert monday.run_tool("memory_resume", arguments) == expected
    assert monday.run_tool("memory_resume", {"topic": "kubernetes"}) == "Nothing was found."
    assert monday.run_tool("memory_resume", {"topic": ["x"]}).startswith("Error: ")


@pytest.mark.parametrize(
    "opening",
    [
        [user("Continue where we left off")],
        [user("接着上次的继续")],
        [user("Hi"), assistant("Hello!"), user("Let's get back to the webhook.")],
    ],
)
def test_an_opening_that_asks_to_resume_brings_the_briefing_once(monday, opening):
    first = monday.fit(opening).messages
    assert all(part in first[-1]["content"] for part in (STRIPE, "Rotate the key", "billing/webhook.py"))
    assert "friday" not in first[-1]["content"]
    assert monday.fit(opening).messages == first
    later = monday.fit([*opening, assistant("Shall I rotate the key?"), user("continue")])
    assert later.messages[: len(first)] == first
    assert text_in(later).count("Goal") == 1


def test_the_briefing_outlasts_a_compaction_while_the_work_goes_on(monday):
    monday.add(user("Continue where we left off"))
    for n in range(30):
        context = monday.context()
        assert text_in(context).count(f"Goal: {STRIPE}") == 1
        monday.add(step(n, f"cat m{n}.py", "x = 1\n" * 20, text="Let me look at one more of these files. " * 12))
    assert context.report.memory


def test_no_briefing_comes_unasked_or_from_out_of_reach(memory):
    opening = [user("Continue where we left off")]
    contexts = [
        memory.conversation("a", user="lin", carry_over=False).fit(opening),
        memory.using(recall=False).conversation("b", user="lin").fit(opening),
        memory.conversation("c", user="wang").fit(opening),
        memory.conversation("d").fit(opening),
        memory.conversation("e", user="lin").fit([user("Continue this poem about autumn")]),
        memory.conversation("f", user="lin").fit([*chatter(2), user("continue")]),
        memory.conversation("g", user="lin").fit([user("Update my resume")]),
    ]
    assert [context for context in contexts if "Goal" in text_in(context)] == []


@pytest.mark.parametrize("budget", [60, 150, 250, 400])
def test_the_briefing_gives_way_to_the_budget(memory, budget):
    context = memory.using(budget=budget).conversation("b", user="lin").fit([user("Continue where we left off")])
    assert context.tokens <= budget
    assert budget < 150 or STRIPE in text_in(context)


def test_no_briefing_holds_what_was_forgotten_or_masked(memory):
    memory.conversation("friday", user="lin").pin("plan.step", "Rotate the key")
    monday = memory.using(mask=lambda text: text.replace("lin@example.com", "[email]")).conversation("b", user="lin")
    assert "Rotate the key" in text_in(monday.fit([user("Continue where we left off")]))
    monday.forget("plan.step")
    for text in (repr(monday.resume()), monday.run_tool("memory_resume", {}), text_in(monday.context())):
        assert STRIPE in text and "[email]" in text
        assert "Rotate" not in text and "lin@" not in text


def test_a_task_that_is_asked_for_again_and_done_is_finished(chat):
    conversation = chat()
    conversation.add([*STUCK, *done("Update the install guide."), *done("Fix the Stripe webhook signature.", "a.py")])
    assert conversation.resume("Stripe").result == "success"


def test_the_briefing_does_not_list_a_file_that_was_deleted(chat):
    conversation = chat()
    conversation.add([*STUCK, *step("w", "touch probe.py", ""), *step("r", "rm probe.py", "")])
    assert "Changed files: billing/webhook.py\n" in conversation.resume().text
