"""What relight costs on a mount with 20 ms a reply, beside a local disk. Needs root, bindfs and rclone.

Round trips are the replies of the FUSE daemon, whoever caused them, as strace counts them.
"""

from __future__ import annotations

import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rig import print_table

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

import pytest

from relight.state import far
from support import Box, wait_for
from support.trips import BARS, Life, costs, furnish

DELAY = 20
IDLE = 30
COMMANDS = {
    "`status`": ["status"],
    "`logs`": ["logs", "web"],
    "`boot`": ["boot"],
    "`note`": ["note", "Warm the cache before a load test, number {}"],
    "`state add`": ["state", "add", "pending", "Oil hinge {}"],
    "`run`": ["run", "more{}", "--", "sleep", "100000"],
}
# It times itself, so that only its prints count.
CHATTY = (
    "import time; began = time.monotonic()\n"
    "for n in range(20000): print('line', n, flush=True)\n"
    "open('/tmp/took.new', 'w').write(str(time.monotonic() - began))\n"
    "import os; os.rename('/tmp/took.new', '/tmp/took')"
)
Cost = tuple[int, float]


@contextmanager
def living(kind: str, delay: int, times: int = 1) -> Iterator[Life]:
    with tempfile.TemporaryDirectory(prefix="bench-") as folder:
        box = Box(Path(folder))
        try:
            furnish(box, times)
            with Life(box, kind, delay) as life:
                yield life
        finally:
            box.close()


def everything(life: Life) -> dict[str, Cost]:
    found: dict[str, Cost] = costs(life)
    time.sleep(far.QUIET_START + 6)  # A new supervisor puts its own chores off for that long.
    life.settle()
    found[f"idle for {IDLE} s"] = life.measure(lambda: time.sleep(IDLE))[0], 0.0
    for title, words in COMMANDS.items():
        samples = []
        for number in range(3):
            typed = [word.format(number) for word in words]
            samples.append(life.measure(lambda typed=typed: life.sandbox(*typed))[:2])
            time.sleep(3)  # What the supervisor does about a change is not the next command's.
            life.settle()
        found[title] = sorted(samples)[1]
    life.sandbox("run", "chatty", "--job", "--", "/usr/bin/python3", "-c", CHATTY)
    took = wait_for(lambda: life.sandbox.run(["cat", "/tmp/took"], code=None).stdout, timeout=600)
    found["a job prints 20,000 lines"] = 0, float(took)
    return found


def cell(cost: Cost, peer: Cost) -> str:
    return f"{cost[1]:.2f} ({cost[1] / peer[1]:.0f} ×)" if peer[1] else ""


def main() -> None:
    with living("local", 0) as life:
        local = everything(life)
    with living("bindfs", DELAY) as life:
        bindfs = everything(life)
    with living("rclone-cached", DELAY) as life:
        rclone = everything(life)
    with living("bindfs", 0, times=10) as life:
        older = costs(life)
    counts = ["Bar", "Trips, bindfs", "Trips with no delay and 10 × the history"]
    rows = [["", *counts, "Local disk, s", "bindfs, s", "rclone, s"]]
    for call, peer in local.items():
        trips = [BARS.get(call), bindfs[call][0], older.get(call, [0])[0]]
        times = [f"{peer[1]:.2f}" if peer[1] else "", cell(bindfs[call], peer), cell(rclone[call], peer)]
        rows.append([call, *(str(count or "") for count in trips), *times])
    print_table(f"A mount with {DELAY} ms a reply", rows)


if __name__ == "__main__":
    try:
        main()
    except pytest.skip.Exception as missing:
        print(f"The slow mounts are left out: this {missing}.")
