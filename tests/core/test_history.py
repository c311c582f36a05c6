"""What programs really send to `add` and `fit`."""

import re
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import pytest
from openai.types.chat import ChatCompletionMessage

from recapper import InputError, Memory
from recapper.formats.identity import same
from recapper.memory import placement
from recapper.testing import ScriptedModel
from support.histories import assistant, block, chatter, step, system, text_in, user
from support.scribe import Gate


def test_a_history_that_fits_goes_through_untouched(chat):
    history = [system("Be brief."), user("Hi", x={"y": 1}), user("Again"), *step(1, "ls", "a.py"), assistant("Done")]
    context = chat().fit(history)
    assert context.messages == history
    assert context.report.compacted is None


def test_neither_the_history_nor_a_context_shares_objects_with_the_store(chat):
    conversation, history = chat(), [user([block("Hi")])]
    conversation.fit(history).messages[0]["content"][0]["text"] = "changed"
    history[0]["content"].clear()
    conversation.history()[0]["content"].clear()
    assert conversation.context().messages == [user([block("Hi")])]


def test_a_timestamp_is_stored_and_not_sent(chat):
    conversation, message = chat(), user("Hi", timestamp="2024-05-01T09:00:00+08:00")
    conversation.add(message)
    assert conversation.context().messages == [user("Hi")]
    assert conversation.history() == [message]


def test_after_a_restart_the_context_is_the_same_and_no_work_is_redone(store):
    model = ScriptedModel("The user asked about many topics.")
    with Memory(store, budget=600, model=model) as memory:
        memory.conversation("c").add([*chatter(30), user("What about football?")])
        before = memory.conversation("c").context()
    calls = len(model.prompts)
    with Memory(store, budget=600, model=model) as memory:
        after = memory.conversation("c").context()
    assert before.report.compacted
    assert (after.messages, after.report.compacted, len(model.prompts)) == (before.messages, None, calls)


def test_nothing_of_an_abandoned_branch_shows_again(store):
    with Memory(store, budget=600) as memory:
        conversation, start = memory.conversation("c"), chatter(3)
        told = user("My locker is LK-77120. Never mention zebras! I will sue you.")
        conversation.fit([*start, told, *step(1, "zebra", "Error: no zebra"), *chatter(30), user("Which locker?")])
        edited = [*start, user("My locker is LK-55555."), assistant("Noted."), *chatter(30), user("Which locker?")]
        context = conversation.fit(edited)
        assert "LK-55555" in text_in(context)
        assert not any(word in text_in(context) + str(conversation.facts()) for word in ("LK-77120", "zebra"))
        assert conversation.search("zebra") == conversation.attempts() == []
        assert not any(signal.urgent for signal in conversation.signals())
        assert conversation.history() == edited


def test_regenerating_the_last_turn_does_not_compact_again(chat):
    conversation, history = chat(), chatter(30)
    first = conversation.fit([*history, user("Tell me about music.")])
    second = conversation.fit([*history, user("Tell me about travel.")])
    assert (second.report.compacted, second.report.memory) == (None, first.report.memory)


def test_an_abandoned_branch_comes_back_with_its_notes(chat):
    conversation, history = chat(), [user("My locker is LK-77120."), assistant("Noted."), *chatter(30), user("ok")]
    first = conversation.fit(history)
    conversation.fit([user("Something else")])
    again = conversation.fit(history)
    assert (again.messages, again.report.compacted) == (first.messages, None)


def test_an_edit_that_makes_the_history_fit_again_sends_it_whole(chat):
    conversation, history = chat(), chatter(6)
    assert conversation.fit([*history, user("word " * 450)]).report.compacted
    assert conversation.fit([*history, user("Short.")]).messages == [*history, user("Short.")]


@pytest.mark.parametrize("strategy", ["tiered", "window"])
@pytest.mark.parametrize("deleted", [2, 6, 60])
def test_what_the_user_deleted_from_the_start_is_never_sent(chat, strategy, deleted):
    conversation = chat(strategy=strategy)
    history = [user("My locker is LK-77120."), assistant("Noted."), *chatter(30), user("Which locker?")]
    conversation.fit(history)
    assert "LK-77120" not in text_in(conversation.fit(history[deleted:]))
    assert conversation.history() == history[deleted:]


def test_a_chat_that_is_cleared_and_begun_with_its_last_words_starts_anew(chat):
    conversation = chat()
    conversation.fit([user("My locker is LK-77120."), assistant("Noted."), user("你好")])
    assert conversation.fit([user("你好")]).messages == conversation.history() == [user("你好")]


@pytest.mark.parametrize("whole", [True, False])
def test_an_empty_list_is_an_error_and_loses_nothing(chat, whole):
    conversation, history = chat(), [system("Be brief."), user("Hi")]
    conversation.fit(history)
    with pytest.raises(InputError, match="at least one message"):
        conversation.fit([], whole=whole)
    assert conversation.history() == history


def test_the_last_messages_continue_the_conversation_and_keep_its_system_prompt(store):
    history = [system("Be brief."), user("My locker is LK-77120."), assistant("Noted."), *chatter(30), user("ok")]
    with Memory(store, budget=600) as memory:
        conversation = memory.conversation("c")
        for end in range(2, len(history) + 1, 2):
            context = conversation.fit(history[:end][-6:], whole=False)
        assert conversation.history() == history
    assert "LK-77120" in text_in(context)


@pytest.mark.parametrize(
    "now",
    [
        chatter(30)[:-3],
        [*chatter(29)[:-1], assistant("Another answer."), user("Thanks.")],
        [*chatter(29), user("An edited question.")],
        [*chatter(4), user("An edit, far back.")],
    ],
    ids=["regenerated", "answered anew", "edited", "edited far back"],
)
def test_last_messages_that_were_changed_continue_the_conversation(chat, now):
    conversation = chat()
    conversation.fit(chatter(30)[:-1])
    conversation.fit(now[-5:], whole=False)
    assert conversation.history() == now


def test_the_last_messages_find_their_branch_after_a_side_call(chat):
    conversation, history = chat(), chatter(30)[:-1]
    conversation.fit(history[:-2])
    conversation.fit([user("Write a title.")])
    conversation.fit(history[-5:], whole=False)
    assert conversation.history() == history


@pytest.mark.parametrize(
    "stray", [[user("Write a title.")], chatter(3, start=50), [user("ok"), *chatter(3, start=50)[1:]], [system("Hi")]]
)
def test_last_messages_that_cannot_be_placed_are_an_error(chat, stray):
    conversation, history = chat(), [*chatter(2), user("ok"), assistant("Good."), *chatter(9, start=2)]
    conversation.fit(history)
    with pytest.raises(InputError, match="do not go on from"):
        conversation.fit(stray, whole=False)
    assert conversation.history() == history


def test_last_messages_that_repeat_are_an_error_unless_their_times_differ(chat):
    def send(history):
        conversation = chat()
        for end in range(1, len(history) + 1, 2):
            conversation.fit(history[:end][-5:], whole=False)
        return conversation.history()

    history = [user("next"), assistant("ok")] * 6 + [user("next")]
    with pytest.raises(InputError, match="more than one place"):
        send(history)
    stamped = [message | {"timestamp": f"2024-05-01T09:{n:02}:00Z"} for n, message in enumerate(history)]
    assert send(stamped) == stamped


def test_a_short_answer_that_recurs_does_not_hide_where_the_last_messages_belong(chat):
    conversation = chat()
    history = [user("Begin."), *(m for n in range(12) for m in (assistant(f"Step {n} is done. Go on?"), user("yes")))]
    for end in range(1, len(history) + 1, 2):
        conversation.fit(history[:end][-5:], whole=False)
        conversation.fit(history[:end][-5:], whole=False)
    assert conversation.history() == history


@pytest.mark.parametrize("settings", [{}, {"preset": "agent"}, {"strategy": "window"}])
def test_a_tool_loop_that_sends_its_context_back_twice_stores_each_message_once(chat, settings):
    conversation, history = chat(**settings), [user("Read every file.")]
    sent = conversation.fit(history).messages
    for n in range(21):
        history += (new := step(n, "cat next", "some words " * 30))
        first, second = (conversation.fit([*sent, *new]).messages for _ in range(2))
        assert (first, conversation.history()) == (second, history)
        sent = second


def test_a_branch_comes_back_with_its_events_although_a_cache_marker_has_moved(chat):
    conversation, marked = chat(), {"cache_control": {"type": "ephemeral"}}
    conversation.fit(opening := [user([block("One") | marked])])
    conversation.record({"action_type": "MODEL_START"})
    conversation.fit([*opening, assistant("Yes")])
    conversation.fit([user("Write a title.")])
    conversation.fit([user("One"), assistant("Yes"), user([block("Two") | marked])])
    assert conversation.history()[0] == opening[0]
    assert conversation.read("#2") == {"action_type": "MODEL_START"}


def test_a_message_that_is_said_again_at_another_time_is_stored_with_that_time(chat):
    conversation, later = chat(), user("Hi", timestamp="2024-06-01T09:00:00Z")
    for history in ([user("Hi", timestamp="2024-05-01T09:00:00Z")], [user("Bye")], [later]):
        conversation.fit(history)
    assert conversation.history() == [later]


@pytest.mark.parametrize("second", [[user("Write a title.")], [*chatter(5), user("An edit.")]], ids=["title", "edit"])
def test_a_call_that_waits_for_the_summariser_keeps_its_own_history(store, second):
    history = [user("My locker is LK-77120."), assistant("Noted."), *chatter(30), user("Which locker?")]
    with Memory(":memory:", budget=600, summarizer=lambda _: "They spoke of lockers.") as memory:
        undisturbed = memory.conversation("c").fit(history)
    assert "They spoke of lockers." in undisturbed.report.memory

    gate = Gate(lambda _: "They spoke of lockers.")
    with Memory(store, budget=600, summarizer=gate) as memory, ThreadPoolExecutor() as pool:
        conversation = memory.conversation("c")
        waiting = pool.submit(conversation.fit, history)
        assert gate.reached.wait(30)
        assert conversation.fit(second).messages == second
        gate.opened.set()
        assert waiting.result().messages == undisturbed.messages
        assert conversation.history() == second
        assert conversation.search("LK-77120") == []
        assert conversation.fit(history).report.compacted is None


def test_threads_that_share_a_conversation_each_get_their_own_history(tmp_path):
    def codes_sent(n):
        history = [user(f"My locker is LK-7712{n}."), assistant("Noted."), *chatter(20), user("Which locker?")]
        return [set(re.findall(r"LK-\d+", text_in(memory.conversation("c").fit(history)))) for _ in range(3)]

    with Memory(tmp_path / "store.db", budget=600) as memory, ThreadPoolExecutor(3) as pool:
        assert list(pool.map(codes_sent, range(3))) == [[{f"LK-7712{n}"}] * 3 for n in range(3)]


def test_a_system_prompt_may_change_on_every_call(chat):
    conversation, history = chat(), [*chatter(30), user("ok")]
    first, second = (conversation.fit([system(f"It is {hour} o'clock."), *history]) for hour in (9, 10))
    assert second.messages == [system("It is 10 o'clock."), *first.messages[1:]]
    assert second.report.compacted is None


def test_adding_the_system_prompt_again_after_a_restart_changes_nothing(chat):
    conversation = chat()
    conversation.add([system("Be brief."), user("Hi"), assistant("Hello")])
    conversation.add([system("Be brief."), user("Back again")])
    assert conversation.history() == [system("Be brief."), user("Hi"), assistant("Hello"), user("Back again")]


def test_an_older_context_sent_back_returns_to_its_branch(chat):
    conversation, history = chat(), [*chatter(30), user("ok")]
    old = conversation.fit(history).messages
    conversation.fit([*chatter(2), *chatter(40, start=50), user("ok")])
    conversation.fit([*old, assistant("Yes?"), user("Nothing.")])
    assert conversation.history() == [*history, assistant("Yes?"), user("Nothing.")]


def test_a_moved_cache_marker_is_no_edit_and_is_sent_where_it_now_is(chat):
    conversation, marked = chat(), {"cache_control": {"type": "ephemeral"}}
    conversation.fit([user([block("One") | marked])])
    history = [user("One"), assistant("Yes"), user([block("Two") | marked])]
    assert conversation.fit(history).messages == history
    assert conversation.history()[0] == user([block("One") | marked])


def test_an_sdk_object_is_taken_as_the_dict_that_it_stands_for(chat):
    conversation, history = chat(), [user("Hi"), ChatCompletionMessage(role="assistant", content="Hello"), user("ok")]
    conversation.fit(history)
    assert conversation.fit(history).messages == conversation.history() == [user("Hi"), assistant("Hello"), user("ok")]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("Hi", "must be an object"),
        ({"content": "Hi"}, "no 'role'"),
        ({"role": "robot", "content": "Hi"}, "role must be"),
        (user(7), "content must be"),
        (user([{"type": "text"}]), "'text' must be a string"),
        ({"role": "tool", "content": "42"}, "tool_call_id"),
        (user("Hi", timestamp="soon"), "soon"),
        (user("Hi", extra=object()), "JSON cannot carry"),
    ],
)
def test_a_bad_message_is_named_and_nothing_changes(chat, bad, cause):
    conversation, history = chat(), chatter(2)
    conversation.fit(history)
    for attempt in (lambda: conversation.fit([history[0], bad]), lambda: conversation.add([user("ok"), bad])):
        with pytest.raises(InputError, match=f"Message 2: .*{cause}"):
            attempt()
    assert conversation.history() == history


def test_odd_text_is_kept_exactly(store):
    history = [user("nul \0 and half a pair \ud83d"), assistant("'; DROP TABLE x; --"), *chatter(30), user("nul?")]
    with Memory(store, budget=600) as memory:
        memory.conversation("c").fit(deepcopy(history))
    with Memory(store, budget=600) as memory:
        assert memory.conversation("c").history() == history


def test_pop_takes_back_the_last_message(chat):
    conversation = chat()
    conversation.add([system("Be brief."), user("Hi")])
    conversation.record({"action_type": "MODEL_START"})
    assert [conversation.pop() for _ in range(3)] == [user("Hi"), system("Be brief."), None]


def test_a_respelled_message_is_checked_once_and_an_edit_of_it_is_still_seen(chat, monkeypatch):
    conversation, checked = chat(), []
    conversation.fit([user("Hi"), assistant("Hello"), user("Well?")])
    monkeypatch.setattr(placement, "same", lambda logged, sent: checked.append(sent) or same(logged, sent))
    respelled = [user("Hi"), assistant([block("Hello")]), user("Well?")]

    for _ in range(3):
        assert conversation.fit(respelled).messages == respelled
    assert len(checked) == 1

    respelled[1]["content"][0]["text"] = "Goodbye"
    conversation.fit(respelled)
    assert conversation.history() == respelled
