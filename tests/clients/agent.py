"""Sends `relight hook` what each client would, and reads the reply as that client would."""

import datetime
import itertools
import json

_NAMES = {
    "gemini": {
        "UserPromptSubmit": "BeforeAgent",
        "PreToolUse": "BeforeTool",
        "PostToolUse": "AfterTool",
        "PreCompact": "PreCompress",
        "Stop": "AfterAgent",
    },
    "cursor": {
        **{name: name[0].lower() + name[1:] for name in ("SessionStart", "SessionEnd", "PreCompact", "Stop")},
        **{name: "p" + name[1:] for name in ("PreToolUse", "PostToolUse", "PostToolUseFailure")},
        "UserPromptSubmit": "beforeSubmitPrompt",
    },
}
_SHELLS = {"claude": "Bash", "codex": "Bash", "gemini": "run_shell_command", "opencode": "bash"}
_SHELLS |= {"copilot": "Bash", "cursor": "Shell", "vscode": "run_in_terminal"}
_call_ids = (f"call-{number}" for number in itertools.count())


class Agent:
    """One conversation. Each method returns the text that would reach the model, or ""."""

    def __init__(self, box, client="claude", session="first", *, flags=(), env=None, wired=None, **fields):
        self.wired = wired or [client]  # the clients whose hook files it loads
        self.box, self.client, self.flags, self.env = box, client, flags, env
        self.transcript = box.home / f"{client}-{session}.jsonl"
        self.fields = {"session_id": session, "transcript_path": str(self.transcript), "cwd": str(box.root)}
        self.fields |= fields

    def payload(self, name, **fields):
        name = _NAMES.get(self.client, {}).get(name, name)
        payload = {"hook_event_name": name, **self.fields, **fields}
        if self.client in ("copilot", "vscode"):
            payload["timestamp"] = datetime.datetime.now(datetime.UTC).isoformat()
        if self.client == "copilot":
            del payload["transcript_path"]
        if self.client == "cursor":
            payload |= {"conversation_id": payload.pop("session_id"), "generation_id": next(_call_ids)}
            payload |= {"cursor_version": "3.2.0", "workspace_roots": [payload.pop("cwd")]}
        return json.dumps(payload)

    def reply(self, name, **fields):
        payload, replies = self.payload(name, **fields), []
        for wired in self.wired:
            result = self.box("hook", wired, *self.flags, stdin=payload, env=self.env)
            assert result.stderr == ""
            replies.append(json.loads(result.stdout or "{}"))
        reply, *others = [one for one in replies if one not in ({}, {"continue": True})] or [{}]
        assert others == [], "only one set of hooks answers"
        assert '"allow"' not in json.dumps(reply)
        return reply

    def send(self, name, **fields):
        reply = self.reply(name, **fields)
        if self.client == "cursor":
            return reply.get("additional_context", "")
        return self._own_part(reply).get("additionalContext", "")

    def _own_part(self, reply):
        return reply if self.client == "copilot" else reply.get("hookSpecificOutput", {})

    def start(self, source="startup"):
        return self.send("SessionStart", source=source)

    def prompt(self, text="Go on."):
        return self.send("UserPromptSubmit", prompt=text)

    def begin(self):
        """What the model has when its first turn begins."""
        return self.start() + self.prompt()

    def shell(self, command, **arguments):
        call = {"tool_name": _SHELLS[self.client], "tool_input": {"command": command, **arguments}}
        return call if self.client in ("gemini", "copilot") else call | {"tool_use_id": next(_call_ids)}

    def denial(self, **call):
        reply = self.reply("PreToolUse", **call)
        if self.client == "gemini":
            return reply["reason"] if reply.get("decision") == "deny" else None
        if self.client == "cursor":
            return reply["agent_message"] if reply.get("permission") == "deny" else None
        output = self._own_part(reply)
        return output["permissionDecisionReason"] if output.get("permissionDecision") == "deny" else None

    def run(self, command="true", error=None, **arguments):
        """A whole shell call, which fails if it has an `error`."""
        call = self.shell(command, **arguments)
        return self.send("PreToolUse", **call) + self._finish(call, error)

    def tool(self, name, arguments, response="ok"):
        call = {"tool_name": name, "tool_input": arguments, "tool_use_id": next(_call_ids)}
        if self.client == "copilot":
            del call["tool_use_id"]
        return self.send("PostToolUse", tool_response=response, **call)

    def stop(self, again=False):
        """The reason for which the stop is held, if it is."""
        reply = self.reply("Stop", stop_hook_active=again)
        if self.client == "cursor":
            return reply.get("followup_message")
        return (self._own_part(reply) if self.client == "vscode" else reply).get("reason")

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
        if self.client == "copilot":
            text = f"{output}\n<shellId: 0 completed with exit code {code}>"
            return self.send("PostToolUse", tool_result={"text_result_for_llm": text}, **call)
        if self.client == "cursor":
            return self.send(
                "PostToolUse", tool_output=json.dumps({"exitCode": code, "stdout": output}), **call
            )
        response = {
            "vscode": f"{output}\n\nCommand exited with code {code}",
            "claude": {"stdout": output},
            "codex": output,
            "gemini": {"llmContent": f"Output: {output}" + "\nExit Code: 1" * code},
            "opencode": {"output": output, "metadata": {"exit": code}},
        }
        return self.send("PostToolUse", tool_response=response[self.client], **call)
