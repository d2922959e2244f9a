"""[notify]: the pushed heartbeat and the command, against a real supervisor and a server on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from relight.state import events
from support import free_port, wait_for
from support.sandbox import Sandbox

WEB = '[service.web]\ncommand = "exec sleep 600 # private"\n'
RECORD = (
    """command = 'echo "$RELIGHT_EVENT|$RELIGHT_PROJECT_NAME|$RELIGHT_NAME|$RELIGHT_MESSAGE" >> told'\n"""
)


@pytest.fixture
def receiver():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            server.received.append({"path": self.path, "login": self.headers["authorization"], "body": body})
            server.may_answer.wait()
            self.send_response(server.code)
            self.end_headers()

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.received, server.code, server.may_answer = [], 200, threading.Event()
    server.may_answer.set()
    server.address = f"127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=[0.02]).start()
    yield server
    server.may_answer.set()
    server.shutdown()
    server.server_close()


def troubles(box):
    return [event["text"] for event in events.read_all(box.project) if event["kind"] == "trouble"]


def test_the_heartbeat_is_pushed_with_names_and_states_only(box, receiver):
    box.write(".env", f"PING=http://me:p%40ss@{receiver.address}/ping/é\n")
    box.write("relight.toml", WEB + '[notify]\nurl = "${PING}"\nevery = "1s"\nenv_file = ".env"\n')
    box("up")
    push = wait_for(lambda: next((one for one in receiver.received if one["body"]["healthy"]), None))
    assert (push["path"], push["login"]) == ("/ping/%C3%A9", "Basic bWU6cEBzcw==")
    del push["body"]["time"]
    assert push["body"] == {
        "project": "project",
        "healthy": True,
        "life": 1,
        "services": {"web": "running"},
        "jobs": {},
    }


def test_an_outage_is_one_event_that_hides_the_url(box, receiver):
    receiver.code = 500
    box.write("relight.toml", WEB + f'[notify]\nurl = "http://{receiver.address}/private"\nevery = 1\n')
    box("up")
    wait_for(lambda: len(receiver.received) >= 3)
    assert troubles(box) == ["the heartbeat did not reach [notify] url: the server answered 500"]


def test_a_server_and_a_command_that_hang_do_not_hold_the_supervisor(box, receiver):
    receiver.may_answer.clear()
    hanging = f'url = "http://{receiver.address}/"\nevery = "1h"\ncommand = "touch told; sleep 600"\n'
    box.write("relight.toml", WEB + f'[job.bad]\ncommand = "exit 3"\n[notify]\n{hanging}timeout = "1h"\n')
    box("up", "web", "bad", code=None)
    wait_for(lambda: receiver.received and (box.root / "told").exists())
    before = box.json("status")
    box("restart", "web")
    after = box.json("status")
    assert after["services"]["web"]["pid"] != before["services"]["web"]["pid"]
    assert after["supervisor"]["pid"] == before["supervisor"]["pid"]
    assert after["unmanaged"] == []


def test_a_crash_loop_is_told_once(box):
    box.write("relight.toml", f'[service.loop]\ncommand = "exit 3"\n[notify]\n{RECORD}')
    box("up", code=None)
    wait_for(lambda: box.json("status")["services"]["loop"]["restarts"] >= 3 and box.read("told"))
    (line,) = box.read("told").splitlines()
    assert line.startswith("failure|project|loop|") and "3" in line


def test_a_restart_is_told_once_and_a_first_start_is_not(box):
    box.write("relight.toml", f'{WEB}[project]\nname = "$(touch run)"\n[notify]\non = "restart"\n{RECORD}')
    with Sandbox(box, installed=True) as life:
        life("up")
    with Sandbox(box) as life:
        life("ensure")
        wait_for(lambda: box.read("told"))
        life.run(["kill", "-KILL", life.json("status")["supervisor"]["pid"]])
        life("restart", "web")
        wait_for(lambda: not any("notify_delivery" in line for line in life.command_lines()))
    (line,) = box.read("told").splitlines()
    assert line.startswith("restart|$(touch run)||life 2 began")
    assert not (box.root / "run").exists()


@pytest.mark.parametrize(
    ("settings", "trouble"),
    [
        ('command = "echo no mail server >&2; exit 9"', "exited with 9: no mail server"),
        ('command = "sleep 600"\ntimeout = 1', "was stopped after 1 s"),
        ('command = ["/no/such/program"]', "could not start"),
        ('url = "${UNSET}"', "variable is not set"),
        ('url = "http://127.0.0.1:{port}/"', "Connection refused"),
    ],
)
def test_a_delivery_that_fails_becomes_an_event(box, settings, trouble):
    settings = settings.replace("{port}", str(free_port()))
    box.write("relight.toml", f'{WEB}[job.bad]\ncommand = "exit 1"\n[notify]\n{settings}\n')
    box("up", "web", "bad", code=None)
    assert trouble in wait_for(lambda: troubles(box))[0]


@pytest.mark.parametrize(
    ("setting", "problem"),
    [
        ('url = "file:///tmp/x"', "http or https"),
        ('every = "30s"', "no effect without url"),
        ('on = "restrat"', "did you mean 'restart'"),
        ("timeout = 0", "shorter than a second"),
    ],
)
def test_a_bad_setting_names_its_line(box, setting, problem):
    box.write("relight.toml", f"[notify]\n{setting}\n")
    message = box("up", code=2).stderr
    assert "relight.toml:2" in message and problem in message
