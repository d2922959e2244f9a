"""Who gets in: the token, Host and Origin, other addresses and proxies."""

import os
import signal
import socket
import stat

import pytest

from support import Box
from support.panel import Panel

OPEN = ["/healthz", "/metrics", "/api/status"]
VIEWS = ["projects", "overview", "logs", "context", "notebook", "journal", "review"]
SERVICE = """
[service.web]
command = "echo private-output; exec sleep 600 # private-command"
env = { FLAVOUR = "private-value" }
[job.broken]
command = ["/private-path/missing"]
"""


@pytest.fixture(scope="module")
def panel(tmp_path_factory):
    box = Box(tmp_path_factory.mktemp("access"))
    try:
        box.write("relight.toml", SERVICE)
        box.write("notebook/CURRENT_STATE.md", "## Now\n- [ ] private-note\n")
        box("up")
        box("up", "broken", code=None)
        yield Panel(box, "--allow-host", "https://Panel.Example.invalid:8443/")
    finally:
        box.close()


@pytest.fixture
def empty(box):
    box.write("relight.toml", "")
    return box


@pytest.mark.parametrize("path", OPEN)
def test_the_open_routes_hold_names_and_numbers_only(panel, path):
    answer = panel.ask(path, token=False)
    assert answer.code == 200
    assert "project" in answer.text or "web" in answer.text
    assert "private" not in answer.text


@pytest.mark.parametrize("view", VIEWS)
def test_every_view_needs_the_token(panel, view):
    assert panel.ask(f"/api/{view}", token=False).code == 401
    assert panel.ask(f"/api/{view}").code == 200


def test_the_page_without_a_token_is_an_empty_shell(panel):
    refused, served = panel.ask("/", token=False), panel.ask(f"/?token={panel.token}", token=False)
    assert (refused.code, served.code) == (401, 200)
    assert refused.text == served.text
    assert "default-src 'none'" in served.headers["content-security-policy"]
    assert served.headers["set-cookie"] is None


@pytest.mark.parametrize(
    "wrong", ["", "Bearer", "Bearer wrong", "Bearer é", "Basic {token}", "Bearer {token}x"]
)
def test_a_wrong_token_is_refused(panel, wrong):
    assert panel.ask("/api/overview", headers={"Authorization": wrong.format(token=panel.token)}).code == 401


def test_an_action_takes_the_token_from_a_header_only(panel):
    assert panel.act("stop", name="web", token=False).code == 401
    assert (
        panel.ask(f"/api/actions/stop?name=web&token={panel.token}", method="POST", token=False).code == 401
    )
    assert panel.ask("/api/actions/stop", name="web").code == 405
    assert panel.read("status")["services"]["web"]["state"] == "running"


@pytest.mark.parametrize(
    ("host", "code"),
    [
        ("localhost:1234", 200),
        ("[::1]:1234", 200),
        ("panel.example.invalid", 200),
        ("other.invalid", 403),
        ("localhost.other.invalid", 403),
        ("[broken", 403),
        ("", 403),
    ],
)
def test_the_host_is_checked_even_with_the_token(panel, host, code):
    assert panel.ask("/healthz", headers={"Host": host}).code == code


@pytest.mark.parametrize("origin", ["https://other.invalid", "null", "http://127.0.0.1:1", "http://[x"])
def test_another_origin_is_refused(panel, origin):
    assert panel.act("stop", name="web", headers={"Origin": origin}).code == 403
    assert panel.ask("/api/status", token=False, headers={"Origin": origin}).code == 403


@pytest.mark.parametrize("header", [{"X-Forwarded-For": "192.0.2.1"}, {"Host": "panel.example.invalid"}])
def test_what_comes_through_a_proxy_is_not_loopback(panel, header):
    assert [panel.ask(path, token=False, headers=header).code for path in OPEN] == [401] * 3
    assert [panel.ask(path, headers=header).code for path in OPEN] == [200] * 3


@pytest.mark.parametrize("view", ["logs", "notebook"])
@pytest.mark.parametrize("name", ["../../relight.toml", "relight.toml", ".relight/panel.json", "\0"])
def test_a_request_cannot_name_a_path(panel, view, name):
    assert panel.ask(f"/api/{view}", name=name).code == 400


def test_on_another_address_everything_needs_the_token(empty):
    panel = Panel(empty, "--host", "0.0.0.0")
    assert [panel.ask(path, token=False).code for path in OPEN] == [401] * 3
    assert panel.ask("/metrics").code == 200


def test_a_prefix_may_be_left_on_or_taken_off(empty):
    panel = Panel(empty, "--prefix", "agents/one/")
    assert "/agents/one/?token=" in panel.url
    paths = ["/agents/one", "/agents/one/", "/agents/one/api/overview", "/api/overview", "/agents/only"]
    assert [panel.ask(path).code for path in paths] == [200, 200, 200, 200, 404]


def test_the_token_is_kept_until_others_could_have_read_it(empty):
    empty("run", "web", "--", "sleep", "600")
    first = Panel(empty).token
    stored = empty.root / ".relight/panel.json"
    assert stat.S_IMODE(stored.stat().st_mode) == 0o600
    assert Panel(empty).token == first
    stored.chmod(0o644)
    assert Panel(empty).token != first


def test_the_token_for_several_projects_is_stored_in_none(empty, watcher):
    empty("run", "web", "--", "sleep", "600")
    watcher.write("relight.toml", "")
    Panel(empty, empty.root, watcher.root)
    assert not (empty.root / ".relight/panel.json").exists()
    assert os.listdir(watcher.root) == ["relight.toml"]


def test_a_token_of_ones_own(empty):
    panel = Panel(empty, env={"RELIGHT_PANEL_TOKEN": "a+b/c=d&e#f%g0123456\n"})
    assert panel.token == "a+b/c=d&e#f%g0123456"
    assert panel.ask("/api/overview").code == 200
    assert "16 to 512" in empty("panel", env={"RELIGHT_PANEL_TOKEN": "short"}, code=2).stderr


def test_ctrl_c_ends_it_quietly(empty):
    panel = Panel(empty)
    panel.ask("/healthz")
    panel.process.send_signal(signal.SIGINT)
    assert panel.process.wait() == 0


def test_bad_options_say_what_to_do(empty):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in empty("panel", "--port", taken.getsockname()[1], code=1).stderr
    assert "--allow-host" in empty("panel", "--allow-host", "*", code=2).stderr
    assert "not an address" in empty("panel", "--host", "a" * 300, code=2).stderr
    assert "relight init" in empty("panel", empty.home, code=2).stderr
