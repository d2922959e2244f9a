"""The formats under .relight/: whole or refused, never half read."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relight.state import events, quick_json, stored
from relight.state.errors import Damaged, FormatTooNew

documents = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)


@given(documents)
def test_quick_json_agrees_with_json(document):
    assert quick_json.dumps(document) == json.dumps(document, separators=(",", ":"))
    assert quick_json.dumps(document, for_people=True) == json.dumps(document, ensure_ascii=False)
    assert quick_json.loads(json.dumps(document, indent=1).encode()) == document


def test_quick_json_outlives_a_change_of_pythons_private_parser(monkeypatch):
    monkeypatch.setattr(quick_json, "_json", object())
    assert quick_json.dumps({"é": [1]}) == '{"\\u00e9":[1]}'
    assert quick_json.dumps({"é": [1]}, for_people=True) == '{"é": [1]}'
    assert quick_json.loads(b'{"a": [1]}') == {"a": [1]}


def test_every_cut_or_changed_byte_of_a_document_is_noticed(tmp_path):
    path, whole = tmp_path / "a.json", stored.encode({"pid": 123})
    for data in [whole[:length] for length in range(len(whole) - 1)] + [whole.replace(b"123", b"124")]:
        path.write_bytes(data)
        with pytest.raises(Damaged):
            stored.load(str(path))


def test_a_torn_line_costs_only_itself_and_a_newer_one_is_refused(tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_bytes(b'{"format":1,"n":1}\n{"format":1,"n')
    stored.append_records(str(path), {"n": 3})
    assert stored.read_records(str(path))[0] == [{"n": 1}, {"n": 3}]
    stored.append_records(str(path), {"n": 4, "format": 2})
    with pytest.raises(FormatTooNew):
        stored.read_records(str(path))


def test_a_reader_of_events_misses_none_across_a_rotation(box):
    events.record(box.project, events.event("plan", "first"))
    cursor = events.end(box.project)
    for text in ("x" * events.ROTATE_AT, "last"):
        events.record(box.project, events.event("plan", text))
    assert [len(event["text"]) for event in events.read_since(box.project, cursor)[0]] == [
        events.ROTATE_AT,
        4,
    ]
