"""The Python API, as a program uses it."""

import sys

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
