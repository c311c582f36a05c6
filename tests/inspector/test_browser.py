import json
import re
from pathlib import Path

import pytest

from recapper import Memory
from recapper.evaluation import Case, evaluate
from recapper.formats.files import read_request, read_text
from recapper.inspector import page_for, page_for_stored
from support.histories import assistant, block, call, chatter, result, tool_result, tool_use, user
from support.scribe import Scribe, first_and_last, order_chat

EXAMPLES = Path(__file__).parents[2] / "examples"
MARKUP = "</script><img src=x onerror=alert(1)><!-- <b>{{ 7 * 7 }}</b> &amp; {n} $&"


def example(name, budget):
    return page_for(read_request(read_text(EXAMPLES / name)), title=name, budget=budget)


@pytest.fixture(scope="module")
def support():
    return example("support_chat.zh.txt", 1200)


@pytest.fixture(scope="module")
def coding():
    return example("coding_run.json", 3000)


@pytest.fixture(scope="module")
def forgetful():
    """A word that is said once, and leaves the window with no notes."""
    said = [{"role": "user", "content": "The quokka (a+b) sleeps."}, {"role": "assistant", "content": "Good."}]
    messages = [*order_chat(1), *said, *order_chat(14, 1), {"role": "user", "content": "Which animal sleeps?"}]
    return page_for(messages, budget=600, strategy="window")


def focused(page):
    return page.evaluate("document.activeElement.id || document.activeElement.ariaLabel")


def turns_of(page, route):
    """The turns at which a route's lane of the chart is drawn."""
    return page.eval_on_selector(
        f"path.route.{route}",
        """(path) => {
            const { x, y, width } = path.previousSibling.getBBox();
            const last = document.getElementById("slider").max - 1;
            const at = (n) => x + 0.5 + ((width - 1) * n) / last;
            const drawn = (n) => path.isPointInStroke(new DOMPoint(at(n), y));
            return [...Array(last + 1).keys()].filter(drawn).map((n) => n + 1);
        }""",
    )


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


def test_episodes_and_attempts_lead_to_their_originals(show, coding):
    page = show(coding)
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
    leaf = page.locator(".card .card").first
    assert "Model failed, quotations used" in leaf.inner_text()
    assert "9999" in "".join(leaf.locator(".field").all_inner_texts())
    leaf.locator("header .source").click()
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
    page.fill("#query", MARKUP)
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


def test_a_search_shows_at_which_turns_the_model_had_a_word_and_how(show, forgetful):
    page = show(forgetful)
    page.fill("#query", "QUOKKA (a+")
    window, missing = turns_of(page, "window"), turns_of(page, "missing")
    assert (window + missing, turns_of(page, "notes"), turns_of(page, "excerpt")) == ([*range(2, 18)], [], [])
    assert page.locator("#panel mark").all_inner_texts() == ["quokka (a+"]
    go_to(page, 2)
    assert page.locator("#verdict .badge").all_inner_texts() == ["Window"]
    go_to(page, 1)
    assert "not been said yet" in page.inner_text("#verdict")
    go_to(page, missing[-1])
    assert f"did not have it.\nLast had at turn {window[-1]}" in page.inner_text("#verdict")
    page.click("text=Why it left")
    assert page.input_value("#turn") == str(missing[0])
    page.click("#what_left .source")
    assert 3 in chosen(page)
    page.fill("#query", "wombat")
    assert page.inner_text("#verdict") == "No message holds these words."


def test_a_search_finds_a_value_in_the_notes_and_in_an_excerpt(show, support):
    page = show(support, "#lang=en&tab=search&q=DD20240501-0042")
    assert "Notes" in page.locator("#verdict .badge").all_inner_texts()
    assert (turns_of(page, "window")[0], turns_of(page, "notes")[-1]) == (1, 101)
    data = json.loads(re.search(r'id="data">(.*?)</script>', support)[1])
    turn, recalled = next((n, turn["recalled"]) for n, turn in enumerate(data["turns"], 1) if turn["recalled"])
    go_to(page, turn)
    page.fill("#query", data["originals"][recalled[0][0] - 1][2][:6])
    assert "Excerpt" in page.locator("#verdict .badge").all_inner_texts()
    assert turn in turns_of(page, "excerpt")


def test_a_compaction_says_why_what_left_and_what_changed(show, support):
    page = show(support, "#lang=en&tab=compaction&turn=1")
    assert "Nothing has been compacted" in page.inner_text("#panel")
    page.click("#next")
    assert "would not have fitted the budget" in page.inner_text("#why")
    assert "DD20240501-0042" in page.inner_text("#what_changed .added")
    first_cut = int(re.fullmatch(r"#1–(\d+)", page.inner_text("#what_left .source"))[1])
    page.click("#next")
    while not page.locator("#what_left .source").count():  # removing old excerpts can make room enough
        assert "Excerpts" in page.inner_text("#what_left")
        page.click("#next")
    assert page.inner_text("#what_left .source").startswith(f"#{first_cut + 1}–")
    page.click("#tab-context")
    block = page.inner_text("#panel .note.memory")
    page.click("#tab-compaction")
    added = page.locator(".added .line").all_inner_texts()
    assert all(line in block for line in added)
    assert "…" not in added


def test_handles_and_notes_in_the_context_lead_to_their_originals(show, support, coding):
    page = show(support)
    page.locator("#panel .memory .line", has_text="DD20240501-0042").first.locator(".source").first.click()
    assert "DD20240501-0042" in "".join(page.locator(".chosen").all_inner_texts())
    page = show(coding)
    page.locator("#panel .memory .line", has_text="no such file").first.locator(".source").first.click()
    assert chosen(page) == [16]
    go_to(page, 1)
    while not (stubs := page.locator("#panel .text", has_text="Removed to save room")).count():
        assert page.is_enabled("#next")
        page.click("#next")
    stubs.first.locator(".source").click()
    assert page.inner_text(".chosen .badge") == "Blanked"


def test_the_notes_are_those_of_the_chosen_turn(show, support, coding):
    page = show(support, "#lang=en&tab=facts&turn=10")
    assert "at turn 10" in page.inner_text("#panel .lead")
    handles = [int(text[1:]) for text in page.locator("#panel .source").all_inner_texts()]
    assert 0 < max(handles) <= 19
    assert page.inner_text("#tab-summaries small") == "0"
    page.click("#next")
    assert page.inner_text("#tab-summaries small") != "0"

    page = show(coding, "#tab=attempts")
    attempt = page.locator(".card", has_text="tests/test_worker.py")
    assert attempt.locator(".badge").all_inner_texts() == ["Passed later"]
    go_to(page, 14)
    assert attempt.locator(".badge").all_inner_texts() == ["Failed"]


def test_a_link_a_reload_and_back_show_the_same_page(show, support):
    def shown():
        page.wait_for_selector("#panel")
        return page.input_value("#turn"), page.inner_text("body")

    page = show(support)
    go_to(page, 40)
    page.click("#language")
    before = shown()
    page.click("#tab-facts")
    page.locator("#panel .source").first.click()
    after = shown()
    assert re.search(r"#turn=40&tab=facts&lang=en&source=\d", page.url)
    page.reload()
    assert (shown(), len(chosen(page))) == (after, 1)
    page.goto("about:blank")
    page.go_back()
    assert shown() == after
    page.go_back()
    page.go_back()
    assert shown() == before
    page.type("#query", "0042")
    page.go_back()
    assert (shown(), page.input_value("#query")) == (before, "")


def test_a_wrong_address_opens_the_last_turn(show, forgetful):
    page = show(forgetful, "#turn=999&tab=constructor&lang=fr&source=0-x")
    assert (page.input_value("#turn"), page.get_attribute("#tab-context", "aria-selected")) == ("17", "true")


def test_the_keyboard_never_loses_its_place(show, support):
    page = show(support, "#turn=80")
    page.focus("#tab-context")
    page.keyboard.press("ArrowRight")
    assert (focused(page), "tab=compaction" in page.url) == ("tab-compaction", True)
    page.press("#why .link", "Enter")
    assert page.locator("#panel:focus-within").count() == 1
    page.press("#language", "Enter")
    assert focused(page) == "language"
    page.focus("#next")
    while page.is_enabled("#next"):
        page.keyboard.press("Enter")
    assert (focused(page), page.is_disabled("#next")) == ("next", True)
    page.locator("#originals").get_by_label("First page").press("Enter")
    assert focused(page) == "First page"
    page.press("#original-3", "Enter")
    assert (focused(page), page.input_value("#turn")) == ("original-3", "2")
    page.keyboard.type("/0042")
    assert (focused(page), page.input_value("#query")) == ("query", "0042")


@pytest.mark.parametrize("width", [1366, 1024])
def test_a_small_window_shows_everything_with_room_to_read(width, show, support):
    page = show(support, "#lang=en&q=0042")
    page.set_viewport_size({"width": width, "height": 650})
    page.reload()
    assert page.evaluate("[document.documentElement.scrollWidth, document.documentElement.scrollHeight]") == [
        width,
        650,
    ]
    assert min(page.locator(f"{pane} .list").bounding_box()["height"] for pane in ("#panel", "#originals")) > 200


def test_the_bill_is_the_one_that_eval_gives(show, coding):
    cost = evaluate(Case(read_request(read_text(EXAMPLES / "coding_run.json"))), budget=3000).metrics["cost"]
    page = show(coding)
    assert page.inner_text("#bill-button") == f"{cost:.0%}"
    page.click("#bill-button")
    sent, whole, share = (int(re.sub(r"\D", "", text)) for text in page.locator("#bill td").all_inner_texts()[:3])
    assert share == round(100 * sent / whole) < 50
    assert "bill_" not in page.inner_text("#bill")


@pytest.mark.parametrize("words", ["宁波", "KÖLN", "😀", "C:\\temp\\jobs", 'URL = "amqp-host"', "Tom Reed", "Tom_Reed"])
@pytest.mark.parametrize("place", ["arguments", "result"])
def test_a_search_finds_escaped_values_and_the_names_of_speakers(show, words, place):
    escaped = {place: json.dumps({"city": "宁波😀 Köln", "path": "C:\\temp\\jobs", "line": 'URL = "amqp-host"'})}
    function = {"name": "save", "arguments": escaped.get("arguments", "{}")}
    messages = [
        user("Save it.", name="Tom_Reed"),
        assistant(None, tool_calls=[{"id": "1", "type": "function", "function": function}]),
        result("1", escaped.get("result", "Saved.")),
    ]
    page = show(page_for(messages, budget=600), "#lang=en&turn=2")
    page.fill("#query", words)
    assert "Window" in page.inner_text("#verdict")
    assert page.locator("#panel mark").count() == 1


@pytest.mark.parametrize("said", ["My address is Elm Street, flat #3.", "#3 is my flat, and my street is Elm Street."])
def test_a_number_in_quoted_words_is_no_handle(show, said):
    page = show(page_for([user(said), assistant("Noted."), *chatter(30)], budget=700), "#turn=31")
    assert page.locator("#panel .line", has_text="Elm Street").first.locator(".source").all_inner_texts() == ["#1"]


def test_each_file_in_the_notes_leads_to_a_call_that_names_it(show):
    edits = [call("1", "write_file", path="a.py", content="import os"), result("1", "Written.")]
    edits += [call("2", "write_file", path="C:\\src\\b.py", content="import re"), result("2", "Written.")]
    page = show(page_for([user("Fix the import."), *edits, assistant("Done."), *chatter(30)], budget=700), "#turn=33")
    links = page.locator("#panel .line", has_text="Changed: ").locator(".source")
    assert links.all_inner_texts() == ["#2", "#4"]


def test_an_episode_is_listed_from_the_turn_that_ends_it(show):
    page = show(page_for(order_chat(30), budget=8000), "#turn=25&tab=episodes")
    assert page.locator("#panel .card").count() > 0


def test_a_request_that_was_joined_to_a_tool_result_names_both_speakers(show):
    writing = assistant([tool_use("w", "write_file", path="q.py", content="import os\n" * 5)])
    messages = [user("Fix q.py."), writing, user([tool_result("w", "Updated.")]), assistant("Done.")]
    messages += [user("Now add metrics.")]
    for id in map(str, range(50)):
        messages += [assistant([block("I am still looking. " * 15), tool_use(id)]), user([tool_result(id, "ok")])]
    page = show(page_for(messages, budget=4000), "#lang=en")
    header = page.locator("#panel article", has_text="Now add metrics.").last.locator("header")
    assert header.locator(".source").all_inner_texts() == ["#3", "#5"]
    assert header.locator(".role").all_inner_texts() == ["Tool", "User"]


def test_a_search_counts_the_block_that_was_really_sent(show, tmp_path):
    with Memory(tmp_path / "chats.db", budget=900) as memory:
        chat = memory.conversation("ticket")
        chat.pin("user.tier", "platinum")
        chat.add(order_chat(12))
        chat.compact()
    page = show(page_for_stored(tmp_path / "chats.db", "ticket", budget=900), "#lang=en&tab=search&q=platinum")
    assert page.locator("#verdict .badge").all_inner_texts() == ["Notes"]


def test_a_search_finds_the_text_of_an_attached_document(show):
    document = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "Code OKAPI-7."}}
    page = show(page_for([user([document, block("Read it.")])], budget=600), "#lang=en&tab=search&q=okapi")
    assert page.locator("#verdict .badge").all_inner_texts() == ["Window"]
