"""Both ways to start a program give it the same beginning."""

import errno
import os
import signal
from pathlib import Path

import pytest

from relight.supervisor.host import sessions


@pytest.fixture(params=["posix_spawn", "fork"], autouse=True)
def way(request, monkeypatch):
    def cannot_make_a_session(*_, **__):
        raise NotImplementedError("posix_spawn: setsid unavailable on this platform")

    if request.param == "fork":
        monkeypatch.setattr(os, "posix_spawn", cannot_make_a_session)


@pytest.fixture
def careless_caller():
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    yield
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGUSR1])
    signal.signal(signal.SIGHUP, before)


def test_it_leads_a_session_with_default_signals_and_its_descriptors(tmp_path, careless_caller):
    with open(tmp_path / "out", "w") as out, open(tmp_path / "lock", "w") as lock:
        pid = sessions.start(["/bin/sleep", "60"], {}, {1: out.fileno(), 9: lock.fileno()})
    try:
        status = dict(line.split(":\t") for line in Path(f"/proc/{pid}/status").read_text().splitlines())
        assert os.getsid(pid) == pid
        assert int(status["SigBlk"], 16) == int(status["SigIgn"], 16) & 0x7FFFFFFF == 0
        assert {fd: os.readlink(f"/proc/{pid}/fd/{fd}") for fd in (0, 1, 2, 9)} == {
            0: os.devnull,
            1: str(tmp_path / "out"),
            2: os.devnull,
            9: str(tmp_path / "lock"),
        }
    finally:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)


def test_a_program_that_cannot_run_raises_its_cause(tmp_path):
    script = tmp_path / "script"
    script.write_text("#!/no/such/interpreter\n")
    script.chmod(0o755)
    with pytest.raises(OSError) as raised:
        sessions.start([str(script)], {}, dict.fromkeys(range(3, 30), 2))
    assert raised.value.errno == errno.ENOENT
