import urllib.request

import pytest

from relight.state.errors import BadInput
from support import free_port, shared, wait_for

PLAIN = "worker: sleep 600\nweb: python3 -m http.server $PORT\n"


@pytest.fixture(autouse=True)
def no_port(monkeypatch):
    monkeypatch.delenv("PORT", raising=False)


def answers(port):
    try:
        return urllib.request.urlopen(f"http://127.0.0.1:{port}/", timeout=5).status == 200
    except OSError:
        return False


def test_an_imported_procfile_runs_with_its_port_and_dotenv(box):
    port = free_port()
    box.write(".env", f"PORT={port}\nAPI_TOKEN=kept-out-4711\n")
    box.write(
        "Procfile",
        "release: echo migrated > order\n"
        'worker: echo "$API_TOKEN $PORT" >> order; exec sleep 600\n'
        "web: python3 -m http.server $PORT --bind 127.0.0.1\n",
    )
    box("import", "Procfile")
    assert not box.processes() and not box.read("order")
    assert "kept-out" not in box.read("relight.toml")
    box("up")
    wait_for(lambda: answers(port))
    assert box.read("order") == f"migrated\nkept-out-4711 {port + 100}\n"


def test_the_sample_keeps_its_names_and_commands(imported):
    units, _ = imported("Procfile", shared("notebooks/Procfile").read_text())
    assert set(units) == {"web", "worker", "chart-watch", "tide_clock", "release"}
    assert units["tide_clock"]["command"] == "while :; do date +%H:%M | sed 's/^/# /'; sleep 60; done"
    assert units["release"]["kind"] == "step"


def test_web_gets_the_first_port_wherever_it_stands(imported):
    units, _ = imported("Procfile", PLAIN)
    assert {name: unit["env"]["PORT"] for name, unit in units.items()} == {"web": "5000", "worker": "5100"}


def test_a_procfile_in_a_subfolder_runs_there_with_foremans_port(box, imported):
    box.write("api/.foreman", "port: 3000\nformation: web=2\n")
    box.write("api/.env", "A=1\n")
    units, said = imported("api/Procfile.dev", PLAIN)
    assert (units["web"]["cwd"], units["web"]["env_file"]) == ("api", ["api/.env"])
    assert units["web"]["env"] == {"PORT": "3000"} and "formation" in said


@pytest.mark.parametrize(
    "data",
    [
        PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        PLAIN.replace(": ", " :\t").rstrip().encode(),
        PLAIN.replace(": ", ":\u00a0").encode(),
        PLAIN.replace(" $PORT", " \\\n    $PORT").encode(),
    ],
)
def test_it_reads_the_same_however_it_was_saved(imported, data):
    units, _ = imported("Procfile", data)
    assert [unit["command"] for unit in units.values()] == ["python3 -m http.server $PORT", "sleep 600"]


def test_what_is_missing_only_warns(imported):
    units, said = imported("Procfile", "a: A=1 no-such-tool $NOT_SET '$QUOTED' ${HAS:-x} $A\nstray words\n")
    assert list(units) == ["a"]
    assert "Procfile:1: NOT_SET is not set" in said and "no-such-tool was not found" in said
    assert "Procfile:2: this line is not NAME: COMMAND" in said and said.count("is not set") == 1


def test_existing_entries_and_comments_stay_unless_asked(box, imported):
    box.write("relight.toml", '# mine\n[job.web]\ncommand = "true"\n')
    units, said = imported("Procfile", PLAIN)
    assert units["web"] == {"kind": "job", "command": "true"} and "--replace" in said
    before = box.read("relight.toml")
    assert "worker: already in" in imported("Procfile", PLAIN)[1] and box.read("relight.toml") == before
    assert imported("Procfile", PLAIN, replace=True)[0]["web"]["kind"] == "service"
    assert box.read("relight.toml").startswith("# mine\n")


def test_a_dry_run_writes_nothing(box):
    box.write("Procfile", PLAIN)
    assert "web: would be added" in box("import", "Procfile", "--dry-run").stdout
    assert [path.name for path in box.root.iterdir()] == ["Procfile"]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ("", "holds no process"),
        ("# nothing\nweb python3 app.py\n", "Procfile:2: holds no process"),
        ("web: a\n<<<<<<< HEAD\nweb: b\n", "Procfile:2: holds a merge conflict"),
        (b"web: a\0", "binary"),
        ("".join(f"p{number}: true\n" for number in range(1001)), "limit of 1,000"),
        ("#" * (2 << 20), "the limit is"),
    ],
    ids=range(6),
)
def test_a_bad_file_is_refused_and_changes_nothing(box, imported, data, words):
    with pytest.raises(BadInput, match=words):
        imported("Procfile", data)
    assert not (box.root / "relight.toml").exists()


def test_a_missing_file_is_bad_input(box):
    assert "Procfile: is missing" in box("import", "Procfile", code=2).stderr
