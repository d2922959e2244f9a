"""`run --agent` tells of what would waste the night."""

import json

import pytest

WORDS = json.dumps({"type": "assistant", "message": {"content": [{"type": "text", "text": "On it"}]}})


@pytest.fixture
def run(box):
    def with_client(script, **options):
        box("init")
        box.write("claude", f"#!/bin/sh\n{script}\n").chmod(0o755)
        return box(
            "run", "night", "--agent", "--timeout", "60", "--", "./claude", "-p", "Go", **options
        ).stderr

    return with_client


def test_a_client_that_fails_as_it_starts_is_told_of(run):
    told = run("sleep 1; echo 'error: unknown option' >&2; exit 1")
    assert "night is not at work: it exited with code 1; error: unknown option" in told
    assert "piped" not in told


def test_a_client_that_works_is_not_but_the_input_that_it_misses_is(run):
    told = run(f"echo '{WORDS}'; exec sleep 600", stdin="The whole plan")
    assert "night does not get what was piped in" in told and "not at work" not in told


def test_a_slip_in_the_command_that_resumes_is_told_of_at_once(box):
    box("init")
    box.write("sub/loop", "#!/bin/sh\n").chmod(0o755)
    for name, is_told in (("lop", True), ("loop", False)):
        options = ["--agent", "--cwd", "sub", "--resume", f"./{name} --continue"]
        assert ("its `resume` runs" in box("run", name, *options, "--", "./loop").stderr) == is_told
