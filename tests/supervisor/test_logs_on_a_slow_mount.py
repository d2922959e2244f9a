"""A program does not wait for the mount, and its last lines still reach it."""

from support import need_programs, wait_for
from support.fuse import fuse_sandbox

SLOW = "strace -f -qq --seccomp-bpf -P /dev/fuse -o /dev/null -e trace=write,writev"
SLOW += " -e inject=write,writev:delay_enter=20000"
# One write for each line. Straight to this mount they would take over an hour.
CHATTY = "i=0; while [ $i -lt 200000 ]; do i=$((i+1)); echo line $i; done; echo LAST; exec sleep 999"


def stored(box):
    return box.run(["sh", "-c", "tail -c 5000 .relight/logs/a.log*"], code=None).stdout


def test_the_last_lines_of_a_flood_survive_a_kill(box):
    need_programs("strace")
    box("init")
    box("run", "a", "--", f"[ -e /srv/daemon ] || exec sleep 999; {CHATTY}")
    box.close()
    with fuse_sandbox(box, "bindfs", tracer=SLOW) as life:
        life("ensure", code=None)
        wait_for(lambda: "LAST" in stored(box), timeout=90)
    assert box("logs", "a", "-n", "2").stdout == "line 200000\nLAST\n"
    box("boot")
    assert box("logs", "a", "-n", "3").stdout.startswith("line 200000\nLAST\n--- relight: started in life 3")
    assert b"line 200000\nLAST\n" in (box.root / ".relight/logs/a.log").read_bytes()
