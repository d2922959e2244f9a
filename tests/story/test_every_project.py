"""`boot --all` and `status --all`, on a mount with several projects."""

import json

from support import REPO
from support.sandbox import Sandbox


def start(box, folder):
    (box.root / folder).mkdir(parents=True, exist_ok=True)
    box("-C", folder, "init")
    box("-C", folder, "run", "web", "--", "sleep", "100000")


def test_one_launcher_brings_back_every_project_and_a_broken_one_holds_up_no_other(box):
    for folder in ("a broken", "shop", "shop/docs site"):
        start(box, folder)
    box.write("cloned/relight.toml", '[service.web]\ncommand = "sleep 100000"\n')
    box.write("start-all.sh", (REPO / "examples/deploy/start-all.sh").read_text())
    (box.root / "loop").symlink_to(".")
    box.close()
    box.write("a broken/.relight/plan.json", '{"format": 99}')
    box.write("a broken/.relight/relight", "")
    with Sandbox(box) as life:
        lines = life.run(["sh", "start-all.sh", "/mnt"], code=1).stdout.splitlines()
        assert lines[0].startswith("/mnt/a broken: ")
        assert lines[1:] == ["/mnt/shop: web started", "/mnt/shop/docs site: web started"]
        life.relight = ["sh", "/mnt/shop/docs site/.relight/relight"]
        again = life.json("boot", "--all", "shop", code=0)["projects"]
        assert [each["boot"]["services"] for each in again] == [{"web": "kept"}] * 2
        assert life.command_lines().count("sleep 100000") == 2
        broken, shop, _ = life.json("status", "--all", "/mnt", code=1)["projects"]
        assert not broken["ok"] and shop["ok"] and shop["status"]["services"]["web"]["state"] == "running"
        assert "plan.json" in json.dumps(broken)
        assert "== /mnt/shop\n" in life("status", "--all", "/mnt", code=1).stdout
    assert not (box.root / "cloned/.relight").exists()


def test_a_folder_without_projects_is_named(box):
    assert "holds no project" in box("status", "--all", ".", code=2).stderr
    assert "cannot be searched" in box("boot", "--all", "nowhere", code=2).stderr


def test_boot_all_names_a_warning_and_leaves_a_lost_note_for_the_agent(box):
    box("init")
    box("run", "export", "--job", "--", "false", code=None)
    box("wait", "export", code=None)
    box("note", "Seed the database first")
    box.write("notebook/FIELD_NOTES.md", "")
    assert "export has failed" in box("boot", "--all", ".").stdout
    assert "has lost" in box("boot").stdout
