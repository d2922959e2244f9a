"""Bad input is named with its line and its fix, and changes nothing."""

import json

import pytest

from relight.state.config import current_config, load_config
from support.units import copies, declare, starts, unit

BROKEN = [
    ('[service.web]\ncommand = "x\n', 2, "not valid TOML"),
    ('[service.web]\ncomand = "x"\n', 2, "command"),
    ('[service.web]\ncmd = "x"\n', 2, "did you mean 'command'"),
    ('[servise.web]\ncommand = "x"\n', 1, "service"),
    ("[service.web]\ncommand = 5\n", 2, "string"),
    ('\n[service."../x"]\ncommand = "x"\n', 2, "../x"),
    ('[service.a]\ncommand = "x"\nafter = ["b"]\n[job.b]\ncommand = "x"\nafter = ["a"]', 3, "a -> b -> a"),
    ('[service.a]\ncommand = "x"\nafter = ["dbb"]\n[service.db]\ncommand = "x"', 3, "db"),
    ('[service.a]\ncommand = "x"\nready = { port = 1, log = "x" }', 3, "exactly one"),
    ('[service.a]\ncommand = "x"\nstop_timeout = "soon"', 3, "30s"),
    ('[service.a]\ncommand = "x"\n[job.a]\ncommand = "x"', 3, "name of a service"),
    ("[service.a]\ncommand = “x”", 2, "straight quotes"),
    ('[service.a]\ncommand = "x"\n[service.a]\ncommand = "y"', 3, "one of the two"),
    ('[service.a]\ncommand = "x"\ncommand = [\n  "y",\n]\n', 5, "one of the two"),
    ('[service.a]\ncommand = [\n  "y",\nport = 1\n', 4, "close every quote"),
]


@pytest.mark.parametrize(("text", "line", "words"), BROKEN)
def test_a_bad_file_is_refused_with_its_line(box, text, line, words):
    box.write("relight.toml", text)
    error = box("up", code=2).stderr
    assert f"relight.toml:{line}:" in error and words in error and "fix:" in error
    assert not (box.root / ".relight/plan.json").exists()


@pytest.mark.parametrize("text", ["a = " + "[" * 100_000, "#" * 3_000_000, "\0\1\2"])
def test_files_past_the_limits_are_refused(box, text):
    box.write("relight.toml", text)
    assert "relight.toml" in box("up", code=2).stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["../x", "--", "sleep", "9"], "../x"),
        (["a", "--", "no-such-program"], "no-such-program"),
        (["a", "--cwd", "nowhere", "--", "sleep", "9"], "nowhere"),
        (["a", "--after", "nobody", "--", "sleep", "9"], "nobody"),
        (["a", "--env-file", "absent.env", "--", "sleep", "9"], "absent.env"),
        (["a", "--ready-port", "70000", "--", "sleep", "9"], "65535"),
        (["a", "--resume", "x", "--", "sleep", "9"], "--resume needs --job"),
        (["--", "sleep", "9"], "NAME is missing"),
        (["a", "python3", "-m", "x"], "Put -- before"),
        (["a", "--", "PORT=1", "sleep", "9"], "one quoted piece"),
    ],
)
def test_a_bad_run_changes_nothing(box, arguments, words):
    box.write("relight.toml", "# mine\n")
    assert words in box("run", *arguments, code=2).stderr.replace(",", "")
    assert box.read("relight.toml") == "# mine\n" and not (box.root / ".relight/plan.json").exists()


def test_a_missing_program_or_folder_fails_that_service_alone(box):
    declare(
        box, '[service.a]\ncommand = ["no-such"]\n[service.b]\ncommand = "no-such x"', c='cwd = "gone"', d=""
    )
    error = box("up", code=1).stderr
    assert (
        "the program no-such was not found" in error and "command not found" in error and "cwd gone" in error
    )
    assert unit(box, "a")["state"] == unit(box, "c")["state"] == "failed" and copies(box, "d")


@pytest.mark.parametrize("damage", ["broken", "deleted"])
def test_boot_resumes_the_last_plan_whatever_became_of_the_file(box, damage):
    declare(box, web="")
    box("up")
    box.close()
    box.write("relight.toml", "[service.web\n")
    if damage == "deleted":
        (box.root / "relight.toml").unlink()
    booted = box.json("boot", code=0)
    assert booted["services"] == {"web": "started"} and "relight.toml" in booted["context"]


def test_a_torn_plan_is_read_from_its_spare(box):
    declare(box, web="")
    box("up")
    box.close()
    box.write(".relight/plan.json", "")
    assert box.json("boot")["services"] == {"web": "started"}
    box.close()
    box.write(".relight/plan.json.spare", "{")
    assert "plan.json" in box("boot").stdout and starts(box, "web") == 2
    box("up")
    assert starts(box, "web") == 3


@pytest.mark.parametrize("name", ["plan.json", "relight"])
def test_a_newer_format_is_refused_and_left_untouched(box, name):
    declare(box, web="")
    box("init")
    newer = json.dumps({"format": 99, "body": {}}) if name == "plan.json" else "#!/bin/sh\n# format: 99\n"
    box.write(f".relight/{name}", newer)
    assert "upgrade relight" in box("up", code=2).stderr
    assert box.read(f".relight/{name}") == newer and not starts(box, "web")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_file_is_read_and_edited_as_it_was_saved(box, encoding):
    text = '# café\r\n[Service.web]\r\nCommand = "sleep 1000"\r\nrestart = "On-Failure"\r\n'
    path = box.write("relight.toml", text.encode(encoding))
    assert load_config(box.project)["units"]["web"]["restart"] == "on-failure"
    box("run", "db", "--timeout", "0", "--", "sleep", "1000")
    edited = path.read_bytes().decode(encoding)
    assert edited.startswith(text) and edited.count("\n") == edited.count("\r\n")


def test_the_kept_configuration_follows_an_edit_of_the_same_size(box):
    for name in ("aa", "bb"):
        box.write("relight.toml", f'[project]\nname = "{name}"')
        assert current_config(box.project)[0]["project"]["name"] == name


def test_unknown_names_and_missing_projects(box):
    assert "relight init" in box("status", code=2).stderr
    declare(box, web="")
    for command in ("up", "down", "restart", "rm", "wait", "env", "logs"):
        assert "'wbe'" in box(command, "wbe", code=2).stderr
