"""What the page is told, and what its buttons do."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor

from relight.boot.clients.hooks.records import save_delivery
from relight.panel.overview import timeline
from support import is_running, wait_for
from support.panel import Panel
from support.sandbox import Sandbox

WEB = '[service.web]\ncommand = "sleep 600"\n'
VIEWS = ["projects", "overview", "kept", "logs", "context", "notebook", "journal", "review", "status"]


def life(number, started, last_heartbeat):
    return {"number": number, "started": started, "last_heartbeat": last_heartbeat, "evidence": []}


def test_the_timeline_places_compactions_and_measures_downtime():
    rows = timeline(
        [life(4, 100, 200), life(5, 260, None), life(6, 400, 450), life(7, 440, 500)], [50, 150, 300]
    )
    assert [(row["ended"], row["downtime"], row["compactions"]) for row in rows] == [
        (200, None, [150]),
        (300, 60, [300]),
        (450, 100, []),
        (500, 0, []),
    ]


def test_looking_changes_no_file(box, watcher):
    box("init")
    box("run", "web", "--", "sleep", "600")
    box("remember", "The staging database listens on 5433.")
    box("journal", "add", "Chose Postgres.")
    box("boot")
    box.close()

    def snapshot():
        return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in box.root.rglob("*")}

    before = snapshot()
    panel = Panel(watcher, box.root, env={"RELIGHT_PANEL_TOKEN": "0123456789abcdef"})
    for view in VIEWS:
        panel.read(view)
    assert panel.metric("relight_supervisor_state", state="orphan") == [1]
    assert snapshot() == before
    assert len(watcher.processes()) == 1


def test_a_broken_file_is_named_at_every_door_and_hides_nothing_else(box):
    box.write("relight.toml", WEB)
    box("up")
    box.write("relight.toml", WEB + "oops\n")
    box.write("notebook/CURRENT_STATE.md", b"\0\0")
    box.write("notebook/HANDOVER.md", "## Next\n- [ ] Ship the checkout\n")
    panel = Panel(box)
    overview = panel.read("overview")
    assert [unit["state"] for unit in overview["units"]] == ["running"]
    assert [item["text"] for item in overview["work"]] == ["Ship the checkout"]
    assert "CURRENT_STATE.md" in overview["problems"][0]

    def every_door_says(headline, cause):
        overview = panel.read("overview")
        assert overview["verdict"] == {"level": "warning", "headline": headline}
        assert (
            cause in overview["findings"][0]["text"]
            and cause not in panel.ask("/api/status", token=False).text
        )
        assert f"Status: {headline}." in box("boot").stdout
        assert headline in box("status", "--all", ".", code=1).stdout

    every_door_says("relight.toml is broken", "relight.toml:3")
    assert box("status", code=0).stdout.count("relight.toml:3") == 1
    assert "relight.toml is broken" in box("boot", "--all", ".", code=1).stdout
    box.write("relight.toml", WEB)
    for name in ("plan.json", "plan.json.spare"):
        box.write(f".relight/{name}", "{")
    panel.until(lambda: len(panel.read("status")["supervisor"]["trouble"]) > 1)  # The supervisor's word too.
    every_door_says("The plan is damaged", "plan.json")


def test_the_overview_has_the_objective_and_the_unfinished_work_held_up_first(box):
    box("init")
    for section in ("objectives", "pending", "completed", "waiting", "blocked", "decisions"):
        box("state", "add", section, f"An item under {section}")
    overview = Panel(box).read("overview")
    assert overview["objectives"] == ["An item under objectives"]
    assert [item["status"] for item in overview["work"]] == ["blocked", "waiting", "open"]


def test_logs_read_as_on_a_terminal_and_hold_no_secret(box):
    box.write("out", b"\x1b[31mred\x1b[0m\n10%\r99%\nbad \xff byte\nAPI_KEY=abc123def456\n")
    box.write("relight.toml", '[service.web]\ncommand = "cat out; sleep 600 # --password=abc123def456"\n')
    box.write("notebook/CURRENT_STATE.md", "## Now\n- [ ] Rotate API_KEY=abc123def456\n")
    box("up")
    panel = Panel(box)
    expected = ["red", "99%", "bad \ufffd byte", "API_KEY=[redacted]"]
    wait_for(lambda: panel.read("logs", name="web")["lines"][1:] == expected)
    assert "abc123def456" not in json.dumps([panel.read(view) for view in VIEWS])


def test_an_edit_shows_at_once_however_the_file_was_saved(box):
    box.write("relight.toml", "")
    panel = Panel(box)
    for word, encoding in (("één", "utf-8-sig"), ("twéé", "utf-16"), ("drié", "cp1252")):
        box.write("notebook/CURRENT_STATE.md", f"# Now\r\n- [ ] {word}\r\n".encode(encoding))
        assert (
            panel.read("notebook")["html"] == f'<h1>Now</h1>\n<ul>\n<li class="task">☐ {word}</li>\n</ul>\n'
        )
        assert [item["text"] for item in panel.read("overview")["work"]] == [word]


def test_the_context_is_the_text_that_boot_printed(box):
    box("init")
    box("state", "add", "Now", "Ship the checkout")
    printed = box.json("boot", "--budget", "3000")["context"]
    shown = Panel(box).read("context")
    assert shown["text"].strip() == printed.strip()
    spending = shown["spending"]
    assert spending["budget"] == 3000
    assert sum(spending["spent"].values()) == spending["used"] == len(printed.encode())


def test_stop_and_restart(box):
    box.write("relight.toml", WEB)
    box("up")
    panel, first = Panel(box), box.json("status")["services"]["web"]["pid"]
    assert panel.act("restart", name="web").code == 200
    second = box.json("status")["services"]["web"]["pid"]
    assert is_running(second) and not is_running(first)
    assert [panel.act("stop", name=name).code for name in ("", "nobody")] == [400, 400]
    assert panel.act("explode", name="web").code == 400
    assert is_running(second)
    assert panel.act("stop", name="web").code == 200
    assert not is_running(second)
    assert panel.act("restart", name="web").code == 200
    assert box.json("status")["services"]["web"]["state"] == "running"


def test_read_only_refuses_every_action(box):
    box.write("relight.toml", WEB)
    box("up")
    panel = Panel(box, "--read-only")
    actions = ("resume", "restart", "stop", "approve", "reject")
    assert {panel.act(action, name="web").code for action in actions} == {403}


def test_from_outside_it_steers_a_live_sandbox_and_starts_nothing_for_a_dead_one(box, watcher):
    box.write("relight.toml", WEB)
    with Sandbox(box, installed=True, boot_id="same") as inside:
        inside("up")
        panel, first = Panel(watcher, box.root), inside.json("status")["services"]["web"]["pid"]
        assert panel.act("restart", name="web").code == 200
        assert inside.json("status")["services"]["web"]["pid"] != first
        assert panel.read("overview")["units"][0]["usage"] is None
        assert not (box.root / ".relight/panel.json").exists()
    assert panel.read("overview")["supervisor"]["state"] == "orphan"
    for refused in (panel.act("resume"), panel.act("restart", name="web")):
        assert refused.code == 409 and "outside the sandbox" in refused.json["error"]
    assert len(watcher.processes()) == 1


def test_an_action_on_what_has_changed_since_is_refused(box):
    box.write("relight.toml", WEB + '[step.tools]\ncommand = "echo x >> ran"\n')
    box("up")
    memory = box.json("remember", "The staging database listens on 5433.")["id"]
    panel = Panel(box)
    seen = {unit["name"]: unit["seen"] for unit in panel.read("overview")["units"]}
    (candidate,) = panel.read("review")["candidates"]
    for name in ("web", "tools"):
        with ThreadPoolExecutor() as tabs:
            answers = [tabs.submit(panel.act, "restart", name=name, seen=seen[name]) for _ in range(3)]
        assert sorted(answer.result().code for answer in answers) == [200, 409, 409]
    assert box.read("ran") == "x\nx\n"
    assert "changed since you looked" in panel.act("stop", name="web", seen=seen["web"]).json["error"]
    assert "nothing to continue" in panel.act("continue", name="tools").json["error"]
    (file,) = box.root.rglob(f"{memory}.md")
    file.write_text(file.read_text().replace("5433", "22"))
    assert "Read it again" in panel.act("approve", name=memory, seen=candidate["seen"]).json["error"]
    box("review", "reject", memory)
    assert "already been decided" in panel.act("approve", name=memory, seen=candidate["seen"]).json["error"]
    assert [panel.act("undo", name=number).code for number in ("", "-1", "99")] == [400] * 3


def test_the_newer_context_is_shown_first(box):
    box("init")
    save_delivery(box.project, "claude", "SessionStart", "The older text")
    os.utime(box.write(".relight/BOOT.md", "The newer text"), (time.time() + 1,) * 2)
    panel = Panel(box)
    assert panel.read("context")["text"] == "The newer text"
    os.utime(box.root / ".relight/BOOT.md", (1, 1))
    assert panel.read("context")["name"] == "Delivered"


def test_a_service_that_keeps_crashing_is_in_the_metrics_and_can_be_stopped(box):
    box.write("relight.toml", '[service.api]\ncommand = "sleep 1.1; exit 7"\n')
    box("up", "--timeout", "0", code=None)
    panel = Panel(box)
    panel.until(lambda: panel.metric("relight_service_loop_restarts", name="api") >= [3])
    crashing = {"level": "error", "headline": "api keeps crashing"}
    (api,) = panel.until(lambda: (seen := panel.read("overview"))["verdict"] == crashing and seen["units"])
    panel.until(lambda: panel.read("overview")["units"][0]["restarts"] > api["restarts"])
    assert panel.act("stop", name="api", seen=api["seen"]).code == 200
