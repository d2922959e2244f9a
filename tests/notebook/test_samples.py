"""The sample notebooks beside the checkout give what their labels say."""

import json

from relight.state.notebook.items import list_items
from support import shared


def test_every_sample_gives_its_expected_items_and_context(book):
    folder = shared("notebooks")
    samples = {
        name: each
        for name, each in json.loads((folder / "expected.json").read_text()).items()
        if "must" in each
    }
    assert len(samples) >= 17
    for name, expected in samples.items():
        path = book.put(expected["kind"], (folder / name).read_bytes())
        context = book.context()
        unfinished = "\n".join(
            item["text"]
            for item in list_items(book.project)
            if item["status"] in ("open", "blocked", "waiting")
        )
        assert len(context.encode()) <= 9500, name
        assert [text for text in expected["must"] if text not in context] == [], name
        assert [text for text in expected["open"] if text not in unfinished] == [], name
        assert [text for text in expected["closed"] if text in unfinished] == [], name
        path.unlink()
