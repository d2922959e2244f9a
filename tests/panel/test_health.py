"""/healthz, /metrics and /api/status through what can happen to a project."""

import os
import shutil
import signal

from support import free_port, wait_for
from support.panel import FarPanel, Panel
from support.sandbox import Sandbox

WEB = '[service.web]\ncommand = "sleep 600"\n'


def health(panel, **parameters):
    answer = panel.ask("/healthz", token=False, **parameters)
    return answer.code, *((one["supervisor"], one["down"]) for one in answer.json["projects"].values())


def test_healthz_is_503_unless_the_supervisor_and_every_wanted_service_run(box):
    box.write("relight.toml", WEB + '[service.bad]\ncommand = "exit 1"\n')
    panel = Panel(box)
    assert health(panel) == (503, ("stopped", []))
    box("up", code=1)
    assert health(panel) == (503, ("alive", ["bad"]))
    box("down", "bad")
    assert health(panel) == (200, ("alive", []))
    assert panel.metric("relight_service_wanted", name="bad") == [0]
    os.kill(box.json("status")["supervisor"]["pid"], signal.SIGKILL)
    wait_for(lambda: health(panel)[1][0] == "orphan")
    assert health(panel)[0] == 503
    assert panel.metric("relight_supervisor_state", state="orphan") == [1]


def test_api_status_is_status_json(box):
    box.write("relight.toml", WEB)
    box("up")
    panel = Panel(box)
    printed, served = box.json("status"), panel.read("status")
    for status in (printed, served):
        assert status["supervisor"].pop("heartbeat_age") < 15
    assert served["supervisor"] == printed["supervisor"]
    assert served["services"] == printed["services"]
    assert served.keys() == printed.keys() == panel.read("status", token=False).keys()


def test_cpu_memory_and_ports_cover_a_services_children(box):
    port = free_port()
    hog = (
        f"import socket, time; kept = b'x' * (64 << 20), socket.create_server(('127.0.0.1', {port}))\n"
        "while 1: time.sleep(0.1); sum(range(10**5))"
    )
    box.write("hog.py", hog)
    box.write("relight.toml", f'[service.hog]\ncommand = "python hog.py; :"\nready = {{ port = {port} }}\n')
    box("up")
    panel = Panel(box)
    assert 64 << 20 < panel.metric("relight_unit_memory_bytes", name="hog")[0] < 128 << 20
    before = panel.metric("relight_unit_cpu_seconds_total", name="hog")
    panel.until(lambda: panel.metric("relight_unit_cpu_seconds_total", name="hog") > before)
    assert panel.read("overview")["units"][0]["usage"]["ports"] == [port]


def test_one_bad_project_hides_no_other(box, watcher):
    watcher.write("relight.toml", WEB + '[project]\nname = "good"\n')
    watcher("up")
    box.write("relight.toml", '[project]\nname = "b\\"a\\nd"\n')
    box.write(".relight/plan.json", '{"format": 99}')
    panel = Panel(watcher, watcher.root, box.root)
    assert health(panel) == (503, ("alive", []), ("unreadable", []))
    assert health(panel, project="good") == (200, ("alive", []))
    assert panel.ask("/healthz", project="nobody").code == 404
    assert panel.metric("relight_readable", project='b"a\nd') == [0]
    assert "upgrade relight" in panel.ask("/api/overview", project='b"a\nd').json["error"]
    assert str(box.root) not in panel.ask("/api/status", project='b"a\nd', token=False).text
    shutil.rmtree(box.root)
    assert "mount gone" in panel.ask("/api/overview", project='b"a\nd').json["error"]


def test_a_mount_that_hangs_silences_no_other_project(box, watcher):
    watcher.write("relight.toml", WEB)
    watcher("up")
    box.write("relight.toml", '[project]\nname = "remote"\n')
    panel = FarPanel(watcher, box.root, watcher.root)
    panel.file_server.suspend()
    for _ in range(60):  # more than the server has threads
        assert health(panel) == (503, ("unreadable", []), ("alive", []))
    panel.file_server.resume()
    panel.until(lambda: health(panel) == (503, ("stopped", []), ("alive", [])))


def test_a_mount_that_hangs_from_the_start_is_shown_under_its_folders_name(box, watcher):
    box.write("relight.toml", "")
    panel = FarPanel(watcher, box.root, hangs=True)
    hung = {"name": "home", "verdict": {"level": "error", "headline": "Its mount does not answer"}}
    assert panel.read("projects")["projects"] == [hung]
    panel.file_server.resume()
    panel.until(lambda: health(panel) == (503, ("stopped", [])))


def test_namesakes_keep_their_labels_in_any_order(box, watcher):
    for each in (box, watcher):
        each.write("relight.toml", "")
    orders = [(box.root, watcher.root), (watcher.root, box.root, box.root)]
    first, second = (
        [one["name"] for one in Panel(box, *roots).read("projects")["projects"]] for roots in orders
    )
    assert len(set(first)) == 2 and first == second[::-1]


def test_the_panel_comes_back_from_the_mount_with_its_token(box):
    box.write("relight.toml", "")
    box.write("notebook/CURRENT_STATE.md", "# Now\n- [ ] **ship it**\n")
    fetch = "import sys, urllib.request as u; print(u.urlopen(sys.argv[1]).read().decode())"
    with Sandbox(box, installed=True) as life:
        life("run", "panel", "--ready-port", "7077", "--", "sh", ".relight/relight", "panel")
        link = next(word for word in life("logs", "panel").stdout.split() if "?token=" in word)
    with Sandbox(box) as life:
        life("ensure")
        life("wait", "panel")

        def get(path):
            return life.run(["python3", "-c", fetch, link.replace("/?", f"/{path}?")]).stdout

        assert "<title>relight</title>" in get("")
        assert "<strong>ship it</strong>" in get("api/notebook")
        assert 'relight_life_number{project="mnt"} 2.0' in get("metrics")
