"""The morning after: an agent, what a restart took and what came back, seen from outside the sandbox."""

from contextlib import closing

from playwright.sync_api import expect

from support import overlay, unavailable, wait_for
from support.browser import headline, open_tab
from support.panel import Panel
from support.played import RELIGHT, Stage

SERVE = """nohup python3 -m http.server 8123 >/dev/null 2>&1 &
until (: </dev/tcp/127.0.0.1/8123); do sleep 0.1; done"""


def test_what_came_back_what_is_at_risk_and_a_restore_that_failed(watcher, page, tmp_path):
    if not overlay.is_possible():
        unavailable("needs root and overlayfs")
    (tmp_path / "work").mkdir(0o755)
    with closing(Stage(tmp_path / "work")) as stage:
        agent = stage.restart()
        agent.must(SERVE)
        agent.must("echo 1 > /tmp/migrate.py; head -c 1M /dev/urandom > /opt/hit; echo x > ~/.netrc")
        agent.must(f"{RELIGHT} keep")
        panel = Panel(watcher, stage.folder)
        page.goto(panel.url)
        open_tab(page, "Kept")
        for card, words in (
            ("Kept", "/tmp/migrate.py"),
            ("A restart would take", "relight keep /root/.netrc"),
            ("Started by hand", "(port 8123) comes back"),
        ):
            expect(page.get_by_role("region", name=card, exact=True)).to_contain_text(words)
        assert panel.metric("relight_restore_failures") == [0]
        stage.close()
        pack = max(stage.folder.glob(".relight-keep/kept/store/*.gz"), key=lambda path: path.stat().st_size)
        with pack.open("r+b") as file:
            file.seek(500_000)
            file.write(b"damage")
        stage.restart()
        stage.await_restored()
        past = page.get_by_role("region", name="Past restarts")
        for words in (
            "/opt/hit, because its copy is damaged",
            " s: /tmp/migrate.py",
            "Started again: python3",
        ):
            expect(past).to_contain_text(words)
        open_tab(page, "Overview")
        expect(headline(page)).to_have_text("Keeping has failed")
        assert panel.metric("relight_restore_failures") == [1]
        assert panel.metric("relight_keep_state", state="failed") == [1]


def test_an_agent_shows_its_last_activity_and_resumes_and_then_that_it_has_stalled(box, page):
    box("init")
    loop = ["sh", "-c", "echo Laying stones; sleep 600"]
    box("run", "night", "--agent", "--resume", "echo Going on; sleep 600", "--", *loop)
    wait_for(lambda: box.json("status")["jobs"]["night"]["agent"]["activity"])
    box.close()
    box("ensure")
    panel = Panel(box)
    page.goto(panel.url)
    agents = page.get_by_role("region", name="Agents")
    for words in ("working", "ago: Going on", "1 resume"):
        expect(agents).to_contain_text(words)
    assert panel.metric("relight_agent_stalled") == [0] and panel.metric("relight_agent_resumes_total") == [1]
    box("run", "mute", "--agent", "--stall-after", "1s", "--resume", "sleep 600", "--", "sleep", "600")
    expect(headline(page)).to_have_text("mute has stalled")
    panel.until(lambda: panel.metric("relight_agent_stalled", name="mute") == [1])
