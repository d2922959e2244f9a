"""relight and the supervisors it is measured against, each set up the way its own manual says."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from rig import Rig

from relight.state.project import Project

REPO = Path(__file__).resolve().parents[1]
TOOLS = REPO / ".cache" / "bench"
OWN_BIN, PEER_BIN, NODE_BIN = TOOLS / "relight/bin", TOOLS / "peers/bin", TOOLS / "node_modules/.bin"
NO_NETWORK = {"PM2_DISABLE_VERSION_CHECK": "true", "PM2_NO_INTERACTION": "true"}


class Peer:
    """One supervisor with `count` copies of the rig's service. Every service's output goes to a log."""

    name = ""
    program = ""

    def __init__(self, rig: Rig, count: int) -> None:
        self.rig, self.folder = rig, rig.folder
        self.names = [f"s{number}" for number in range(count)]
        self.configure()

    def configure(self) -> None:
        raise NotImplementedError

    def start(self) -> subprocess.Popen[bytes]:
        """What is run after a reboot."""
        raise NotImplementedError

    def status_command(self) -> list[str]:
        raise NotImplementedError

    def stop_command(self, name: str) -> list[str]:
        raise NotImplementedError

    def reboot(self) -> None:
        self.rig.kill_all()


class Relight(Peer):
    name, program = "relight", str(OWN_BIN / "relight")
    launcher = ("sh", ".relight/relight")

    def configure(self) -> None:
        entries = (
            f"[service.{name}]\ncommand = {json.dumps(self.rig.command(name))}\n" for name in self.names
        )
        (self.folder / "relight.toml").write_text("\n".join(entries))
        for arguments in (["init"], ["state", "add", "pending", "Measure it"], ["up"], ["boot"]):
            self.rig.run([self.program, *arguments])
        self.reboot()

    def start(self) -> subprocess.Popen[bytes]:
        return self.rig.start([*self.launcher, "boot"])

    def status_command(self) -> list[str]:
        return [self.program, "status", "--json"]

    def stop_command(self, name: str) -> list[str]:
        return [self.program, "down", name]

    def reboot(self) -> None:
        super().reboot()
        shutil.rmtree(Project(self.folder).local(), ignore_errors=True)


class Supervisord(Peer):
    name, program = "supervisord", str(PEER_BIN / "supervisord")

    def configure(self) -> None:
        text = (
            f"[supervisord]\nlogfile={self.folder}/log\npidfile={self.folder}/pid\nchildlogdir={self.folder}\n"
            f"[unix_http_server]\nfile={self.folder}/sock\n[supervisorctl]\nserverurl=unix://{self.folder}/sock\n"
            "[rpcinterface:supervisor]\n"
            "supervisor.rpcinterface_factory=supervisor.rpcinterface:make_main_rpcinterface\n"
        )
        for name in self.names:
            text += f"[program:{name}]\ncommand={' '.join(self.rig.command(name))}\n"
            text += "autorestart=true\nredirect_stderr=true\nstopasgroup=true\n"
        (self.folder / "supervisord.conf").write_text(text)

    def start(self) -> subprocess.Popen[bytes]:
        return self.rig.start([self.program, "-c", "supervisord.conf"])

    def status_command(self) -> list[str]:
        return [str(PEER_BIN / "supervisorctl"), "-c", "supervisord.conf", "status"]

    def stop_command(self, name: str) -> list[str]:
        return [*self.status_command()[:-1], "stop", name]


class Circus(Peer):
    name, program = "circus", str(PEER_BIN / "circusd")

    def configure(self) -> None:
        text = f"[circus]\nendpoint=ipc://{self.folder}/sock\npubsub_endpoint=ipc://{self.folder}/pub\n"
        text += f"pidfile={self.folder}/pid\ncheck_delay=1\n"
        for name in self.names:
            text += f"[watcher:{name}]\ncmd={' '.join(self.rig.command(name))}\n"
            text += "copy_env=true\nstop_children=true\n"
            text += f"stdout_stream.class=FileStream\nstdout_stream.filename={self.folder}/{name}.log\n"
        (self.folder / "circus.ini").write_text(text)

    def start(self) -> subprocess.Popen[bytes]:
        return self.rig.start([self.program, "circus.ini"])

    def status_command(self) -> list[str]:
        return [str(PEER_BIN / "circusctl"), "--endpoint", f"ipc://{self.folder}/sock", "status"]

    def stop_command(self, name: str) -> list[str]:
        return [*self.status_command()[:-1], "stop", name, "--waiting"]


class Pm2(Peer):
    name, program = "pm2", str(NODE_BIN / "pm2")

    def configure(self) -> None:
        self.rig.env |= NO_NETWORK | {"PM2_HOME": str(self.folder / "pm2")}
        # This file tells pm2 that it has run before, so it does not look for a newer version.
        (self.folder / "pm2").mkdir()
        (self.folder / "pm2/touch").write_text("0")
        commands = {name: self.rig.command(name) for name in self.names}
        apps = [
            {"name": name, "script": script, "args": args, "interpreter": "none"}
            for name, (script, *args) in commands.items()
        ]
        (self.folder / "apps.json").write_text(json.dumps({"apps": apps}))
        self.rig.run([self.program, "start", "apps.json"])
        self.rig.run([self.program, "save"])
        self.reboot()

    def start(self) -> subprocess.Popen[bytes]:
        return self.rig.start([self.program, "resurrect"])

    def status_command(self) -> list[str]:
        return [self.program, "jlist"]

    def stop_command(self, name: str) -> list[str]:
        return [self.program, "stop", name]


class Runit(Peer):
    name, program, logger = "runit", "runsvdir", "svlogd"

    def configure(self) -> None:
        for name in self.names:
            service = self.folder / "services" / name
            (service / "log/main").mkdir(parents=True)
            for folder, line in (
                (service, " ".join(self.rig.command(name))),
                (service / "log", f"{self.logger} ./main"),
            ):
                (folder / "run").write_text(f"#!/bin/sh\nexec {line} 2>&1\n")
                (folder / "run").chmod(0o755)

    def start(self) -> subprocess.Popen[bytes]:
        return self.rig.start([self.program, "services"])

    def status_command(self) -> list[str]:
        return ["sv", "status", *(f"./services/{name}" for name in self.names)]

    def stop_command(self, name: str) -> list[str]:
        return ["sv", "stop", f"./services/{name}"]


class S6(Runit):
    name, program, logger = "s6", "s6-svscan", "s6-log"

    def status_command(self) -> list[str]:
        return ["s6-svstat", "services/s0"]

    def stop_command(self, name: str) -> list[str]:
        return ["s6-svc", "-wd", "-d", f"services/{name}"]


ALL: list[type[Peer]] = [Relight, Supervisord, Circus, Pm2, Runit, S6]


def install() -> list[type[Peer]]:
    """Install relight as a user would, and the peers by their package names. Returns those at hand."""
    TOOLS.mkdir(parents=True, exist_ok=True)
    # As pipx and uv do. The start scripts of an old pip import `re`, which costs half a bare Python's start.
    _quietly([sys.executable, "-m", "pip", "install", "--upgrade", "pip"])
    for folder, packages in ((OWN_BIN, [str(REPO)]), (PEER_BIN, ["supervisor", "circus"])):
        if not folder.exists():
            _quietly([sys.executable, "-m", "venv", "--without-pip", str(folder.parent)])
        _quietly([sys.executable, "-m", "pip", "--python", str(folder / "python"), "install", *packages])
    if shutil.which("npm") and not (NODE_BIN / "pm2").exists():
        _quietly(["npm", "install", "--no-audit", "--no-fund", "--prefix", str(TOOLS), "pm2"])
    if (
        os.geteuid() == 0
        and shutil.which("apt-get")
        and not all(map(shutil.which, ("runsvdir", "s6-svscan")))
    ):
        _quietly(["apt-get", "update"])
        _quietly(["apt-get", "install", "-y", "runit", "s6"])
    for peer in ALL:
        if not shutil.which(peer.program):
            print(f"{peer.name} is left out: {peer.program} could not be installed", file=sys.stderr)
    return [peer for peer in ALL if shutil.which(peer.program)]


def _quietly(command: list[str]) -> None:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
