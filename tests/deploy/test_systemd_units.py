"""The rendered units, as systemd's own checker reads them."""

import socket
import uuid

import pytest

from relight.supervisor.host import sdnotify
from support import need_programs

UNITS = ["relight-shop.service", "relight-shop-sleep.service", "relight-shop-sleep.timer"]


def project_at(box, folder, name="shop"):
    box.write(f"{folder}/relight.toml", f'[project]\nname = "{name}"\n')
    box.write(f"{folder}/.relight/relight", "")
    return box.root / folder


def render(box, root, *options, code=0):
    return box("-C", root, "systemd", "install", "--to", box.home / "units", *options, code=code)


@pytest.mark.parametrize("scope", ["--system", "--user"])
@pytest.mark.parametrize("folder", ["plain", "my shop 100%h", "a\"b'c\\d $HOME ${x};é"])
def test_systemd_reads_the_path_back_and_has_no_complaint(box, scope, folder):
    need_programs("systemd-analyze")
    root = project_at(box, folder)
    paths = render(box, root, scope).stdout.splitlines()
    assert paths == [str(box.home / "units" / unit) for unit in UNITS]
    verify, env = ["systemd-analyze", scope, "verify", *paths], {"XDG_RUNTIME_DIR": str(box.home)}
    assert "relight-shop" not in box.run(verify, env=env).stderr
    dump = box.run(verify, env=env | {"SYSTEMD_LOG_LEVEL": "debug"}).stdout
    assert f"RequiresMountsFor: {root} " in dump
    assert "Type: notify" in dump
    assert ("\tUser: " in dump) == (scope == "--system")


def test_a_name_cannot_add_a_line_to_a_unit(box):
    root = project_at(box, "one", name="x\\nExecStartPre=/bin/false\\\\")
    service = render(box, root).stdout.splitlines()[0]
    with open(service) as unit:
        lines = unit.read().splitlines()
    assert not any(line.startswith("ExecStartPre") or line.endswith("\\") for line in lines)


def test_a_path_that_no_unit_can_hold_is_refused(box):
    assert "cannot hold the path" in render(box, project_at(box, "two\nlines"), code=2).stderr


def test_another_projects_units_are_never_overwritten(box):
    first, second = project_at(box, "one"), project_at(box, "two")
    render(box, first)
    assert "--name" in render(box, second, code=2).stderr
    render(box, second, "--name", "other")
    render(box, first)
    assert "under another name" in render(box, first, "--name", "third", code=2).stderr
    assert str(first) in (box.home / "units" / UNITS[0]).read_text()


def test_what_is_missing_is_named(box):
    box.write("relight.toml", "")
    assert f"relight -C {box.root} up" in render(box, box.root, code=2).stderr
    assert "cannot name a unit" in render(box, project_at(box, "one"), "--name", "../x", code=2).stderr


@pytest.mark.parametrize("abstract", [False, True])
def test_sd_notify_never_waits_for_systemd(monkeypatch, tmp_path, abstract):
    address = f"@{uuid.uuid4()}" if abstract else str(tmp_path / "s")
    monkeypatch.setenv("NOTIFY_SOCKET", address)
    sdnotify.send("nobody listens")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(address.replace("@", "\0") if abstract else address)
        for _ in range(2000):  # far more than the socket queues
            sdnotify.send("WATCHDOG=1")
        assert systemd.recv(100) == b"WATCHDOG=1"
