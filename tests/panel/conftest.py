import shutil

import pytest
from playwright.sync_api import sync_playwright

from support import Box, need_programs
from support.browser import PATIENCE_MS

# Chromium's own toolbar is made of web pages, which cost each test more CPU than the panel's page does.
LIGHT = [
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--disable-features=InitialWebUI,WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIReloadButton,"
    "SpareRendererForSitePerProcess",
]


@pytest.fixture
def watcher(tmp_path):
    """A second box for the panel, so that it outlives the project's processes."""
    (tmp_path / "watcher").mkdir()
    made = Box(tmp_path / "watcher")
    yield made
    made.close()


@pytest.fixture(scope="module")
def browser():
    need_programs("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=LIGHT)


@pytest.fixture
def page(browser):
    """Fails the test on a script error, a breach of the page's policy, or a request to another machine."""
    context, faults = browser.new_context(), []
    context.set_default_timeout(PATIENCE_MS)
    page = context.new_page()
    page.on("pageerror", faults.append)
    page.on("console", lambda message: "Security Policy" in message.text and faults.append(message.text))
    page.on("request", lambda request: "://127.0.0.1:" in request.url or faults.append(request.url))
    yield page
    context.close()
    assert faults == []
