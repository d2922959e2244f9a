"""The chaos run: seeded random faults against a real supervisor, judged by independent witnesses.

    python bench/chaos.py --faults 1000 --seed 1 --sandboxes 4

Each life is a PID and mount namespace of its own, with chaos_life.py as its PID 1, so nothing outside
is touched. Needs root or user namespaces. The seed fixes the faults and their delays, not the
scheduler. Exits 1 unless every count of violations is 0; the folder is then kept.
"""

from __future__ import annotations

import argparse
import compileall
import json
import os
import random
import shutil
import site
import subprocess
import sys
import tempfile
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import chaos_witness as witness

_ENTER = """
for user in "$1"/*; do
  mkdir -p "/tmp/${user##*/}"
  chown --reference="$user" "/tmp/${user##*/}"
  mount --bind "$user" "/tmp/${user##*/}"
done
mount --bind "$2" /proc/sys/kernel/random/boot_id
shift 2
exec "$@"
"""
_NOBODY = 65534


def install(folder: Path) -> tuple[int, dict[str, str]]:
    """Copy relight to the folder. Returns the user who will run it, and the variables that lead to it.

    That user is `nobody` if it can run this Python or its like, so that root is a second user.
    """
    shutil.copytree(Path(__file__).parents[1] / "relight", folder / "code/relight")
    compileall.compile_dir(folder / "code", quiet=1)  # The user cannot write there.
    folder.chmod(0o755)
    libraries = {"PYTHONPATH": os.pathsep.join([str(folder / "code"), *site.getsitepackages()])}
    probe = f"import click, relight, sys; assert sys.version_info[:2] == {sys.version_info[:2]}"
    for python in (sys.executable, "/usr/bin/python3") if os.geteuid() == 0 else ():
        command = [*witness.become(_NOBODY), "env", python, "-c", probe]
        if not subprocess.run(command, env=libraries, cwd="/", capture_output=True).returncode:
            return _NOBODY, libraries | {"CHAOS_PYTHON": python}
    return 0, libraries | {"CHAOS_PYTHON": sys.executable}


def run(folder: Path, faults: int, seed: str, plant: str, user: int, variables: dict[str, str]) -> int:
    """Returns the number of lives."""
    dice = random.Random(seed)
    local, boot_id = folder / "local", folder / "boot_id"
    witness.set_up(folder)
    if user:
        subprocess.run(["chown", "-R", f"{user}:{user}", folder], check=True)
    as_user = [] if os.geteuid() == 0 else ["--user", "--map-root-user"]
    unshare = ["unshare", *as_user, "--pid", "--mount", "--fork", "--kill-child", "--mount-proc"]
    lives = 0
    while (left := faults - len(witness.read(folder, "faults"))) > 0 or not witness.read(folder, "over"):
        lives += 1
        # A new machine, a container restart, or one that keeps /tmp as well.
        kind = dice.choice(["machine", "container", "kept /tmp"]) if lives > 1 else "machine"
        if kind == "machine":
            boot_id.write_text(f"{uuid.uuid4()}\n")
        if kind != "kept /tmp":
            shutil.rmtree(local, ignore_errors=True)
            (local / "relight-0").mkdir(0o700, parents=True)
            if user:
                (local / f"relight-{user}").mkdir(0o700)
                os.chown(local / f"relight-{user}", user, user)
        life = [
            sys.executable,
            Path(__file__).with_name("chaos_life.py"),
            f"{seed}/{lives}",
            str(left),
            plant,
        ]
        subprocess.run(
            [*unshare, "sh", "-ec", _ENTER, "sh", local, boot_id, *life],
            cwd=witness.project_of(folder),
            env={"PATH": "/usr/bin:/bin", "HOME": str(folder), **variables},
            check=True,
        )
    return lives


def run_all(folder: Path, options: argparse.Namespace) -> dict[str, Any]:
    """The faults, shared out among sandboxes that run side by side and know nothing of each other."""
    began, count = time.monotonic(), options.sandboxes
    user, variables = install(folder)

    def one(index: int) -> int:
        share, plant = len(range(index, options.faults, count)), "plant" if options.plant else ""
        return run(folder / str(index), share, f"{options.seed}/{index}", plant, user, variables)

    with ThreadPoolExecutor(count) as pool:
        lives = sum(pool.map(one, range(count)))
    faults: Counter[str] = Counter()
    exercised: Counter[str] = Counter()
    violations: dict[str, list[str]] = {}
    for index in range(count):
        stage = folder / str(index)
        faults.update(witness.read(stage, "faults"))
        exercised.update(witness.exercised(stage))
        for kind, cases in witness.violations(stage).items():
            violations.setdefault(kind, []).extend(f"sandbox {index}: {case}" for case in cases)
    return {
        "seed": options.seed,
        "faults": dict(faults.most_common()),
        "lives": lives,
        "users": 2 if user else 1,
        "exercised": dict(exercised),
        "violations": violations,
        "seconds": round(time.monotonic() - began),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--faults", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--sandboxes", type=int, default=1, choices=range(1, 17), metavar="N")
    parser.add_argument("--plant", action="store_true", help="commit each violation once, to test the checks")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="relight-chaos-"))
    result = run_all(folder, options)
    violations = result["violations"]
    if options.json:
        print(json.dumps(result))
    else:
        for key, value in result.items():
            if key != "violations":
                print(f"{key}: {value}")
        for kind, cases in violations.items():
            print(f"{len(cases)} {kind}", *cases[:5], sep="\n  ")
    is_clean = not any(violations.values())
    if is_clean or options.plant:
        shutil.rmtree(folder)
    else:
        print(f"the evidence is in {folder}", file=sys.stderr)
    return 0 if is_clean else 1


if __name__ == "__main__":
    sys.exit(main())
