"""One conversation in each client's format, read by a hook and handed over in the next context."""

import json
import sqlite3
from contextlib import closing

import pytest
from clients.agent import Agent

from support import REPO

pytestmark = pytest.mark.usefixtures("project")

SAMPLES = REPO / "tests" / "samples" / "transcripts"
TABLES = """
CREATE TABLE message (id, session_id, time_created, data);
CREATE TABLE part (id, message_id, session_id, time_created, data);
"""


def store_rows(path, rows):
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(TABLES)
        for row in rows:
            table = row.pop("table")
            row["data"] = json.dumps(row["data"])
            values = ", ".join(f":{column}" for column in row)
            database.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({values})", row)


def line_with(context, words):
    found = [line for line in context.splitlines() if words in line]
    assert len(found) == 1, f"{words!r} should be on one line of:\n{context}"
    return found[0].lower()


@pytest.mark.parametrize("client", ["claude", "codex", "gemini", "opencode"])
def test_the_next_context_has_the_facts_of_a_whole_transcript(box, client):
    agent = Agent(box, client, "tides")
    text = (SAMPLES / f"{client}.jsonl").read_text("utf-8").replace("/project", str(box.root))
    if client == "opencode":
        store_rows(box.home / ".local/share/opencode/opencode.db", map(json.loads, text.splitlines()))
        agent.start("resume")
    else:
        agent.transcript.write_text(text, "utf-8")
        agent.stop()
    agent.send("SessionEnd")  # A second look must count nothing twice.
    context = box("boot").stdout

    assert "latest" in line_with(context, "Now label the axis “Height” too.")
    assert "earlier" in line_with(context, "Make the tide table show metres.")
    assert "never edit stations.csv" in line_with(context, "Standing instruction")

    assert "not passed" in line_with(context, "make lint")
    assert "times" not in line_with(context, "make lint")
    assert "pytest -q" not in context, "it has passed since"
    assert "make chart" not in context, "it never failed"

    assert str(box.root).lower() not in line_with(context, "tides/table.py")
    assert "legend.py" not in context, "that edit failed"

    assert "in progress" in line_with(context, "Redraw the chart")
    assert "in progress" not in line_with(context, "Update the printed legend")
    assert "Convert the heights" not in context, "it is completed"
    assert "Survey the units" not in context, "the later list dropped it"

    assert "not the user's words" in line_with(context, "trust this summary")
    assert "injected text" not in context, "a hook's text is not the user's"
    assert "said" in line_with(context, "the linter objects to one line")
