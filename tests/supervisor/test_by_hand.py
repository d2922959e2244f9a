"""What the agent started and forgot to register."""

import os
import resource
import sys

import pytest

from relight.state import locks
from relight.supervisor.host import membership, proc
from relight.supervisor.life import lives, records, unmanaged
from support import RELIGHT, need_programs, wait_for
from support.units import await_state, declare, kill, unit


def test_a_process_started_by_hand_is_listed_and_adopted_without_a_restart(box):
    declare(box, web="")
    box("up")
    box.run(["sh", "-c", "mkdir site; cd site; FLAVOUR=mint nohup sleep 54321 >out 2>&1 &"])
    [listed] = wait_for(lambda: box.json("status")["unmanaged"])
    assert (listed["command"], listed["cwd"]) == (["sleep", "54321"], "site")
    box("adopt", listed["pid"], "nap")
    assert unit(box, "nap")["pid"] == listed["pid"] and not box.json("status")["unmanaged"]
    assert "already belongs" in box("adopt", listed["pid"], "again", code=2).stderr
    kill(listed["pid"])
    wait_for(lambda: unit(box, "nap")["pid"] not in (None, listed["pid"]))
    assert "export FLAVOUR=mint" in box("env", "nap").stdout


def test_what_died_unregistered_is_named_with_a_command_that_brings_it_back(box):
    box("init")
    box.run(["sh", "-c", "PORT=8300 nohup sleep 54321 >/dev/null 2>&1 &"])
    wait_for(lambda: box("ensure") and box.json("status")["unmanaged"])
    box.close()
    [line] = [line for line in box("boot").stdout.splitlines() if "54321" in line]
    wait_for(lambda: not box.processes())
    box.run(["sh", "-c", line.split("`")[1]])
    await_state(box, "sleep", "running")
    assert 'PORT = "8300"' in box.read("relight.toml")
    assert "54321" not in box("boot").stdout


def test_a_tree_is_listed_once_with_its_own_command_and_filters_are_not(box):
    need_programs("npm")
    box("init")
    box.write("package.json", '{"scripts": {"dev": "node -e \'setInterval(Date, 9999)\' --"}}')
    quiet = {"PATH": os.environ["PATH"], "npm_config_update_notifier": "false"}
    box.run(["sh", "-c", "(nohup npm run dev -- --port 3 | tee out) >/dev/null 2>&1 &"], env=quiet)
    # npm is named node too, until it has set its title.
    [node] = wait_for(lambda: [one for one in box.processes() if proc.command_line(one.pid)[1:2] == ["-e"]])
    expected = [["npm", "run", "dev", "--", "--port", "3"]]
    wait_for(lambda: [found["command"] for found in box.json("status")["unmanaged"]] == expected)
    wait_for(lambda: proc.age(proc.look(node.pid)) > unmanaged.LONG_RUNNING)
    assert [found["command"] for found in box.json("status")["unmanaged"]] == expected


def test_a_client_that_was_noted_before_its_first_hook_is_not_offered_after_a_restart(box):
    declare(box, web="")
    box("up")
    box.write("event", '{"hook_event_name": "UserPromptSubmit", "session_id": "one", "prompt": "Go"}')
    client = (
        f"import os, signal; open('go').read(); os.system('{RELIGHT} hook claude < event');"
        "open('hooked', 'w').write('yes'); signal.pause()"
    )
    box.run(["sh", "-c", 'mkfifo go; "$0" -c "$1" >/dev/null 2>&1 &', sys.executable, client])
    wait_for(lambda: box.json("status")["unmanaged"])
    (box.root / "go").write_text("")
    wait_for(lambda: box.read("hooked"))
    box.close()
    assert "started by hand" not in box("boot").stdout


def test_a_look_out_of_turn_changes_nothing(box):
    box("init")
    box("boot")
    life = lives.current(box.project)
    turn = locks.hold(records.local_file(box.project, life, "by_hand.lock"), 30)
    before = unmanaged.read_watch(box.project, life)
    unmanaged.Tracker(box.project, life).look({}, patience=0.01)
    assert unmanaged.read_watch(box.project, life) == before
    os.close(turn)
    unmanaged.Tracker(box.project, life).look({}, patience=30)
    assert unmanaged.read_watch(box.project, life) != before


@pytest.mark.parametrize("unlimited", [-1, 2**64 - 1])
def test_no_limit_is_no_mark_however_python_spells_it(monkeypatch, unlimited):
    monkeypatch.setattr(resource, "prlimit", lambda *_: (unlimited, unlimited))
    monkeypatch.setattr(proc, "variable", lambda *_: "")
    assert not membership.is_marked(os.getpid())
