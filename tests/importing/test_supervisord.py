import json

import pytest

from relight.state.errors import BadInput
from support import shared, wait_for

SHOW = """import json, os, sys
names = ("GREETING", "LATE", "SHARED")
seen = [sys.argv[2:], [os.environ.get(name) for name in names], os.getcwd(), os.umask(0)]
open(sys.argv[1], "w").write(json.dumps(seen))
"""


def test_a_program_gets_the_arguments_that_supervisord_would_give_it(box):
    box.write("show.py", SHOW)
    box.write(
        "etc/supervisord.conf",
        """[supervisord]
environment=SHARED="a,b"
[program:show]
command=python3 %(here)s/../show.py out%(process_num)d.json $HOME * "x %(ENV_TEXT)s" %(ENV_FLAGS)s
    100%% %(ENV_GREETING)s '%(program_name)s;' ; a comment
directory=%(here)s
umask=027
environment=GREETING="hi",
    LATE="<%(ENV_TEXT)s>"
numprocs=2
numprocs_start=1
process_name=%(program_name)s_%(process_num)02d
autorestart=false
""",
    )
    assert "supervisord.conf:4: TEXT is not set" in box("import", "etc/supervisord.conf").stderr
    assert str(box.root) not in box.read("relight.toml")
    text = "it's $(touch pwned) `x`"
    box("up", env={"TEXT": text, "FLAGS": "-a -b"})
    assert set(box.json("status")["services"]) == {"show_01", "show_02"}
    assert json.loads(wait_for(lambda: box.read("etc/out2.json"))) == [
        ["$HOME", "*", f"x {text}", "-a", "-b", "100%", "hi", "show;"],
        ["hi", f"<{text}>", "a,b"],
        str(box.root / "etc"),
        0o27,
    ]


def test_the_sample(imported, monkeypatch):
    monkeypatch.setenv("BOARD_PORT", "8123")
    units, said = imported("supervisord.conf", shared("notebooks/supervisord.conf").read_text())
    assert list(units) == ["board", "announcer_00", "announcer_01", "load-timetable", "night_mode"]
    assert "${BOARD_PORT:-8123}" in units["board"]["command"]
    assert units["announcer_01"]["env"] == {"GREETING": "Welcome aboard, mind the gap"}
    assert (units["announcer_01"]["stop_signal"], units["announcer_01"]["stop_timeout"]) == ("INT", 15)
    assert [unit.get("restart") for unit in units.values()][:4] == [None, "on-failure", "on-failure", "never"]
    assert (units["board"]["after"], units["night_mode"]["autostart"]) == (["load-timetable"], False)
    for setting in ("startsecs", "stdout_logfile", "exitcodes", "depends_on", "[group:pier]", "nodaemon"):
        assert setting in said.partition("Not carried over")[2]


def test_priority_orders_but_never_waits_for_what_will_not_run(imported):
    programs = {"c": "sleep 9\npriority=30", "a": "sleep 9\npriority=-1", "last": "sleep 9"}
    programs |= {"asleep": "sleep 9\npriority=5\nautostart=no", "absent": "no-such-tool\npriority=20"}
    text = "".join(f"[program:{name}]\ncommand={rest}\n" for name, rest in programs.items())
    units, said = imported("s.ini", text)
    after = {name: unit.get("after") for name, unit in units.items()}
    assert after == {"a": None, "asleep": None, "absent": ["a"], "c": ["a"], "last": ["c"]}
    assert "c: priority" in said and "no-such-tool was not found" in said


def test_includes_have_their_own_here_and_may_be_missing(box, imported):
    box.write("conf.d/a.conf", "[program:a]\ncommand=sleep 9\ndirectory=%(here)s\n[include]\nfiles=*.conf\n")
    units, said = imported("main.conf", "[include]\nfiles = %(here)s/conf.d/*.conf main.conf\n  gone/*.ini\n")
    assert units["a"]["cwd"] == "conf.d"
    assert "main.conf:2: no file matches the include gone/*.ini" in said and "in an included file" in said
    assert "no file matches" in imported("only.conf", "[include]\nfiles=gone/*\n")[1]


def test_secrets_are_named_and_never_written(box, imported, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "exported4711")
    units, said = imported(
        "s.conf", '[program:a]\ncommand=sleep %(ENV_API_TOKEN)s\nenvironment=DB_PASSWORD="written4711",A=b\n'
    )
    assert "4711" not in box.read("relight.toml") + said
    assert units["a"]["env"] == {"A": "b"} and "DB_PASSWORD looks like a secret" in said


def test_an_unset_variable_never_makes_a_program_bolder(imported):
    units, said = imported(
        "s.conf",
        "[program:a]\ncommand=sleep 9\nuser=%(ENV_NO_U)s\nautostart=%(ENV_NO_A)s\n"
        "numprocs=%(ENV_NO_N)s\ndirectory=%(ENV_NO_D)s/app\n",
    )
    assert (units["a"]["user"], units["a"]["autostart"]) == ("nobody", False)
    assert units["a"]["command"] == 'cd "${NO_D}"/app && exec sleep 9'
    assert all(f"NO_{letter} is not set" in said for letter in "UAND")


def test_names_are_made_valid_and_unique(imported):
    units, said = imported(
        "s.conf",
        "[program:a+b]\ncommand=true\n[program:a-b]\ncommand=true\n"
        "[program:w]\ncommand=true\nnumprocs=2\nprocess_name=%(process_num)d\n"
        "[eventlistener:quit]\ncommand=true\n",
    )
    assert list(units) == ["a-b", "a-b-2", "w_0", "w_1"] and "[eventlistener:quit]" in said


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff[program:a]\r\ncommand=sleep 9\r\nstopsignal=QUIT\r\n",
        "\t[Program: a] ; note\n\tCommand : sleep 9 # note\n\tSTOPSIGNAL = sigquit",
        '[program:a]\ncommand="sleep 9"\nstopsignal="3"\n',
        "[DEFAULT]\nstopsignal=QUIT\n[program:a]\ncommand=a\n[program:a]\ncommand=\n  sleep \\\n\n  9\n",
    ],
)
def test_it_reads_the_same_however_it_was_typed(imported, text):
    expected = {"kind": "service", "command": ["sleep", "9"], "restart": "on-failure", "stop_signal": "QUIT"}
    expected["stop_group"] = False
    assert imported("programs", text)[0] == {"a": expected}


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("numprocs=many", "numprocs cannot be 'many'"),
        ("numprocs=99999", "at most 1,000"),
        ("autorestart=maybe", "true, false or unexpected"),
        ("stopsignal=SOON", "a signal such as"),
        ("umask=9; rm x", "octal"),
        ('environment=A="open', "not a list of variables"),
        ("directory=%(nowhere)s", "not known here"),
        ("directory=%(here)/x", r"write %\(here\)s"),
        ("command=sh -c 'open", "open quote"),
        ("command=", "is empty"),
        ("just words", "not KEY=VALUE"),
        ("[program:b]", "has no command"),
        ("x=" + "y" * 40_000, "past the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_line_is_named_and_nothing_is_added(box, imported, line, words):
    with pytest.raises(BadInput, match=words) as refusal:
        imported("s.conf", f"[program:a]\ncommand=true\n{line}\n")
    assert refusal.value.line == 3 and refusal.value.fix
    assert not (box.root / "relight.toml").exists()
