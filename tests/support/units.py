"""Small programs to supervise, and ways to count them that do not ask relight."""

import os
import signal

import psutil

from support import command_line, is_running, wait_for

#: Appends a line to `starts.NAME`, then idles as one process that can be found by its name.
IDLER = """#!/bin/sh
echo $$ >> "starts.$1"
exec bash -c 'exec -a "idler-$0" sleep 100000' "$1"
"""


def idler(box, name):
    """The command of a service that records each start."""
    box.write("idler", IDLER).chmod(0o755)
    return f"./idler {name}"


def declare(box, text="", **services):
    """Write relight.toml: `text`, and an idler for each keyword with that as its further keys."""
    tables = [
        f'[service.{name}]\ncommand = "{idler(box, name)}"\n{keys}\n' for name, keys in services.items()
    ]
    box.write("relight.toml", text + "\n" + "\n".join(tables))


def starts(box, name):
    return len(box.read(f"starts.{name}").split())


def named(box, word):
    """PIDs of the box's live processes whose first argument holds this word."""
    return [process.pid for process in box.processes() if word in "".join(command_line(process)[:1])]


def copies(box, name):
    return named(box, f"idler-{name}")


def supervisors(box):
    found = []
    for process in box.processes():
        try:
            if "supervise" in process.cmdline() and "python" in process.name():
                found.append(process.pid)
        except psutil.Error:
            continue
    return found


def unit(box, name):
    status = box.json("status")
    return (status["services"] | status["steps"] | status["jobs"]).get(name, {})


def await_state(box, name, state, timeout=30):
    def reached():
        found = unit(box, name)
        return found if found.get("state") == state else None

    return wait_for(reached, timeout, what=f"{name} to be {state}")


def kill(pid):
    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: not is_running(pid))


def kill_supervisor(box):
    pid = box.json("status")["supervisor"]["pid"]
    kill(pid)
    return pid
