"""How much of a labelled notebook file reaches the context, and with which status.

    python bench/context_reach.py FOLDER

FOLDER holds the files and labels.json: {FILE: {"open": [PHRASE], "done": [PHRASE], "keep": [PHRASE]}}.
"open" is open work and blockers; "keep" is constraints and key lessons. Each phrase is in one item.
"stale", if given, repeats the open and done phrases on which the writer's own mark says the opposite.
"""

from __future__ import annotations

import json
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

from relight.boot.context.compiler import Compiler
from relight.boot.context.paging import PAGE, PAGES
from relight.state.config import current_config
from relight.state.notebook.document import UNFINISHED
from relight.state.notebook.items import documents
from relight.state.project import Project

MARK = re.compile(r"\s*(?:#+ |[-|] |\d+\. )?\[([a-z ]+)\] ")
OPEN_MARKS = (" ", "blocked", "waiting for approval")


def verdict(label: str, is_open: bool | None) -> str:
    return "none" if is_open is None else "right" if is_open == (label == "open") else "wrong"


def measure(file: Path, labels: dict[str, list[str]]) -> list[tuple[str, str]]:
    """(outcome, phrase) for each thing that is counted."""
    with tempfile.TemporaryDirectory() as root:
        name = file.name.rpartition("--")[2]  # It tells the kind of file.
        Path(root, name).write_bytes(file.read_bytes())
        Path(root, "relight.toml").write_text(f'[notebook]\nalso = ["{name}"]\n')
        project = Project(root)
        config, _ = current_config(project, remember=False)
        one, three = (
            Compiler(project, config, remember=False).compile([], PAGE * pages, door="hooks").text
            for pages in (1, PAGES)
        )
        items = [item for each in documents(project, config, remember=False) for item in each.items]
    outcomes, is_large = [], file.stat().st_size > PAGE * PAGES
    for label in ("open", "done", "keep"):
        for phrase in labels[label]:
            holders = [item for item in items if phrase in item.text]
            if len(holders) != 1:
                sys.exit(f"{file}: {phrase!r} is in {len(holders)} items; label a phrase that is in one")
            line = next((line for line in three.split("\n") if phrase in line), "")
            found = []
            if label != "done":
                found += [f"three pages: {'in' if line else 'lost'}"]
                found += [f"three pages, of a larger file: {'in' if line else 'out'}"] * is_large
                found += [f"one page: {'in' if phrase in one else 'out'}"]
            if label != "keep":
                mark, status = MARK.match(line), holders[0].status
                found += [f"mark: {verdict(label, mark and mark[1] in OPEN_MARKS)}"] * bool(line)
                found += [f"state show: {verdict(label, None if status == 'info' else status in UNFINISHED)}"]
            if phrase in labels.get("stale", ()):
                found += [f"{each}, as the writer left it" for each in found if each.endswith("wrong")]
            outcomes += [(outcome, f"{label}: {phrase}") for outcome in found]
    return outcomes


def main(folder: Path) -> None:
    total: Counter[str] = Counter()
    for name, labels in json.loads((folder / "labels.json").read_text()).items():
        for outcome, phrase in measure(folder / name, labels):
            total[outcome] += 1
            if outcome.endswith(("lost", "wrong")):
                print(f"{outcome:18} {name}  {phrase}")
    for outcome, count in sorted(total.items()):
        print(f"{count:5}  {outcome}")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__))
