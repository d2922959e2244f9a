import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relight.boot.clients.connect.json_text import rewrite, without_comments, without_trailing_commas

awkward_text = st.sampled_from(["a", "b", "//", "/* x */", '"', "\\", ",]", "é", "http://x"])
values = st.recursive(
    st.none() | st.integers(2, 4) | awkward_text,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(awkward_text, inner, max_size=4),
    max_leaves=12,
)
documents = st.dictionaries(awkward_text, values, max_size=4)


def read(text):
    return json.loads(without_trailing_commas(without_comments(text)))


@given(documents, documents, st.sampled_from([None, 2, "\t"]), st.sampled_from(["", " // why", " /* why */"]))
def test_any_document_can_become_any_other(old, new, indent, comment):
    text = json.dumps(old, indent=indent).replace("\n", comment + "\n")
    assert read(rewrite(text, new)) == new


@pytest.mark.parametrize(
    "text",
    [
        '{"a": [1, 2], "b": {"c": 1e3}}',
        '{\n\t"a": 1 // the last one\n}\n',
        '// top\n{\n    /* first */ "a": [\n        1,\n    ],\n}\n',
        "{\n  // nothing yet\n}\n",
        "{}",
    ],
)
def test_adding_and_removing_gives_back_every_byte(text):
    added = rewrite(text, read(text) | {"new": {"list": ["x"]}})
    assert read(added)["new"] == {"list": ["x"]}
    assert rewrite(added, read(text)) == text


def test_a_comment_cannot_swallow_the_member_after_a_removed_one():
    assert read(rewrite('{ // why\n "gone": 1, "kept": 2}', {"kept": 2})) == {"kept": 2}


def test_what_is_added_follows_the_files_indentation():
    assert rewrite('{\n\t"a": {}\n}', {"a": {"b": [1]}}) == '{\n\t"a": {\n\t\t"b": [\n\t\t\t1\n\t\t]\n\t}\n}'
