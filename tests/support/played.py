"""Plays Claude Code inside a sandbox: each shell command runs between the hooks that `connect` wired.

It imports no pytest, so that the benchmarks can use it.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from functools import cache
from pathlib import Path

from relight.state.project import Project
from support.overlay import MOUNT, Overlay

RELIGHT = f"sh {MOUNT}/.relight/relight"


def connect(folder):
    """Make the folder a connected project that has had no life yet. Only its mount holds relight."""
    for arguments in (["init"], ["connect", "claude"]):
        command = [sys.executable, "-m", "relight", *arguments]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    project = Project(folder)
    for made_here in (project.state("lives"), project.state("heartbeats"), project.local()):
        shutil.rmtree(made_here, ignore_errors=True)


@cache
def _connected():
    """A project to copy, since connecting one packs the runtime. It is removed at exit."""
    scratch = tempfile.TemporaryDirectory()
    (folder := Path(scratch.name, "work")).mkdir()
    connect(folder)
    return scratch, folder


class Stage:
    """A connected project, and one life of its sandbox after another. `close` ends the last."""

    def __init__(self, folder):
        self.folder, self.life, self.user = folder, None, "root"
        subprocess.run(["cp", "-a", *_connected()[1].iterdir(), folder], check=True)

    def restart(self, before=":", **overlay):
        """Begin a life, run `before` as the platform would, and return the agent after its first hooks."""
        self.close()
        self.life = Overlay(self.folder, **overlay)
        self.life.sh(before)
        self.life.user = self.user
        agent = Played(self.life, self.folder)
        agent.begin("resume")
        return agent

    def status(self):
        return json.loads(self.life.sh(f"{RELIGHT} status --json", code=None).stdout)

    def await_restored(self):
        """Returns the context."""
        deadline = time.monotonic() + 120
        while self.status()["keep"]["state"] == "restoring":
            assert time.monotonic() < deadline, "the restore did not end"
            time.sleep(0.2)
        return self.life.sh(f"{RELIGHT} boot").stdout

    def close(self):
        if self.life:
            self.life.kill()


class Played:
    """One conversation's part in one life. With no hooks in `folder`, it only runs the commands."""

    def __init__(self, life, folder, session="one"):
        self.life, self._session, self._waited_for = life, session, []
        settings = [json.loads(path.read_text()) for path in Path(folder).glob(".claude/settings*.json")]
        self._hooks = next((one["hooks"] for one in settings if "hooks" in one), {})
        #: All that the hooks have told the model.
        self.heard = ""
        #: Of the last call: why a hook refused it, and how long its command ran.
        self.refusal, self.seconds = "", 0.0

    def begin(self, source="startup"):
        return self.hook("SessionStart", source=source) + self.hook("UserPromptSubmit", prompt="Go on.")

    def run(self, line, *, background=False, online=False, timeout=600):
        """Returns the exit code and the output; or None and the reason, if a hook refused the call."""
        arguments = {"command": line} | ({"run_in_background": True} if background else {})
        call = {"tool_name": "Bash", "tool_input": arguments, "tool_use_id": uuid.uuid4().hex}
        self.refusal = ""
        self.hook("PreToolUse", **call)
        if self.refusal:
            return None, self.refusal
        # Not a pipe, which a server in the background would hold open.
        with tempfile.TemporaryFile() as output:
            streams, began = (
                {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output},
                time.monotonic(),
            )
            shell = self._start(["bash", "-c", line], online=online, **streams)
            self._waited_for.append(shell)
            code = 0 if background else shell.wait(timeout)
            self.seconds = time.monotonic() - began
            output.seek(0)
            printed = output.read().decode(errors="replace")
        if code:
            self.hook("PostToolUseFailure", error=f"Exit code {code}\n{printed}", **call)
        else:
            self.hook("PostToolUse", tool_response={"stdout": printed}, **call)
        return code, printed

    def must(self, line, **options):
        code, printed = self.run(line, **options)
        assert code == 0, f"{line}\nexited with {code}\n{printed}"
        return printed

    def hints_about_data(self):
        """The `keep PATH` commands that it has been told."""
        return list(dict.fromkeys(re.findall(r"`([^`]*relight keep /[^`]*)`", self.heard)))

    def hook(self, name, **fields):
        payload = {"hook_event_name": name, "session_id": self._session, "cwd": MOUNT, **fields}
        told = ""
        for command in [hook["command"] for group in self._hooks.get(name, ()) for hook in group["hooks"]]:
            shell = self._start(["sh", "-c", command], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            reply = json.loads(shell.communicate(json.dumps(payload).encode(), timeout=60)[0] or "{}")
            told += reply.get("hookSpecificOutput", {}).get("additionalContext", "")
            self.refusal += reply.get("hookSpecificOutput", {}).get("permissionDecisionReason", "")
        self.heard += told and f"{told}\n"
        return told

    def _start(self, command, *, online=False, **streams):
        env = self.life.env | {"CLAUDE_PROJECT_DIR": MOUNT}
        return subprocess.Popen(self.life.inside(command, online=online), env=env, **streams)
