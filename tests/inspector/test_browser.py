import json
from pathlib import Path

import pytest

from recapper import Memory
from recapper.formats.files import read_request, read_text
from recapper.inspector import page_for, page_for_stored
from support.scribe import Scribe, first_and_last, order_chat

EXAMPLES = Path(__file__).parents[2] / "examples"
MARKUP = "</script><img src=x onerror=alert(1)><!-- <b>{{ 7 * 7 }}</b> &amp; {n} $&"


def example(name, budget):
    return page_for(read_request(read_text(EXAMPLES / name)), title=name, budget=budget)


@pytest.fixture(scope="module")
def support():
    return example("support_chat.zh.txt", 1200)


def go_to(page, turn):
    page.fill("[type=number]", str(turn))
    page.press("[type=number]", "Enter")


def chosen(page):
    return page.eval_on_selector_all(".chosen", "found => found.map((each) => +each.dataset.position)")


def test_choosing_a_turn_shows_what_was_sent_beside_the_originals(show, support):
    page = show(support)
    go_to(page, 2)
    assert page.locator("#panel .source").all_inner_texts() == ["#1", "#2", "#3"]
    assert "我叫林晓梅。" in page.inner_text("#panel")
    fates = [page.inner_text(f"[data-position='{position}'] .end") for position in (3, 4)]
    assert (fates, page.is_disabled("#previous")) == (["原样保留", "尚未发生"], True)

    page.click("#next")
    assert "本轮压缩" in page.inner_text("#size")
    assert "DD20240501-0042" in page.inner_text("#panel .note.memory")
    assert {"已摘要", "原样保留"} < set(page.locator("#originals .badge").all_inner_texts())


def test_the_charts_mark_compactions_and_lead_to_turns_and_signals(show, support):
    page = show(support)
    assert page.get_attribute("path.compaction", "d").count("M") == int(page.locator("dd").nth(2).inner_text()) > 1
    sent, budget = (page.locator(f"path.{name}").evaluate("path => path.getBBox().y") for name in ("tokens", "budget"))
    assert sent >= budget
    page.click("#token_chart")
    assert 45 < int(page.input_value("[type=number]")) < 55
    page.locator("path.flag", has_text="最后一次机会").click()
    assert "最后一次机会" in page.inner_text(".chosen")


def test_the_page_is_in_the_language_of_the_conversation_until_it_is_switched(show, support):
    page = show(support)
    assert (page.get_attribute("html", "lang"), page.inner_text("#tab-context")) == ("zh", "模型所见")
    go_to(page, 30)
    page.click("#language")
    assert (page.inner_text("#tab-context"), page.input_value("[type=number]")) == ("What the model saw", "30")
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_episodes_and_attempts_lead_to_their_originals(show):
    page = show(example("coding_run.json", 3000))
    page.click("#tab-attempts")
    page.locator(".card", has_text="no such file: tests/conftest.py").locator(".source").click()
    assert chosen(page) == [16]
    page.click("#tab-episodes")
    page.locator("#panel .source").first.click()
    assert chosen(page)[:2] == [1, 2]
    assert "Customers in Europe" in page.locator(".card").first.inner_text()


def test_a_stored_conversation_shows_its_checks_its_tree_and_the_history_of_its_facts(show, tmp_path):
    scribe = Scribe("The order ORD-9999 was refunded.", first_and_last)
    with Memory(tmp_path / "chats.db", budget=900, model=scribe, strategy="summary") as memory:
        chat = memory.conversation("ticket")
        for start, district in ((0, "Chaoyang"), (6, "Haidian")):
            chat.add(order_chat(6, start))
            chat.correct("user.district", district)
            chat.compact()
    page = show(page_for_stored(tmp_path / "chats.db", "ticket", budget=900))
    assert "read from the store" in page.inner_text(".top")
    page.click(".stored summary")
    assert "were discussed" in page.inner_text(".stored .note")

    page.click("#tab-summaries")
    assert "Passed its check" in page.inner_text(".card header")
    page.click(".card summary")
    leaf = page.locator(".card .card")
    assert "Passed after a repair" in leaf.inner_text()
    assert "9999" in leaf.locator(".field").first.inner_text()
    leaf.locator(".source").click()
    assert chosen(page) == list(range(1, 11))

    page.click("#tab-facts")
    fact = page.locator(".card", has_text="user.district")
    assert (fact.locator(".text").first.inner_text(), fact.locator("del").inner_text()) == ("Haidian", "Chaoyang")


def test_any_message_is_shown_as_text(show):
    call = {"id": "1", "type": "function", "function": {"name": MARKUP, "arguments": json.dumps({"cmd": MARKUP})}}
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    messages = [
        {"role": "user", "name": MARKUP, "content": f"Never say {MARKUP}. This is your last chance {MARKUP}"},
        {"role": "assistant", "content": "half a pair \ud83d, a NUL \0 and a separator \u2028", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": f"Error: {MARKUP}\n{'long ' * 2000}THE END"},
        {"role": "user", "content": [{"type": "text", "text": "Look."}, picture]},
        *order_chat(12),
    ]
    page = show(page_for(messages, title=MARKUP, budget=800))
    for tab in page.get_by_role("tab").all():
        tab.click()
        assert page.locator("img, .text b, script").count() == 0
    assert MARKUP in page.title()
    go_to(page, 1)
    page.click("#tab-context")
    assert page.inner_text("#panel .text") == messages[0]["content"]
    assert "THE END" not in page.inner_text("#originals")
    page.click("[data-position='3'] .text button")
    assert page.inner_text("[data-position='3']").endswith("THE END")


def test_ten_thousand_messages_put_one_page_of_each_list_in_the_document(show):
    """Replies are rare here, to keep the replay short. benchmarks/inspector.py has one to every message."""
    messages = [{"role": "assistant", "content": f"Note {n}"} for n in range(1, 10_001)]
    messages[::2500] = [{"role": "user", "content": "Go on"}] * 4
    page = show(page_for(messages, budget=500_000))
    assert page.evaluate("document.querySelectorAll('*').length") < 1500
    assert page.inner_text("#panel .pager span") == "1–50 of 10,000"
    page.locator("#panel").get_by_label("Next page").click()
    assert page.locator("#panel .text").first.inner_text() == "Note 51"
    page.locator("#panel").get_by_label("Last page").click()
    page.locator("#panel .source").last.click()
    assert page.inner_text(".chosen .text") == "Note 10000"
