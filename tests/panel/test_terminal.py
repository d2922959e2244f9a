"""The status table, --watch, --help and completion, in a real terminal where it matters."""

import json
import os
import re
import signal
import subprocess

import click
import pytest

from relight.cli import cli
from support import RELIGHT, need_programs, wait_for

PROJECT = """
[service.web]
command = "sleep 600"
[service.worker]
command = "sleep 600"
[job.train]
command = "exit 3"
"""


class Tmux:
    def __init__(self, box, command, columns=100):
        need_programs("tmux")
        self.box = box
        self("new-session", "-d", "-x", columns, "-y", 24, command)

    def __call__(self, *arguments):
        server = ["tmux", "-u", "-f", os.devnull, "-S", "tmux.socket"]
        return self.box.run([*server, *arguments], env={"LANG": "C.UTF-8"}).stdout

    def wait_to_see(self, pattern):
        """The screen with its colour codes, once its text matches."""
        wait_for(lambda: re.search(pattern, self("capture-pane", "-p")), what=pattern)
        return self("capture-pane", "-p", "-e")


@pytest.fixture
def running(box):
    box.write("relight.toml", PROJECT)
    box("up")
    return box


def test_piped_the_table_is_plain_and_aligned(running):
    running("up", "train", code=None)
    wait_for(lambda: running.json("status")["jobs"]["train"]["state"] == "failed")
    title, table, advice = running("status", code=None).stdout.split("\n\n")
    heading, *rows = table.splitlines()
    assert advice.startswith("Job train failed: exited with code 3.")
    assert re.fullmatch(
        r"project  supervisor alive \(pid \d+, heartbeat \d+ s ago, life 1\)  train has failed", title
    )
    assert [row.split()[:3] for row in rows] == [
        ["web", "service", "running"],
        ["worker", "service", "running"],
        ["train", "job", "failed"],
    ]
    assert rows[2].index("failed") == heading.index("STATE")
    assert "3" in rows[2][heading.index("DETAIL") :]


@pytest.mark.parametrize(("prefix", "coloured"), [("", True), ("NO_COLOR=1", False), ("TERM=dumb", False)])
def test_a_terminal_gets_colour_unless_it_declines(running, prefix, coloured):
    screen = Tmux(running, f"{prefix} relight status; sleep 600").wait_to_see("worker +service +running")
    assert ("\x1b[32m" in screen) == coloured


def test_an_empty_or_orphaned_project_says_what_to_do(box):
    box.write("relight.toml", "")
    assert "`relight run web" in box("status", code=None).stdout
    box.write("relight.toml", PROJECT)
    assert "`relight up`" in box("status", code=None).stdout
    box("up")
    box.close()
    assert f"`sh {box.project.launcher} boot`" in box.run(["sh", ".relight/relight", "status"], code=1).stdout


def test_watch_redraws_in_place_and_gives_the_screen_back(running):
    terminal = Tmux(running, "trap : INT; echo before; relight status --watch; echo exit $?; sleep 600", 40)
    terminal.wait_to_see("web +service +running")
    running("down", "web")
    assert terminal.wait_to_see("web +service +stopped").count("worker") == 1
    terminal("send-keys", "C-c")
    assert "worker" not in terminal.wait_to_see(r"before\n.*exit 0")


def test_watch_as_json_prints_a_line_for_each_change(running):
    watch = running.start([RELIGHT, "status", "--watch", "--json"], stdout=subprocess.PIPE)
    with watch.stdout as lines:
        first = json.loads(lines.readline())
        os.kill(first["supervisor"]["pid"], signal.SIGKILL)
        assert json.loads(lines.readline())["supervisor"]["state"] == "orphan"


def test_a_wait_shows_what_it_waits_for_and_leaves_no_trace(box):
    box.write("relight.toml", '[service.db]\ncommand = "sleep 600"\nready = { command = "test -e go" }\n')
    terminal = Tmux(box, "relight up; sleep 600")
    terminal.wait_to_see(r"waiting for db \(\d+ s\)")
    box.write("go", "")
    assert "waiting" not in terminal.wait_to_see("db: running")


def test_help_shows_the_everyday_commands_and_the_way_to_the_rest(box):
    short, whole = box("--help").stdout, box("--help-all").stdout
    listed = re.findall(r"(?m)^  (\w+)  ", short)
    assert listed[0] == "init" and len(listed) <= 11 and "relight --help-all" in short
    assert set(re.findall(r"(?m)^  (\w+)  ", whole)) == set(cli.list_commands(click.Context(cli)))


@pytest.mark.parametrize("name", cli.list_commands(click.Context(cli)))
def test_every_commands_help_has_an_example(name):
    context = click.Context(cli)
    command = cli.get_command(context, name)
    assert re.search(
        rf"(?s)Examples?:.*relight .*\b{name}\b", command.get_help(click.Context(command, context))
    )


@pytest.mark.parametrize(
    ("shell", "setup"),
    [
        ("bash --norc", 'eval "$(relight completion bash)"'),
        ("zsh -f", 'autoload compinit; compinit -u; eval "$(relight completion zsh)"'),
        ("fish --no-config", "relight completion fish | source"),
    ],
)
def test_tab_completes_a_service_name(box, shell, setup):
    need_programs(shell.split()[0])
    box.write("relight.toml", PROJECT)
    terminal = Tmux(box, shell)
    terminal("send-keys", f"{setup}; expr 1200 + 34", "Enter")
    terminal.wait_to_see("1234")
    terminal("send-keys", "relight restart wo", "Tab")
    terminal.wait_to_see("relight restart worker")


@pytest.mark.parametrize("command", ["up", "down", "restart", "logs", "rm", "wait"])
def test_each_command_that_takes_a_name_completes_it(box, command):
    def complete():
        words = {"COMP_WORDS": f"relight {command} w", "COMP_CWORD": "2"}
        result = box(env=words | {"_RELIGHT_COMPLETE": "bash_complete"})
        return (result.stdout + result.stderr).split()

    assert complete() == []
    box.write("relight.toml", PROJECT)
    assert complete() == ["plain,web", "plain,worker"]
