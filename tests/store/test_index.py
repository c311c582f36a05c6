"""Both stores against a search done by hand."""

import random
from contextlib import closing
from functools import partial

import pytest

from recapper import Memory
from recapper.store.conversation import ConversationStore
from recapper.store.database import Database
from recapper.store.index import Filter
from recapper.text.terms import terms
from support.histories import assistant, user
from support.stores import CODING, SUPPORT, embedder, filler

WORDS = ["parcel", "refund", "订单", "退款", "zebra"]


@pytest.fixture
def memory(store):
    with Memory(store, budget=600) as memory:
        yield memory


@pytest.fixture
def small_thresholds(store, monkeypatch):
    monkeypatch.setattr("recapper.store.postgres.ERA" if "://" in store else "recapper.store.sqlite.OWN_TERMS_FROM", 16)


@pytest.mark.usefixtures("small_thresholds")
def test_postings_are_the_newest_within_reach(store, memory):
    chance, written = random.Random(0), []
    owners = {"first": "zhang", "second": "zhang", "other": "li", "nobody's": None}
    histories = {name: [] for name in owners}
    for _ in range(30):
        name = chance.choice(list(owners))
        history = histories[name]
        if len(history) > 10 and chance.random() < 0.3:
            del history[-3:]
            written = [(n, p, text) for n, p, text in written if n != name or p <= len(history)]
        for _ in range(8):
            text = " ".join([*chance.choices(WORDS, [9, 5, 9, 2, 0.3], k=2), str(chance.random())])
            history.append(assistant(text) if len(history) % 2 else user(text))
            written.append((name, len(history), text))
        memory.conversation(name, user=owners[name]).fit(history)

    def places(limit, tx):
        found = tx.index.postings([max(terms(word), key=len) for word in WORDS], Filter(["log"], through=20), limit)
        rows = {row.id: (row.name, row.position) for ids in found for row in tx.index.rows(ids)}
        return [[rows[id] for id in ids] for ids in found]

    database = Database(store)
    for name, reader in [("first", "zhang"), ("first", None), ("nobody's", None)]:
        seen = [(n, p, t) for n, p, t in written if (p <= 20 if n == name else reader and owners[n] == reader)]
        for limit in (None, 1, 25):
            expected = [[(n, p) for n, p, text in seen[::-1] if word in text][:limit] for word in WORDS]
            assert ConversationStore(database, name, reader).now(partial(places, limit)) == expected
    database.close()


def test_both_stores_give_the_same_contexts(postgres_url):
    def contexts(store):
        with Memory(store, budget=500) as memory:
            history = [*SUPPORT, *CODING, *filler(5, "wind"), user("我的订单号是多少？")]
            chat = memory.conversation("chat", user="zhang")
            chat.add(history[:-1])
            return [chat.context().messages, chat.fit(history).messages, chat.search("订单 parser")]

    first, second = contexts(":memory:"), contexts(postgres_url)
    assert first[:2] == second[:2]
    assert [(hit.source, hit.score) for hit in first[2]] == [(hit.source, hit.score) for hit in second[2]]


def test_text_beyond_the_limits_of_a_tsvector_is_indexed(memory):
    chat = memory.conversation("chat")
    many = " ".join(f"w{n:020}" for n in range(50_000))
    chat.add([user("Read this."), assistant(f"{'a' * 5000} \0 \ud83d {many} zebra")])
    assert [hit.position for hit in chat.search("zebra")] == [2]


def test_a_conversation_that_was_never_written_has_no_hits(memory):
    assert memory.conversation("absent").search("parcel") == []


def test_vectors_stay_within_reach_and_follow_the_embedder(memory):
    def longer(texts):
        return [[*vector, 0.0] for vector in embedder(texts)]

    memory.conversation("theirs", user="li").add(user("My parcel is late."))
    memory.conversation("ours", user="zhang").add([user("The parcel was wet."), assistant("Sorry to hear that.")])
    for function in (embedder, longer):
        using = memory.using(embedder=function)
        assert [hit.source for hit in using.conversation("theirs", user="li").search("shipment")] == ["theirs#1"]
        assert [hit.source for hit in using.conversation("new", user="zhang").search("shipment")] == ["ours#1"]


def test_remembered_postings_follow_the_log_as_it_grows_and_branches(store, memory):
    chance, history = random.Random(1), []
    words = [max(terms(word), key=len) for word in WORDS]

    def postings(database, through, limit):
        among = Filter(["log"], through=through)
        return ConversationStore(database, "chat", None).now(lambda tx: tx.index.postings(words, among, limit))

    with closing(Database(store)) as remembering, closing(Database(store)) as forgetting:
        for _ in range(40):
            if chance.random() < 0.2:
                del history[-6:]
            for _ in range(6):
                text = " ".join([*chance.choices(WORDS, [9, 5, 9, 2, 0.3], k=2), str(chance.random())])
                history.append(assistant(text) if len(history) % 2 else user(text))
            memory.conversation("chat").fit(history)
            through, limit = len(history) - chance.choice([0, 1, 5]), chance.choice([1, 5, 25])
            forgetting.cache.clear()
            assert postings(remembering, through, limit) == postings(forgetting, through, limit)
