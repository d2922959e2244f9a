"""Finding things on the panel's page."""

from playwright.sync_api import expect

PATIENCE_MS = 90_000  # On a busy machine the page asks only every 15 s.
expect.set_options(timeout=PATIENCE_MS)


def headline(page):
    return page.get_by_role("heading", level=1)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def open_tab(page, name):
    page.get_by_role("navigation", name="Views").get_by_role("link", name=name).click()
    expect(page.locator("main .card").first).to_be_visible()
