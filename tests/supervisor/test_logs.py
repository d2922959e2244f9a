"""Logs are bounded, kept across lives, and can be followed."""

import os
import shutil
import subprocess
import time

import pytest

from relight.state import times
from relight.supervisor.control.follow_logs import Follower
from relight.supervisor.daemon import log_trim
from relight.supervisor.life.keeper.log_file import LogFile
from support import RELIGHT, command_line, need_root, wait_for
from support.units import kill, kill_supervisor, unit


def test_logs_are_kept_across_lives_and_marked_with_each_start(box):
    box.write(
        "relight.toml", '[service.a]\ncommand = ["python3", "-c", "print(42); import time; time.sleep(999)"]'
    )
    box("up")
    box.close()
    box("boot")
    wait_for(lambda: box("logs", "a").stdout.split("\n").count("42") == 2)
    lines = box("logs", "a").stdout.splitlines()
    assert "life 1" in lines[0] and "life 2" in lines[2]
    assert box("logs", "a", "-n", "1").stdout == "42\n"
    assert "Did you mean" in box("logs", "aa", code=2).stderr.replace("did you", "Did you")


def test_a_flood_is_cut_to_size_with_no_supervisor_and_its_end_is_kept(box):
    box.write(
        "relight.toml",
        '[project]\nlog_size = "100KB"\n[service.a]\ncommand = "cat go; seq 2000000; exec sleep 999"',
    )
    os.mkfifo(box.root / "go")
    box("up")
    kill_supervisor(box)
    box.write("go", "")
    wait_for(lambda: box("logs", "a", "-n", "1").stdout == "2000000\n")
    wait_for(lambda: sum(path.stat().st_size for path in (box.root / ".relight/logs").glob("a.*")) < 110_000)
    assert box("logs", "a", "-n", "3000").stdout.split() == [str(n) for n in range(1997001, 2000001)]
    assert unit(box, "a")["restarts"] == 0


def test_follow_shows_several_services_by_name(box):
    ticking = 'command = "while :; do echo tick; sleep 0.05; done"'
    box.write("relight.toml", f"[service.a]\n{ticking}\n[service.bb]\n{ticking}")
    box("up")
    with box.start([RELIGHT, "logs", "-f", "-n", "0", "a", "bb"], stdout=subprocess.PIPE, text=True) as call:
        seen = set()
        while len(seen) < 2:
            seen.add(call.stdout.readline())
        call.kill()
    assert seen == {"a  | tick\n", "bb | tick\n"}


def test_following_loses_and_repeats_nothing_across_a_trim(box):
    path = box.write(".relight/logs/a.log", "old\n" * 3000)
    lines = iter(Follower(box.project, ["a"]))
    with path.open("a", buffering=1) as log:
        for batch in range(4):
            written = [f"line {batch} {n}" for n in range(900)]
            log.write("\n".join(written) + "\n")
            log_trim.trim(str(path), 32_000)
            assert [next(lines)[1] for _ in written] == written
    assert path.stat().st_size < 21_000


def test_following_loses_and_repeats_nothing_across_a_rotation(box):
    log = LogFile(str(box.write(".relight/logs/a.log", "old\n" * 3000)))
    lines = iter(Follower(box.project, ["a"]))
    for batch in range(6):
        written = [f"line {batch} {n}" for n in range(900)]
        log.append([(batch, "\n".join([*written, ""]).encode())], 16_000)
        assert [next(lines)[1] for _ in written] == written
    log.close()
    assert (box.root / ".relight/logs/a.log.1").exists()


def echoing(box):
    """Run a service that prints whatever the returned function is given."""
    box("init")
    os.mkfifo(box.home / "said")
    box("run", "a", "--", "sh", "-c", 'exec cat <> "$0"', box.home / "said")
    return (box.home / "said").write_text


def printed(box, *options):
    lines = box("logs", "a", "-n", "100000", *options).stdout.splitlines()
    return [line for line in lines if "--- relight" not in line]


def keepers(box):
    return [process for process in box.processes() if "log_keeper" in " ".join(command_line(process))]


@pytest.mark.parametrize("user", [[], ["--user", "nobody"]])
def test_a_program_reopens_its_output_by_path(box, user):
    if user:
        need_root()
    box("init")
    line = "printf 'one\\ntw'; printf 'o\\n' > /dev/stderr; printf three > /dev/stdout"
    for _ in range(2):
        box("run", "a", "--job", "--cwd", "/", *user, "--", line)
        box("wait", "a")
    assert printed(box) == ["one", "two", "three"] * 2


def test_times_are_those_of_the_prints_also_with_no_supervisor(box):
    say = echoing(box)
    kill_supervisor(box)
    spans = []
    for word in ("first", "second"):
        began = int(time.time())
        say(f"{word}\n")
        wait_for(lambda word=word: word in box.read(".relight/logs/a.log"))
        spans.append(range(began, int(time.time()) + 1))
        wait_for(lambda: time.time() >= spans[-1].stop)
    box.close()
    for line, word, span in zip(printed(box, "-t"), ("first", "second"), spans, strict=True):
        assert line in [f"{times.moment(second)}  {word}" for second in span]


@pytest.mark.parametrize(
    "accident",
    [
        "rm a.log",
        "rm -r ../logs",
        "mv a.log elsewhere",
        "rm a.log; mkfifo a.log",
        ": > a.log",
        "echo x > a.log.times",
    ],
)
def test_a_log_stays_readable_whatever_happens_to_its_files(box, accident):
    say = echoing(box)
    say("before\n")
    wait_for(lambda: printed(box) == ["before"])
    box.run(["sh", "-c", accident], cwd=box.root / ".relight/logs")
    say("after\n")
    kept = ["after"] if accident == ": > a.log" else ["before", "after"]
    wait_for(lambda: [line.split()[-1] for line in printed(box, "-t")] == kept)
    if accident == "rm -r ../logs":
        wait_for(lambda: box.read(".relight/logs/a.log").endswith("before\nafter\n"))


def test_prints_go_on_whichever_of_relights_processes_are_killed(box):
    say = echoing(box)
    pid, many = unit(box, "a")["pid"], [f"line {n}" for n in range(50_000)]
    kill_supervisor(box)
    kill(next(process.pid for process in keepers(box) if "python" in process.name()))
    say("\n".join([*many, ""]))  # More than the pipe holds.
    wait_for(lambda: printed(box) == many)
    for process in keepers(box):
        kill(process.pid)
    say("unheard\n")
    box("ensure")
    wait_for(lambda: printed(box) == [*many, "unheard"])
    assert unit(box, "a")["pid"] == pid
    box("down")
    wait_for(lambda: not box.processes())


def test_the_log_goes_on_when_a_cleaner_takes_the_local_folder(box):
    say = echoing(box)
    shutil.rmtree(box.project.local())
    say("before\n")
    wait_for(lambda: printed(box) == ["before"])
    box("restart", "a")
    say("after\n")
    wait_for(lambda: printed(box) == ["before", "after"] and len(keepers(box)) == 2)
