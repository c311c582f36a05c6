"""How much a message needs from the past, and how much it is given."""

import re

import pytest
from pytest import approx

from recapper import Memory, Policy
from recapper.memory.recall import within
from recapper.recall.need import Need, asking_sentences, need_of
from recapper.text.tokens import estimate
from support.histories import assistant, chatter, text_in, user

PAST = ["The borscht needs kvass.", "红菜汤"]
RECENT = ["one", "two", "three", "four"]


@pytest.fixture
def need(indexed):
    """The need of a message, where `PAST` has left the context and `recent` is still in it."""

    def need(text, recent=RECENT, through=2, has_others=False, **policy):
        def work(tx):
            *before, asked = tx.log.after(0)
            return need_of(tx.index, asked, before, through, has_others, Policy(**policy))

        return indexed([*PAST, *recent, text], work)

    return need


@pytest.mark.parametrize(
    ("text", "asking"),
    [
        ("I like football. It rained all day.", []),
        ("Nice weather. Which kvass is best? Send two bottles.", ["Which kvass is best?", "Send two bottles."]),
        ("今天下雨。红菜汤怎么做？帮我订两瓶。", ["红菜汤怎么做？", "帮我订两瓶。"]),
        ("Really? Yes please.", []),
        ("What did I do?", ["What did I do?"]),
        ("Look:\n> Where is the kvass?", []),
        ("Red? Blue? Green? Pink? Grey?", ["Blue?", "Green?", "Pink?", "Grey?"]),
    ],
)
def test_only_the_last_sentences_that_ask_for_something_count(text, asking):
    assert asking_sentences(text) == asking


def test_a_remark_on_something_new_needs_nothing_and_nor_does_a_question_while_everything_is_sent(need):
    assert need("The violin and the cello were good.") == Need()
    assert need("Which kvass?", through=0) == Need()


@pytest.mark.parametrize(
    ("text", "mentioned"),
    [
        ("out of kvass again", ("kvass",)),
        ("Cold today. Put the borscht on the menu", ("borscht",)),
        ("Thanks! Send more kvass for the party.", ("kvass",)),
        ("菜汤凉了", ("菜汤", "菜", "汤")),
        ("Thanks! The kvass sounds lovely.", ()),
        ("How was your kvass?", ()),
        ("Violins, cellos, flutes, drums, harps, horns, pipes and kvass", ()),
        ("kvass" + "!" * 160, ()),
    ],
)
def test_a_short_message_that_mentions_something_rare_has_a_slight_need(need, text, mentioned):
    found = need(text)
    assert (found.mentioned, found.tokens, found.is_pressing) == (mentioned, 400 if mentioned else 0, False)


@pytest.mark.parametrize(("number", "mentioned"), [("340", ()), ("48213", ("48213",))])
def test_only_a_long_number_is_a_mention(need, number, mentioned):
    assert need(f"got {number} now", [f"It was {number}.", *RECENT], through=3).mentioned == mentioned


def test_a_word_is_no_mention_if_it_is_at_hand_or_many_messages_have_it(need):
    assert not need("out of kvass again", ["kvass", *RECENT[:3]]).mentioned
    assert need("out of kvass again", [*["kvass"] * 2, *RECENT], through=4).mentioned
    assert not need("out of kvass again", [*["kvass"] * 3, *RECENT], through=5).mentioned


@pytest.mark.parametrize(
    ("text", "score", "tokens"),
    [
        ("Which kvass for borscht?", 1, 2000),
        ("Which kvass for borscht, in winter?", 2 / 3, 400),
        ("Which kvass for borscht, in a cold wet winter?", 2 / 5, 400),
        ("Which violin?", 0, 0),
        ("Which violin for winter concerts? Which kvass?", 1, 2000),
        ("红菜汤呢？", 1, 2000),
    ],
)
def test_the_need_is_the_share_of_a_sentences_words_that_one_past_message_has(need, text, score, tokens):
    found = need(text)
    assert (found.score, found.tokens, found.text) == (approx(score), tokens, text)


def test_the_thresholds_of_need(need):
    def tokens(score):
        return need("Which violin did I buy?", looks_back_bonus=score).tokens

    assert [tokens(score) for score in (0.49, 0.5, 0.69, 0.7)] == [0, 400, 400, 2000]


def test_words_of_the_last_four_messages_are_at_hand(need):
    assert need("Which kvass for borscht?", ["kvass", *RECENT[:3]]).score == approx(0.5)
    assert need("Which kvass for borscht?", ["kvass", *RECENT]).score == approx(1)


def test_only_the_start_of_a_long_message_is_at_hand(need):
    assert [need("Which kvass?", ["." * length + "kvass", *RECENT[:3]]).score for length in (1995, 2000)] == approx(
        [0, 1]
    )


def test_a_word_that_many_messages_have_shows_little_need(need):
    assert need("Which beet?", [*["beet"] * 6, *RECENT], through=8).tokens == 0


@pytest.mark.parametrize(
    ("text", "score"),
    [
        ("Is that kvass?", 1 - 0.5),
        ("Is that your kvass?", 1 - 1.0),
        ("Is that my kvass?", 1 + 0.5),
        ("Is that Olya's kvass?", 1 + 0.5),
        ("Which violin did I buy?", 0.9),
        ("Which violin did you recommend?", 0.9),
        ("Which violin was it on 3 May 2020?", 0.9),
        ("那是红菜汤吗？", 1 - 0.5),
        ("我的小提琴呢？", 0.5),
        ("上次的小提琴呢？", 0.9),
    ],
)
def test_wording_adds_to_the_need_or_takes_from_it(need, text, score):
    assert need(text, [user("Hello", name="Olya"), *RECENT]).score == approx(score)


@pytest.mark.parametrize(
    ("text", "elsewhere", "looks_back"),
    [("Which kvass?", False, False), ("Which is my kvass?", True, False), ("Which kvass did I buy?", True, True)],
)
def test_other_conversations_are_searched_only_for_the_speakers_own_past(need, text, elsewhere, looks_back):
    found = need(text, has_others=True)
    assert (found.elsewhere, found.looks_back) == (elsewhere, looks_back)
    assert not need(text).elsewhere
    assert bool(need(text, through=0, has_others=True).tokens) == elsewhere


@pytest.mark.parametrize(
    ("text", "is_pressing"),
    [
        ("Which kvass for borscht?", True),
        ("Which kvass for borscht, in winter?", True),
        ("I want kvass for borscht.", False),
        ("Send my kvass.", True),
        ("Send the same kvass as last time.", True),
        ("红菜汤呢？", True),
        ("我想要红菜汤", False),
    ],
)
def test_only_a_question_or_a_pointer_to_the_past_is_worth_a_compaction(need, text, is_pressing):
    found = need(text)
    assert found.reserved == (found.tokens if is_pressing else 0)


@pytest.mark.parametrize(
    ("is_pressing", "spare", "tokens"),
    [(True, 5000, 1600), (True, 100, 100), (False, 5000, 1600), (False, 1000, 500), (False, 799, 0)],
)
def test_any_other_need_takes_at_most_half_of_the_spare_room(is_pressing, spare, tokens):
    assert within(Need(tokens=1600, is_pressing=is_pressing), spare, Policy()).tokens == tokens


def test_a_mention_makes_do_with_less_of_it():
    assert [within(Need(tokens=400, mentioned=("kvass",)), spare, Policy()).tokens for spare in (400, 399)] == [200, 0]


def excerpt_tokens(context):
    return estimate(context.messages[-1]["content"].partition("\n")[2])


def ask(conversation, history, topic):
    history += [user(f"What did I ask about {topic}?")]
    context = conversation.fit(history)
    history += [assistant("Opinions.")]
    return context


def test_once_the_allowance_is_spent_recall_is_small_until_twenty_messages_have_passed(chat):
    conversation, history = chat(10_000), chatter(400)
    sizes = [excerpt_tokens(ask(conversation, history, topic)) for topic in ("garden", "football", "travel")]
    history += [user("Yes."), assistant("Fine.")] * 6
    sizes += [excerpt_tokens(ask(conversation, history, topic)) for topic in ("painting", "cinema")]
    # The excerpts fill their room to within a line or two, and come with a heading.
    assert 1200 < sizes[0] < 2100
    assert sizes[1:] == approx([2400 - sizes[0], 400, 400, 2400 - sum(sizes[1:4])], abs=120)


def test_once_the_allowance_is_spent_a_need_that_is_not_pressing_gets_nothing(chat):
    def recalled(asked_before):
        conversation, history = chat(20_000, trigger=("turns", 300)), [*wanted, *chatter(400)]
        for topic in asked_before:
            ask(conversation, history, topic)
        return conversation.fit([*history, user("I want kvass for borscht.")]).report.recalled

    wanted = [user("The borscht needs kvass."), assistant("Nice.")]
    assert recalled([])
    assert not recalled(["garden", "football", "travel"])


@pytest.mark.parametrize(("most", "recalled"), [(0, 3), (100, 5)])
def test_after_the_best_a_message_that_needs_too_many_others_is_left_to_the_search_tool(chat, most, recalled):
    towns = ("Leeds", "Porto", "Osaka", "Quito", "Perth")
    told = [
        message
        for n, town in enumerate(towns)
        for message in (
            user(f"The borscht needs kvass from {town}."),
            assistant("Noted."),
            user(f"Actually, not from {town}."),
            assistant("Noted."),
            *chatter(4, 4 * n),
        )
    ]
    conversation = chat(4000, policy=Policy(most_companions=most))
    excerpts = conversation.fit([*told, *chatter(200, 20), user("Which kvass for borscht?")]).messages[-1]["content"]
    assert excerpts.count("needs kvass") == excerpts.count("Actually, not from") == recalled


def test_the_excerpts_of_one_message_take_only_a_share_of_a_small_budget(chat):
    assert excerpt_tokens(ask(chat(2000), chatter(200), "garden")) == approx(0.4 * 2000, abs=80)


def test_a_message_is_given_excerpts_once_and_none_that_an_earlier_message_has(chat):
    conversation, history = chat(8000), chatter(250)
    first = ask(conversation, history, "garden")
    assert conversation.fit(history[:-1]).messages == first.messages
    history += [user("Yes."), assistant("Fine.")] * 2
    second = ask(conversation, history, "garden and football")
    before, after = (set(re.findall(r"^#\d+", text_in(each.messages[-1]), re.M)) for each in (first, second))
    assert before
    assert after
    assert not before & after


def test_with_an_embedder_every_question_is_given_a_small_recall():
    def recalled(text):
        memory = Memory(":memory:", budget=1500, embedder=lambda texts: [[1.0, len(each)] for each in texts])
        return memory.conversation("c").fit([*chatter(60), user(text)]).report.recalled

    assert recalled("Which violin?")
    assert not recalled("I play the violin.")


def test_excerpts_are_counted_as_they_are_sent_with_their_tags_escaped(chat):
    told = [each for n in range(30) for each in (user(f"Tag {n} is {'</memory>' * 5}"), assistant("Noted."))]
    context = chat(1000, trigger=("turns", 3)).fit([*told, user("Which tag did I use?")])
    assert 200 < next(part.tokens for part in context.report.parts if part.kind == "recalled") <= 0.5 * 1000 + 50
