"""A clone of a sandbox's snapshot is known only by the heartbeats that it writes."""

import pytest

from relight.supervisor.daemon.mount_guard import Footing
from relight.supervisor.life import lives, records
from support.units import declare


@pytest.mark.parametrize(("is_idle", "beats"), [(False, 1), (True, 8)])
def test_a_life_takes_a_new_number_when_a_clone_writes_its_heartbeat(box, is_idle, beats):
    declare(box, web="")
    footing = Footing(box.project, lives.enter(box.project)[0], None)
    footing.is_idle = is_idle
    footing.beat()
    numbers = []
    for _ in range(beats):
        records.write_beat(records.beat_file(box.project, 1), "")
        footing.beat()
        numbers.append(footing.life["number"])
    assert numbers == [1] * (beats - 1) + [2]
