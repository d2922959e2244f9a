"""What `relight boot` costs with nothing to resume, against a bare Python, and how that grows.

Run it with the Python of an environment in which relight is installed:

    python bench/notebook_speed.py [--runs N] [--json]
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RELIGHT = str(Path(sys.executable).with_name("relight"))
ENVIRONMENT = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
WORDS = "cart refund ledger voucher invoice stock import export price tax round retry cache queue order batch"
FLOOR = [sys.executable, "-c", "pass"]


def sentence(chance: random.Random) -> str:
    return " ".join(chance.choices(WORDS.split(), k=chance.randint(6, 16))).capitalize()


def state(size: int) -> str:
    """A log of sessions, with the open work at its end."""
    chance = random.Random(size)
    parts = ["# Current state\n"]
    written = 0
    while written < size:
        done = "".join(f"- [x] {sentence(chance)} in `src/m{chance.randrange(20)}.py`\n" for _ in range(5))
        parts.append(f"\n## Session {len(parts)}\n\n{sentence(chance)}. {sentence(chance)}.\n\n{done}")
        written += len(parts[-1])
    return "".join(parts) + "\n## Pending\n" + "".join(f"- [ ] {sentence(chance)}\n" for _ in range(12))


def notes(count: int) -> str:
    chance = random.Random(count)
    return "".join(
        f"## FIELD_NOTE #{number}: {sentence(chance)}\nEpisode: {sentence(chance)}.\n\n"
        for number in range(1, count + 1)
    )


def seconds(command: list[str], folder: Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, env=ENVIRONMENT, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def measure(files: dict[str, str], runs: int) -> dict[str, float]:
    """Medians. Floor and boot take turns, so that a busy moment weighs on both."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        sources = {f"src/m{number}.py": "" for number in range(20)}
        for name, text in (files | sources | {"relight.toml": ""}).items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)
        git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
        for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
            seconds(git + arguments, folder)
        first = seconds([RELIGHT, "boot"], folder)
        pairs = [(seconds(FLOOR, folder), seconds([RELIGHT, "boot"], folder)) for _ in range(runs)]
    floor, boot = (statistics.median(column) for column in zip(*pairs, strict=True))
    low, _, high = statistics.quantiles([boot for _, boot in pairs])
    return {"first": first, "floor": floor, "boot": boot, "spread": high - low, "ratio": boot / floor}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=21)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    state_file, notes_file = "notebook/CURRENT_STATE.md", "notebook/FIELD_NOTES.md"
    cases = {
        "100 KB notebook": {state_file: state(70_000), notes_file: notes(180)},
        "1,000 notes": {notes_file: notes(1000)},
        "10,000 notes": {notes_file: notes(10_000)},
        "200 KB file": {state_file: state(200_000)},
        "2 MB file": {state_file: state(2_000_000)},
    }
    measure({state_file: state(100)}, 2)  # compiles the modules
    results = {name: measure(files, options.runs) for name, files in cases.items()}
    if options.json:
        print(json.dumps(results))
        return
    print(f"{'':16} {'boot':>8} {'spread':>8} {'floor':>8} {'ratio':>6} {'first boot':>11}")
    for name, each in results.items():
        times = " ".join(f"{each[key] * 1000:5.0f} ms" for key in ("boot", "spread", "floor"))
        print(f"{name:16} {times} {each['ratio']:6.1f} {each['first'] * 1000:8.0f} ms")
    for large, small in (("10,000 notes", "1,000 notes"), ("2 MB file", "200 KB file")):
        boot, first = (results[large][key] / results[small][key] for key in ("boot", "first"))
        print(f"{large} cost {boot:.1f} times a tenth of that; {first:.1f} times at the first boot")


if __name__ == "__main__":
    main()
