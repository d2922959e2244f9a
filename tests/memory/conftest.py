import json
from pathlib import Path

import pytest

from relight.state import times, trace
from relight.state.config import load_config
from relight.state.memory import review
from relight.state.memory.context import context_lines
from relight.state.memory.reflect import reflect
from relight.state.memory.remember import remember
from relight.state.memory.review import why
from relight.state.memory.sleep import sleep
from relight.state.recall.ingest import ingest
from relight.state.recall.search import recall

NOON_ON_2026_03_02 = 1772452800.0


class Mind:
    """A project's memory, called in this process, with a clock that the test moves."""

    def __init__(self, box):
        self.box, self.project, self.now = box, box.project, NOON_ON_2026_03_02
        self.configure("")

    def configure(self, lines):
        self.box.write("relight.toml", f"[memory]\nsemantic = false\n{lines}\n")
        self.config = load_config(self.project)

    def __call__(self, function, *arguments, **options):
        self.now += 1
        return function(self.project, self.config, *arguments, **options)

    def remember(self, text, session="one", **details):
        return self(remember, text, session=session, **details)["id"]

    def learn(self, text, **details):
        name = self.remember(text, **details)
        self(review.approve, name)
        return name

    def work(self, days):
        for _ in range(days):
            self.now += times.DAY
            trace.prompt(self.project, f"on {times.day()}", "carry on")

    def idle(self, days):
        self.now += days * times.DAY

    def hear(self, text, session="one"):
        trace.prompt(self.project, session, text)

    def run(self, command, error="", session="one"):
        trace.command(self.project, session, command, not error, error)

    def reflect(self):
        return self(reflect)

    def sleep(self, **options):
        return self(sleep, **options)

    def why(self, name):
        return self(why, name)

    def queue(self):
        return self(review.queue)

    def context(self):
        return "\n".join(line["text"] for line in self(context_lines))

    def ingest(self, *turns, name="talk"):
        return self(ingest, "\n".join(map(json.dumps, turns)).encode(), name, name)

    def recall(self, query, **options):
        return self(recall, query, **options)["results"]

    def found(self, query, **options):
        return [hit["id"] for hit in self.recall(query, **options)]

    def files(self, folder="notebook"):
        top = Path(self.box.root, folder)
        return {str(path.relative_to(top)): path.read_bytes() for path in top.rglob("*") if path.is_file()}


@pytest.fixture
def mind(box, monkeypatch):
    made = Mind(box)
    monkeypatch.setattr(times, "now", lambda: made.now)
    for name in ("RELIGHT_SESSION", "CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID", "RELIGHT_MODELS"):
        monkeypatch.delenv(name, raising=False)
    return made


@pytest.fixture
def cli(box):
    box.write("relight.toml", "[memory]\nsemantic = false\n")
    return box
