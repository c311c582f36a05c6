import json
import re

import pytest

from recapper import AccessError, InputError, Memory
from support.histories import assistant, call, chatter, chatter_zh, result, step, text_in, user

RECIPE = "My aunt's borscht needs roasted beetroot and a spoon of kvass."


@pytest.fixture
def memory(store):
    with Memory(store, budget=1500) as memory:
        yield memory


def soup_or_not(texts):
    return [[1.0, 0.0] if re.search("borscht|soup", text) else [0.0, 1.0] for text in texts]


def test_chinese_words_and_english_stems_are_found(memory):
    conversation = memory.conversation("c")
    conversation.add([*chatter_zh(3), user("我的订单还没有退款"), assistant("The parcels were shipped.")])
    assert [(hit.text, hit.source) for hit in conversation.search("订单")] == [("我的订单还没有退款", "c#7")]
    assert [hit.speaker for hit in conversation.search("shipping a PARCEL")] == ["assistant"]


@pytest.mark.parametrize(
    "query", ["", '"', "a OR b NEAR(", "'; DROP TABLE x; --", "\0\ud83d", "*:^&|!", "§1", "x" * 10**6]
)
def test_any_query_is_safe(memory, query):
    conversation = memory.conversation("c")
    conversation.add(user("Nothing to see."))
    assert conversation.search(query) == []


def test_search_filters_by_time_kind_and_metadata(memory):
    conversation = memory.conversation("c")
    conversation.add(user("parcel one", timestamp="2024-05-01T09:00:00Z", metadata={"channel": "web"}))
    conversation.add(user("parcel two", timestamp="2024-06-01T09:00:00Z"))
    conversation.record({"action_type": "SYSTEM_ERROR", "timestamp": "2024-07-01T09:00:00Z", "payload": "parcel lost"})

    def found(**filters):
        return sorted(hit.position for hit in conversation.search("parcel", **filters))

    assert found() == [1, 2, 3]
    assert found(since="2024-05-15", until="2024-06-15") == [2]
    assert (found(kind="event"), found(kind="message"), found(metadata={"channel": "web"})) == ([3], [1, 2], [1])
    with pytest.raises(InputError, match="kind must be"):
        found(kind="messages")


def test_an_embedder_finds_what_words_cannot(memory):
    history = [user(RECIPE), assistant("Nice."), *chatter(60), user("How is that soup made?")]
    assert RECIPE not in memory.conversation("words").fit(history).messages[-1]["content"]
    conversation = memory.using(embedder=soup_or_not).conversation("meaning")
    assert RECIPE in conversation.fit(history).messages[-1]["content"]
    assert RECIPE in [hit.text for hit in conversation.search("soup", limit=2)]


def test_a_failing_embedder_leaves_search_by_words(chat):
    conversation = chat(1500, embedder=lambda texts: 1 / 0)
    context = conversation.fit([user(RECIPE), assistant("Nice."), *chatter(60), user("What goes in borscht?")])
    assert RECIPE in context.messages[-1]["content"]
    assert context.report.errors


def test_excerpts_are_whole_in_order_with_speaker_and_date_and_stay_until_the_next_block(chat):
    told = [user(RECIPE, name="Olya", timestamp="2024-05-01T09:00:00"), assistant("It sounds rich.")]
    conversation, history = chat(1500), [*told, *chatter(60), user("What goes in borscht?")]
    context = conversation.fit(history)
    assert f"[2024-05-01]\n#1 Olya: {RECIPE}\n[no date]\n#2 Assistant: It sounds rich." in text_in(context.messages[-1])
    assert context.report.recalled[0] == "c#1"
    since = [assistant("Beetroot."), user("Violins.")]
    assert conversation.fit([*history, *since]).messages == [*context.messages, *since]
    assert "Recalled" not in text_in(conversation.compact())


def test_only_what_was_seen_live_is_dated(chat):
    conversation = chat()
    conversation.add(chatter(2))
    conversation.add(user(RECIPE))
    assert [bool(conversation.search(word)[0].time) for word in ("garden", "borscht")] == [False, True]


def test_a_long_original_is_recalled_as_its_matching_lines(chat):
    log = "all is well\n" * 2000 + "the kvass valve is stuck\n" + "all is well\n" * 2000
    context = chat(1500).fit([user("Check."), *step(1, "cat log", log), *chatter(60), user("Which valve was it?")])
    assert "#3 Tool: … the kvass valve is stuck" in context.messages[-1]["content"]


def test_search_and_handles_reach_across_a_user_and_never_to_another(memory):
    memory.conversation("monday", user="lin").add(user(RECIPE))
    mine, theirs = memory.conversation("tuesday", user="lin"), memory.conversation("other", user="wang")
    assert [hit.source for hit in mine.search("borscht")] == ["monday#1"]
    assert mine.read("monday#1") == user(RECIPE)
    assert "monday#1" in mine.fit([user("What goes in my aunt's borscht?")]).report.recalled
    for stranger in (theirs, memory.conversation("nobody's")):
        assert stranger.search("borscht") == []
        with pytest.raises(InputError, match="No original within reach"):
            stranger.read("monday#1")
    with pytest.raises(AccessError):
        memory.conversation("monday", user="wang")


def test_the_tools_come_in_both_schemas(chat):
    openai, anthropic = chat().tools(), chat().tools("anthropic")
    assert [tool["name"] for tool in anthropic] == ["memory_search", "memory_read", "memory_resume", "memory_remember"]
    assert [tool["function"]["parameters"] for tool in openai] == [tool["input_schema"] for tool in anthropic]


def test_the_model_searches_and_then_reads_an_original_page_by_page(chat):
    conversation, log = chat(), "".join(f"line {n} of the kvass log\n" for n in range(60))
    conversation.add([user("Check."), *step(1, "cat it", log)])
    assert "#3 Tool" in conversation.run_tool("memory_search", '{"query": "kvass"}')
    count = int(conversation.run_tool("memory_read", {"handle": "#3"}).rpartition(" ")[2])
    pages = [conversation.run_tool("memory_read", {"handle": "#3", "page": n + 1}) for n in range(count)]
    assert count > 1
    assert "".join(re.search("<source>\n(.*)\n</source>", page, re.DOTALL)[1] for page in pages) == log


def test_the_model_remembers_only_what_was_said(chat):
    conversation = chat()
    invented = {"key": "user.city", "value": "Paris", "quote": "I live in Paris"}
    conversation.add([user("I live in York."), call("1", "memory_remember", **invented)])
    refusal = conversation.run_tool("memory_remember", json.dumps(invented))
    conversation.add(result("1", refusal))
    assert refusal.startswith("Error: Not kept")
    assert (
        conversation.run_tool("memory_remember", {"key": "user.city", "value": "York", "quote": "in York"}) == "Kept."
    )
    assert conversation.facts().get("user.city").value == "York"
    conversation.fit([user("I live nowhere.")])
    assert conversation.facts().get("user.city") is None


@pytest.mark.parametrize(
    "arguments", ["{oops", {}, {"handle": "#99"}, {"handle": "#1", "page": 9}, {"handle": "#1", "page": "²"}]
)
def test_a_mistaken_call_is_explained_to_the_model(chat, arguments):
    conversation = chat()
    conversation.add(user("Hi"))
    assert conversation.run_tool("memory_read", arguments).startswith("Error: ")


@pytest.mark.parametrize(
    ("question", "found"),
    [
        ("What was I doing on 3 May?", True),
        ("What was I doing in May 2024?", True),
        ("我五月份在忙什么？", True),
        ("5月3号我在忙什么？", True),
        ("上个月4号我在忙什么？", True),
        ("What was I doing last month?", True),
        ("What was I doing on 3 May 2023?", False),
        ("What was I doing on 20 May?", False),
        ("May I ask what I was doing?", False),
        ("Can it be delivered in June?", False),
    ],
)
def test_a_question_that_names_a_past_date_recalls_what_was_said_then(memory, question, found):
    then = [user(RECIPE, timestamp="2024-05-04T09:00:00Z"), assistant("Nice.")]
    since = [message | {"timestamp": "2024-06-10T09:00:00Z"} for message in chatter(60)]
    context = memory.conversation("c").fit([*then, *since, user(question, timestamp="2024-06-20T09:00:00Z")])
    assert context.report.recalled == (("c#1",) if found else ())


def test_a_day_with_no_year_is_recalled_a_year_later_though_much_was_said_after_it(memory):
    since = [message | {"timestamp": "2024-03-03T09:00:00Z"} for message in chatter(200)]
    history = [user(RECIPE, timestamp="2024-03-02T09:00:00Z"), assistant("Nice."), *since]
    context = memory.conversation("c").fit([*history, user("3月2号我说了什么？", timestamp="2025-03-09T09:00:00Z")])
    assert context.report.recalled == ("c#1",)


def test_a_renamed_conversation_is_found_by_its_new_name_and_replaces_no_other(memory):
    for name in ("old", "taken"):
        memory.conversation(name, user="u").add(user(f"The {name} parcel."))
    assert [memory.rename(*names) for names in (("old", "taken"), ("none", "new"), ("old", "new"))] == [
        False,
        False,
        True,
    ]
    assert {hit.source for hit in memory.conversation("new", user="u").search("parcel")} == {"new#1", "taken#1"}
