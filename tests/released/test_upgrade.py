"""What the release left wired or running goes on under the present code."""

import json
import re
import tomllib

from released.release import ask_mcp, assert_upgraded, event

from support import BARE_PATH, is_running, wait_for
from support.units import copies, declare, kill, starts, supervisors

HOOKS = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "opencode": ".opencode/plugins/relight.js",
}
WIRED = [*HOOKS.values(), ".mcp.json", ".codex/config.toml", "opencode.json"]
SHELLS = {"claude": "Bash", "codex": "Bash", "gemini": "run_shell_command", "opencode": "bash"}


def fire(box, client, name, **fields):
    """Run what the client's file holds for this event, where relight is only on the mount."""
    text = box.read(HOOKS[client])
    if client == "opencode":
        command = json.loads(re.search(r"^const COMMAND = (.+)$", text, re.MULTILINE)[1])
    else:
        [command] = [hook["command"] for entry in json.loads(text)["hooks"][name] for hook in entry["hooks"]]
    env = {"PATH": BARE_PATH, "CLAUDE_PROJECT_DIR": str(box.root)}
    return json.loads(
        box.run(["sh", "-c", command], stdin=event(box, name, **fields), env=env).stdout or "{}"
    )


def mcp_commands(box):
    servers = [json.loads(box.read(name))["mcpServers"] for name in (".mcp.json", HOOKS["gemini"])]
    servers.append(tomllib.loads(box.read(".codex/config.toml"))["mcp_servers"])
    commands = {(each["relight"]["command"], *each["relight"]["args"]) for each in servers}
    return commands | {tuple(json.loads(box.read("opencode.json"))["mcp"]["relight"]["command"])}


def test_what_the_release_wired_still_works_and_is_not_rewritten(box, old):
    box.write("notebook/CURRENT_STATE.md", "## Pending\n- [ ] Paint the fence\n")
    old.init('[validator.no-force]\ndeny = "push --force"\nreason = "History is shared."\n')
    for client in HOOKS:
        old("connect", client)
    wired = {name: (box.root / name).read_bytes() for name in WIRED}
    box("up")
    assert_upgraded(box)

    for client in HOOKS:
        prompt, guard = (
            ("BeforeAgent", "BeforeTool") if client == "gemini" else ("UserPromptSubmit", "PreToolUse")
        )
        replies = [
            fire(box, client, "SessionStart", source="startup"),
            fire(box, client, prompt, prompt="Go on."),
        ]
        told = "".join(reply.get("hookSpecificOutput", {}).get("additionalContext", "") for reply in replies)
        assert told.count("Paint the fence") == 1, client
        reply = fire(box, client, guard, tool_name=SHELLS[client], tool_input={"command": "git push --force"})
        if client == "gemini":
            decision, reason = reply["decision"], reply["reason"]
        else:
            output = reply["hookSpecificOutput"]
            decision, reason = output["permissionDecision"], output["permissionDecisionReason"]
        assert decision == "deny" and "History is shared." in reason, client
    for command in mcp_commands(box):
        [result] = ask_mcp(
            box, command, ("tools/call", {"name": "boot", "arguments": {}}), env={"PATH": BARE_PATH}
        )
        assert "Paint the fence" in result["content"][0]["text"]

    assert {name: (box.root / name).read_bytes() for name in WIRED} == wired

    # Codex trusts a hook by its text and position, so `connect` may only add to what it has.
    box("connect", "codex")
    before, after = (json.loads(text)["hooks"] for text in (wired[HOOKS["codex"]], box.read(HOOKS["codex"])))
    assert {event: after[event][: len(groups)] for event, groups in before.items()} == before
    assert len(after["SessionStart"]) == 3


def test_the_live_supervisor_hands_over_and_no_service_notices(box, old):
    def pids():
        status = box.json("status")
        return {name: unit["pid"] for name, unit in (status["services"] | status["jobs"]).items()}

    job = (
        '[job.train]\ncommand = "echo $$ >> starts.train; until [ -e finish ]; do sleep 0.05; done; exit 7"\n'
    )
    declare(box, job, db="", web='after = ["db"]')
    old.init(box.read("relight.toml"))
    old("up")
    old("up", "train", "--timeout=0", code=None)
    wait_for(lambda: all(starts(box, name) for name in ("db", "web", "train")) and all(pids().values()))
    before, life = pids(), old.json("status")["life"]["number"]
    assert all(before[name] == int(box.read(f"starts.{name}")) for name in ("db", "web"))
    assert "adopted" not in old("events").stdout

    box("up")
    assert_upgraded(box)

    def adopted():
        events = map(json.loads, box("events", "--json").stdout.splitlines())
        return {each["name"] for each in events if each["kind"] == "adopted"} >= {"db", "web"}

    wait_for(adopted, what="the present supervisor to adopt the services")
    wait_for(lambda: len(supervisors(box)) == 1)
    assert pids() == before and all(map(is_running, before.values()))
    assert box.json("status")["life"]["number"] == life

    # The new supervisor is in charge of them: it sees the job end, restarts a service, and stops all.
    box.write("finish", "")
    wait_for(lambda: box.json("status")["jobs"]["train"]["exit_code"] == 7)
    kill(before["web"])
    wait_for(lambda: starts(box, "web") == 2)
    assert starts(box, "db") == starts(box, "train") == 1 and copies(box, "db") == [before["db"]]
    box("down")
    wait_for(lambda: not box.processes())
