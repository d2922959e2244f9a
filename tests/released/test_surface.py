"""All that the release offered is still offered. There may be more."""

import json
import re
import subprocess

from released.release import ask_mcp, shape

from support import BIN, RELIGHT
from support.panel import PanelClient

COMMANDS = """
import click, json
from relight.cli import cli

def walk(command, path):
    options = [each for each in command.params if isinstance(each, click.Option) and not each.hidden]
    words = [flag for each in options for flag in each.opts + each.secondary_opts]
    words += [choice for each in command.params for choice in getattr(each.type, "choices", ())]
    yield " ".join(path), words
    if isinstance(command, click.Group):
        for name in command.list_commands(None):
            yield from walk(command.get_command(None, name), [*path, name])

print(json.dumps(dict(walk(cli, []))))
"""
#: `python -m relight COMMAND --help` for each argument, in one process for speed.
HELPS = """
import contextlib, io, json, runpy, sys

helps = {}
for command in sys.argv[1:]:
    sys.argv = ["relight", *command.split(), "--help"]
    with contextlib.redirect_stdout(io.StringIO()) as output, contextlib.suppress(SystemExit):
        runpy.run_module("relight", run_name="__main__")
    helps[command] = output.getvalue()
print(json.dumps(helps))
"""
API = """
import inspect, json
from relight import api

def parameters(function):
    found = inspect.signature(function).parameters.values()
    return [[one.name, one.kind.name, one.default is not one.empty and repr(one.default)] for one in found]

project = api.init()
outcome = api.run("nap", ["sleep", "100000"], project=project, env={"A": "b"})
try:
    api.up("absent")
except api.RelightError as error:
    refusal = {key: getattr(error, key) for key in ("problem", "file", "line", "fix")}
    assert isinstance(error, api.BadInput)
assert isinstance(outcome, api.Outcome) and outcome.ok and api.ensure() is True
returned = {"boot": api.boot(), "status": api.status(), "refusal": refusal}
returned["outcome"] = {"lines": list(outcome.lines), "warnings": list(outcome.warnings)}
assert api.down().ok
named = {name: getattr(api, name) for name in api.__all__}
functions = {name: parameters(each) for name, each in named.items() if inspect.isfunction(each)}
print(json.dumps({"names": api.__all__, "functions": functions, "returned": returned}))
"""
VIEWS = ("projects", "overview", "logs", "context", "notebook", "journal", "review")
ACTIONS = ("resume", "restart", "stop", "approve", "reject")


def test_commands_flags_and_choices(box, old):
    commands = json.loads(old.python("-c", COMMANDS).stdout)
    assert len(commands) > 60 and "--ready-port" in commands["run"]

    helps = json.loads(box.run([BIN / "python", "-P", "-c", HELPS, *commands]).stdout)
    for command, words in commands.items():
        # A group's own help, or that of its default command, must not stand in for a lost command's.
        assert helps[command].startswith(f"Usage: relight {command}"), command
        # Not the description between these two, whose examples may name a flag that is gone.
        declared = helps[command].partition("\n\n")[0] + helps[command].partition("\nOptions:")[2]
        assert set(words) - set(re.findall(r"[\w-]+", declared)) == set(), command


def test_the_python_api(box, old):
    before = json.loads(old.python("-c", API).stdout)
    after = json.loads(box.run([BIN / "python", "-P", "-c", API]).stdout)
    assert set(before["names"]) <= set(after["names"]) and "run" in before["functions"]
    assert shape(before["returned"]) - shape(after["returned"]) == set()
    for name, parameters in before["functions"].items():
        present = after["functions"][name]
        positional = [each for each in parameters if each[1] == "POSITIONAL_OR_KEYWORD"]
        assert present[: len(positional)] == positional, name
        assert all(each in present for each in parameters), name
        added = [each for each in present if each not in parameters]
        assert all(default or kind.startswith("VAR_") for _, kind, default in added), name


def test_the_mcp_tools(box, old):
    def offered(command, env=None):
        listed, resources = ask_mcp(
            box, [*command, "mcp"], ("tools/list", {}), ("resources/list", {}), env=env
        )
        schemas = {tool["name"]: tool["inputSchema"] for tool in listed["tools"]}
        words = {each["uri"] for each in resources["resources"]} | set(schemas)
        for tool, schema in schemas.items():
            for name, argument in schema["properties"].items():
                choices = [one for each in argument.get("anyOf", [argument]) for one in each.get("enum", ())]
                words |= {f"{tool}({name})", *(f"{tool}({name}={choice})" for choice in choices)}
        return words, {tool: set(schema.get("required", ())) for tool, schema in schemas.items()}

    box.write("relight.toml", "")
    box.write("notebook/HANDOVER.md", "The cart is done.\n")
    (before, required), (after, required_now) = offered(old.command, old.env), offered([RELIGHT])
    assert "recall(query)" in before and before - after == set()
    assert all(required_now[tool] <= names for tool, names in required.items())


def test_the_panels_routes_and_the_json_of_commands_that_write(box, old):
    def offered(relight, command, env=None):
        started = box.start([*command, "panel", "--port=0"], env=env, stdout=subprocess.PIPE, text=True)
        word = "release" if env else "present"
        turns = box.write(f"{word}.jsonl", '{"text": "Hello."}\n')
        answers = {
            "remember": relight.json("remember", f"The {word} has a {word} mascot", code=0),
            "journal add": relight.json("journal", "add", word, code=0),
            "ingest": relight.json("ingest", turns, code=0),
            "check": relight.json("check", "--command", "git push --force", code=1),
        }
        with started.stdout as output:
            panel = PanelClient(output.readline().strip())
        answers |= {path: panel.ask(path, token=False).json for path in ("/healthz", "/api/status")}
        answers["/api/status with the token"] = panel.read("status")
        assert "<html" in panel.ask("/").text
        metrics = set(re.findall(r"^# TYPE (.+)$", panel.ask("/metrics").text, re.MULTILINE))
        for view in VIEWS:  # What these hold belongs to the page, and may change.
            panel.read(view)
        rejected = relight.json("remember", f"Nobody likes {word} soup")["id"]
        for action, name in zip(
            ACTIONS, ("", "web", "web", answers["remember"]["id"], rejected), strict=True
        ):
            assert panel.act(action, name=name).code == 200, action
        started.kill()
        started.wait()
        return shape(answers) | metrics

    old.init()
    old("up")
    before = offered(old, old.command, old.env)
    box("up")
    assert "./api/status.services.web.state" in before and before - offered(box, [RELIGHT]) == set()
