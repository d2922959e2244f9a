"""A session's number is a lead to a unit's processes only until a stranger gets that PID."""

import os
import signal
import subprocess

from relight.supervisor.host import membership, proc
from support import wait_for


def test_a_session_is_no_lead_once_its_number_is_a_strangers():
    leader = subprocess.Popen(["sh", "-c", "sleep 99999 & wait"], start_new_session=True)
    try:
        [child] = wait_for(lambda: proc.children(leader.pid))
        ticks = proc.look(leader.pid).ticks

        def members(recorded_ticks):
            found = membership.find_members("life", {"web": ([[leader.pid, recorded_ticks]], leader.pid)})
            return {member.pid for member in found.get("web", [])}

        assert members(ticks) == {leader.pid, child}
        assert members(ticks - 1) == set()
        leader.kill()
        wait_for(lambda: proc.look(leader.pid) is None)
        assert members(ticks) == {child}
        leader.wait()
        assert members(ticks) == {child}
    finally:
        os.killpg(leader.pid, signal.SIGKILL)
        leader.wait()
