"""The store's limits, and what a kill, a full mount or damage may cost."""

import json
import shutil
import subprocess
import sys

import pytest

from support import REPO, need_programs, wait_for
from support.installs import deb
from support.played import RELIGHT

STORE = ".relight-keep/kept/store"


def tool(name, megabytes):
    return f"head -c {megabytes}M /dev/urandom > /opt/{name}"


def stored_bytes(stage):
    return sum(path.stat().st_size for path in stage.folder.glob(f"{STORE}/*.gz"))


def test_the_store_holds_its_limit_drops_what_is_gone_and_names_a_full_mount(stage):
    (stage.folder / "relight.toml").write_text('[keep]\nlimit = "3MB"\n')
    agent = stage.restart()
    code, said = agent.run(f"{tool('small', 1)}; {tool('large', 3)}; {RELIGHT} keep")
    assert code == 1 and "Kept: /opt/small." in said and "at its limit: /opt/large" in said
    assert 1 << 20 < stored_bytes(stage) < 2 << 20
    agent.must(f"rm /opt/small /opt/large; echo 1 > /tmp/note; {RELIGHT} keep")
    assert stored_bytes(stage) < 1000

    # The store alone gets a small disk, and the next life gets what that held.
    stage.life.sh(f"cp -a {STORE} /run/s; mount -t tmpfs -o size=1M tmpfs {STORE}; cp -a /run/s/. {STORE}")
    code, said = agent.run(f"{tool('large', 2)}; {RELIGHT} keep")
    assert code == 1 and "No space left" in said
    stage.life.sh(f"cp -a {STORE} full")
    stage.close()
    shutil.rmtree(stage.folder / STORE)
    (stage.folder / "full").rename(stage.folder / STORE)
    agent = stage.restart()
    assert "Lost, because saving or restoring it failed: /opt/large." in stage.await_restored()
    assert agent.must("cat /tmp/note") == "1\n"


def test_damage_costs_only_what_it_hit_and_nothing_is_written_through_a_link(stage):
    agent = stage.restart()
    agent.must(f"{tool('hit', 1)}; mkdir /srv/app; echo 1 | tee /tmp/note /srv/app/conf; {RELIGHT} keep")
    stage.close()
    pack = max(stage.folder.glob(f"{STORE}/*.gz"), key=lambda path: path.stat().st_size)
    with pack.open("r+b") as file:
        file.seek(500_000)
        file.write(b"damage")
    (stage.folder / STORE / "index.json").write_text("torn")
    agent = stage.restart(image="mkdir /srv/other; ln -s other /srv/app")
    context = stage.await_restored()
    assert agent.must("cat /tmp/note; ls /srv/other; test ! -e /opt/hit") == "1\n"
    assert f"{pack.name} is damaged" in context and "its copy is damaged: /opt/hit" in context
    assert "/srv/app is no longer a folder" in context


def test_a_restore_holds_back_services_and_installs_and_survives_a_kill(stage):
    gate = stage.folder / "gate"
    agent = stage.restart()
    script = "while [ -e /mnt/work/gate ]; do echo > /mnt/work/gate; sleep 0.1; done"
    agent.must(f"{deb('greet', script=script)}; {RELIGHT} keep")
    agent.must(f"{RELIGHT} run web -- sh -c 'greet >> seen; sleep 999'")
    gate.touch()
    agent = stage.restart()
    assert "Being restored: apt greet." in agent.heard
    wait_for(gate.read_text)
    assert stage.status()["services"]["web"]["pid"] is None
    refusal = agent.run("apt-get install -y jq")
    assert refusal[0] is None and "still being restored" in refusal[1]
    stage.close()
    gate.unlink()
    stage.restart()
    assert "Restored: apt greet." in stage.await_restored()
    wait_for(lambda: (stage.folder / "seen").read_text() == "1\n1\n")


def test_a_long_install_does_not_hold_up_earlier_changes(stage):
    agent = stage.restart()
    agent.must(f"echo 1 > /tmp/first; {RELIGHT} keep")
    endless = deb("endless", script="touch /mnt/work/begun; sleep 999")
    work = f"echo 2 > /tmp/first; {deb('greet')}; echo 3 > /etc/profile.d/a.sh; sleep 0.1; {endless}"
    stage.life.sh(f"({work}) >/dev/null 2>&1 &")
    wait_for((stage.folder / "begun").exists)
    wait_for(lambda: "a.sh" in (stage.folder / ".relight/lives/1/keep.json").read_text())
    agent = stage.restart()
    stage.await_restored()
    assert agent.must("greet; cat /tmp/first /etc/profile.d/a.sh; ! command -v endless") == "1\n2\n3\n"


def test_a_kill_during_a_save_leaves_the_earlier_store_whole(stage):
    agent = stage.restart()
    agent.must(f"echo 1 > /tmp/note; {RELIGHT} keep")
    stage.life.sh(f"{tool('large', 100)}; {RELIGHT} keep >/dev/null 2>&1 &")
    wait_for(lambda: stored_bytes(stage) > 1 << 20)
    stage.close()
    assert stored_bytes(stage) < 100 << 20
    agent = stage.restart()
    stage.await_restored()
    agent.must(f"grep 1 /tmp/note && test ! -e /opt/large && {RELIGHT} keep")
    assert stored_bytes(stage) < 1000


def test_bad_requests_change_nothing_and_a_newer_store_is_left_alone(stage):
    agent = stage.restart()
    agent.must(f"echo 1 > /tmp/note; {RELIGHT} keep")
    config = (stage.folder / "relight.toml").read_text()
    refusals = {"/nowhere": "does not exist", "/usr": "belongs to the system", "--remove serers": "servers"}
    for arguments, reason in refusals.items():
        assert reason in stage.life.sh(f"{RELIGHT} keep {arguments}", code=2).stderr
    assert (stage.folder / "relight.toml").read_text() == config
    stage.close()
    for index in stage.folder.glob(f"{STORE}/index.json*"):
        index.write_text(index.read_text().replace('"format":1', '"format":99', 1))
    before = {path: path.read_bytes() for path in stage.folder.glob(f"{STORE}/*")}
    agent = stage.restart()
    assert "format 99" in agent.run(f"{RELIGHT} keep")[1]
    assert {path: path.read_bytes() for path in stage.folder.glob(f"{STORE}/*")} == before


@pytest.mark.usefixtures("folder")
def test_a_short_run_of_the_benchmark():
    need_programs("redis-server", "curl")
    command = [
        sys.executable,
        REPO / "bench/careless.py",
        "--agents",
        "offline",
        "--kills",
        "after",
        "--json",
    ]
    done = subprocess.run([*command, "--arms", "without", "keep", "--at-once", "2"], capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr
    passed = {run["arm"]: [probe[2] for probe in run["probes"]] for run in json.loads(done.stdout)}
    assert passed == {"without": [False] * 5, "keep": [True] * 5}
