"""The notebook is checked against the repository and the files."""

import os
import time

import pytest

from relight.state.project import Project
from relight.state.repository import Repository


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


@pytest.fixture
def old_repo(repo):
    repo.put("state", "- [ ] alpha\n")
    repo.env["GIT_COMMITTER_DATE"] = f"@{time.time() - 207.5 * 86400:.0f} +0000"
    repo.commit("Write the state")
    del repo.env["GIT_COMMITTER_DATE"]
    repo.commit("Other work")
    return repo


def test_a_clone_gives_the_true_age_or_none(old_repo):
    old_repo.git("clone", "-q", "--depth", "1", f"file://{old_repo.root}", "shallow")
    old_repo.git("clone", "-q", ".", "whole")
    assert "CURRENT_STATE.md is of unknown age" in old_repo("-C", "shallow", "boot").stdout
    assert "CURRENT_STATE.md is 207 days old" in old_repo("-C", "whole", "boot").stdout
    state = old_repo.root / "whole/notebook/CURRENT_STATE.md"
    unasked = Repository(Project(str(old_repo.root / "whole")), run_git=False)
    unasked.read()
    assert unasked.hides_age(state.stat().st_mtime, None)
    assert not unasked.hides_age(time.time() + 600, None)
    old_repo("-C", "shallow", "state", "add", "pending", "beta")
    assert "CURRENT_STATE.md is under an hour old" in old_repo("-C", "shallow", "boot").stdout


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to give the repository to another user")
def test_a_safe_directory_from_the_environment_is_honoured(old_repo):
    old_repo.git("clone", "-q", ".", "theirs")
    os.chown(old_repo.root / "theirs/.git", 12345, 12345)
    assert "CURRENT_STATE.md is of unknown age" in old_repo("-C", "theirs", "boot").stdout
    safe = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "safe.directory", "GIT_CONFIG_VALUE_0": "*"}
    assert "CURRENT_STATE.md is 207 days old" in old_repo("-C", "theirs", "boot", env=safe).stdout


def test_an_unfinished_am_is_no_rebase(repo):
    repo.write("src/cart.py", "two\n")
    repo.commit("Second")
    repo.git("format-patch", "-q", "-1")
    repo.write("src/cart.py", "three\n")
    repo.git("commit", "-qam", "Third")
    repo.run(
        ["git", "-c", "user.name=t", "-c", "user.email=t@example.invalid", "am", "0001-Second.patch"],
        code=128,
    )
    assert "git am is unfinished" in repo.context()


def test_the_placeholder_in_a_reftable_repository_is_no_branch(book):
    book.write(".git/HEAD", "ref: refs/heads/.invalid\n")
    assert "Branch unknown" in book.context(context_only=True)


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
