"""Each rule of the ranking, with the score that it gives."""

import math
from datetime import UTC, datetime

import pytest
from pytest import approx

from recapper import Policy
from recapper.recall.ranking import Query, batches, best_share, scores, weighed
from recapper.recall.relevance import relevant
from recapper.store.index import Filter
from recapper.store.schema import LOG
from support.histories import user

MESSAGES = Filter([LOG])
NOW = datetime(2024, 6, 20, tzinfo=UTC)
NO_SITTINGS = {"same_day_weight": 0, "faintest_share": 0.001}


def weight(having, total):
    """BM25's weight of a word that so many records have."""
    return math.log(1 + (total - having + 0.5) / (having + 0.5))


def padding(count, **fields):
    return [user(f"padding p{n}", **fields) for n in range(count)]


def on(day, text):
    return user(text, timestamp=f"2024-{day}T09:00:00Z")


@pytest.fixture
def scored(indexed):
    """The score of each matching message, by its position."""

    def scored(messages, text, depth=None):
        def work(tx):
            found = scores(tx.index, Query(text), MESSAGES, depth, 10)
            return {row.position: found[row.id] for row in tx.index.rows(list(found))}

        return indexed(messages, work)

    return scored


@pytest.fixture
def ranked(indexed):
    """What is recalled, best first."""

    def ranked(messages, text, speakers=(), width=24, through=None, **policy):
        def work(tx):
            among = Filter([LOG], through=through)
            return list(relevant(tx.index, Query(text), among, width, speakers, NOW, Policy(**policy)))

        return indexed(messages, work)

    return ranked


def positions(hits):
    return [hit.position for hit in hits]


def shares(hits):
    return {hit.position: round(hit.score / hits[0].score, 3) for hit in hits}


def test_a_query_is_its_distinct_stems_without_function_words():
    assert Query("Where were the parcels, and which parcel was shipped?").words == ["parcel", "ship"]


def test_a_speakers_name_is_searched_for_only_when_the_query_has_nothing_else():
    assert Query("What did Olya cook?", speakers=frozenset({"Olya"})).words == ["cook"]
    assert Query("And Olya?", speakers=frozenset({"Olya"})).words == ["olya"]


def test_a_long_query_keeps_the_words_at_its_ends():
    words = [f"w{n}" for n in range(49)]
    assert Query(" ".join(words[:48])).words == words[:48]
    assert Query(" ".join(words)).words == words[:24] + words[25:]
    assert Query(f"{' ' * 1995}first second {' ' * 9}third final{' ' * 1995}").words == ["first", "final"]


def test_a_long_chinese_query_gives_up_its_lone_characters_first():
    text = "".join(map(chr, range(0x9A00, 0x9A00 + 30)))
    assert Query(text).words == [text[n : n + 2] for n in range(29)]


def test_a_message_scores_the_sum_of_its_words_and_a_rare_word_weighs_more(scored):
    found = scored(["kvass beet", "beet", "beet beet beet", *padding(7)], "kvass and beet")
    assert found == approx({1: weight(1, 10) + weight(3, 10), 2: weight(3, 10), 3: weight(3, 10)})


def test_a_share_is_of_no_less_than_the_weight_of_a_word_in_one_message(indexed):
    def share(tx):
        found = list(weighed(tx.index, ["kvass"], MESSAGES, None))
        return best_share(tx.index, found, found)

    assert indexed(["kvass"] * 3 + padding(7), share) == approx(weight(3, 10) / weight(1, 10))


@pytest.mark.parametrize(("asked", "said"), [("pay", "paid"), ("written", "wrote"), ("children", "child")])
def test_a_word_matches_its_irregular_forms(scored, asked, said):
    assert scored([said, f"{asked} {said}", *padding(8)], asked) == approx(dict.fromkeys((1, 2), weight(2, 10)))


def test_a_lone_chinese_character_weighs_less_than_a_pair(scored):
    found = scored(["退款", "退", *padding(8)], "退款")
    assert found == approx({1: weight(1, 10) + 0.4 * (weight(1, 10) + weight(2, 10)), 2: 0.4 * weight(2, 10)})


def test_a_small_number_strengthens_a_match_and_makes_none(scored):
    messages = ["gate 12", "gate", "row 12", "row 120", *padding(6)]
    assert scored(messages, "12 gate") == approx({1: 2 * weight(2, 10), 2: weight(2, 10)})
    assert set(scored(messages, "120 gate")) == {1, 2, 4}
    assert set(scored(messages, "12")) == {1, 3}


def test_a_word_is_followed_back_only_so_far_and_is_then_taken_to_be_common(scored):
    messages = [*(f"beet 退 p{n}" for n in range(8)), *padding(192)]
    assert scored(messages, "beet", depth=5) == approx(dict.fromkeys(range(4, 9), weight(200 // 20, 200)))
    assert set(scored(messages, "退", depth=5)) == {7, 8}


def test_a_word_that_no_message_has_weighs_most_and_matches_nothing(indexed):
    [found] = indexed(padding(10), lambda tx: list(weighed(tx.index, ["kvass"], MESSAGES, None)))
    assert found == ("kvass", approx(weight(0, 10)), [])


@pytest.mark.parametrize(("width", "shares"), [(4, [0.5, 0.4, 0.3]), (3, [0.5, 0.25]), (2, [0.5])])
def test_meaning_adds_up_to_half_of_the_best_score_by_words(indexed, width, shares):
    """Where there are more vectors than are fetched, the least near of those fetched counts for nothing."""

    def work(tx):
        ids = [row.id for row in tx.index.entries("c", [1, 2, 3, 4])]
        tx.index.add_vectors("e", dict(zip(ids[1:], [[1, 0], [0.8, 0.6], [0.6, 0.8]], strict=True)))
        found = scores(tx.index, Query("kvass", "e", [1.0, 0.0]), MESSAGES, None, width)
        return [found[id] / found[ids[0]] for id in ids[1:] if id in found]

    assert indexed(["kvass", "soup", "broth", "stew"], work) == approx(shares, abs=0.01)


def test_a_long_record_scores_less_and_the_newer_of_equals_comes_first(indexed):
    def work(tx):
        found = scores(tx.index, Query("kvass"), MESSAGES, None, 10)
        return [(match.row, match.score) for batch in batches(tx.index, {}, found, 1) for match in batch]

    long = "kvass " + " ".join(f"w{n * 7919}" for n in range(60))
    rows, found = zip(*indexed(["kvass", "kvass too", long, *padding(7)], work), strict=True)
    assert [row.position for row in rows] == [3, 2, 1]
    assert found == approx([weight(3, 10) / (len(rows[0].body) / 150) ** 0.25, weight(3, 10), weight(3, 10)])
    assert found[0] < found[1]


def test_a_match_lends_to_its_neighbours_and_most_to_its_reply(ranked):
    hits = ranked([*padding(5), "kvass", *padding(5)], "kvass", **NO_SITTINGS)
    assert list(shares(hits).items()) == [(6, 1), (7, 0.5), (5, 0.3), (8, 0.25), (4, 0.15)]


def test_no_neighbour_is_taken_from_beyond_the_part_that_is_searched(ranked):
    assert positions(ranked(["padding", "kvass", *padding(5)], "kvass", through=2)) == [2, 1]


def test_only_so_many_matches_are_weighed_the_newest_of_equals_first(ranked):
    assert positions(ranked(["kvass", *padding(4)] * 4, "kvass", width=2)) == [16, 11]


def test_the_messages_of_a_day_share_in_its_best_match(ranked):
    hits = ranked([on("05-01", "before"), on("05-02", "kvass"), on("05-02", "after")], "kvass")
    assert shares(hits) == {2: 1, 3: round(0.8 / 1.3, 3), 1: round(0.3 / 1.3, 3)}


def test_with_no_times_twenty_positions_make_a_sitting(ranked):
    found = shares(ranked([*padding(18), "kvass", *padding(2)], "kvass"))
    assert (found[18], found[20]) == (round(0.6 / 1.3, 3), round(0.5 / 1.3, 3))


def test_a_faint_match_is_left_out(ranked):
    messages = [on("05-01", "one"), on("05-02", "two"), on("05-03", "kvass"), on("05-04", "four"), on("05-05", "five")]
    assert positions(ranked(messages, "kvass")) == [3, 4, 2, 5]  # the first has 0.15 / 1.3 of the best score


def test_a_message_counts_twice_when_the_question_names_its_speaker(ranked):
    messages = [user("kvass", name="Olya"), *padding(4), user("kvass", name="Ivan")]
    assert positions(ranked(messages, "Who likes kvass?", ["Olya", "Ivan"], **NO_SITTINGS))[:2] == [6, 1]
    named = shares(ranked(messages, "Does Olya like kvass?", ["Olya", "Ivan"], **NO_SITTINGS))
    assert (named[1], named[6]) == (1, 0.5)


def test_a_message_from_the_day_that_is_named_counts_twice_and_needs_no_word(ranked):
    messages = [on("05-03", "kvass"), *padding(4), on("06-01", "kvass"), *padding(4), on("05-03", "rain")]
    found = shares(ranked(messages, "Which kvass was it on 3 May?", **NO_SITTINGS))
    word_and_day, word_alone, day_alone = found[1], found[6], found[11]
    assert word_and_day == pytest.approx(2 * word_alone + day_alone, abs=0.002)
    assert word_alone > day_alone > 0


def test_better_matches_on_other_days_leave_every_second_place_to_the_named_day(ranked):
    others = [each for day in range(10, 16) for each in (on(f"04-{day}", "lovely weather, cheerful mood"), *padding(4))]
    named = [on("05-04", "my mood is low, as the rain goes on and on"), *padding(4), on("05-04", "still grey")]
    found = positions(ranked([*padding(300), *others, *named], "Weather on 4 May: lovely? Cheerful mood?"))
    assert [found.index(331), found.index(336)] == [1, 3]


def test_the_days_after_a_named_day_stand_in_only_when_nothing_was_said_on_it(ranked):
    assert positions(ranked([on("05-04", "rain"), on("05-20", "sun")], "What happened on 3 May?")) == [1]
    assert positions(ranked([on("05-03", "fog"), on("05-04", "rain")], "What happened on 3 May?")) == [1]
