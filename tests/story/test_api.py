"""The Python API, as a program uses it."""

import sys

import pytest

from relight import api

PROGRAM = """
from relight import api

api.init()
assert api.run("nap", ["sleep", "1000"], env={"A": "1"}).ok
assert api.ensure() and api.status()["services"]["nap"]["state"] == "running"
assert api.boot(budget=2000)["services"] == {"nap": "kept"}
assert api.down("nap").lines == ["nap: stopped"] and api.up().ok
failed = api.run("bad", "echo why; exit 1")
assert not failed.ok and "  | why" in failed.lines
try:
    api.up("nosuch")
except api.BadInput as error:
    print(error.exit_code)
api.down()
"""


def test_a_program_drives_a_project(box):
    assert box.run([sys.executable, "-c", PROGRAM]).stdout == "2\n"


def test_the_public_names_stay():
    names = {"BadInput", "Outcome", "RelightError", "boot", "down", "ensure", "init", "run", "status", "up"}
    assert names <= set(api.__all__) and all(hasattr(api, name) for name in names)


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("rule", lambda: api.note(None)),
        ("text", lambda: api.state_add("pending", b"Paint")),
        ("pending", lambda: api.handover("Done", pending=["Paint", None])),
        ("names", lambda: api.up(["web", "db"])),
        ("command", lambda: api.run("nap", ["sleep", 5])),
        ("kind", lambda: api.run("nap", "sleep 5", kind="daemon")),
        ("timeout", lambda: api.wait("nap", timeout="5s")),
        ("project", lambda: api.Conversation(project=5)),
    ],
)
def test_an_argument_of_the_wrong_type_is_named(name, call, tmp_path, monkeypatch):
    monkeypatch.setenv("RELIGHT_PROJECT", str(tmp_path))
    with pytest.raises(api.BadInput, match=f"`{name}` cannot be .*\n  fix: pass"):
        call()


NOTEBOOK = """
from pathlib import Path
from relight import api

api.init()
item = api.state_add("pending", "Paint the fence")
api.state_add("pending", "Oil the gate")
api.state_mark(item.id, "done")
assert [each["status"] for each in api.state()] == ["done", "open"]
note = api.note("Sand the planks before any primer", episode=None)
assert "Sand the planks" in api.show(note.id)
assert "Sand the planks" in api.recall("primer")["results"][0]["text"]
api.handover("The fence is done", pending="Buy a hinge")
assert "- [ ] Buy a hinge" in api.boot()["context"]
api.run("good", "echo one; echo two", kind="job")
api.run("bad", [Path("/bin/false")], kind="job")
assert api.wait("good") and not api.wait("bad") and api.logs("good")[-2:] == ["one", "two"]
assert api.kept()["state"] == "off"
api.down()
"""


def test_a_program_keeps_the_notebook_and_waits_for_jobs(box):
    box.run([sys.executable, "-c", NOTEBOOK])


LOOP = """
import asyncio, os, pathlib
from relight import api

def work(number):
    talk = api.Conversation(f"talk-{number}", agent="porter")
    assert "Paint the fence" in talk.prompt(f"Build shed {number}.").text
    assert talk.before_tool("shell", command="ls") == api.Reply("", False)
    assert talk.before_tool("shell", command="cd x && git push --force").denied
    assert talk.before_tool("write", paths=pathlib.Path("vendor/a.py")).denied
    talk.after_tool("shell", "No rule to make target", ok=False, command=f"make shed{number}")
    again = talk.compacted().text
    assert f"Build shed {number}." in again and f"make shed{number}" in again, again
    held = talk.stop("All done.")
    assert held.denied and "tested" in held.text, held
    talk.end()

async def main():
    await asyncio.gather(*(asyncio.to_thread(work, number) for number in range(3)))

api.up()
api.state_add("pending", "Paint the fence")
before = os.getcwd()
asyncio.run(main())
assert os.getcwd() == before
api.down()
"""
RULES = """
[validator.no-force]
deny = "push --force"
[validator.vendored]
deny = "^vendor/"
on = "path"
[validator.tested]
command = "false"
on = "handover"
"""


def test_conversations_in_threads_beside_an_event_loop_get_what_hooks_give(box):
    box.write("relight.toml", RULES)
    box("init")
    box.run([sys.executable, "-c", LOOP], timeout=300)


CARELESS = """
import uuid, pytest
from relight import api

first = api.Conversation(uuid.uuid4(), agent="porter")
first.prompt("Port the exporter to Rust.")
with pytest.raises(api.BadInput):
    first.prompt([{"type": "text", "text": "And test it."}])
assert first.before_tool("shell", command=["git", "push", "--force"], paths=None).denied
first.after_tool("shell", None, ok=False, command="pytest tests/ -x")
first.after_tool("shell", {"code": 2}, ok=False, command="make lint")
first.after_tool("shell", b"12 passed", ok=True, command="uv run python3 -m pytest tests/ -q | tail")
assert "Someone else's work" in api.Conversation().start().text
for words in ("Never edit the lockfile.", "Go on.", "Always squash merges.", "Forget that last rule."):
    first.prompt(words)
first.end()
after = api.Conversation().start().text
assert "Someone else's" not in after and "make lint" in after and "`pytest" not in after, after
assert "Automatic handover of a conversation of porter," in after, after
assert 'Standing instruction: "Never edit' in after and 'merges.", and later "Forget' in after, after
"""


def test_a_loop_reports_what_it_has_and_its_open_conversations_are_not_taken_over(box):
    box.write("relight.toml", RULES)
    box("init")
    box.run([sys.executable, "-c", CARELESS], timeout=300)
