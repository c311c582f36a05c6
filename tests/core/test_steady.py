"""Between compactions each request begins with the whole of the one before, which every kind of cache can serve."""

import json

import pytest

from recapper.formats.marks import unmarked
from support.histories import assistant, block, chatter, step, user
from support.steady import BUDGET, PAST, TURNS, assert_steady

MARK = {"cache_control": {"type": "ephemeral"}}


@pytest.mark.parametrize("holder", ["the whole history", "the last context", "nothing"])
@pytest.mark.parametrize("join_memory", [True, False])
def test_excerpts_stay_in_the_turns_after_a_recall(chat, holder, join_memory):
    conversation, held, requests = chat(BUDGET, join_memory=join_memory), list(PAST), []
    for text in TURNS:
        if holder == "nothing":
            conversation.add([*held, user(text)])
            context, held = conversation.context(), []
        else:
            context = conversation.fit([*held, user(text)])
            held = context.messages if holder == "the last context" else [*held, user(text)]
        requests.append(context.messages)
        held = [*held, assistant("Noted.")]
    assert_steady(requests)


def test_excerpts_stay_through_the_tool_loop_that_answers_them(chat):
    conversation, history = chat(BUDGET), [*PAST, user(TURNS[1])]
    first = conversation.fit(history)
    second = conversation.fit([*history, *step(1, "ls", "map.txt")])
    assert first.report.recalled
    assert second.messages[:-2] == first.messages


@pytest.mark.parametrize("sends_back", [False, True])
def test_a_mark_that_moves_with_the_newest_message_is_sent_there_alone(chat, sends_back):
    conversation, held, requests = chat(BUDGET), list(PAST), []
    for text in TURNS:
        history = [*held, user([block(text) | MARK])]
        context = conversation.fit(history, system=[block("Be brief.") | MARK])
        assert context.system == [block("Be brief.") | MARK]
        assert context.messages[-1]["content"][0] == block(text) | MARK
        assert json.dumps(context.messages).count("cache_control") == 1
        requests.append(unmarked(context.messages))
        held = [*unmarked(context.messages if sends_back else history), assistant("Noted.")]
    assert_steady(requests)


def test_a_message_keeps_its_blocks_beside_excerpts_when_the_caller_spells_it_as_a_string_again(chat):
    conversation, held, requests = chat(BUDGET), list(PAST), []
    for text in TURNS:
        sent = unmarked(conversation.fit([*held, user([block(text) | MARK])]).messages)
        requests.append([[block(m["content"])] if isinstance(m["content"], str) else m["content"] for m in sent])
        held += [user(text), assistant("Noted.")]
    assert_steady(requests)


def test_lower_usage_does_not_bring_back_the_messages_that_a_compaction_removed(chat):
    """The provider counts a table for more than the counter does, so the usage falls once the table has left."""
    conversation, sent = chat(BUDGET), []
    history = [user("Sales: " + " ".join(map(str, range(100, 250)))), assistant("Noted.")]
    for message in chatter(70):
        history.append(message)
        if message["role"] == "user":
            context = conversation.fit(history)
            conversation.report_usage(context, context.report.counted + 500 * (history[0] in context.messages))
            assert context.report.compacted or context.messages[: len(sent)] == sent
            sent = context.messages
    assert history[0] not in sent


def test_a_date_stays_as_it_was_joined_to_a_message_that_was_once_a_marked_block(chat):
    conversation, held, sent = chat(BUDGET), [], []
    for number, message in enumerate(chatter(90)):
        dated = message | {"timestamp": f"2024-05-{1 + number // 8:02}T09:00:00"}
        if message["role"] == "user":
            context = conversation.fit([*held, dated | {"content": [block(dated["content"]) | MARK]}])
            assert context.report.compacted or context.messages[: len(sent)] == sent
            sent = context.messages[:-1]
        held.append(dated)
    assert conversation.summaries()
