"""The released relight as a program, and a project in which it has stored every format."""

import json
import subprocess
import sys

from support import wait_for

COMMIT = "30df4b3fb27d911e0f4afdf00bf8f9b8d3a52383"
VERSION = "0.1.0+released"
_LONG_AGO = (
    "import time; now = time.time; time.time = lambda: now() - 100 * 86400\n"
    "from relight.entry import main; main()"
)
CONFIG = """
[project]
name = "shop"

[service.web]
command = "echo serving in $SHOP_COLOUR $SHOP_SIZE; exec sleep 100000"
env = { SHOP_SIZE = "large" }
ready = { log = "serving" }

[service.paused]
command = "exec sleep 100001"

[step.tools]
command = "echo tools are there"

[job.train]
command = "echo trained >> trained; exit 7"

[validator.no-force]
deny = 'push --force'
reason = "History is shared."
"""


class Release:
    """`old("status")` is to the release what `box("status")` is to the present code."""

    def __init__(self, box, source):
        self.box, self.env = box, {"PYTHONPATH": str(source)}
        self.command = [sys.executable, "-P", "-m", "relight"]

    def python(self, *arguments, env=None, **options):
        return self.box.run([sys.executable, "-P", *arguments], env=self.env | (env or {}), **options)

    def __call__(self, *arguments, **options):
        return self.python("-m", "relight", *arguments, **options)

    def json(self, *arguments, code=None, **options):
        return json.loads(self(*arguments, "--json", code=code, **options).stdout)

    def long_ago(self, *arguments, **options):
        """With the clock set back by 100 days."""
        return self.python("-c", _LONG_AGO, *arguments, **options)

    def init(self, config=CONFIG):
        self.box.write("relight.toml", config)
        self("init")
        assert mounted_version(self.box) == f"relight {VERSION}\n"


def mounted_version(box):
    return box.run(["sh", ".relight/relight", "--version"]).stdout


def assert_upgraded(box):
    assert mounted_version(box) == box("--version").stdout != f"relight {VERSION}\n"


def event(box, name, session="first", **fields):
    """What a client sends to a hook."""
    return json.dumps({"hook_event_name": name, "session_id": session, "cwd": str(box.root), **fields})


def shape(value, path=""):
    """Every key of a JSON value, as a path, with the type of what it holds."""
    if isinstance(value, dict):
        return {path}.union(*(shape(inner, f"{path}.{key}") for key, inner in value.items()))
    if isinstance(value, list):
        return {path}.union(*(shape(inner, f"{path}[]") for inner in value))
    kind = "number" if type(value) in (int, float) else type(value).__name__
    return {path} if value is None else {path, f"{path}: {kind}"}


def lost(before, after, path=""):
    """What `after` lacks of `before`, or has otherwise. It may have more keys."""
    if isinstance(before, dict) and isinstance(after, dict):
        pairs = [(value, after.get(key, "<missing>"), f"{path}.{key}") for key, value in before.items()]
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        pairs = [(value, after[index], f"{path}[{index}]") for index, value in enumerate(before)]
    else:
        return [] if before == after else [f"{path}: {before!r} became {after!r}"]
    return [loss for pair in pairs for loss in lost(*pair)]


def ask_mcp(box, command, *requests, env=None):
    """Start an MCP server, and return its result for each (method, parameters)."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with box.start(command, env=env, **pipes) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

        def ask(number, method, parameters):
            send(id=number, method=method, params=parameters)
            return next(reply for reply in map(json.loads, server.stdout) if reply.get("id") == number)[
                "result"
            ]

        client = {"name": "test", "version": "1"}
        ask(0, "initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
        send(method="notifications/initialized")
        return [ask(number, *request) for number, request in enumerate(requests, 1)]


def fill(old):
    """Use the release as an agent would, and leave its supervisor running. Returns the memories' ids."""
    old.init()
    old("up", env={"SHOP_COLOUR": "green"})
    old.box.start(["sleep", "100002"])
    old("down", "paused")
    old("up", "train", code=None)
    wait_for(lambda: old.json("status")["jobs"]["train"]["state"] == "failed")
    _fill_notebook(old)
    ids = _fill_memory(old)
    _fill_journal(old)
    _converse(old)
    wait_for(lambda: old.json("status")["unmanaged"], what="the process started by hand to be noted")
    return ids


def _fill_notebook(old):
    old("state", "add", "pending", "Wire the refund button für Zoë")
    old("state", "add", "decisions", "Keep prices in cents", "--why", "floats lost a cent")
    old("note", "Seed the database before the cart tests", "--episode", "They ran empty", "--pin")
    old("handover", "The catalogue is done")
    old("handover", "The cart is done", "--next", "Vouchers need a test account")
    old("state", "add", "pending", "Paint the fence")


def _fill_memory(old):
    def remember(text, *flags, run=old):
        return json.loads(run("remember", text, *flags, "--json").stdout)["id"]

    box = old.box
    said = event(box, "UserPromptSubmit", "early", prompt="Never deploy the warehouse on a Friday.")
    old.long_ago("hook", "claude", stdin=said)
    old.long_ago("hook", "claude", stdin=event(box, "SessionEnd", "early"))
    box.write("notebook/daily/2020-01-06.md", "# 2020-01-06\n\n- Decided to rent the zeppelin hangar.\n")
    ids = {"lapsed": remember("The courier was late this morning", "--event", run=old.long_ago)}
    old("sleep")
    ids["candidate"] = remember("Invoices are numbered by year")
    ids["rejected"] = remember("Tabs are better than spaces")
    old("review", "reject", ids["rejected"])
    ids["fact"] = remember("Staging listens on port 8443", "--source", "user")
    old("review", "approve", ids["fact"])
    old("feedback", ids["fact"], "useful", "--session", "later")
    ids["undone"] = remember("Parcels leave at noon")
    old("review", "approve", ids["undone"])
    turn = {"id": "D1:3", "session": "1", "speaker": "user", "text": "The mascot is a purple walrus."}
    old("ingest", box.write("call.jsonl", json.dumps(turn) + "\n"))
    return ids


def _fill_journal(old):
    claim = old.json("journal", "add", "--author=ada", "--kind=claim", "--topic=till", "Rewriting the till")
    old(
        "journal",
        "add",
        "--author=ada",
        "--supersedes",
        claim["id"],
        "--body=All of it.",
        "The till is merged",
    )


def _converse(old):
    box = old.box
    call = {"tool_name": "Bash", "tool_input": {"command": "make lint"}, "tool_use_id": "1"}
    for sent in (
        event(box, "SessionStart", source="startup"),
        event(box, "UserPromptSubmit", prompt="Do the orders first. Never touch billing.py."),
        event(box, "PostToolUseFailure", error="Exit code 1\nE501 line too long", **call),
    ):
        old("hook", "claude", stdin=sent)
