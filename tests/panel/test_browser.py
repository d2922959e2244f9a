"""The page in real Chromium."""

import os
import re
import signal
import socket

import pytest
from playwright.sync_api import expect

from relight.state import events
from support import free_port, need_programs, wait_for
from support.browser import button, headline, open_tab
from support.panel import Panel
from support.sandbox import Sandbox

WEB = '[project]\nname = "shop"\n[service.web]\ncommand = "touch out; exec tail -f out"\n'
TABS = ["Overview", "Logs", "Context", "Notebook", "Journal", "Review"]
MARKUP = "<img src=x onerror=document.title=1><b>bold</b>"
NGINX = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
  access_log off;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server {{
    listen 127.0.0.1:{port};
    location /agents/shop/ {{
      proxy_pass http://127.0.0.1:{panel}/;
      proxy_set_header Host $http_host;
      proxy_set_header X-Forwarded-For $remote_addr;
    }}
  }}
}}
"""


def test_from_outside_through_a_restart_running_orphan_resumed(box, watcher, page):
    box.write("relight.toml", WEB + '[job.train]\ncommand = "sleep 600"\n')
    web, lives = page.get_by_role("row", name="web"), page.get_by_role("list", name="Lives")
    with Sandbox(box, installed=True, boot_id="same") as life:
        life("up", "web", "train")
        events.record(box.project, events.event("compaction", "the context was compacted"))
        page.goto(Panel(watcher, box.root).url)
        expect(headline(page)).to_have_text("All services are running")
        expect(web).to_contain_text("running")
    expect(headline(page)).to_contain_text("Orphan")
    expect(web).to_contain_text("orphan")
    expect(page).to_have_title("shop: Orphan: the supervisor is gone (and 1 more) · relight")
    expect(button(page, "Resume")).to_have_count(0)
    with Sandbox(box, boot_id="same") as life:
        life("boot")
        expect(headline(page)).to_have_text("train was interrupted")
        expect(web).to_contain_text("running")
        expect(lives.get_by_role("listitem")).to_contain_text(["Life 1", "down", "Life 2"])
        expect(lives.get_by_role("img", name="Compaction")).to_have_count(1)
        expect(page.get_by_role("region", name="Needs you")).to_contain_text("train was interrupted")
        restarts = page.get_by_role("region", name="Restarts")
        expect(restarts.get_by_role("listitem")).to_contain_text(["Not started again: train", "again: web"])
        open_tab(page, "Context")
        expect(page.get_by_role("region", name="The latest context")).to_contain_text("train")


def test_a_page_left_open_says_that_it_lost_its_panel_and_comes_back(box, page):
    box.write("relight.toml", WEB)
    box("up")
    port = free_port()
    box("run", "panel", "--ready-port", port, "--", "sh", ".relight/relight", "panel", "--port", port)
    page.goto(re.search(r"http://\S+", box("logs", "panel").stdout)[0])
    expect(headline(page)).to_have_text("All services are running")
    assert "token" not in page.url
    box.close()
    expect(page.locator("#offline")).to_contain_text("Connection lost")
    expect(headline(page)).to_contain_text("Last seen")
    expect(button(page, "Stop web")).to_be_disabled()
    box("ensure")
    expect(headline(page)).to_have_text("All services are running")
    expect(page.locator("#offline")).to_be_empty()


def test_resume_and_stop_by_keyboard_alone(box, page):
    box.write("relight.toml", WEB)
    box("up")
    before = box.json("status")
    page.goto(Panel(box).url)
    os.kill(before["supervisor"]["pid"], signal.SIGKILL)

    def tab_to(name):
        expect(button(page, name)).to_be_enabled()
        for _ in range(40):
            page.keyboard.press("Tab")
            if button(page, name).evaluate("element => element === document.activeElement"):
                return
        pytest.fail(f"the keyboard cannot reach {name}")

    tab_to("Resume")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("web adopted")
    assert box.json("status")["services"]["web"]["pid"] == before["services"]["web"]["pid"]
    tab_to("Stop web")
    page.keyboard.press("Enter")
    page.keyboard.press("Escape")
    with page.expect_response("**/api/overview?*"):
        pass
    expect(button(page, "Stop web")).to_be_focused()
    assert box.json("status")["services"]["web"]["state"] == "running"
    page.keyboard.press("Enter")
    tab_to("Stop")
    page.keyboard.press("Enter")
    expect(page.get_by_role("row", name="web")).to_contain_text("stopped")


def test_a_service_that_keeps_failing_is_named_and_can_be_stopped(box, page):
    box.write("relight.toml", WEB + '[service.api]\ncommand = "no-such-program"\n')
    box("up", code=1)
    page.goto(Panel(box).url)
    expect(headline(page)).to_have_text("api keeps crashing")
    expect(page.get_by_role("region", name="Needs you")).to_contain_text("Service api keeps crashing")
    button(page, "Stop api").click()
    button(page, "Stop").click()
    expect(headline(page)).to_have_text("All services are running")


def test_approve_and_reject(box, page):
    box("init")
    keep, drop = "The staging database listens on 5433.", "Invoices are rounded to whole cents."
    for text in (keep, drop):
        box("remember", text)
    page.goto(Panel(box).url)
    expect(page.get_by_role("region", name="Needs you")).to_contain_text("2 memories")
    open_tab(page, "Review")
    button(page, f"Approve {keep}").click()
    expect(button(page, f"Approve {keep}")).to_have_count(0)
    button(page, f"Reject {drop}").click()
    expect(page.get_by_role("main").get_by_text("Rejected")).to_be_visible()
    context = box("boot").stdout
    assert keep in context and drop not in context


def test_the_log_follows_until_the_reader_scrolls_away(box, page):
    box.write("relight.toml", WEB)
    box("up")
    page.goto(Panel(box).url)
    page.get_by_role("link", name="Logs of web").click()
    log = page.get_by_role("log")

    def print_lines(word, count=100):
        with open(box.root / "out", "a") as out:
            out.writelines(f"{word} {number}\n" for number in range(count))

    print_lines("first")
    print_lines("second")
    expect(log).to_contain_text("second 99")
    assert log.evaluate("box => box.scrollTop > 0 && box.scrollHeight - box.scrollTop - box.clientHeight < 2")
    log.evaluate("box => box.scrollTo(0, 40)")
    read = log.text_content()
    print_lines("third", 600)  # more than the page holds, so all that was read would slide away
    expect(page.get_by_role("button", name="Show the latest")).to_be_visible()
    assert (log.evaluate("box => box.scrollTop"), log.text_content()) == (40, read)
    page.get_by_role("button", name="Show the latest").click()
    expect(log).to_contain_text("third 599")


def test_what_an_agent_wrote_stays_text_and_fits_a_phone(box, page):
    text = f"{MARKUP} {'unbroken' * 20}"
    box.write("relight.toml", f'[project]\nname = "{MARKUP}"\n')
    box.write("notebook/CURRENT_STATE.md", f"## Now\n- [ ] {text}\n")
    box("run", "w" * 64, "--", "sh", "-c", f"echo '{text}'; sleep 600")
    box("remember", text)
    box("journal", "add", text)
    box("boot")
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(Panel(box).url)
    for tab in TABS:
        open_tab(page, tab)
        expect(page.get_by_role("main")).to_contain_text(MARKUP)
        assert page.locator("main img, main b, nav img").count() == 0, tab
        assert page.evaluate("document.documentElement.scrollWidth") == 360, tab


def test_an_empty_project_says_what_to_do_in_either_theme(box, page):
    box.write("relight.toml", "")
    page.emulate_media(color_scheme="dark")
    page.goto(Panel(box).url)
    expect(headline(page)).to_have_text("Nothing has run yet")
    advice = ["No services yet", "No logs yet", "No context yet", "No notebook yet", "is empty", "Nothing to"]
    for tab, words in zip(TABS, advice, strict=True):
        open_tab(page, tab)
        expect(page.get_by_role("main")).to_contain_text(words)
    expect(page.locator("body")).to_have_css("background-color", "rgb(18, 19, 21)")
    button(page, "Switch to the light theme").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 245, 242)")
    expect(page.get_by_text("Nothing to review")).to_be_visible()


def test_signing_in_and_switching_projects_behind_nginx(box, watcher, page):
    need_programs("/usr/sbin/nginx")
    box.write("relight.toml", WEB)
    box("up")
    watcher.write("relight.toml", '[project]\nname = "idle"\n')
    panel, port = Panel(watcher, watcher.root, box.root), free_port()
    config = watcher.write("nginx.conf", NGINX.format(port=port, panel=panel.port))
    watcher.start(["/usr/sbin/nginx", "-p", watcher.root, "-c", config, "-e", "stderr"])

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_for(listens)
    page.goto(f"http://127.0.0.1:{port}/agents/shop/")
    page.get_by_label("Link or token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_text("That token is not this panel's")).to_be_visible()
    page.get_by_label("Link or token").fill(panel.url)
    page.keyboard.press("Enter")
    expect(headline(page)).to_have_text("No trouble in 2 projects")
    page.get_by_role("navigation", name="Projects").get_by_role("link", name="shop").click()
    first = box.json("status")["services"]["web"]["pid"]
    button(page, "Restart web").click()
    button(page, "Restart").click()
    wait_for(lambda: box.json("status")["services"]["web"]["pid"] not in (first, None))
