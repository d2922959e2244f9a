import glob
import json
import shutil

from support import REPO, need_root, unavailable, wait_for
from support.sandbox import Sandbox

FETCH = """import sys, urllib.request
data = sys.argv[1].encode() if sys.argv[1:] else None
print(urllib.request.urlopen("http://127.0.0.1:8000/", data).read().decode(), end="")
"""
PSQL = ["psql", "-h", "127.0.0.1", "-p", "5544", "-U", "postgres", "-Atc"]


def test_the_example_comes_back_in_order_with_its_data(box):
    need_root()
    if not glob.glob("/usr/lib/postgresql/*/bin/postgres"):
        unavailable("needs Debian's postgresql")
    shutil.copytree(REPO / "examples/stack", box.root, dirs_exist_ok=True)
    box.root.chmod(0o755)
    # A killed PostgreSQL leaves its shared memory behind, which a real restart takes away.
    own_memory = "mount -t tmpfs tmpfs /dev/shm"
    with Sandbox(box, installed=True, setup=own_memory) as life:
        life("up")
        life.run(["python3", "-c", FETCH, "it's the first guest"])
        life("up", "count", "--timeout", "0")
        wait_for(lambda: "step 3 of" in box.read(".relight/logs/count.log"))
    assert box.read("data/postmaster.pid") and "step 50" not in box.read(".relight/logs/count.log")
    earlier = len(box.read(".relight/events.jsonl").splitlines())

    with Sandbox(box, boot_id="same", setup=own_memory) as life:
        booted = life.json("boot")
        assert booted["restarted"] and booted["services"] == {"db": "started", "web": "started"}
        life("wait", "count")
        assert life.run(["python3", "-c", FETCH]).stdout == "it's the first guest\n"
        assert life.run([*PSQL, "SELECT count(*), max(number) FROM steps"]).stdout == "50|50\n"
        assert all(unit["restarts"] == 0 for unit in life.json("status")["services"].values())
        life("down")
        assert not any("postgres" in line for line in life.command_lines())

    events = [json.loads(line) for line in box.read(".relight/events.jsonl").splitlines()[earlier:]]
    order = [f"{each['name']} {each['kind']}" for each in events if each["kind"] in ("started", "ready")]
    assert order[-5:] == ["db started", "db ready", "web started", "web ready", "count started"]
    assert "automatic recovery in progress" in box.read(".relight/logs/db.log")
    assert box.read(".relight/logs/count.log").count("step 2 of") == 1
    assert not box.read("data/postmaster.pid")
