"""A service comes back with the environment it needs, and no secret is stored."""

import psutil
import pytest

from relight.state.env_file import read_env_file
from relight.state.errors import BadInput
from support import wait_for
from support.units import copies, idler, kill, kill_supervisor, starts, unit

SECRET = "sk-test-4f9a8b7c6d5e4f3a2b1c0d9e"


def environment(box, name):
    return psutil.Process(wait_for(lambda: copies(box, name))[0]).environ()


def test_exports_come_back_in_a_bare_shell_and_follow_a_moved_project(box):
    box("init")
    box.write("bin/tool", "#!/bin/sh\nexec ./idler web").chmod(0o755)
    idler(box, "web")
    box("run", "web", "--", "tool", env={"PATH": f"{box.root}/bin:/usr/bin:/bin", "DATA": f"{box.root}/data"})
    box.close()
    box.root = box.root.rename(box.root.parent / "moved")
    box("boot")
    assert environment(box, "web").items() >= {"DATA": f"{box.root}/data", "PYTHONUNBUFFERED": "1"}.items()
    assert box.run(["sh", "-c", 'eval "$(relight env)"; command -v tool']).stdout == f"{box.root}/bin/tool\n"


def test_env_prints_values_as_text(box):
    box("init")
    value = "it's $(touch pwned) `x`\nsecond line"
    box("run", "web", "--", idler(box, "web"), env={"ODD": value})
    assert box.run(["sh", "-c", 'eval "$(relight env)"; printf %s "$ODD"']).stdout == value


def test_a_secret_reaches_the_service_and_no_file(box):
    box("init")
    box("run", "first", "--", idler(box, "first"))
    result = box("run", "web", "--", idler(box, "web"), env={"API_TOKEN": SECRET})
    assert "API_TOKEN" in result.stderr and "env_file" in result.stderr
    assert environment(box, "web")["API_TOKEN"] == SECRET and "API_TOKEN" not in environment(box, "first")
    kill_supervisor(box)
    box("ensure")
    kill(unit(box, "web")["pid"])
    wait_for(lambda: starts(box, "web") == 2)
    assert environment(box, "web")["API_TOKEN"] == SECRET
    box.run(["grep", "-r", "-D", "skip", SECRET, box.root, box.project.local()], code=1)


def test_a_secret_is_refused_in_the_committed_file(box):
    box("init")
    assert "--env-file" in box("run", "a", "-e", f"API_TOKEN={SECRET}", "--", "sleep", "9", code=2).stderr
    assert SECRET not in box.read("relight.toml")


def test_run_warns_of_a_program_that_will_not_survive(box):
    box("init")
    outside = box.home / "tool"
    outside.write_text("#!/bin/sh\nexec sleep 1000")
    outside.chmod(0o755)
    assert "--step" in box("run", "a", "--", outside).stderr
    assert box("run", "b", "--", "sleep", "1000").stderr == ""


def test_run_takes_the_callers_folder(box):
    box("init")
    (box.root / "site").mkdir()
    box("run", "a", "--", "sleep", "1000", cwd=box.root / "site")
    assert 'cwd = "site"' in box.read("relight.toml")
    assert psutil.Process(unit(box, "a")["pid"]).cwd() == str(box.root / "site")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_env_files_as_people_save_them(tmp_path, encoding):
    text = "# note\r\nexport A=1 # why\r\nB = \"two\\nlines ${A}\"\r\nC='${A} $(x)'\r\nD=${NONE:-é}\r\nE=\r\n"
    (tmp_path / "env").write_bytes(text.encode(encoding))
    expected = {"A": "1", "B": "two\nlines 1", "C": "${A} $(x)", "D": "é", "E": ""}
    assert read_env_file(str(tmp_path / "env"), {}) == expected


def test_a_bad_env_file_line_is_named_but_not_quoted(tmp_path):
    (tmp_path / "env").write_text(f'A=1\nKEY="{SECRET}\n')
    with pytest.raises(BadInput) as caught:
        read_env_file(str(tmp_path / "env"), {})
    assert caught.value.line == 2 and SECRET not in str(caught.value)


def test_the_context_names_a_secret_that_a_failed_service_has_lost(box):
    box("init")
    box("run", "a", "--", 'test -n "$API_TOKEN" && sleep 1000', env={"API_TOKEN": SECRET})
    box.close()
    assert "first run with API_TOKEN" in box("boot").stdout


def test_the_projects_path_in_a_shell_line_follows_a_move(box):
    box("init")
    idler(box, "web")
    box("run", "web", "--", f"{box.root}/idler web")
    box.close()
    box.root = box.root.rename(box.root.parent / "moved away")
    assert box.json("boot")["services"] == {"web": "started"}
