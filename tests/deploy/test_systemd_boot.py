"""The units under a real systemd, booted by systemd-nspawn."""

import json
import os
import subprocess

import psutil
import pytest
from filelock import FileLock

from support import BARE_PATH, REPO, is_running, need_programs, wait_for
from support.rootfs import debian_rootfs

MOUNT = "/srv/my shop 100%h $HOME"
UNIT = "relight-shop.service"
PROJECT = """
[project]
name = "shop"
[service.db]
command = "trap 'echo db >> stopped; exit' TERM; sleep 600 & wait"
[service.web]
command = "trap 'echo web >> stopped; exit' TERM; env > web.env; sleep 600 & wait"
after = ["db"]
"""
_BOOT = """
mount -t tmpfs tmpfs /run
mkdir /run/machine
mount -t overlay overlay -o "lowerdir=$1,upperdir=$2/upper,workdir=$2/work" /run/machine
exec systemd-nspawn --quiet --boot --directory /run/machine --bind "$3" \
  --register=no --keep-unit --private-network --console=pipe
"""


class Machine:
    """A Debian whose disk lasts from one `boot` to the next, with the project at MOUNT."""

    def __init__(self, box):
        self.box, self.user = box, None
        for folder in ("upper", "work"):
            (box.home / folder).mkdir()

    def boot(self):
        arguments = [debian_rootfs(), self.box.home, f"{self.box.root}:{MOUNT}"]
        command = ["unshare", "--mount", "sh", "-ec", _BOOT, "sh", *arguments]
        self.nspawn = self.box.start(command, stdout=subprocess.DEVNULL, cwd="/")
        self.init = wait_for(self._find_init, what="systemd to start")
        booted = ("running", "degraded")
        wait_for(lambda: self.run("systemctl", "is-system-running", code=None).strip() in booted, timeout=90)

    def _find_init(self):
        assert self.nspawn.poll() is None, "systemd-nspawn ended"
        try:
            children = psutil.Process(self.nspawn.pid).children()
            return next((child for child in children if child.name() == "systemd"), None)
        except psutil.NoSuchProcess:
            return None

    def power_off(self):
        self.run("systemctl", "poweroff", code=None)
        self.nspawn.wait(60)

    def crash(self):
        if is_running(self.init.pid):
            self.init.kill()
        self.nspawn.wait(60)

    def run(self, *command, code=0, user=None):
        enter = ["nsenter", "--target", self.init.pid, "--mount", "--pid", "--net", "--uts", "--ipc"]
        variables = [f"PATH={BARE_PATH}:/usr/sbin"]
        if user:
            enter += ["--setuid", user, "--setgid", user]
            variables += ["HOME=/home/agent", f"XDG_RUNTIME_DIR=/run/user/{user}"]
        return self.box.run(
            [*enter, "env", "-i", "-C", MOUNT, *variables, *command], code=code, cwd="/"
        ).stdout

    def relight(self, *arguments, code=0):
        return self.run("sh", ".relight/relight", *arguments, code=code, user=self.user)

    def systemctl(self, *arguments):
        return self.run("systemctl", *(["--user"] if self.user else []), *arguments, user=self.user).strip()

    def give_project_to_user(self):
        self.run("useradd", "--create-home", "--uid", "1000", "agent")
        self.run("chown", "-R", "agent:", ".")

    def status(self):
        return json.loads(self.relight("status", "--json", code=None))

    def wait_until_supervised(self, *, other_than=None):
        """The services' PIDs, once they all run under the supervisor that is the unit's main process."""

        def services():
            status = self.status()
            supervisor, units = status["supervisor"], status["services"]
            return (
                supervisor["state"] == "alive"
                and supervisor["pid"] != other_than
                and str(supervisor["pid"]) == self.systemctl("show", "-P", "MainPID", UNIT)
                and all(unit["state"] == "running" for unit in units.values())
                and {name: unit["pid"] for name, unit in units.items()}
            )

        return wait_for(services, timeout=60)


@pytest.fixture
def machine(box):
    need_programs("systemd-nspawn", "unshare", "nsenter")
    debian_rootfs()
    box.write("relight.toml", PROJECT)
    box("up")
    box.close()
    box.write("stopped", "")
    # With --keep-unit every machine takes the same cgroup, so only one may run at a time.
    with FileLock(REPO / ".cache/nspawn.lock"):
        made = Machine(box)
        made.boot()
        yield made
        made.crash()


def test_the_system_unit_from_take_over_to_uninstall(machine, box):
    machine.relight("ensure")
    by_hand = {name: unit["pid"] for name, unit in machine.status()["services"].items()}
    assert f"{UNIT} is running" in machine.relight("systemd", "install")
    assert machine.wait_until_supervised() == by_hand

    machine.systemctl("stop", UNIT)
    assert box.read("stopped") == "web\ndb\n"
    machine.systemctl("start", UNIT)
    services = machine.wait_until_supervised()
    assert "NOTIFY_SOCKET" not in wait_for(lambda: box.read("web.env"))

    for disturbance in (["restart"], ["kill", "--kill-whom=main", "--signal=KILL"]):
        supervisor = machine.status()["supervisor"]["pid"]
        machine.systemctl(*disturbance, UNIT)
        assert machine.wait_until_supervised(other_than=supervisor) == services

    machine.systemctl("start", "relight-shop-sleep.service")
    assert machine.systemctl("is-active", "relight-shop-sleep.timer") == "active"

    life = machine.status()["life"]["number"]
    for number, end in enumerate([machine.power_off, machine.crash], life + 1):
        end()
        machine.boot()
        machine.wait_until_supervised()
        assert machine.status()["life"]["number"] == number
        assert machine.run("pgrep", "--count", "--exact", "sleep") == "2\n"
    assert box.read("stopped") == "web\ndb\n" * 2

    machine.relight("systemd", "uninstall")
    assert "relight" not in machine.systemctl("list-unit-files")
    assert machine.run("pgrep", "--count", "--exact", "sleep", code=1) == "0\n"


def test_the_watchdog_replaces_a_frozen_supervisor_and_no_other(machine):
    machine.give_project_to_user()
    machine.run("mkdir", f"/etc/systemd/system/{UNIT}.d")
    machine.run("sh", "-c", f"printf '[Service]\nWatchdogSec=6\n' > /etc/systemd/system/{UNIT}.d/soon.conf")
    machine.relight("systemd", "install")
    services = machine.wait_until_supervised()
    supervisor = machine.status()["supervisor"]["pid"]
    # A system unit runs as the project's owner, and root leaves nothing in that user's way.
    assert machine.run("ps", "-o", "user=", supervisor) == "agent\n"
    assert machine.run("find", ".", "!", "-user", "agent") == ""

    def microseconds(name):
        return int(machine.systemctl("show", "-P", f"{name}TimestampMonotonic", UNIT))

    wait_for(lambda: microseconds("Watchdog") - microseconds("ActiveEnter") > 7e6)
    assert machine.status()["supervisor"]["pid"] == supervisor
    machine.run("kill", "-STOP", supervisor)
    assert machine.wait_until_supervised(other_than=supervisor) == services
    assert "Watchdog timeout" in machine.run("journalctl", "-u", UNIT)


def test_the_user_unit_starts_at_boot_and_keeps_its_services(machine, box):
    machine.give_project_to_user()
    machine.run("loginctl", "enable-linger", "agent")
    machine.run("systemctl", "start", "user@1000")
    machine.user = 1000
    machine.relight("systemd", "install")
    services = machine.wait_until_supervised()
    machine.systemctl("restart", UNIT)
    assert machine.wait_until_supervised() == services
    machine.power_off()
    assert box.read("stopped") == "web\ndb\n"
    machine.boot()
    machine.run("systemctl", "start", "user@1000")
    machine.wait_until_supervised()
    assert os.stat(box.root / "web.env").st_uid == 1000
