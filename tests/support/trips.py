"""A project on a slow mount, used through the wired hook with relight not installed. Counts round trips."""

import itertools
import json
import os
import re
import time
from pathlib import Path

from support import need_programs, wait_for
from support.fuse import POINT, fuse_sandbox

_ids = itertools.count()


def furnish(box, times=1):
    """A project in git with a service, a deny rule, notes, and `times` three of each kind of history."""
    box.git("init", "-q")
    box.write("relight.toml", '[validator.no-force]\ndeny = "push --force"\nreason = "History is shared."\n')
    box("init")
    box("connect", "claude")
    box("state", "add", "pending", "Paint the fence")
    box("note", "Seed the database before the cart tests")
    box("remember", "The staging host is called fern")
    box("run", "web", "--", "sleep", "100000")
    box("hook", "claude", stdin=_event("SessionStart", "past", box.root, source="startup"))
    box("hook", "claude", stdin=_event("UserPromptSubmit", "past", box.root, prompt="Paint it green."))
    box.close()
    state = box.root / ".relight"
    [fact], [conversation] = box.root.glob("notebook/facts/*.md"), state.glob("conversations/claude-*.json")
    for number in range(3 * times):
        box.write(f"notebook/facts/host-{number}.md", fact.read_text().replace("fern", f"fern{number}"))
        day = time.strftime("%Y-%m-%d", time.gmtime(time.time() - 86400 * (number + 1)))
        box.write(f"notebook/daily/{day}.md", f"# {day}\n\n- Painted plank {number}.\n")
        conversation.with_name(f"claude-{number:016x}.json").write_bytes(conversation.read_bytes())
        box("ensure")
        box.close()
    box.git("add", "-A")
    box.git("commit", "-qm", "All")
    # Parse caches pass over a file that is under two seconds old.
    for path in box.root.glob("notebook/**/*"):
        os.utime(path, (time.time() - 60,) * 2)
    box("boot")
    box.close()


class Life:
    """One life on the mount. With `delay`, every reply of the mount takes that many milliseconds more."""

    def __init__(self, box, kind="bindfs", delay=0):
        need_programs("strace")
        slowed = f"-e inject=write,writev:delay_enter={delay * 1000}" if delay else ""
        tracer = f"strace -f -qq --seccomp-bpf -P /dev/fuse -o /srv/trips -e trace=write,writev {slowed}"
        self.sandbox = fuse_sandbox(box, kind, tracer=tracer)
        self._log = Path(f"/proc/{self.sandbox.init.pid}/root/srv/trips")
        [entry] = json.loads(box.read(".claude/settings.json"))["hooks"]["PreToolUse"]
        self._wired = entry["hooks"][0]["command"]

    def hook(self, name, **fields):
        event, env = _event(name, "now", POINT, **fields), {"CLAUDE_PROJECT_DIR": POINT}
        return self.sandbox.run(["sh", "-c", self._wired], stdin=event, env=env).stdout

    def tool(self, name, command="ls"):
        call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": f"call-{next(_ids)}"}
        return self.hook(name, tool_response={"stdout": "fine"}, **call)

    def trips(self):
        return len(re.findall(rb"writev?\(", self._log.read_bytes()))

    def measure(self, action):
        """The round trips, the seconds and the result of an action that finds the kernel's caches cold."""
        self.sandbox.run(["mount", "-i", "-o", "remount", POINT], cwd="/")
        before, began = self.trips(), time.monotonic()
        result = action()
        return self.trips() - before, time.monotonic() - began, result

    def settle(self):
        """Until the supervisor's own work after a change is done."""
        wait_for(lambda: not any("--refresh" in line for line in self.sandbox.command_lines()), timeout=120)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.sandbox.kill()


def _event(name, session, folder, **fields):
    return json.dumps({"hook_event_name": name, "session_id": session, "cwd": str(folder), **fields})
