"""The supervisor dies, freezes or loses its files; the services do not."""

import itertools
import json
import os
import shutil
import signal

from relight.state import stored
from support import is_running, wait_for
from support.units import copies, declare, kill, kill_supervisor, starts, supervisors, unit

COUNTER = '[service.count]\ncommand = "i=0; while :; do i=$((i+1)); echo $i; sleep 0.01; done"'


def printed(box):
    return [int(line) for line in box("logs", "count", "-n", "100000").stdout.split("\n") if line.isdecimal()]


def test_the_next_call_adopts_with_the_same_pids_and_no_lost_line(box):
    declare(box, COUNTER, web="")
    box("up")
    [pid] = copies(box, "web")
    kill_supervisor(box)
    status = box.json("status", code=1)
    assert (status["supervisor"]["state"], status["services"]["web"]["state"]) == ("orphan", "running")
    so_far = len(printed(box))
    wait_for(lambda: len(printed(box)) > so_far + 5)
    booted = box.json("boot")
    assert booted["services"] == {"count": "adopted", "web": "adopted"} and not booted["restarted"]
    assert copies(box, "web") == [pid]
    assert all(later == earlier + 1 for earlier, later in itertools.pairwise(printed(box)))
    kill(pid)
    wait_for(lambda: starts(box, "web") == 2)


def test_a_service_that_was_forked_but_never_recorded_gets_no_twin(box):
    declare(box, web="")
    box("up")
    kill_supervisor(box)
    for folder in (box.project.local(), box.project.state("lives", "1")):
        [path] = [os.path.join(folder, name) for name in os.listdir(folder) if name.endswith("record.json")]
        stored.save(path, stored.load(path) | {"runs": {}})
    box("ensure")
    assert wait_for(lambda: copies(box, "web")) == [unit(box, "web")["pid"]]


def test_a_recorded_pid_that_is_now_a_strangers_is_left_alone(box):
    declare(box, web="")
    box("up")
    kill_supervisor(box)
    kill(copies(box, "web")[0])
    stranger = box.start(["sleep", "1000"], start_new_session=True, cwd="/")
    for folder in (box.project.local(), box.project.state("lives", "1")):
        [path] = [os.path.join(folder, name) for name in os.listdir(folder) if name.endswith("record.json")]
        record = stored.load(path)
        record["supervisor"]["pid"] = record["runs"]["web"]["pid"] = stranger.pid
        stored.save(path, record)
    assert unit(box, "web")["state"] == "orphan"
    assert box.json("boot")["services"] == {"web": "started"}
    box("down")
    assert stranger.poll() is None


def test_a_frozen_supervisor_reads_as_stale_and_is_replaced(box):
    declare(box, web="")
    box("up")
    [frozen] = supervisors(box)
    os.kill(frozen, signal.SIGSTOP)
    wait_for(lambda: box.json("status")["supervisor"]["state"] == "stale")
    box("ensure")
    assert not is_running(frozen) and len(supervisors(box)) == 1 and starts(box, "web") == 1


def test_a_cleaner_takes_the_local_folder(box):
    declare(box, web="")
    box("up")
    before = supervisors(box)
    shutil.rmtree(box.project.local())
    booted = box.json("boot")
    assert booted["services"] == {"web": "kept"} and not booted["restarted"] and supervisors(box) == before
    kill_supervisor(box)
    shutil.rmtree(box.project.local(), ignore_errors=True)
    assert box.json("boot")["services"] == {"web": "adopted"}
    assert box.json("status")["life"]["number"] == 1


def test_git_clean_is_undone_by_the_live_supervisor(box):
    declare(box, COUNTER + '\n[job.once]\ncommand = "echo >> ../ran"', web="")
    box("up")
    box("up", "once")
    box("wait", "once")
    box.git("init", "-q")
    box.git("add", "-A")
    box.git("commit", "-qm", "all")
    box.run(["git", "clean", "-fdxq"], code=None)
    wait_for(lambda: (box.root / ".relight/plan.json").exists())
    box.run(["sh", ".relight/relight", "ensure"])
    assert starts(box, "web") == 1 and wait_for(lambda: printed(box))
    box.close()
    assert box.json("boot")["services"] == {"count": "started", "web": "started"}
    assert unit(box, "once")["state"] == "done" and (box.root.parent / "ran").read_text() == "\n"


def test_a_tracked_state_folder_is_not_trusted(box):
    declare(box, web="")
    box("up")
    box.close()
    box.git("init", "-q")
    box.git("add", "-f", ".relight/plan.json")
    assert "tracked by git" in box("boot").stdout
    assert "git rm -r --cached" in box("up", code=1).stderr
    assert starts(box, "web") == 1


def test_a_renamed_project_keeps_its_services(box):
    declare(box, web="")
    box("up")
    moved = box.root.rename(box.root.parent / "moved")
    box("ensure", cwd=moved)
    box("restart", "web", cwd=moved)
    assert len(copies(box, "web")) == len(supervisors(box)) == 1
    box("down", cwd=moved)


def test_a_deleted_project_takes_its_processes_with_it(box):
    declare(box, web="")
    box("up")
    wait_for(lambda: shutil.rmtree(box.root, ignore_errors=True) or not box.root.exists())
    wait_for(lambda: not box.processes())


def test_down_stops_what_a_dead_supervisor_left(box):
    declare(box, web="")
    box("up")
    kill_supervisor(box)
    box("down")
    wait_for(lambda: not box.processes())


def test_a_supervisor_that_is_slow_to_start_is_no_failure(box):
    declare(box, '[project]\nboot_wait = "1s"', web="")
    box("up")
    box.close()
    gate = f'case $1 in supervise) until [ -e "{box.root}/gate" ]; do sleep 0.05; done ;; esac\nstart='
    box.write(".relight/relight", box.read(".relight/relight").replace("start=", gate, 1))
    booted = json.loads(box.run(["sh", ".relight/relight", "boot", "--json"]).stdout)
    assert booted["services"] == {"web": "started"} and "Still starting: web" in booted["context"]
    box.write("gate", "")
    wait_for(lambda: copies(box, "web"))
