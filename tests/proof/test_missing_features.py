"""Kernels and sandboxes that refuse things. strace makes the system calls fail."""

import pytest

from support import RELIGHT, need_programs, units, wait_for

MOUNT_LOCKS = ("locks/plan.lock", "locks/runtime.lock", "lives/1/alive.lock", "jobs/once/1/running.lock")
REFUSALS = {
    "sockets": ("socket,socketpair", "EPERM", ()),
    "inotify and pidfds": ("inotify_init,inotify_init1,pidfd_open", "ENOSYS", ()),
    "locks on the mount": ("flock,fcntl", "ENOSYS", MOUNT_LOCKS),
    "flock anywhere": ("flock", "ENOSYS", ()),
}


def refusing(box, calls, error, paths):
    """A way to run relight, and all that it starts, with those calls refused."""
    need_programs("strace")
    only = [f"--trace-path={box.project.state(path)}" for path in paths]
    # Detached, so that the command ends although its supervisor is still being traced.
    strace = ["strace", "-DDD", "-f", "-qq", "-A", "-o", box.home / "trace", *only, "--seccomp-bpf"]
    strace += [f"--trace={calls}", f"--inject={calls}:error={error}"]

    def run(*arguments, code=0):
        with open(box.home / "output", "w") as output:
            ended = box.start([*strace, RELIGHT, *arguments], stdout=output, stderr=output).wait(120)
        said = (box.home / "output").read_text()
        assert ended == code and "Traceback" not in said, said
        return said

    return run


@pytest.mark.parametrize("what", REFUSALS)
def test_everything_works_without(box, what):
    relight = refusing(box, *REFUSALS[what])
    box("init")
    relight("run", "web", "--ready-log", "up", "--", f"echo up; exec {units.idler(box, 'web')}")
    relight("run", "once", "--job", "--", "echo ran >> ran; until [ -e go ]; do sleep 0.05; done")
    units.kill_supervisor(box)
    assert '"web": "adopted"' in relight("boot", "--json")
    units.kill(units.copies(box, "web")[0])
    wait_for(lambda: units.starts(box, "web") == 2)
    box.write("go", "")
    relight("wait", "once")
    box.write("notebook/CURRENT_STATE.md", "# State\n\n## Pending\n\n- [ ] Edited by hand\n")
    wait_for(lambda: "Edited by hand" in box.read(".relight/BOOT.md"))
    relight("doctor")
    relight("down")
    assert box.read("ran") == "ran\n" and not units.copies(box, "web")
    # relight opens no socket at all here; the other refusals must really have happened.
    assert what == "sockets" or "(INJECTED)" in (box.home / "trace").read_text()
