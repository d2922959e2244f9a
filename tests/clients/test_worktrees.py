"""A git worktree belongs to its main project."""

import json
import re
import shutil
import sys

import pytest
from clients.agent import Agent

from relight.boot.clients.connect import wiring
from relight.boot.doctor.clients import findings
from relight.state.project import find_project
from support import BARE_PATH, free_port, wait_for

pytestmark = pytest.mark.usefixtures("project")

CONFIG = """
[service.web]
command = "echo >>starts; exec sleep 600"
[validator.vendor]
deny = '^vendor/'
on = "path"
[validator.clean]
command = "test ! -e broken"
"""


def add_worktree(box, place):
    if not (box.root / ".git").exists():
        box.write(".gitignore", "starts\n.trees/\n")
        box.git("init", "-qb", "main")
        box.git("add", ".")
        box.git("commit", "-qm", "Start")
    tree = (box.root / place).resolve()
    box.git("worktree", "add", "-qb", f"on-{tree.name}", tree)
    return tree


@pytest.fixture(params=[".trees/w", "../w"], ids=["inside", "outside"])
def tree(box, request):
    box.write("relight.toml", CONFIG)
    box("connect", "claude")
    return add_worktree(box, request.param)


def test_with_relight_only_on_the_mount_it_has_the_projects_context_and_the_advice_works_anywhere(box, tree):
    box("up")
    (tree / "src").mkdir()
    (tree / "src/gate.py").touch()
    command = json.loads((tree / ".claude/settings.json").read_text())["hooks"]["SessionStart"][0]
    bare = {"PATH": BARE_PATH, "CLAUDE_PROJECT_DIR": str(tree)}
    payload = Agent(box, cwd=str(tree / "src")).payload("SessionStart")
    context = box.run(["sh", "-c", command["hooks"][0]["command"]], cwd=tree, env=bare, stdin=payload).stdout
    for words in ("Paint the fence", "web", f"worktree {tree}, branch on-w", "uncommitted: src"):
        assert words in context
    assert "You work in" not in box.read(".relight/BOOT.md")
    note = re.search(r"`(sh \S+ note)", context)[1]
    for number, folder in enumerate((tree / "src", "/")):
        box.run(["sh", "-c", f"{note} 'Lesson {number} is learnt'"], cwd=folder, env=bare)
        assert f"Lesson {number} is learnt" in box.read("notebook/FIELD_NOTES.md")
    assert box.json("status", cwd=tree)["services"]["web"]["state"] == "running"
    box("up", "web", cwd=tree)
    assert box.read("starts") == "\n" and not (tree / ".relight").exists()


def test_validators_judge_the_tree_that_the_agent_works_in(box, tree):
    box("up")
    agent = Agent(box, cwd=str(tree))
    for caller, path in (
        (agent, "vendor/x"),
        (agent, box.root / "vendor/x"),
        (Agent(box), tree / "vendor/x"),
    ):
        assert caller.denial(tool_name="Write", tool_input={"file_path": str(path)})
    assert agent.denial(tool_name="Write", tool_input={"file_path": "src/vendor/x"}) is None
    box("check", "--path", "vendor/x", cwd=tree, code=1)
    (tree / "broken").touch()
    assert "Validator clean" in agent.stop()
    assert Agent(box, session="other").stop() is None


def test_agents_in_two_worktrees_keep_a_handover_each_in_the_one_notebook(box):
    trees = [add_worktree(box, place) for place in (".trees/a", "../b")]
    for tree in trees:
        (tree / f"{tree.name}.py").touch()
        box("handover", f"Half of {tree.name}", cwd=tree, env={"CLAUDECODE": "1"})
    box("handover", "All of a", cwd=trees[0], env={"CLAUDECODE": "1"})
    text = box.read("notebook/HANDOVER.md")
    for words in ("All of a", "Half of b", "by claude@b", "Branch on-b", str(trees[1]), "Uncommitted: b.py"):
        assert words in text
    assert "Half of a" not in text


def test_the_automatic_handover_names_the_worktree_and_an_edit_of_its_notebook_copy_is_told_of(box):
    tree = add_worktree(box, "../w")
    agent = Agent(box, cwd=str(tree))
    agent.begin()
    assert agent.tool("Write", {"file_path": str(tree / "gate.py")}) == ""
    told = agent.tool("Edit", {"file_path": str(tree / "notebook/CURRENT_STATE.md")})
    assert f"Make the change in {box.root}/notebook/CURRENT_STATE.md" in told
    assert f"worktree {tree}, branch on-w" in Agent(box, session="next").begin()


def test_a_job_that_is_started_from_a_worktree_runs_there(box):
    tree = add_worktree(box, "../w")
    box("run", "here", "--job", "--", "touch", "ran", cwd=tree)
    box("wait", "here")
    assert (tree / "ran").exists()


def test_what_a_worktree_changes_for_the_whole_project_is_said(box):
    box("run", "web", "--", "sleep", "600")
    tree = add_worktree(box, "../w")
    assert f"the web that ran in {box.root}." in box("run", "web", "--", "sleep", "600", cwd=tree).stderr
    assert "replaced" not in box("run", "web", "--", "sleep", "601", cwd=tree).stderr
    assert f"These are the files of {box.root}." in box("connect", "codex", cwd=tree).stderr


@pytest.mark.parametrize("command", ["init", "up"])
def test_init_or_up_makes_a_worktree_a_project_of_its_own(box, command):
    box("init")
    tree = add_worktree(box, ".trees/w")
    box(command, cwd=tree)
    (tree / "notebook/CURRENT_STATE.md").write_text("## Pending\n- [ ] Dig the pond\n")
    assert "Dig the pond" in box("boot", cwd=tree).stdout
    assert "Dig the pond" in Agent(box, cwd=str(tree)).begin()


def test_a_project_in_a_folder_of_the_repository_and_one_that_is_not_committed(box):
    box.write("apps/shop/relight.toml", "")
    box.write("apps/blog/index.md", "")
    tree = add_worktree(box, "../w")
    box.write("apps/blog/relight.toml", "")
    for name in ("apps/shop", "apps/blog"):
        found = find_project(tree / name)
        assert (found.root, found.tree) == (str(box.root / name), str(tree / name))
    (tree / "apps/relight.toml").touch()
    assert find_project(tree / "apps").root == str(tree / "apps"), "only this branch has that project"


def test_in_a_bare_repository_the_worktree_that_was_set_up_is_the_main_one(box):
    add_worktree(box, "../first")
    box.git("clone", "-q", "--bare", ".", "../bare.git")
    for name in ("one", "two"):
        box.git("-C", "../bare.git", "worktree", "add", "-q", f"../{name}")
    assert find_project(box.root / "../one").root == str(box.root.parent / "one")
    box("init", cwd=box.root / "../two")
    assert find_project(box.root / "../one").root == str(box.root.parent / "two")


def test_codex_keeps_the_hooks_that_it_has_approved_and_doctor_says_what_they_miss(box, project):
    line = f"sh -c '{wiring._RELEASED}' relight hook codex 2>/dev/null || true"
    hook = {"type": "command", "command": line, "timeout": 30}
    box.write(".codex/hooks.json", json.dumps({"hooks": {"PreToolUse": [{"hooks": [hook]}]}}))
    box("connect", "codex")
    assert json.loads(box.read(".codex/hooks.json"))["hooks"]["PreToolUse"] == [{"hooks": [hook]}]
    add_worktree(box, "../w")
    assert "in a worktree these hooks find only an installed relight" in findings(project)[0][1]


def test_advice_names_the_project_where_a_bare_relight_would_miss_it(box):
    tree = add_worktree(box, "../w")
    for result in (box("status", cwd=tree), box("-C", box.root, "status", cwd="/")):
        assert f"`relight -C {box.root} run web" in result.stdout


def test_a_moved_worktree_is_still_the_projects_and_a_copy_of_one_is_not(box):
    tree = add_worktree(box, "../w")
    copy = shutil.copytree(tree, tree.with_name("copy"))
    assert find_project(copy).root == str(copy)
    assert find_project(tree.rename(tree.with_name("moved"))).root == str(box.root)


@pytest.mark.parametrize("place", [".trees/w", "../w"])
def test_a_server_that_is_started_by_hand_in_a_worktree_is_the_projects(box, place):
    tree = add_worktree(box, place)
    agent = Agent(box, cwd=str(tree))
    agent.begin()
    line = f"{sys.executable} -m http.server --bind 127.0.0.1 {free_port()} >/dev/null 2>&1 &"
    call = agent.shell(line)
    agent.send("PreToolUse", **call)
    box.run(["sh", "-c", line], cwd=tree)
    agent.send("PostToolUse", **call)
    wait_for(lambda: "http.server" in json.dumps(box.json("status")["unmanaged"]))


def test_a_conversation_in_a_worktree_outside_the_project_is_kept(box):
    box.write("relight.toml", "[keep]\nconversations = true\n")
    tree = add_worktree(box, "../w")
    for name, folder in (("ours-0001", tree / "src"), ("other-001", f"{tree}-old")):
        path = box.home / ".claude/projects" / re.sub(r"\W|_", "-", str(folder)) / f"{name}.jsonl"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps({"cwd": str(folder)}) + "\n")
    box("up")
    wait_for(lambda: box.json("status")["keep"]["state"] == "current")
    assert [path.name for path in box.root.glob(".relight/transcripts/claude/*")] == ["ours-0001"]
