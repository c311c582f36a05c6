"""A conversation's running totals."""

import pytest

from recapper import Memory, Totals
from recapper.evaluation import Case, evaluate
from support.histories import assistant, chatter, step, system, user

CHAT = [
    user("My locker at the climbing hall has the code 58213."),
    assistant("Noted."),
    *chatter(30),
    user("What is the code of my locker at the climbing hall?"),
    assistant("Let me see."),
    *chatter(20, 30),
    user("Thanks."),
]
LOOP = [user("Fix the parser."), *(m for n in range(25) for m in step(n, f"cat m{n}.py", f"line {n}\n" * 40))]


def replay(conversation, history):
    ends = [end for end, message in enumerate(history) if message["role"] == "assistant"]
    return [conversation.fit(history[:end]) for end in (*ends, len(history))]


@pytest.mark.parametrize(
    ("history", "settings"), [(CHAT, {}), (CHAT, {"strategy": "window"}), (CHAT, {"budget": 9000}), (LOOP, {})]
)
def test_they_agree_with_a_bill_that_compares_the_messages(chat, history, settings):
    settings = {"budget": 1000} | settings
    conversation = chat(**settings)
    reports = [context.report for context in replay(conversation, history)]
    totals = conversation.totals()
    assert totals.requests == len(reports)
    assert totals.saved_tokens == sum(report.history_tokens - report.counted for report in reports)
    # The bill also finds the opening request in the cache after a compaction, so it can be a little lower.
    assert 0 <= round(totals.cost - evaluate(Case(history), **settings).metrics["cost_whole"], 9) < 0.005


def test_a_retry_counts_once(chat):
    once, twice = chat(), chat()
    for end in range(1, 60, 2):
        once.fit(CHAT[:end])
        twice.fit(CHAT[:end])
        twice.fit(CHAT[:end])
    assert once.totals() == twice.totals()


def test_a_refused_request_gives_way_to_its_smaller_retry(chat):
    conversation = chat()
    conversation.report_overflow(refused := conversation.fit(CHAT[:21]))
    retried = conversation.fit(CHAT[:21])
    assert conversation.totals().sent_tokens == retried.report.counted < refused.report.counted


@pytest.mark.parametrize("opening", [[system("Be kind."), user("Hello.")], [system("Be brief."), user("Hi.")]])
def test_nothing_is_cached_after_a_change_to_the_start(chat, opening):
    conversation = chat()
    conversation.fit([system("Be brief."), user("Hello.")])
    conversation.fit([*opening, assistant("Hello."), user("Well?")])
    totals = conversation.totals()
    assert (totals.requests, totals.cached_tokens, totals.cached_history_tokens) == (2, 0, 0)


def test_they_outlast_the_process_and_go_with_the_conversation(store):
    with Memory(store, budget=600) as memory:
        assert memory.conversation("c").totals() == Totals()
        assert Totals().cost == 1
        sent = memory.conversation("c").fit(CHAT).report.counted
    with Memory(store, budget=600) as memory:
        assert memory.conversation("c").totals().sent_tokens == sent
        memory.erase(conversation="c")
        assert memory.conversation("c").totals() == Totals()
