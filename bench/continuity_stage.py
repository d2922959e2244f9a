"""Acts a scenario out on the real relight, with the hook calls and the transcript of Claude Code."""

from __future__ import annotations

import json
import shlex
import shutil
import subprocess
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomlkit
from continuity_script import Conversation, Step, Trouble
from rig import Rig

from relight.state.project import Project

_RELIGHT = str(Path(sys.executable).with_name("relight"))


class Stage:
    """A project with one service, so that the context also pays for telling of the restart."""

    def __init__(self, rig: Rig, files: dict[str, str]) -> None:
        self.rig = rig
        self.root = rig.folder / "project"
        self.transcripts = rig.folder / "transcripts"
        self.root.mkdir()
        for name, text in files.items():
            self.edit({"file": name, "add": text.removesuffix("\n")})
        self.relight("init")
        self.relight("connect", "claude")
        self.relight("run", "preview", "--", *rig.command("preview"))

    def relight(self, *arguments: str, stdin: str = "") -> str:
        command = [_RELIGHT, *arguments]
        done = subprocess.run(
            command, cwd=self.root, env=self.rig.env, input=stdin, capture_output=True, encoding="utf-8"
        )
        if done.returncode:
            raise Trouble(f"relight {shlex.join(arguments)} failed:\n{done.stdout}{done.stderr}")
        return done.stdout

    def edit(self, step: Step) -> None:
        path = self.root / step["file"]
        path.parent.mkdir(parents=True, exist_ok=True)
        text = path.read_text(encoding="utf-8") if path.exists() else ""
        if old := step.get("old", step.get("after")):
            if old not in text:
                raise Trouble(f"a step edits {step['file']}, which does not hold {old!r}")
            text = text.replace(old, step["new"] if "new" in step else f"{old}\n{step['add']}", 1)
        else:
            text += f"{step['add']}\n"
        path.write_text(text, encoding="utf-8")

    def notebook_files(self) -> dict[str, str]:
        """Without the daily logs and the archive, which would only take room from the live files."""
        generated = [self.root / name for name in ("notebook/daily", "notebook/archive", ".relight")]
        paths = (p for p in sorted(self.root.rglob("*.md")) if not any(map(p.is_relative_to, generated)))
        return {str(path.relative_to(self.root)): path.read_text(encoding="utf-8") for path in paths}

    def restart(self) -> None:
        """Every process dies, and of the files only the project stays."""
        self.rig.kill_all()
        for folder in (Project(self.root).local(), self.transcripts):
            shutil.rmtree(folder, ignore_errors=True)

    @contextmanager
    def aside(self, budget: int) -> Iterator[None]:
        """A life with that budget, of which nothing stays: the questions must not teach the project."""
        with self.rolled_back(self.root):
            config = tomlkit.parse((self.root / "relight.toml").read_text(encoding="utf-8"))
            config.setdefault("notebook", {})["budget"] = budget
            (self.root / "relight.toml").write_text(tomlkit.dumps(config), encoding="utf-8")
            try:
                yield
            finally:
                self.restart()

    @contextmanager
    def rolled_back(self, folder: Path) -> Iterator[None]:
        saved = self.rig.folder / f"saved-{folder.name}"
        shutil.copytree(folder, saved, symlinks=True)
        yield
        shutil.rmtree(folder)
        saved.rename(folder)


class Client:
    """One conversation. `opening` is what relight gave it at its start."""

    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self._id = str(uuid.uuid4())
        self._transcript = stage.transcripts / f"{self._id}.jsonl"
        self._reply = ""
        stage.transcripts.mkdir(exist_ok=True)
        self.opening = self._hook("SessionStart", source="startup").get("additionalContext", "")
        if not self.opening:
            # A hook exits 0 whatever happens, and a broken one must not pass for a poor score.
            raise Trouble("relight's SessionStart hook gave no context")
        if ", page 1 of " in self.opening.partition("\n")[0]:
            for page in ("2", "3"):
                reply = self._hook("SessionStart", "--page", page, source="startup")
                self.opening += "\n" + reply.get("additionalContext", "")

    def play(self, conversation: Conversation) -> None:
        for number, step in enumerate(conversation.steps):
            if "user" in step:
                if number:
                    self._stop()
                self.prompt(step["user"])
                self._record("user", step["user"])
            elif "say" in step:
                self._reply = step["say"]
                self._record("assistant", [{"type": "text", "text": step["say"]}])
            else:
                self._use_tool(step)
        if not conversation.killed:
            self._stop()
            self._hook("SessionEnd", reason="other")

    def prompt(self, text: str) -> str:
        return self._hook("UserPromptSubmit", prompt=text).get("additionalContext", "")

    def denial(self, command: str) -> str:
        reply = self._hook("PreToolUse", **_call("Bash", command=command))
        return reply["permissionDecisionReason"] if reply.get("permissionDecision") == "deny" else ""

    @contextmanager
    def first_turn(self) -> Iterator[None]:
        """relight says nothing twice in a conversation, so it must forget each question before the next."""
        with self.stage.rolled_back(self.stage.root / ".relight" / "conversations"):
            yield

    def _use_tool(self, step: Step) -> None:
        if "file" in step:
            call = _call("Edit", file_path=str(self.stage.root / step["file"]))
        else:
            call = _call("Bash", command=step.get("run") or shlex.join(["relight", *step["relight"]]))
        use = {"id": call["tool_use_id"], "name": call["tool_name"], "input": call["tool_input"]}
        self._record("assistant", [{"type": "tool_use", **use}])
        if "file" in step:
            self.stage.edit(step)
        output = self.stage.relight(*step["relight"]) if "relight" in step else step.get("out", "")
        if failed := "error" in step:
            output = f"Exit code 1\n{step['error']}"
            self._hook("PostToolUseFailure", error=output, **call)
        elif (
            "run" in step
        ):  # The next hook reads the other calls from the transcript, at half the run's cost.
            self._hook("PostToolUse", tool_response={"stdout": output}, **call)
        result = {"type": "tool_result", "tool_use_id": use["id"], "content": output, "is_error": failed}
        self._record("user", [result])

    def _stop(self) -> None:
        self._hook("Stop", stop_hook_active=False, last_assistant_message=self._reply)
        self._reply = ""

    def _record(self, role: str, content: object) -> None:
        with self._transcript.open("a") as file:
            print(json.dumps({"type": role, "message": {"role": role, "content": content}}), file=file)

    def _hook(self, event: str, *flags: str, **fields: object) -> dict[str, str]:
        where = {"session_id": self._id, "transcript_path": str(self._transcript)}
        payload = {"hook_event_name": event, "cwd": str(self.stage.root), **where, **fields}
        reply = self.stage.relight("hook", "claude", *flags, stdin=json.dumps(payload))
        return json.loads(reply or "{}").get("hookSpecificOutput", {})


def _call(tool: str, **arguments: str) -> dict[str, Any]:
    return {"tool_name": tool, "tool_input": arguments, "tool_use_id": uuid.uuid4().hex}
