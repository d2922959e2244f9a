"""A whole `relight recall` process over 100,000 entries, as a multiple of a bare Python start.

python bench/recall_speed.py [--entries N] [--runs N]

The entries are seeded, of 10 to 60 words drawn by Zipf's law, so a few words are in most of them.
Run it where relight is installed from a wheel: an editable install slows the bare start, and flatters.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import accumulate
from pathlib import Path
from statistics import median

from relight.state.project import Project

VOCABULARY = [f"w{rank}x" for rank in range(30_000)]
WEIGHTS = list(accumulate(1 / (rank + 1) for rank in range(len(VOCABULARY))))
#: The ranks of each query's words. Rank 50 is in about 6% of the entries, and rank 0 in nearly all.
QUERIES = {
    "rare words": (2000, 9000, 20_000),
    "a question": (30, 120, 400, 900, 5000),
    "common words only": (0, 3, 10),
    "a pasted error, 40 words": tuple(range(5, 2000, 50)),
}
# Without bytecode on disk, every run would compile relight anew.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


def entries(numbers: range) -> str:
    lines = []
    for number in numbers:
        chance = random.Random(number)
        text = " ".join(chance.choices(VOCABULARY, cum_weights=WEIGHTS, k=chance.randint(10, 60)))
        speaker = ("user", "assistant")[number % 2]
        lines.append(
            json.dumps({"id": str(number), "session": str(number // 40), "speaker": speaker, "text": text})
        )
    return "\n".join(lines)


def seconds(command: list[str], given: str = "") -> float:
    began = time.perf_counter()
    subprocess.run(command, input=given, text=True, stdout=subprocess.DEVNULL, env=ENVIRONMENT, check=True)
    return time.perf_counter() - began


def measure(folder: str, count: int, runs: int) -> None:
    relight = [str(Path(sys.executable).with_name("relight")), "-C", folder]
    Path(folder, "relight.toml").write_text("[memory]\nsemantic = false\n")
    for numbers in (range(count), range(count, count + 100)):
        taken = seconds([*relight, "ingest", "-"], entries(numbers))
        print(f"ingest and index {len(numbers):,} more entries: {taken:.2f} s")
    for name, ranks in QUERIES.items():
        command = [*relight, "recall", " ".join(VOCABULARY[rank] for rank in ranks), "--json"]
        pairs = [(seconds([sys.executable, "-c", "pass"]), seconds(command)) for _ in range(runs)]
        bare, recall = (1000 * median(column) for column in zip(*pairs, strict=True))
        print(f"{name}: {recall:.0f} ms, {recall / bare:.1f} times a bare start of {bare:.1f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--entries", type=int, default=100_000)
    parser.add_argument("--runs", type=int, default=21)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        try:
            measure(folder, given.entries, given.runs)
        finally:
            shutil.rmtree(Project(folder).local(), ignore_errors=True)


if __name__ == "__main__":
    main()
