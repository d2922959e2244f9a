"""What `keep` costs: the time until a change is safe, and idle CPU beside supervisord's in the same minute.

    python bench/careless_cost.py

Needs root, and PyPI for supervisord. Both watch over the same two servers.
"""

from __future__ import annotations

import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support import wait_for
from support.played import RELIGHT, Stage

CHANGES, IDLE_SECONDS, SETTLE_SECONDS = 8, 60, 100
_SERVER = "python3 -m http.server"
_CONFIG = "[supervisord]\nlogfile=/dev/shm/log\npidfile=/run/peer.pid\nchildlogdir=/dev/shm\n" + "".join(
    f"[program:s{port}]\ncommand={_SERVER} {port}\n" for port in (9001, 9002)
)


def cpu_ms(stage: Stage, pid: int) -> float:
    """Of its threads, and of the children that it has waited for."""
    process = Path(f"/proc/{stage.life.init}/root/proc/{pid}")  # A command inside would end the idleness.
    stat, *threads = map(Path.read_text, [process / "stat", *process.glob("task/*/schedstat")])
    children = sum(map(int, stat.rpartition(")")[2].split()[13:15]))
    return children * 10 + sum(int(thread.split()[0]) for thread in threads) / 1e6


def seconds_until_safe(stage: Stage, path: str) -> float:
    account = stage.folder / ".relight/lives/1/keep.json"  # Written once the store has the file.
    began = time.monotonic()
    stage.life.sh(f"echo 1 > {path}")
    wait_for(lambda: f'"{path}"' in account.read_text(), timeout=120)
    return time.monotonic() - began


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, closing(Stage(Path(folder))) as stage:
        (stage.folder / "peer.conf").write_text(_CONFIG)
        agent = stage.restart()
        agent.must("python3 -m venv /opt/venv && /opt/venv/bin/pip install -q supervisor", online=True)
        for port in (8001, 8002):
            agent.must(f"nohup {_SERVER} {port} > /tmp/{port}.log 2>&1 &")
        agent.must(f"{RELIGHT} keep")
        # Each comes just after a save, which is the worst moment.
        waits = [seconds_until_safe(stage, f"/tmp/change{number}") for number in range(CHANGES)]
        print(f"Until a change is safe: median {statistics.median(waits):.1f} s, most {max(waits):.1f} s")

        stage.life.sh("cd /; /opt/venv/bin/supervisord -c /mnt/work/peer.conf")
        peer_pid = wait_for(lambda: stage.life.sh("cat /run/peer.pid", code=None).stdout)
        pids = [stage.status()["supervisor"]["pid"], int(peer_pid)]
        time.sleep(SETTLE_SECONDS)
        before = [cpu_ms(stage, pid) for pid in pids]
        time.sleep(IDLE_SECONDS)
        own, peer = (cpu_ms(stage, pid) - was for pid, was in zip(pids, before, strict=True))
        print(f"Idle CPU in {IDLE_SECONDS} s: {own:.0f} ms, supervisord {peer:.0f} ms, {own / peer:.2f} x")


if __name__ == "__main__":
    main()
