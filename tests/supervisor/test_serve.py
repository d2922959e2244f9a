"""The supervisor in the foreground, and as PID 1."""

import os
import signal
import subprocess

import psutil

from support import RELIGHT, need_confinement, wait_for
from support.units import await_state, copies, declare, starts, supervisors


def test_sigterm_stops_the_services_and_the_next_serve_starts_them(box):
    declare(box, web="")
    for round_number in (1, 2):
        with box.start([RELIGHT, "serve"], stdout=subprocess.PIPE, text=True) as serve:
            wait_for(lambda: copies(box, "web"))
            serve.terminate()
            assert "web stopped" in serve.communicate()[0] and serve.returncode == 0
        assert not copies(box, "web") and starts(box, "web") == round_number


def test_serve_refuses_to_be_second_but_can_take_over(box):
    declare(box, web="")
    box("up")
    assert "--take-over" in box("serve", code=1).stderr
    serve = box.start([RELIGHT, "serve", "--take-over"], stdout=subprocess.DEVNULL)
    wait_for(lambda: box.json("status")["supervisor"]["pid"] == serve.pid)
    assert supervisors(box) == [serve.pid] and starts(box, "web") == 1
    box("down")
    assert serve.wait() == 0


def test_as_pid_1_it_reaps_orphans_and_forwards_signals(box):
    as_user = [] if os.geteuid() == 0 else ["--user", "--map-root-user"]
    namespace = ["unshare", *as_user, "--pid", "--fork", "--mount-proc", "--kill-child"]
    need_confinement(*namespace)
    box.write(
        "web.sh", "trap 'echo >> heard' HUP\n(sh -c 'echo >> orphaned' &)\nwhile :; do sleep 999 & wait; done"
    )
    box.write("relight.toml", '[service.web]\ncommand = "sh web.sh"')
    outer = box.start([*namespace, RELIGHT, "serve"], stdout=subprocess.DEVNULL)
    wait_for(lambda: box.read("orphaned"))
    await_state(box, "web", "running")
    [init] = psutil.Process(outer.pid).children()
    # The service and the log keeper's shell. An orphan that is not reaped would stay as a third.
    wait_for(lambda: len(init.children()) == 2)
    assert "another namespace" not in box("ensure").stderr and supervisors(box) == [init.pid]
    init.send_signal(signal.SIGHUP)
    wait_for(lambda: box.read("heard"))
    init.terminate()
    assert outer.wait() == 0
