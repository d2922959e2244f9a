"""A project that the release stored opens whole, and its JSON keeps every key.

This is one test in steps, because the project is slow to make and cannot be copied.
"""

import json
from concurrent.futures import ThreadPoolExecutor

from released.release import assert_upgraded, event, fill, lost, shape

#: Each format of the release's docs/formats.md that cannot be rebuilt.
STORED = {
    "notebook": "CURRENT_STATE.md FIELD_NOTES.md HANDOVER.md MEMORY.md archive/*.md daily/*.md episodes/*.md "
    "facts/*.md journal/*.md",
    ".relight": "plan.json plan.json.spare lives/1/life.json lives/1/record.json lives/1/unmanaged.json "
    "lives/1/heartbeat heartbeats/2 jobs/train/1/attempt.json jobs/train/1/end.json events.jsonl "
    "logs/web.log history/1/*/*.gz history/changes.json conversations/*.json trace/*.jsonl "
    "trace/*.jsonl.gz",
    ".relight/memory": "candidates/*.md rejected/*.md lapsed/*.md signals.jsonl ingested/*.jsonl "
    "changes/*.json",
}
STATE = "notebook/CURRENT_STATE.md"
SAME_ANSWER = ["state show", "note list", "review", "sleep --log", "journal --all", "stats"]
SAME_KEYS = ["status", "recall walrus", "sleep --dry-run"]


def test_a_project_stored_by_the_release_opens_whole(box, old):
    ids = fill(old)
    box.close()
    booted = old.json("boot", "--budget=1200")
    assert booted["omitted"]
    reads = [*SAME_ANSWER, *(f"why {memory}" for memory in ids.values())]
    before = answers(old, reads + SAME_KEYS)
    events = [json.loads(line) for line in old("events", "--json").stdout.splitlines()]
    version = old("restore", STATE, "--list").stdout.split()[0]
    doctor = old.json("doctor")
    box.close()
    for folder, patterns in STORED.items():
        assert [pattern for pattern in patterns.split() if not any((box.root / folder).glob(pattern))] == []

    after = answers(box, reads)
    assert lost({read: before[read] for read in reads}, after) == []
    check_notebook_and_journal(box, after)
    check_memory(box, after, ids)
    check_comeback(box)
    check_events(box, events)
    after = answers(box, SAME_KEYS)
    assert shape({read: before[read] for read in SAME_KEYS}) - shape(after) == set()
    assert after["recall walrus"]["results"][0]["text"] == "The mascot is a purple walrus."
    assert shape(booted) - shape(box.json("boot", "--budget=1200")) == set()
    found = box.json("doctor", code=0)
    assert shape(doctor) - shape(found) == set()
    check_conversation(box)
    check_undo(box, ids, version)


def answers(relight, commands):
    with ThreadPoolExecutor(4) as pool:
        return dict(zip(commands, pool.map(lambda line: relight.json(*line.split()), commands), strict=True))


def check_notebook_and_journal(box, read):
    items = {item["text"]: item["status"] for item in read["state show"]["items"]}
    assert items["Wire the refund button für Zoë"] == items["Vouchers need a test account"] == "open"
    [note] = read["note list"]["notes"]
    assert note["rule"] == "Seed the database before the cart tests" and note["pinned"]
    claim, done = read["journal --all"]["entries"]
    assert (claim["summary"], claim["superseded_by"]) == ("Rewriting the till", [done["id"]])
    assert (done["author"], done["body"]) == ("ada", "All of it.")
    box("journal", "verify")
    hits = box.json("recall", "zeppelin catalogue")["results"]
    assert {"episode", "log"} <= {hit["kind"] for hit in hits if "zeppelin hangar" in hit["text"]}
    assert any(hit["kind"] == "handover" and "The catalogue is done" in hit["text"] for hit in hits)


def check_memory(box, read, ids):
    why = {name: read[f"why {memory}"] for name, memory in ids.items()}
    assert {name: (memory["standing"], memory["text"]) for name, memory in why.items()} == {
        "lapsed": ("retired", "The courier was late this morning"),
        "candidate": ("candidate", "Invoices are numbered by year"),
        "rejected": ("rejected", "Tabs are better than spaces"),
        "fact": ("fact", "Staging listens on port 8443"),
        "undone": ("fact", "Parcels leave at noon"),
    }
    # The second is a signal, and each `event` comes from the trace: the lapsed memory's from a packed day.
    assert [each["event"]["kind"] for each in why["fact"]["evidence"]] == ["remember", "feedback"]
    assert why["lapsed"]["evidence"][0]["event"]["text"] == "The courier was late this morning"
    assert "Never deploy the warehouse on a Friday." in [
        each["text"] for each in read["review"]["candidates"]
    ]
    assert json.loads(box("export").stdout)["messages"][-1]["content"] == "Staging listens on port 8443"


def check_comeback(box):
    booted = box.json("boot", code=0)
    assert booted["restarted"] and booted["services"] == {"web": "started", "paused": "stopped"}
    for words in (
        "last heartbeat",
        "Keep prices in cents",
        "floats lost a cent",
        "The cart is done",
        "They ran empty",
        "Staging listens on port 8443",
        "The till is merged",
        "Do the orders first.",
        "Never deploy the warehouse on a Friday.",
        "make lint",
    ):
        assert words in booted["context"]
    box("init")
    assert_upgraded(box)
    status = box.json("status")
    assert status["life"]["number"] == 3 and status["services"]["web"]["state"] == "running"
    assert (status["jobs"]["train"]["state"], status["jobs"]["train"]["exit_code"]) == ("failed", 7)
    assert box.read("trained") == "trained\n"
    # Once in each life, with the environment that the first `up` kept.
    assert box("logs", "web").stdout.count("serving in green large") == 3
    assert box("logs", "tools").stdout.count("tools are there") == 3


def check_events(box, before):
    after = [json.loads(line) for line in box("events", "--json", "-n", "500").stdout.splitlines()]
    assert lost(before, after[: len(before)]) == []
    assert [each["number"] for each in after if each["kind"] == "life"] == [1, 2, 3]


def check_conversation(box):
    """The record that the release began is carried on."""
    box("hook", "claude", stdin=event(box, "UserPromptSubmit", prompt="Now the indexes."))
    context = box("boot").stdout
    assert all(words in context for words in ("Now the indexes.", "Never touch billing.py.", "make lint"))


def check_undo(box, ids, version):
    whole = box.read(STATE)
    box("undo")
    assert "Paint the fence" in whole and box.read(STATE) == whole.replace("- [ ] Paint the fence\n", "")
    box("restore", STATE, "--version", version)
    assert box.read(STATE) == whole
    assert "Parcels leave at noon" in box.read("notebook/MEMORY.md")
    box("sleep", "--undo")
    assert box.json("why", ids["undone"])["standing"] == "candidate"
    index = box.read("notebook/MEMORY.md")
    assert "Parcels leave at noon" not in index and "Staging listens on port 8443" in index
