"""The CPU time that the inspector's page takes to write, to open and to use, for a long conversation."""

import argparse
import shutil
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from playwright.sync_api import CDPSession, Page, sync_playwright

from recapper.formats.files import read_request, read_text
from recapper.inspector import page_for

EXAMPLE = Path(__file__).parent.parent / "examples" / "support_chat.zh.txt"
SLIDES = 20
SLIDE = """(share) => {
    const slider = document.querySelector("[type=range]");
    slider.value = slider.max * share;
    slider.dispatchEvent(new Event("input"));
}"""


def milliseconds(page: Page, session: CDPSession, act: Callable[[], object]) -> float:
    """CPU time on the page's own thread, up to the frame that shows the result."""

    def spent() -> float:
        page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
        return next(m["value"] for m in session.send("Performance.getMetrics")["metrics"] if m["name"] == "ThreadTime")

    before = spent()
    act()
    return 1000 * (spent() - before)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=10_000)
    parser.add_argument("--budget", type=int, default=4000)
    given = parser.parse_args()
    said = islice(cycle(read_request(read_text(EXAMPLE)).messages), given.messages)
    messages = [{"role": message["role"], "content": f"{message['content']}（{n}）"} for n, message in enumerate(said)]
    started = time.process_time()
    html = page_for(messages, budget=given.budget)
    writing = time.process_time() - started
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        (file := Path(folder, "page.html")).write_text(html, encoding="utf-8")
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        (blank := Path(folder, "blank.html")).touch()
        page.goto(blank.as_uri())  # so that the page opens in a process that is already being measured
        (session := page.context.new_cdp_session(page)).send("Performance.enable")
        timed = partial(milliseconds, page, session)
        opening = timed(partial(page.goto, file.as_uri()))
        turn = median(timed(partial(page.evaluate, SLIDE, n / SLIDES)) for n in range(SLIDES))
        search = timed(partial(page.fill, "#query", "DD20240501-0042"))
        tab = max(timed(partial(each.dispatch_event, "click")) for each in page.get_by_role("tab").all())
    print(
        "| Messages | Writing | Size | Opening | Choosing a turn (median) | Search | Slowest tab |\n" + "|---" * 7 + "|"
    )
    size = len(html.encode()) / 1e6
    uses = " | ".join(f"{each:.0f} ms" for each in (opening, turn, search, tab))
    print(f"| {given.messages:,} | {writing:.0f} s | {size:.1f} MB | {uses} |")


if __name__ == "__main__":
    main()
