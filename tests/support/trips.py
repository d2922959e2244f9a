"""A project on a slow mount, used through the wired hook with relight not installed. Counts round trips."""

import itertools
import json
import os
import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from relight.supervisor.life import lives
from support import need_programs, need_root, wait_for
from support.fuse import POINT, fuse_sandbox
from support.sandbox import Sandbox

BARS = {"first context": 400, "before a tool": 40, "after a tool": 60}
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
    [conversation] = state.glob("conversations/claude-*.json")
    for number in range(3 * times):
        box.write(f"notebook/facts/host-{number}.md", f"Host {number} is called fern{number}.\n")
        day = time.strftime("%Y-%m-%d", time.gmtime(time.time() - 86400 * (number + 1)))
        box.write(f"notebook/daily/{day}.md", f"# {day}\n\n- Painted plank {number}.\n")
        conversation.with_name(f"claude-{number:016x}.json").write_bytes(conversation.read_bytes())
        shutil.rmtree(box.project.local(), ignore_errors=True)
        lives.enter(box.project)
    box.close()
    box.git("add", "-A")
    box.git("commit", "-qm", "All")
    _age(box.root.glob("notebook/**/*"))
    box("boot")
    box.close()
    _age([box.root / "relight.toml", *state.glob("*.json"), *state.glob("lives/*/*")])


def _age(paths):
    """Caches do not trust the times of a file that is under two seconds old."""
    for path in paths:
        os.utime(path, (time.time() - 60,) * 2)


class Life:
    """One life on the mount. With `delay`, every reply of the mount takes that many milliseconds more."""

    def __init__(self, box, kind="bindfs", delay=0, installed=False):
        need_programs("strace")
        slowed = f"-e inject=write,writev:delay_enter={delay * 1000}" if delay else ""
        tracer = f"strace -f -qq --seccomp-bpf -P /dev/fuse -o /srv/trips -e trace=write,writev {slowed}"
        if kind == "local":
            need_root()
            setup = f"mount -t tmpfs tmpfs /srv; mkdir {POINT}; touch /srv/trips; mount --bind /mnt {POINT}"
            self.sandbox = Sandbox(box, setup=setup)
            self.sandbox.mount, self.sandbox.relight = POINT, ["sh", f"{POINT}/.relight/relight"]
        else:
            self.sandbox = fuse_sandbox(box, kind, tracer=tracer, installed=installed)
        self._is_fuse = kind != "local"
        self._log = Path(f"/proc/{self.sandbox.init.pid}/root/srv/trips")
        self._wired = json.loads(box.read(".claude/settings.json"))["hooks"]

    def hook(self, name, session="now", **fields):
        event, env = _event(name, session, POINT, **fields), {"CLAUDE_PROJECT_DIR": POINT}
        commands = [["sh", "-c", entry["hooks"][0]["command"]] for entry in self._wired[name]]
        with ThreadPoolExecutor(len(commands)) as pool:  # as the client does
            return "".join(
                pool.map(lambda each: self.sandbox.run(each, stdin=event, env=env).stdout, commands)
            )

    def tool(self, name, command="ls"):
        call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": f"call-{next(_ids)}"}
        return self.hook(name, tool_response={"stdout": "fine"}, **call)

    def trips(self):
        return len(re.findall(rb"writev?\(", self._log.read_bytes()))

    def measure(self, action):
        """The round trips, the seconds and the result of an action that finds the kernel's caches cold."""
        if self._is_fuse:
            self.sandbox.run(["mount", "-i", "-o", "remount", POINT], cwd="/")
        before, began = self.trips(), time.monotonic()
        result = action()
        return self.trips() - before, time.monotonic() - began, result

    def hang(self):
        [daemon] = [each for each in self.sandbox.init.children(recursive=True) if each.name() == "bindfs"]
        daemon.suspend()

    def settle(self):
        """Until the supervisor's own work after a change is done."""
        wait_for(lambda: not any("--refresh" in line for line in self.sandbox.command_lines()), timeout=120)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.sandbox.kill()


def costs(life):
    """The round trips and seconds of each call in BARS. Of silent calls the least, which met no heartbeat."""
    *first, context = life.measure(lambda: life.hook("SessionStart", source="startup"))
    assert "Resumed: web" in context and "Paint the fence" in context, context
    found = {"first context": tuple(first)}
    life.hook("UserPromptSubmit", prompt="Go on.")
    for call, name in (("before a tool", "PreToolUse"), ("after a tool", "PostToolUse")):
        samples = [life.measure(lambda name=name: life.tool(name)) for _ in range(4)]
        assert not any(said for _, _, said in samples), samples
        found[call] = min(samples)[:2]
    return found


def _event(name, session, folder, **fields):
    return json.dumps({"hook_event_name": name, "session_id": session, "cwd": str(folder), **fields})
