"""Turn-level recall@10 of `relight ingest` and `relight recall --batch`, beside plain BM25.

python bench/recall_quality.py locomo PATH/locomo10.json [--models DIR]
python bench/recall_quality.py beam PATH/chats/100K [--only 1 2 3] [--models DIR]

With --models, recall is semantic; the models are fetched into DIR if they are not there.
"""

from __future__ import annotations

import argparse
import json
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import mean, stdev
from typing import Any

from relight.state.project import Project
from relight.state.words import STOP_WORDS

Turns = list[dict[str, str]]
Questions = list[tuple[str, set[str]]]
TOP = 10


def locomo(path: Path) -> Iterator[tuple[Turns, Questions]]:
    for sample in json.loads(path.read_text()):
        talk = sample["conversation"]
        sessions = sorted(int(key[8:]) for key in talk if re.fullmatch(r"session_\d+", key))
        turns = [
            {
                "id": turn["dia_id"],
                "session": str(number),
                "time": talk[f"session_{number}_date_time"],
                "speaker": turn["speaker"],
                "text": f"{turn['text']} {turn.get('blip_caption', '')}".strip(),
            }
            for number in sessions
            for turn in talk[f"session_{number}"]
        ]
        yield (
            turns,
            [
                (asked["question"], _locomo_ids(asked["evidence"]))
                for asked in sample["qa"]
                if asked["category"] < 5
            ],
        )


def _locomo_ids(evidence: list[str]) -> set[str]:
    return {
        f"D{int(session)}:{int(turn)}" for session, turn in re.findall(r"D:?(\d+):(\d+)", " ".join(evidence))
    }


def beam(path: Path) -> Iterator[tuple[Turns, Questions]]:
    for folder in sorted(
        (each for each in path.iterdir() if each.name.isdecimal()), key=lambda each: int(each.name)
    ):
        turns = [
            {
                "id": str(turn["id"]),
                "session": str(batch["batch_number"]),
                "speaker": turn["role"],
                # The arrow and what follows it are the generator's own bookkeeping.
                "text": re.sub(r" ->-> .*$", "", turn["content"]),
            }
            for batch in json.loads((folder / "chat.json").read_text())
            for exchange in batch["turns"]
            for turn in exchange
        ]
        probes = json.loads((folder / "probing_questions/probing_questions.json").read_text())
        yield (
            turns,
            [
                (each["question"], _beam_ids(each.get("source_chat_ids")))
                for kind in probes.values()
                for each in kind
            ],
        )


def _beam_ids(nested: Any) -> set[str]:
    if isinstance(nested, dict | list):
        return {
            name
            for part in (nested.values() if isinstance(nested, dict) else nested)
            for name in _beam_ids(part)
        }
    return {str(nested)}


def by_bm25(turns: Turns, queries: list[str]) -> list[list[str]]:
    """FTS5 with Porter's stemmer, and the query's words less stop words, joined by OR."""
    database = sqlite3.connect(":memory:")
    database.execute("CREATE VIRTUAL TABLE turns USING fts5(id UNINDEXED, text, tokenize='porter unicode61')")
    rows = [(turn["id"], f"{turn['speaker']}: {turn['text']}") for turn in turns]
    database.executemany("INSERT INTO turns VALUES(?, ?)", rows)
    found = []
    for query in queries:
        match = " OR ".join(
            f'"{word}"' for word in re.findall(r"\w+", query.lower()) if word not in STOP_WORDS
        )
        best = database.execute("SELECT id FROM turns(?) ORDER BY rank LIMIT ?", (match or '""', TOP))
        found.append([name for (name,) in best])
    return found


def by_relight(turns: Turns, queries: list[str], models: Path | None) -> list[list[str]]:
    with tempfile.TemporaryDirectory() as folder:

        def relight(*arguments: str, given: str = "") -> str:
            command = [sys.executable, "-m", "relight", "-C", folder, *arguments]
            done = subprocess.run(command, input=given, capture_output=True, text=True)
            # A notice would mean that another ranking was measured than the one asked for.
            if done.returncode or (done.stderr and "--download" not in arguments):
                sys.exit(done.stderr)
            return done.stdout

        setting = (
            f"semantic = true\nmodels = {json.dumps(str(models.resolve()))}" if models else "semantic = false"
        )
        Path(folder, "relight.toml").write_text(f"[memory]\n{setting}\n")
        try:
            if models and not list(models.glob("reranker*.onnx")):
                relight("recall", "--download")
            relight("ingest", "-", given="".join(json.dumps(turn) + "\n" for turn in turns))
            answers = relight("recall", "--batch", "--limit", str(TOP), given="\n".join(queries) + "\n")
        finally:
            shutil.rmtree(Project(folder).local(), ignore_errors=True)
    return [[hit["id"] for hit in json.loads(line)["results"]] for line in answers.split("\n")[:-1]]


def measure(conversations: list[tuple[Turns, Questions]], models: Path | None) -> dict[str, float]:
    peer: list[float] = []
    own: list[float] = []
    for turns, asked in conversations:
        ids = {turn["id"] for turn in turns}
        questions = [(" ".join(text.split()), evidence & ids) for text, evidence in asked if evidence & ids]
        queries = [text for text, _ in questions]
        for shares, found in ((peer, by_bm25(turns, queries)), (own, by_relight(turns, queries, models))):
            for (_, evidence), top in zip(questions, found, strict=True):
                shares.append(100 * len(evidence.intersection(top)) / len(evidence))
    gains = [ours - theirs for ours, theirs in zip(own, peer, strict=True)]
    return {
        "questions": len(own),
        "bm25": round(mean(peer), 1),
        "relight": round(mean(own), 1),
        "standard_error_of_gain": round(stdev(gains) / len(gains) ** 0.5, 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", choices=("locomo", "beam"))
    parser.add_argument("path", type=Path)
    parser.add_argument(
        "--only", type=int, nargs="+", metavar="N", help="these conversations, counted from 1"
    )
    parser.add_argument("--models", type=Path)
    given = parser.parse_args()
    if not given.path.exists():
        sys.exit(f"{given.path} is not there; docs/recall.md says where the data comes from")
    read = (locomo if given.data == "locomo" else beam)(given.path)
    chosen = [each for number, each in enumerate(read, 1) if not given.only or number in given.only]
    print(json.dumps(measure(chosen, given.models)))


if __name__ == "__main__":
    main()
