"""A project is a folder: moved, replaced, copied, restored, cleaned by git, or entered by another user."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from relight.state.project import Project
from support import BARE_PATH, RELIGHT, Box, is_running, need_programs, need_root, unavailable, wait_for
from support.units import (
    await_state,
    copies,
    declare,
    idler,
    kill,
    kill_supervisor,
    starts,
    supervisors,
    unit,
)

TRAIN = """[job.train]
command = "echo start >> ../ran; until [ -e ../finish ]; do sleep 0.05; done"
resume = "echo resume >> ../ran"
"""


def ran(box):
    return box.read("../ran").split()


def train(box, **services):
    declare(box, TRAIN, **services)
    box("up", "train", *services, "--timeout=0", code=None)
    wait_for(lambda: ran(box))


def finish(box):
    box.write("../finish", "")


def copy(box, name):
    box.run(["cp", "-a", box.root, box.root.parent / name], code=None)  # A scratch file may vanish meanwhile.
    return box.root.parent / name


def commit_and_clean(box):
    box.git("init", "-q")
    box.git("add", "-A")
    box.git("commit", "-qm", "all")
    return lambda: box.run(["git", "clean", "-fdxq"], code=None)


@pytest.mark.parametrize("supervisor", ["alive", "dead"])
def test_a_new_project_in_the_place_of_a_moved_one_takes_nothing_from_it(box, supervisor):
    train(box, web="")
    [web] = wait_for(lambda: copies(box, "web"))
    if supervisor == "dead":
        kill_supervisor(box)
    old = box.root.rename(box.root.with_name("old"))
    box.root.mkdir()
    box("init")
    box("run", "train", "--job", "--", "sleep 1000")
    assert box.json("boot", cwd=old)["services"]["web"] in ("kept", "adopted")
    finish(box)
    box("wait", "train", cwd=old)
    assert unit(box, "train")["state"] == "running"
    box("down")
    assert copies(box, "web") == [web] and ran(box) == ["start"]
    box("down", cwd=old)
    wait_for(lambda: not box.processes())


def test_a_service_that_dies_just_after_a_move_restarts_in_the_moved_folder(box):
    declare(box, web="")
    box("up")
    old = box.root.rename(box.root.with_name("old"))
    shutil.copytree(old, box.root)
    kill(copies(box, "web")[0])
    wait_for(lambda: len((old / "starts.web").read_text().split()) == 2)
    assert starts(box, "web") == 1
    assert "is a copy of a project that was moved" in box("ensure", code=1).stderr
    assert len(copies(box, "web")) == 1


def test_a_move_while_nothing_runs_is_no_restart(box):
    declare(box, web="")
    box("up")
    box("down")
    moved = box.root.rename(box.root.with_name("moved"))
    assert not box.json("boot", cwd=moved)["restarted"]


def test_a_move_to_another_file_system_brings_the_services_along(box):
    idler(box, "web")
    declare(box, '[service.web]\ncommand = "sh idler web"')  # /dev/shm may be noexec.
    box("up")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as elsewhere:
        box.run(["mv", box.root, f"{elsewhere}/app"], cwd="/")
        assert box.json("boot", cwd=f"{elsewhere}/app")["services"] == {"web": "started"}
        [web] = wait_for(lambda: copies(box, "web"))
        assert psutil.Process(web).cwd() == f"{elsewhere}/app"
        box.kill_all()
        shutil.rmtree(Project(f"{elsewhere}/app").local())


def test_a_copy_starts_nothing_until_up_and_never_the_originals_job(box):
    train(box, web="")
    [original] = wait_for(lambda: copies(box, "web"))
    twin = copy(box, "copy")
    assert f"is a copy of {box.root}" in box("boot", cwd=twin).stdout
    status = box.json("status", cwd=twin, code=1)
    assert status["supervisor"]["pid"] is None and status["services"]["web"]["pid"] is None
    assert "is a copy of" in box("serve", cwd=twin, code=1).stderr
    assert copies(box, "web") == [original] and len(supervisors(box)) == 1

    box("up", cwd=twin)
    status = box.json("status", cwd=twin, code=0)
    assert len(copies(box, "web")) == 2 and not status["others"] and not status["jobs"]["train"]["wanted"]
    box("down", cwd=twin)
    assert copies(box, "web") == [original] and ran(box) == ["start"]


def test_a_copy_waits_after_a_restart_too_and_resumes_once_the_original_is_gone(box):
    declare(box, web="")
    box("up")
    twin = copy(box, "copy")
    box.close()
    assert "is a copy of" in box("ensure", cwd=twin, code=1).stderr
    shutil.rmtree(box.root)
    assert box.json("boot", cwd=twin)["services"] == {"web": "started"}


@pytest.mark.parametrize("supervisor", ["alive", "dead"])
def test_a_backup_in_the_projects_place_repeats_no_job_and_doubles_no_service(box, supervisor):
    train(box, web="")
    backup = copy(box, "backup")
    finish(box)
    box("wait", "train")
    pid = box.json("status")["supervisor"]["pid"]
    psutil.Process(pid).suspend()  # So that it sees the restored folder, and not the gap.
    shutil.rmtree(box.root)
    backup.rename(box.root)
    kill(pid) if supervisor == "dead" else psutil.Process(pid).resume()
    box("up")
    await_state(box, "train", "done")
    [web] = wait_for(lambda: copies(box, "web"))
    assert ran(box) == ["start"] and unit(box, "web")["pid"] == web
    if supervisor == "alive":
        assert psutil.Process(web).cwd() == str(box.root) and starts(box, "web") >= 1


def test_a_finished_job_stays_finished_after_git_clean_and_a_restart(box):
    declare(box, TRAIN, web='after = ["train"]')
    clean = commit_and_clean(box)
    finish(box)
    box("up")
    box("down")
    box.close()
    clean()
    box("up")
    assert ran(box) == ["start"] and unit(box, "train")["state"] == "done" and copies(box, "web")
    box("restart", "train")
    wait_for(lambda: ran(box) == ["start", "start"])


def test_an_end_that_only_a_killed_supervisor_saw_outlives_git_clean_and_a_restart(box):
    declare(box, TRAIN, web="")
    clean = commit_and_clean(box)
    train(box, web="")
    second_records = [
        *box.root.glob(".git/relight/*/.train.json"),
        Path(box.project.local("jobs/.train.json")),
    ]
    before_the_end = [path.read_bytes() for path in second_records]
    finish(box)
    await_state(box, "train", "done")
    wait_for(
        lambda: any(
            b'"phase":"done"' in path.read_bytes() for path in box.root.glob(".relight/lives/*/record.json")
        )
    )
    kill_supervisor(box)
    for path, content in zip(second_records, before_the_end, strict=True):
        path.write_bytes(content)
    second_records[0].with_suffix(".end").unlink()
    clean()
    box("boot")
    wait_for(lambda: second_records[0].read_bytes() != before_the_end[0])
    box.close()
    box("up")
    assert unit(box, "train")["state"] == "done" and ran(box) == ["start"]


def test_an_end_that_no_supervisor_saw_outlives_git_clean_and_a_restart(box):
    declare(box, TRAIN, web='after = ["train"]')
    clean = commit_and_clean(box)
    train(box, web='after = ["train"]')
    wrapper = wait_for(lambda: unit(box, "train")["pid"])
    kill_supervisor(box)
    clean()
    finish(box)
    wait_for(lambda: not is_running(wrapper))
    box.close()
    box("up")
    assert unit(box, "train")["state"] == "done" and ran(box) == ["start"] and copies(box, "web")


def test_a_removed_job_is_forgotten(box):
    declare(box, TRAIN)
    commit_and_clean(box)
    finish(box)
    box("up", "train")
    box("wait", "train")
    box("rm", "train")
    declare(box, TRAIN)
    box("up", "train")
    wait_for(lambda: ran(box) == ["start", "start"])


def test_a_new_project_in_an_emptied_folder_inherits_no_result(box):
    finish(box)
    for times in (1, 2):
        declare(box, TRAIN, web='after = ["train"]')
        box("up")
        box("down")
        assert len(ran(box)) == times
        shutil.rmtree(box.root / ".relight")


def test_git_clean_with_the_supervisor_dead_stops_nothing(box):
    declare(box, TRAIN, web="")
    clean = commit_and_clean(box)
    train(box, web="")
    [web] = wait_for(lambda: copies(box, "web"))
    kill_supervisor(box)
    clean()
    assert box.json("boot")["services"] == {"web": "adopted"}
    finish(box)
    box("wait", "train")
    assert copies(box, "web") == [web] and ran(box) == ["start"]


def test_git_clean_and_a_rename_with_the_supervisor_dead_double_nothing(box):
    declare(box, web="")
    clean = commit_and_clean(box)
    box("up")
    [web] = wait_for(lambda: copies(box, "web"))
    kill_supervisor(box)
    clean()
    moved = box.root.rename(box.root.parent / "moved")
    assert "already running" in box("up", cwd=moved).stdout and copies(box, "web") == [web]
    box("down", cwd=moved)
    assert not copies(box, "web")


def test_a_job_that_ends_while_its_claim_is_gone_is_not_resumed(box):
    declare(box, TRAIN)
    commit_and_clean(box)
    train(box)
    shutil.rmtree(box.root / ".relight/jobs")  # As far as a `git clean` under way may have got.
    finish(box)
    wait_for(lambda: "job train is done" in box("events").stdout)
    assert ran(box) == ["start"]


def test_a_zeroed_result_repeats_no_job(box):
    finish(box)
    train(box)
    box("wait", "train")
    wait_for(lambda: '"cut_off":false' in box.read(".relight/jobs/.train.json"))
    box.close()
    box.write(".relight/jobs/train/1/end.json", bytes(30))
    box("ensure")
    await_state(box, "train", "done")
    assert ran(box) == ["start"]


def test_a_job_acts_on_the_project_that_it_stands_in(box):
    scratch = box.root.with_name("scratch")
    scratch.mkdir()
    script = (
        "cd ../scratch && relight init && relight note theirs && relight run idle -- sleep 1000"
        " && relight down && cd / && relight note mine"
        f" && cd {box.root} && RELIGHT_PROJECT={scratch} relight note named"
    )
    declare(box, web="")
    box("up")
    box("run", "visit", "--job", "--", script)
    box("wait", "visit")
    notes = (scratch / "notebook/FIELD_NOTES.md").read_text()
    assert "theirs" in notes and "named" in notes and "mine" not in notes
    assert "mine" in box.read("notebook/FIELD_NOTES.md") and len(copies(box, "web")) == 1
    shutil.rmtree(Project(scratch).local())


class Shared(Box):
    """A project that the user `nobody` can reach, and run through its launcher."""

    UID = 65534

    def as_user(self, *arguments, **options):
        become = ["setpriv", f"--reuid={self.UID}", f"--regid={self.UID}", "--clear-groups"]
        return self.run([*become, *arguments], env={"PATH": BARE_PATH}, **options)

    def user(self, *arguments, **options):
        return self.as_user("sh", ".relight/relight", *arguments, **options)

    def give_away(self):
        self.run(["chown", "-R", f"{self.UID}:{self.UID}", self.root])


@pytest.fixture
def shared():
    need_root()
    need_programs("setpriv")
    probe = ["/usr/bin/python3", "-c", "import tomllib"]
    if not os.path.exists(probe[0]) or subprocess.run(probe).returncode:
        unavailable("needs Python 3.11 or later in /usr/bin, where every user can run it")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        box = Shared(Path(folder))
        declare(box, web="")
        box("init")
        yield box
        box.close()
        shutil.rmtree(f"/tmp/relight-{box.UID}/{os.path.basename(box.project.local())}", ignore_errors=True)


def owners(box):
    return {psutil.Process(pid).uids().real for pid in copies(box, "web") + supervisors(box)}


def test_root_acts_as_the_user_whose_project_it_is(shared):
    shared.give_away()
    shared.user("up")
    [web] = copies(shared, "web")
    kill(supervisors(shared)[0])
    assert shared.json("boot")["services"] == {"web": "adopted"}
    shared("note", "Written with sudo")
    shared.user("ensure")
    kill(web)
    wait_for(lambda: starts(shared, "web") == 2 and copies(shared, "web"))
    assert len(copies(shared, "web")) == len(supervisors(shared)) == 1 and owners(shared) == {shared.UID}
    assert {path.lstat().st_uid for path in shared.root.rglob("*")} == {shared.UID}


@pytest.mark.parametrize("lost", [".relight/lives", ".relight"])
def test_root_starts_no_second_copy_when_the_mount_has_lost_the_users_life(shared, lost):
    shared.give_away()
    shared.user("up")
    [web] = copies(shared, "web")
    kill_supervisor(shared)
    shutil.rmtree(shared.root / lost)
    if lost == ".relight":
        assert "runs as the user nobody" in shared("up", code=1).stderr
    else:
        shared("up")
    assert copies(shared, "web") == [web] and starts(shared, "web") == 1 and owners(shared) == {shared.UID}
    assert {path.lstat().st_uid for path in shared.root.rglob("*")} == {shared.UID}


def test_roots_hook_and_programs_begin_no_life_beside_a_users_that_was_cleaned_away(shared):
    shared.give_away()
    shared.user("up")
    [web] = copies(shared, "web")
    kill_supervisor(shared)
    shutil.rmtree(shared.root / ".relight")
    shared("hook", "claude", stdin=json.dumps({"hook_event_name": "SessionStart", "session_id": "one"}))
    call = "from relight import api\ntry: api.up()\nexcept api.RelightError as error: print(error)"
    assert "runs as the user nobody" in shared.run([Path(RELIGHT).with_name("python"), "-c", call]).stdout
    assert "runs as the user nobody" in shared("up", code=1).stderr
    assert copies(shared, "web") == [web] and starts(shared, "web") == 1 and not supervisors(shared)


def test_a_program_that_runs_as_root_starts_nothing_in_a_users_life(shared):
    shared.give_away()
    shared.user("up")
    kill(supervisors(shared)[0])
    call = "from relight import api; print(api.boot()['context'])"
    context = shared.run([Path(RELIGHT).with_name("python"), "-c", call]).stdout
    assert "runs as the user nobody" in context and not supervisors(shared)


def test_a_user_takes_over_only_once_roots_processes_have_ended(shared):
    shared("up")
    [web] = copies(shared, "web")
    kill_supervisor(shared)
    shared.give_away()
    assert "runs as the user root" in shared.user("ensure", code=1).stderr
    assert is_running(web) and starts(shared, "web") == 1
    kill(web)
    shared.user("ensure")
    assert wait_for(lambda: copies(shared, "web")) and owners(shared) == {shared.UID}


def test_a_user_who_is_shut_out_is_told_the_cause_and_the_fix(shared):
    other = shared.root.with_name("tool")
    shutil.copytree(shared.root, other)
    shared.run(["chmod", "-R", "a+rX", other])
    relight = ["sh", other / ".relight/relight", "-C", shared.root]
    event = {"hook_event_name": "SessionStart", "session_id": "one", "source": "startup"}
    reply = json.loads(shared.as_user(*relight, "hook", "claude", stdin=json.dumps(event)).stdout)
    fix = f"sudo chown -R {shared.UID} {shared.root}/.relight"
    assert "belongs to root" in reply["hookSpecificOutput"]["additionalContext"]
    assert fix in reply["hookSpecificOutput"]["additionalContext"]
    assert fix in shared.as_user(*relight, "ensure", code=1).stderr


@pytest.mark.parametrize("is_path_taken", [False, True])
def test_a_command_that_a_rename_overtakes_starts_no_project_at_the_old_path(box, is_path_taken):
    box.write("relight.toml", "")
    program = f"""
import os
from relight import api
from relight.supervisor.runtime import install

def rename_first(project, install=install.install):
    os.rename(project.root, project.root + "-moved")
    if {is_path_taken}:
        os.mkdir(project.root)
    install(project)

install.install = rename_first
try:
    api.run("web", "sleep 1000")
except (api.RelightError, OSError):
    print("refused")
"""
    assert box.run([sys.executable, "-c", program]).stdout == "refused\n"
    assert box.root.exists() == is_path_taken and not (box.root / ".relight/plan.json").exists()
