"""The notebook is checked against the repository and the files."""

import os
import time

import pytest


@pytest.fixture
def repo(book):
    book.git("init", "-q", "-b", "trunk")
    book.commit = lambda subject: (book.git("add", "."), book.git("commit", "-qm", subject, "--allow-empty"))
    book.write("src/cart.py", "one\n")
    book.commit("Start")
    return book


def test_commits_and_changes_after_the_handover_are_named(repo):
    repo("handover", "The cart works")
    assert "Since" not in repo.context()
    repo.commit("Add vouchers")
    os.utime(repo.write("src/cart.py", "two\n"), (time.time() + 5,) * 2)
    context = repo.context()
    assert "Branch trunk" in context
    assert (
        '"Add vouchers"); uncommitted changes to src/cart.py'
        in context.partition("Since HANDOVER.md: 1 commit")[2]
    )
    repo.commit("Round prices")  # A new HEAD makes the cache of git's answers stale.
    assert "Since HANDOVER.md: 2 commits" in repo.context()


def test_a_fresh_checkout_does_not_make_the_state_look_new(repo):
    repo.put("state", "- [ ] alpha\n")
    repo.env["GIT_COMMITTER_DATE"] = f"@{time.time() - 20.5 * 86400:.0f} +0000"
    repo.commit("Write the state")
    assert "CURRENT_STATE.md is 20 days old" in repo.context()


@pytest.mark.parametrize("operation", ["merge", "rebase"])
def test_an_unfinished_merge_or_rebase_comes_first(repo, operation):
    repo.git("checkout", "-qb", "other")
    for branch in ("other", "trunk"):
        repo.git("checkout", "-q", branch)
        repo.write("src/cart.py", branch)
        repo.commit(branch)
    repo.run(["git", "-c", "user.name=t", "-c", "user.email=t@example.invalid", operation, "other"], code=1)
    urgent = repo.context().partition("## Where")[0]
    assert f"git {operation} is unfinished" in urgent and "src/cart.py" in urgent


def test_only_files_that_are_nowhere_are_called_missing(repo):
    repo.put(
        "state",
        "- [ ] Join `cart.py`, src/cart.py and src/till.py, with Node.js; see https://example.org/a.md\n",
    )
    assert "Named in the notes, but missing: src/till.py.\n" in repo.context()


def test_a_file_that_changed_since_it_was_verified_is_named(repo):
    repo("state", "add", "files", "src/cart.py", "new totals")
    assert "`src/cart.py` new totals (not verified)" in repo.context()
    for content in ("two\n", "three\n"):
        repo("state", "verify", "src/cart.py", "pytest")
        assert "Changed since" not in repo.context()
        repo.write("src/cart.py", content)
        assert "Changed since they were verified: src/cart.py" in repo.context()
    assert repo.text("state").count("cart.py") == 1


def test_a_repository_without_commits_boots(book):
    book.git("init", "-q", "-b", "trunk")
    book("handover", "Nothing yet")
    assert "Branch trunk" in book.context()
