"""Readings that take longer than a request may wait."""

import threading
from types import SimpleNamespace

import pytest

from relight.panel.readings import Readings, Slow
from support import wait_for


def test_a_late_reading_is_shared_and_then_stands_in_for_the_next_until_an_action(tmp_path):
    readings, may_end, begun = Readings(str(tmp_path)), threading.Semaphore(0), []

    def read():
        begun.append(len(begun) + 1)
        may_end.acquire()
        return begun[-1]

    def answer():
        try:
            return readings.read("status", read, patience=0)
        except Slow:
            return None

    assert [answer() for _ in range(20)] == [None] * 20
    may_end.release()
    assert wait_for(answer) == answer() == 1
    wait_for(lambda: begun == [1, 2])
    readings.forget()
    with pytest.raises(Slow):
        readings.read("status", read, patience=0)
    may_end.release(2)


def test_only_a_far_mount_is_spared(tmp_path, monkeypatch):
    readings, clock = Readings(str(tmp_path)), SimpleNamespace(now=0.0)
    monkeypatch.setattr("relight.panel.readings.time", SimpleNamespace(monotonic=lambda: clock.now))

    def read():
        clock.now += 2
        return clock.now

    def after(seconds, *, is_far):
        monkeypatch.setattr("relight.state.far.is_far", lambda _: is_far)
        clock.now += seconds
        return readings.sparingly("history", read)

    assert [after(1, is_far=False) for _ in range(2)] == [3, 6]
    assert [after(seconds, is_far=True) for seconds in (1, 9, 2)] == [9, 9, 22]
