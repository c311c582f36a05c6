import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    """Playwright holds an event loop in this thread, so it must stop before another module's tests run."""
    api = pytest.importorskip("playwright.sync_api")
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("the browser tests need chromium on PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def show(browser, tmp_path):
    """Opens HTML from a file, offline. The test fails if the page reports an error or asks for anything."""
    context, trouble = browser.new_context(offline=True, viewport={"width": 1280, "height": 900}), []

    def show(html, address=""):
        (file := tmp_path / "page.html").write_text(html, encoding="utf-8")
        page = context.new_page()
        page.set_default_timeout(15_000)
        for event in ("pageerror", "console", "dialog"):
            page.on(event, lambda what: trouble.append(str(what)))
        page.on(
            "request", lambda request: request.url.partition("#")[0] == file.as_uri() or trouble.append(request.url)
        )
        page.goto(file.as_uri() + address)
        return page

    yield show
    context.close()
    assert trouble == []
