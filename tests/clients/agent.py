"""Sends `relight hook` what each client would, and reads the reply as that client would."""

import itertools
import json

_NAMES = {
    "gemini": {
        "UserPromptSubmit": "BeforeAgent",
        "PreToolUse": "BeforeTool",
        "PostToolUse": "AfterTool",
        "PreCompact": "PreCompress",
        "Stop": "AfterAgent",
    }
}
_SHELLS = {"claude": "Bash", "codex": "Bash", "gemini": "run_shell_command", "opencode": "bash"}
_call_ids = (f"call-{number}" for number in itertools.count())


class Agent:
    """One conversation. Each method returns the text that would reach the model, or ""."""

    def __init__(self, box, client="claude", session="first", *, flags=(), env=None, **fields):
        self.box, self.client, self.flags, self.env = box, client, flags, env
        self.transcript = box.home / f"{client}-{session}.jsonl"
        self.fields = {"session_id": session, "transcript_path": str(self.transcript), "cwd": str(box.root)}
        self.fields |= fields

    def payload(self, name, **fields):
        name = _NAMES.get(self.client, {}).get(name, name)
        return json.dumps({"hook_event_name": name, **self.fields, **fields})

    def reply(self, name, **fields):
        result = self.box("hook", self.client, *self.flags, stdin=self.payload(name, **fields), env=self.env)
        assert result.stderr == ""
        reply = json.loads(result.stdout or "{}")
        granted = reply.get("decision") or reply.get("hookSpecificOutput", {}).get("permissionDecision")
        assert granted in (None, "deny", "block")
        return reply

    def send(self, name, **fields):
        return self.reply(name, **fields).get("hookSpecificOutput", {}).get("additionalContext", "")

    def start(self, source="startup"):
        return self.send("SessionStart", source=source)

    def prompt(self, text="Go on."):
        return self.send("UserPromptSubmit", prompt=text)

    def begin(self):
        """What the model has when its first turn begins."""
        return self.start() + self.prompt()

    def shell(self, command, **arguments):
        call = {"tool_name": _SHELLS[self.client], "tool_input": {"command": command, **arguments}}
        return call if self.client == "gemini" else call | {"tool_use_id": next(_call_ids)}

    def denial(self, **call):
        reply = self.reply("PreToolUse", **call)
        if self.client == "gemini":
            return reply["reason"] if reply.get("decision") == "deny" else None
        output = reply.get("hookSpecificOutput", {})
        return output["permissionDecisionReason"] if output.get("permissionDecision") == "deny" else None

    def run(self, command="true", error=None, **arguments):
        """A whole shell call, which fails if it has an `error`."""
        call = self.shell(command, **arguments)
        return self.send("PreToolUse", **call) + self._finish(call, error)

    def tool(self, name, arguments, response="ok"):
        call = {"tool_name": name, "tool_input": arguments, "tool_use_id": next(_call_ids)}
        return self.send("PostToolUse", tool_response=response, **call)

    def stop(self, again=False):
        """The reason for which the stop is held, if it is."""
        return self.reply("Stop", stop_hook_active=again).get("reason")

    def record(self, *records):
        with self.transcript.open("a") as file:
            file.writelines(json.dumps(record) + "\n" for record in records)

    def _finish(self, call, error):
        code, output = (1, error) if error else (0, "fine")
        if self.client == "claude" and error:
            return self.send("PostToolUseFailure", error=f"Exit code 1\n{error}", **call)
        if self.client == "codex":
            item = {"type": "CommandExecution", "id": call["tool_use_id"], "aggregated_output": output}
            item |= {"command": ["/bin/bash", "-lc", call["tool_input"]["command"]], "exit_code": code}
            item["status"] = "failed" if error else "completed"
            self.record({"type": "event_msg", "payload": {"type": "item_completed", "item": item}})
        response = {
            "claude": {"stdout": output},
            "codex": output,
            "gemini": {"llmContent": f"Output: {output}" + "\nExit Code: 1" * code},
            "opencode": {"output": output, "metadata": {"exit": code}},
        }
        return self.send("PostToolUse", tool_response=response[self.client], **call)
