"""A program gets the arguments, folder, limits and input that it would have got from its caller's shell."""

import json
import sys

import psutil
import pytest

from support import RELIGHT, wait_for
from support.units import await_state, unit

REPORT = """import json, os, resource, select, sys, time
raw = open("/proc/self/environ", "rb").read().split(b"\\0")
seen = {
    "argv": sys.orig_argv, "pwd": os.environ["PWD"], "umask": os.umask(0o22), "nice": os.nice(0),
    "limits": [resource.getrlimit(kind) for kind in (resource.RLIMIT_FSIZE, resource.RLIMIT_NOFILE)],
    "odd": sorted(item.hex() for item in raw if item.startswith((b"a.b=", b"RAW=", b"LC_"))),
}
ended = bool(select.select([0], [], [], 0)[0])
with open(os.environ["OUT"], "w") as out:
    print(json.dumps([seen, ended]), file=out)
time.sleep(int(os.environ.get("STAY", 0)))
"""


def report(box, name):
    wait_for(lambda: box.read(name).endswith("\n"))
    return json.loads(box.read(name))


def in_shell(box, setting, *words, out, stay=0):
    line = f'{setting} env a.b=1 RAW="$(printf "\\377")" "$@"'
    env = {"OUT": str(box.root / out), "STAY": str(stay)}
    return box.run(["sh", "-c", line, "sh", *words], env=env)


@pytest.mark.parametrize("kind", [[], ["--restart", "never"], ["--job"], ["--step"]])
def test_it_sees_what_it_sees_by_hand(box, kind):
    box("init")
    box.write("releases/1/report.py", REPORT)
    (box.root / "current").symlink_to("releases/1")
    link = box.home / "link"
    link.symlink_to(box.root)
    setting = f"cd {link}/current; umask 027; ulimit -Sn 300; nice -n 3"
    command = ["python", "report.py", f"{box.root}/a b", f"--x={link}/c", f"-I{box.root}", "${HOME}", ""]
    in_shell(box, setting, *command, out="hand")
    is_service = kind in ([], ["--restart", "never"])
    in_shell(box, setting, RELIGHT, "run", "a", *kind, "--", *command, out="kept", stay=999 * is_service)
    assert report(box, "kept") == [report(box, "hand")[0], not is_service]
    assert 'cwd = "current"' in box.read("relight.toml")

    box.close()
    (box.root / "kept").unlink()
    box.root = box.root.rename(box.root.parent / "moved")
    box("restart", "a")
    seen = report(box, "kept")[0]
    assert seen["argv"][2:5] == [f"{box.root}/a b", f"--x={box.root}/c", f"-I{box.root}"]
    assert (seen["pwd"], seen["umask"], seen["limits"][1][0]) == (f"{box.root}/current", 0o27, 300)


def test_each_entry_has_its_own_callers_limits(box):
    box("init")
    box.write("report.py", REPORT)
    tight, command = "umask 077; ulimit -f 204800; nice -n 5", [sys.executable, "report.py"]
    in_shell(box, tight, RELIGHT, "run", "tight", "--", *command, out="tight", stay=999)
    pid = unit(box, "tight")["pid"]
    in_shell(box, "", RELIGHT, "run", "plain", "--job", "--", *command, out="plain")
    in_shell(box, "", *command, out="hand")
    assert report(box, "plain")[0] == report(box, "hand")[0] != report(box, "tight")[0]
    assert unit(box, "tight")["pid"] == pid
    box("restart", "tight")
    assert psutil.Process(unit(box, "tight")["pid"]).nice() == min(19, psutil.Process().nice() + 5)


def test_a_quoted_path_in_a_shell_line_follows_a_move(box):
    box("init")
    root = box.root
    box("run", "a", "--step", "--", f"""printf '%s\\n' '{root}/$a' "{root}/b c" {root}/d {root}x > out""")
    box.close()
    box.root = box.root.rename(root.parent / "moved away")
    box("up")
    assert box.read("out").splitlines() == [f"{box.root}/$a", f"{box.root}/b c", f"{box.root}/d", f"{root}x"]


def test_a_script_that_signals_its_group_keeps_its_result(box):
    box("init")
    box.write("script", "trap 'trap \"\" TERM; kill 0' EXIT\nexit 0\n").chmod(0o755)
    box("run", "a", "--job", "--", "./script")
    assert await_state(box, "a", "done")["exit_code"] == 0


def test_a_variable_with_no_name_is_no_obstacle(box):
    box("init")
    box.git("init")
    box.run(["env", "=x", RELIGHT, "run", "a", "--", "sleep", "999"])
    assert unit(box, "a")["state"] == "running"
