"""Logs are bounded, kept across lives, and can be followed."""

import subprocess

from relight.supervisor.control.follow_logs import Follower
from relight.supervisor.life import logs
from support import RELIGHT, wait_for
from support.units import unit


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


def test_a_flood_is_cut_to_size_and_its_end_is_kept(box):
    box.write(
        "relight.toml", '[project]\nlog_size = "100KB"\n[service.a]\ncommand = "seq 2000000; exec sleep 999"'
    )
    box("up")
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
            logs.trim(str(path), 32_000)
            assert [next(lines)[1] for _ in written] == written
    assert path.stat().st_size < 20_000
