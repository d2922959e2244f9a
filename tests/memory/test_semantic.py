import json
import os
from pathlib import Path

import pytest
from filelock import FileLock

from relight.state.errors import RelightError
from relight.state.recall import models, search
from support import BARE_PATH, REPO, unavailable

TURNS = ("The physician prescribed antibiotics", "Our invoices go out monthly", "The kitten sleeps all day")


@pytest.fixture
def folder(mind):
    """The real models, fetched once for the checkout."""
    cache = REPO / ".cache/models"
    cache.mkdir(parents=True, exist_ok=True)
    mind.configure(f"models = {json.dumps(str(cache))}")
    with FileLock(cache / "lock"):
        if not models.are_present(str(cache)):
            try:
                list(mind(models.download))
            except RelightError as error:
                unavailable(str(error))
    mind.ingest(*({"id": text, "session": text, "text": text} for text in TURNS))
    return cache


def test_meaning_finds_what_shares_no_word(mind, folder):
    assert mind.found("doctor gave medicine") == []
    assert mind.found("doctor gave medicine", semantic=True) == [TURNS[0]]
    assert mind.found("billing \ud800 schedule", semantic=True)[0] == TURNS[1]
    assert mind.found("doctor gave medicine", semantic=True, kinds=["fact"]) == []


def test_a_changed_entry_gets_a_new_vector(mind, folder):
    assert mind.found("young cat", semantic=True) == [TURNS[2]]
    mind.ingest({"id": TURNS[2], "session": TURNS[2], "text": "Taxes are due in April"})
    assert mind.found("young cat", semantic=True) == []


def test_a_backlog_of_vectors_does_not_hold_up_a_recall(mind, folder, monkeypatch):
    monkeypatch.setattr(search, "_EMBEDDING_SECONDS", 0)
    answer = mind(search.recall, "invoices", semantic=True)
    assert answer["results"][0]["id"] == TURNS[1]
    assert "3 entries are not embedded yet" in answer["notices"][0]


@pytest.mark.parametrize("damaged", [False, True])
def test_without_a_model_it_falls_back_and_says_so(cli, damaged):
    for role in models.REPOSITORIES if damaged else ():
        for path in (models.model_file, models.tokenizer_file):
            cli.write(Path(path(".relight/models", role)), os.urandom(100))
    cli("remember", "Our invoices go out monthly")
    result = cli("recall", "invoices", "--semantic")
    assert "go out monthly" in result.stdout
    assert "ranked by words alone" in result.stderr


@pytest.mark.slow
def test_after_a_restart_the_models_and_the_extra_come_from_the_mount(box):
    box("init")
    box("remember", TURNS[0])
    box(
        "recall",
        "--download",
        env={name: value for name, value in os.environ.items() if name.startswith("HF_")},
    )
    box.close()
    found = box.run(["sh", ".relight/relight", "recall", "doctor"], env={"PATH": BARE_PATH})
    assert (TURNS[0] in found.stdout, found.stderr) == (True, "")
