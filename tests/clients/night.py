"""An agent left alone: a model that works through numbered steps, and the lives of its sandbox."""

import json
import re
import threading
from contextlib import contextmanager

from clients import model

from support import wait_for

KEY = "night-0123456789abcdef"
TASK = "Lay the stones of the path, one by one."


class Mason:
    """A model that knows only what each request holds, so it repeats a step that the conversation lost.

    After a break it checks the next step, and any that it is told was cut off. It runs all others blindly.
    """

    def __init__(self, steps, *, each="true"):
        self.steps, self.each = steps, each
        self.requests = []
        #: Called with the number of the next step. It may return an HTTP status, or "hang".
        self.trouble = lambda step: None
        self.is_released = threading.Event()

    def reply(self, text):
        self.requests.append(text)
        laid = re.findall(r"stone (\d+) lies", text) + re.findall(
            r"`echo (\d+) >>[^`]*` \((?:succ|ended)", text
        )
        step = max(map(int, laid), default=0) + 1
        if trouble := self.trouble(step):
            return trouble
        if step > self.steps:
            return model.Say("The path is laid.")
        _, was_cut_off, since = text.rpartition("its outcome is unknown")
        checked = re.findall(r"stone (\d+) (?:lies|is missing)", since)
        is_named = f"`echo {step} >>" in since.partition("\n")[0]
        if was_cut_off and (not checked or (is_named and str(step) not in checked)):
            return model.Run(f"echo stone {step} $(grep -qsx {step} stones && echo lies || echo is missing)")
        return model.Run(f"echo {step} >>stones; {self.each}; echo stone {step} li''es")


class _Handler(model._Handler):
    def do_POST(self):
        try:
            super().do_POST()
        except _Refused as refusal:
            error = {"type": "error", "error": {"code": refusal.args[0], "message": "Not now."}}
            self.send_response(refusal.args[0])
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After", "0")
            self.end_headers()
            self.wfile.write(json.dumps(error).encode())


class _Refused(Exception):
    pass


class Night:
    """`with night.life():` is one life. Only the first has the client's settings; none inherits $HOME."""

    def __init__(self, box, client, mason):
        self.box, self.client, self.mason = box, client, mason
        self.lives = 0
        box("init")

    @contextmanager
    def life(self, *, at="/mnt", is_new_kernel=False):
        """On a new kernel, the last life's heartbeat must be silent for 15 s before a job resumes."""
        self.lives += 1
        is_first = self.lives == 1

        class Life(self.client):
            port = 8800  # The model's address outlives a restart.
            mount, boot_id = at, "new" if is_new_kernel else "same"
            approves_hooks = False

            def put(self, path, content):
                text = content if isinstance(content, str) else json.dumps(content)
                if is_first:
                    super().put(path, text.replace('"dummy"', '"{env:OPENAI_API_KEY}"'))

        with Life(self.box, setup="mount -t tmpfs tmpfs /mnt" * (at != "/mnt")) as life:
            self.now, env = life, life.sandbox.env
            names = [name for name, value in env.items() if value == "dummy"] or ["OPENAI_API_KEY"]
            self.key = dict.fromkeys(names, KEY)
            kept = [name for name in env if name not in names] if is_first else ("PATH", "HOME")
            life.sandbox.env = {name: env[name] for name in kept}
            life.model.RequestHandlerClass, life.model.daemon_threads = _Handler, True
            scripted = life.model.reply_to
            life.model.reply_to = lambda path, request: self._reply(scripted, path, request)
            try:
                yield life.sandbox
            finally:
                self.mason.is_released.set()
        self.mason.is_released.clear()

    def run(self, *options, env=None, more=()):
        command = [self.now.program, *self.now.arguments(TASK, False), *more]
        return self.now.sandbox(
            "run", "night", "--agent", *options, "--", *command, env=self.key | (env or {})
        )

    def boot(self):
        return self.now.sandbox("boot", env=self.key)

    def job(self):
        return self.now.sandbox.json("status")["jobs"]["night"]

    def record(self):
        """As `job()["agent"]`, but quick enough to poll."""
        return (
            json.loads(self.box.read(".relight/jobs/night/agent.json") or "{}")
            .get("body", {})
            .get("status", {})
        )

    def until(self, condition, seconds=300):
        try:
            return wait_for(condition, seconds)
        except AssertionError:
            raise AssertionError(f"{self.record()}\n{self.log()}") from None

    def end(self):
        self.now.sandbox("wait", "night", "--timeout", "400", code=None, timeout=420)
        job = self.job()
        assert job["state"] == "done", f"{job}\n{self.log()}"
        return job["agent"]

    def stones(self):
        return [int(line) for line in self.box.read("stones").split()]

    def log(self):
        return self.box.read(".relight/logs/night.log")[-6000:]

    def files_with_the_key(self):
        return [
            path for path in self.box.root.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()
        ]

    def _reply(self, scripted, path, request):
        if self.now.dialect.role(path, request) == "aside" or ":generateContent" in path:
            return scripted(path, request)
        reply = self.mason.reply("\n".join(model._strings(request)))
        if reply == "hang":
            self.mason.is_released.wait()
        if isinstance(reply, int | str):
            raise _Refused(504 if reply == "hang" else reply)
        return reply
