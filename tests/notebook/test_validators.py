from concurrent.futures import ThreadPoolExecutor

import pytest

from relight.state.config import load_config
from relight.state.notebook.edit import notes
from relight.state.notebook.match import match_notes
from relight.state.plan import load_plan
from relight.state.validators import check_action
from support import wait_for

SED = "[validator.no-sed]\ndeny = 'sed\\s+-i.*\\.php'\nreason = 'Keep a backup.'\nnote = 1\n"
SLOW = "[validator.slow]\ndeny = '(a+)+$'\n"


def test_a_denied_command_exits_1_with_the_reason_and_the_note(book):
    book.write("relight.toml", SED)
    book("note", "sed emptied the cart")
    said = book("check", "--command", "sed -i s/a/b/ \\\n x.php", code=1).stdout
    assert "Keep a backup." in said and "sed emptied the cart" in said
    assert book("check", "--command", "sed -i s/a/b/ x.txt").stdout == ""
    assert "no-sed: blocks commands that match `sed\\s+-i.*\\.php`" in book.context()


def test_a_path_is_matched_however_it_is_spelled_and_a_warning_does_not_block(book):
    book.write("relight.toml", "[validator.v]\ndeny = '^vendor/'\non = 'path'\naction = 'warn'\n")
    (book.root / "link").symlink_to("vendor")
    for path in ("vendor/a.c", "src/../vendor/a.c", book.root / "vendor/a.c", "link/a.c"):
        assert "v warns" in book("check", "--path", path).stdout
    assert book.json("check", "--path", "src/a.c", "--command", "vendor/run") == {
        "ok": True,
        "validators": [],
    }


def test_a_runaway_pattern_is_reported_and_the_others_still_hold(book):
    book.write("relight.toml", SLOW + SED)
    runaway = "a" * 50 + "!"
    assert "slow is broken" in book("check", "--command", runaway).stdout
    with ThreadPoolExecutor() as pool:  # as under the MCP server
        call = pool.submit(
            check_action, book.project, load_config(book.project), command=f"{runaway} sed -i x.php"
        )
    assert [verdict["outcome"] for verdict in call.result()] == ["broken", "block"]


def test_a_failing_check_gates_the_handover_unless_forced(book):
    book.write("relight.toml", "[validator.tests]\ncommand = 'echo 2 failed; test -e ok'\n")
    assert "| 2 failed" in book("check", code=1).stdout
    assert "--force" in book("handover", "All done", code=1).stderr
    assert book.text("handover") == ""
    book("handover", "All done", "--force")
    assert "Validator tests" in book.text("handover")
    book.write("ok", "")
    assert book("check").stdout == "tests passed\n"


@pytest.mark.parametrize(
    "keys",
    [
        "command = 'no-such-program'",
        "command = ['/no/such']",
        "command = 'sleep 600 & sleep 600'\ntimeout = '0.2s'",
    ],
)
def test_a_broken_or_slow_check_locks_nobody_out_and_leaves_no_process(book, keys):
    book.write("relight.toml", f"[validator.odd]\n{keys}\n")
    assert "odd is broken" in book("check").stdout
    assert "Validator odd" in book("handover", "All done").stderr
    wait_for(lambda: not book.processes())


def test_a_bad_validator_is_refused_with_its_line(book):
    book.write("relight.toml", "[validator.v]\nreason = 'x'\ndeny = '('\n")
    assert "relight.toml:3" in book("check", code=2).stderr


def test_one_command_turns_a_note_into_a_validator(book):
    book("note", "Never run `git push --force` here")
    book("note", "Mind the tests")
    book("enforce", "1")
    assert "Never run" in book("check", "--command", "cd x && git  push --force", code=1).stdout
    book("check", "--command", "git push origin main --force", code=1)
    book("check", "--command", "git push --force-with-lease && npm install --force")
    assert "--deny" in book("enforce", "2", code=2).stderr
    assert "regular expression" in book("enforce", "2", "--deny", "(", code=2).stderr
    book("enforce", "2", "--command", "false")
    assert "Mind the tests" in book("check", code=1).stdout
    assert list(load_plan(book.project)["validators"]) == ["note-1", "note-2"]
    assert "still enforces" in book("note", "retire", "1").stderr


def test_only_notes_that_bear_on_a_text_are_brought_up(book):
    for rule in (
        "Run migrations before seeding the database",
        "The staging proxy drops long uploads",
        "Keep commits small",
    ):
        notes.add(book.project, rule)

    def numbers(text):
        return [note["number"] for note in match_notes(book.project, load_config(book.project), text)]

    assert numbers("why does my upload fail on staging?") == [2]
    assert numbers("please run the linter") == []
    notes.retire(book.project, 2)
    assert numbers("why does my upload fail on staging?") == []


def test_one_word_of_a_short_prompt_brings_up_the_only_note_that_has_it(book):
    book.put(
        "notes", "".join(f"- Oil hinge {n} weekly\n" for n in range(12)) + "- Vacuum postgres at night\n"
    )

    def rules(text):
        return [note["rule"] for note in match_notes(book.project, load_config(book.project), text)]

    assert rules("Why is Postgres so large?") == ["Vacuum postgres at night"]
    assert rules("Paint the hinge") == rules("Send the post") == []
    assert rules("postgres " + " ".join(f"topic{letter}x" for letter in "abcdefghijkl")) == []
