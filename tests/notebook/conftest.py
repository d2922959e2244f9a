import pytest

from relight.boot import sequence

FILES = {
    "state": "notebook/CURRENT_STATE.md",
    "handover": "notebook/HANDOVER.md",
    "notes": "notebook/FIELD_NOTES.md",
    "memory": "notebook/MEMORY.md",
}


@pytest.fixture
def book(box):
    """A project with `book.put(kind, text)`, `book.text(kind)` and `book.context()`."""
    box.write("relight.toml", '[project]\nname = "shop"\n')
    box.put = lambda kind, text: box.write(FILES[kind], text)
    box.text = lambda kind: box.read(FILES[kind])
    box.context = lambda **options: sequence.boot(box.project, **options)["context"]
    box.statuses = lambda: {item["text"]: item["status"] for item in box.json("state", "show")["items"]}
    return box
