"""Memory through the other doors: an agent's hooks, the supervisor's schedule, and the launcher."""

import json

from support import BARE_PATH, wait_for


def hook(box, session, event, **payload):
    given = {"session_id": session, "cwd": str(box.root), "hook_event_name": event, **payload}
    return box("hook", "claude", stdin=json.dumps(given)).stdout


def shell(box, session, command, error=""):
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": f"{command}{error}"}
    if error:
        return hook(box, session, "PostToolUseFailure", **call, error=error)
    return hook(box, session, "PostToolUse", **call, tool_response={"stdout": ""})


def test_one_conversation_s_lessons_help_the_next(cli):
    error = "ModuleNotFoundError: No module named 'yaml'"
    hook(cli, "one", "UserPromptSubmit", prompt="No, use uv instead of pip.")
    shell(cli, "one", "pytest -q", error)
    shell(cli, "one", "uv add pyyaml")
    shell(cli, "one", "pytest -q")
    hook(cli, "one", "SessionEnd")
    assert "instead of pip" not in cli.read("notebook/MEMORY.md")
    cli("review", "approve", "--all")

    assert "(preference) Use uv instead of pip." in hook(cli, "two", "SessionStart", source="startup")
    assert "uv add pyyaml" in shell(cli, "two", "pytest -q", error)
    shell(cli, "two", "uv add pyyaml")
    shell(cli, "two", "pytest -q")
    hook(cli, "two", "SessionEnd")
    lesson = cli.json("recall", "pyyaml")["results"][0]["id"]
    assert [item["how"] for item in cli.json("why", lesson)["evidence"]][-2:] == ["recurred", "helped"]
    assert f"[{lesson}]" in cli("boot").stdout and "uv add pyyaml" in cli("show", lesson).stdout
    assert cli.json("stats")["error_repeat_rate"] == 0.5
    assert "1 of 2 (50%)" in cli("stats").stdout
    assert "uv add pyyaml" in json.loads(cli("export").stdout)["messages"][-1]["content"]


def test_the_supervisor_sleeps_on_its_schedule(box):
    box.write("relight.toml", '[memory]\nsleep_every = "1s"\n[service.idle]\ncommand = "sleep 600"\n')
    box.write("notebook/facts/closed.md", "---\nshelf: until 2020-01-01\n---\nThe office is closed\n")
    box("up")
    wait_for(lambda: box.read("notebook/facts/archive/closed.md"))


def test_after_a_restart_memory_works_from_the_mount_alone(box):
    box("init")
    box("review", "approve", box.json("remember", "Staging listens on port 8443")["id"])
    box.close()
    found = box.run(["sh", ".relight/relight", "recall", "staging"], env={"PATH": BARE_PATH})
    assert "Staging listens on port 8443" in found.stdout
    box.run(["sh", ".relight/relight", "sleep"], env={"PATH": BARE_PATH})
