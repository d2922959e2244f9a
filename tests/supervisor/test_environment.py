"""A service comes back with the environment it needs, and no secret is stored."""

import dotenv
import psutil
import pytest

from relight.state.env_file import read_env_file
from relight.state.errors import BadInput
from support import wait_for
from support.sandbox import Sandbox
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
    with Sandbox(box, installed=True) as life:
        life("init")
        life.run(["sh", "-c", "printf '#!/bin/sh\\nexec sleep 1000' > /tmp/tool && chmod +x /tmp/tool"])
        assert "--step" in life("run", "a", "--", "/tmp/tool").stderr
        assert life("run", "b", "--", "sleep", "1000").stderr == ""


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
    expected = {"A": "1", "B": "two\nlines 1", "C": "1 $(x)", "D": "é", "E": ""}
    assert read_env_file(str(tmp_path / "env"), {}) == expected


def test_an_env_file_reads_as_with_python_dotenv_and_a_skipped_line_is_named(box):
    box("init")
    path = box.write(".env", f"DEBUG\nexport A\n\nset -a\nB='it\\'s'\na.b=${{B}}\nKEY=\"{SECRET}\n")
    said = box("run", "web", "--env-file", ".env", "--", "sleep", "999").stderr
    assert ".env, line 4, 7" in said and SECRET not in said
    expected = {name: value for name, value in dotenv.dotenv_values(path).items() if value is not None}
    assert read_env_file(str(path), {}) == expected == {"B": "it's", "a.b": "it's"}
    assert psutil.Process(unit(box, "web")["pid"]).environ().items() >= expected.items()


def test_an_env_file_that_explodes_is_refused(tmp_path):
    (tmp_path / "env").write_text("A=x\n" + "A=${A}${A}\n" * 60)
    with pytest.raises(BadInput, match="1 MiB"):
        read_env_file(str(tmp_path / "env"), {})


def test_doctor_warns_of_an_env_file_that_git_would_take(box):
    box("init")
    box.git("init")
    box.write(".env", "A=1\n")
    box("run", "a", "--step", "--env-file", ".env", "--", "true")
    assert "git does not ignore the env_file .env" in box("doctor", code=None).stdout
    box.write(".gitignore", ".env\n")
    assert "does not ignore the env_file" not in box("doctor", code=None).stdout


def test_proxies_come_from_the_present_life(box):
    def proxies():
        return {name: value for name, value in environment(box, "web").items() if "proxy" in name.lower()}

    box("init")
    box("run", "first", "--step", "--", "true")
    first = {"HTTPS_PROXY": "http://127.0.0.1:4001", "no_proxy": "old"}
    box("run", "web", "--", idler(box, "web"), env=first)
    assert proxies() == first
    for present in ({"https_proxy": "http://127.0.0.1:4002"}, {}):
        box.close()
        box("boot", env=present)
        assert proxies() == present


def git_settings(*pairs):
    settings = {"GIT_CONFIG_COUNT": str(len(pairs))}
    for number, (key, value) in enumerate(pairs):
        settings |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return settings


@pytest.mark.parametrize("has_secret", [False, True])
def test_variables_that_belong_together_stay_together(box, has_secret):
    def ask_git():
        return box.run(["git", "config", "--list"], env=environment(box, "web")).stdout

    box("init")
    second = ("http.extraheader", f"Authorization: Bearer {SECRET}" if has_secret else "X: y")
    box("run", "web", "--", idler(box, "web"), env=git_settings(("a.first", "1"), second))
    assert "a.first=1" in ask_git() and SECRET not in box.read(".relight/plan.json")
    box.close()
    box("boot")
    assert ("a.first=1" in ask_git()) is not has_secret
    box.close()
    box("boot", env=git_settings(("a.next", "2")))
    assert "a.next=2" in ask_git() and "GIT_CONFIG_KEY_1" not in environment(box, "web")


def test_a_kept_value_that_differs_from_the_callers_is_named(box):
    box("init")
    box("run", "web", "--", idler(box, "web"), env={"MODE": "old"})
    assert box("up", env={"MODE": "old"}).stderr == box("up").stderr == ""
    assert "MODE of web" in box("restart", "web", env={"MODE": "new"}).stderr
    assert environment(box, "web")["MODE"] == "old"


def test_secrets_with_ordinary_names_are_stored_by_no_route(box):
    box("init")
    exported = dict.fromkeys(
        ["DB_PASSWORD_PROD", "API_KEY_OPENROUTER", "TOKEN_GITLAB", "GITHUB_PAT", "SSHPASS"], "opensesame"
    )
    exported["GIT_SSH_COMMAND"] = "ssh -o ProxyCommand='socat - PROXY:h:%h:%p,proxyauth=me:opensesame'"
    box("run", "web", "--", idler(box, "web"), env=exported)
    assert environment(box, "web").items() >= exported.items()
    box("run", "a", "-e", "DB_PASSWORD_PROD=opensesame", "--", "sleep", "9", code=2)
    box.run(["grep", "-r", "-D", "skip", "opensesame", box.root, box.project.local()], code=1)
    said = box("run", "b", "--step", "--before", "true --password=y12", "--", "true").stderr
    assert "`before` seems to hold a secret" in said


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
