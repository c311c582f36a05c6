import json
import re
import stat
from pathlib import Path
from typing import get_args

import pytest

from recapper import AccessError, InputError, Memory, StoreError
from recapper.formats import read
from recapper.formats.files import read_request, read_text
from recapper.inspector import page_for, page_for_stored
from recapper.notes.signals.signal import MOODS, URGENT
from recapper.notes.summaries.model import Outcome
from recapper.testing import ScriptedModel
from recapper.view.plan import Reason
from recapper.view.report import Kind
from support.scoring import shop_chat
from support.scribe import Scribe, order_chat


def data_in(html):
    return json.loads(re.search(r'id="data">(.*?)</script>', html)[1])


def sent_at(data, turn):
    rewritten = [[role, name, "\n".join(data["lines"][n] for n in lines)] for role, name, lines in data["rewritten"]]
    every = [*data["originals"], *rewritten]
    return [(every[n - 1][0], every[n - 1][2]) for first, last in turn["sent"] for n in range(first, last + 1)]


@pytest.mark.parametrize("strategy", ["tiered", "window", "summary"])
def test_every_turn_can_be_rebuilt_exactly(strategy):
    repeats = [{"role": role, "content": "ok"} for role in ("user", "assistant") * 3]
    said = [message | {"timestamp": "2024-05-08T09:00:00Z"} for message in (*order_chat(14), *repeats, *order_chat(4))]
    messages = [{"role": "system", "content": "Be brief."}, *said]
    data = data_in(page_for(messages, budget=600, strategy=strategy))
    with Memory(":memory:", budget=600, strategy=strategy) as memory:
        chat = memory.conversation("again")
        for turn in data["turns"]:
            context = chat.fit(messages[: turn["at"] + 1])
            assert sent_at(data, turn) == [(read(m).role, read(m).text) for m in context.messages]
            assert (turn["tokens"], turn["compacted"]) == (context.tokens, context.report.compacted)
    assert len(data["turns"]) == 22
    assert any(turn["compacted"] for turn in data["turns"])


def test_a_window_of_originals_takes_two_numbers():
    data = data_in(page_for(shop_chat() * 2, budget=100_000))
    assert [turn["sent"] for turn in data["turns"]] == [[[1, turn["at"]]] for turn in data["turns"]]
    assert data["rewritten"] == []


def test_a_message_is_marked_blanked_only_if_it_was():
    data = data_in(
        page_for(read_request(read_text(Path(__file__).parents[2] / "examples/coding_run.json")), budget=4000)
    )
    blanked = [(turn, runs) for turn in data["turns"] for kind, _, runs in turn["parts"] if kind == "blanked"]
    assert blanked
    for turn, runs in blanked:
        sent = {text for _, text in sent_at(data, turn)}
        assert not sent & {data["originals"][n - 1][2] for first, last in runs for n in range(first, last + 1)}


def test_a_group_with_no_assistant_has_a_turn_for_each_message():
    group = [{"role": "user", "name": name, "content": "Hello"} for name in ("Ann", "Bo", "Cy")]
    assert [turn["at"] for turn in data_in(page_for(group, budget=500))["turns"]] == [1, 2, 3]


def test_a_summary_is_the_child_of_the_smallest_one_that_covers_it():
    html = page_for(order_chat(24), budget=700, strategy="summary", trigger=("messages", 12), model=Scribe())
    nodes = data_in(html)["summaries"]
    children = [(node, nodes[node["parent"]]) for node in nodes if node["parent"] is not None]
    assert children
    for child, parent in children:
        assert parent["start"] <= child["start"] <= child["position"] <= parent["position"]
        assert parent["position"] == min(node["position"] for node in nodes if node["position"] > child["position"])
        assert child["since"] < child["until"] == parent["since"]


def test_a_stored_conversation_is_read_without_a_change_or_a_call(store):
    model = ScriptedModel("unused")
    with Memory(store, budget=500) as memory:
        chat = memory.conversation("ticket", user="zhang")
        chat.record({"action_type": "TASK_END", "payload": "an earlier task"})
        chat.add(order_chat(10))
        block = chat.compact().report.memory
        chat.add(order_chat(12, 10))  # episodes are now due
        before = list(memory.export(conversation="ticket"))
        data = data_in(page_for_stored(store, "ticket", user="zhang", budget=500, model=model, summarizer=model))
        assert (list(memory.export(conversation="ticket")), model.prompts) == (before, [])
        assert data["originals"][5][2] == chat.read(6)["content"]
        assert len(data["summaries"]) == len(chat.summaries())
        assert len(data["episodes"]) < len(chat.episodes())
        assert [(b["at"], "\n".join(data["lines"][n] for n in b["lines"])) for b in data["stored_blocks"]] == [
            (21, block)
        ]
        with pytest.raises(AccessError):
            page_for_stored(store, "ticket", user="li", budget=500)
        with pytest.raises(InputError, match="no conversation 'tiket'"):
            page_for_stored(store, "tiket", user="zhang", budget=500)
        assert memory.conversations() == ["ticket"]


def test_a_missing_store_is_not_created(tmp_path):
    with pytest.raises(StoreError, match="no store"):
        page_for_stored(tmp_path / "typo.db", "ticket", budget=500)
    assert list(tmp_path.iterdir()) == []


def test_credentials_stay_off_the_page(tmp_path):
    with Memory(tmp_path / "chats.db", budget=500) as memory:
        chat = memory.conversation("ticket")
        chat.add({"role": "user", "content": "My password is hunter2024, and the key is sk-abcdefghij0123456789"})
    html = page_for_stored(tmp_path / "chats.db", "ticket", budget=500)
    assert "My password is" in html
    assert not re.search("hunter2024|sk-abcdef", html)


def test_both_languages_have_every_label():
    labels = data_in(page_for(shop_chat(0), budget=500))["labels"]
    shapes = [{key: set(re.findall(r"\{\w+\}", text)) for key, text in labels[each].items()} for each in labels]
    assert shapes[0] == shapes[1]
    parts = [kind for literal in get_args(Kind) for kind in get_args(literal)]
    reasons = [f"why_{reason.name.lower()}" for reason in Reason]
    assert len(parts) > 5
    assert {*parts, *MOODS, *URGENT, *get_args(Outcome), *reasons} <= shapes[0].keys()


def test_the_command_takes_a_file_or_a_store(recapper):
    Path("chat.txt").write_text("用户：你好\r\n客服：您好\r\n", encoding="utf-8-sig")
    with Memory("chats.db", budget=500) as memory:
        memory.conversation("ticket").add(shop_chat(0))
    stored = ("inspect", "--store", "chats.db", "--conversation", "ticket", "--budget", 500)
    assert recapper("inspect", "chat.txt", "--budget", 500).code == recapper(*stored, "-o", "stored.html").code == 0
    pages = [data_in(Path(name).read_text(encoding="utf-8")) for name in ("recapper.html", "stored.html")]
    assert [(p["title"], p["language"], p["stored"]) for p in pages] == [
        ("chat.txt", "zh", False),
        ("ticket", "en", True),
    ]
    assert stat.S_IMODE(Path("stored.html").stat().st_mode) == 0o600
    assert "not an inspector's page" in recapper("inspect", "chat.txt", "--budget", 500, "-o", "chats.db").refusal
    assert recapper(*stored, "-o", "stored.html").code == 0
    assert "either a file" in recapper(*stored, "chat.txt").refusal
    assert "--budget" in recapper("inspect", "chat.txt").refusal


CIPHER = "gAAAAB" + "Qk3x" * 200
SUMMED_UP = "(Check the tests.\n[The rest of the reasoning is encrypted.])"
ONLY_ENCRYPTED = "([The reasoning is encrypted.])"
SUMMARY = [{"type": "summary_text", "text": "Check the tests."}]


def replied(thought):
    return {
        "role": "assistant",
        "content": [thought, {"type": "text", "text": "Yes."} if "type" in thought else {"text": "Yes."}],
    }


@pytest.mark.parametrize(
    ("thought", "shown"),
    [
        ({"type": "reasoning", "id": "rs_1", "summary": SUMMARY, "encrypted_content": CIPHER}, SUMMED_UP),
        ({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": CIPHER}, ONLY_ENCRYPTED),
        ({"type": "reasoning", "id": "rs_1", "summary": SUMMARY, "encrypted_content": None}, "(Check the tests.)"),
        (replied({"type": "reasoning", "summary": SUMMARY, "encrypted_content": CIPHER}), SUMMED_UP),
        (replied({"type": "thinking", "thinking": "Check the tests.", "signature": CIPHER}), SUMMED_UP),
        (replied({"type": "redacted_thinking", "data": CIPHER}), ONLY_ENCRYPTED),
        (
            replied({"reasoningContent": {"reasoningText": {"text": "Check the tests.", "signature": CIPHER}}}),
            SUMMED_UP,
        ),
        ({"role": "model", "parts": [{"text": "Yes.", "thoughtSignature": CIPHER}]}, ONLY_ENCRYPTED),
    ],
)
def test_encrypted_reasoning_is_shown_by_its_summary(thought, shown):
    said = [{"role": role, "content": text} for role, text in (("user", "Fix it."), ("assistant", "Done."))]
    html = page_for([said[0], thought, said[1], {"role": "user", "content": "Thanks."}], budget=4000)
    data = data_in(html)
    assert data["originals"][1][2].removesuffix("\nYes.") == shown
    assert any(shown in text for _, text in sent_at(data, data["turns"][-1]))
    assert CIPHER[:20] not in html
