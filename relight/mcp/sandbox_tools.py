"""Tools for the context and the processes: boot, status, logs, run and stop."""

import json
from typing import Annotated, Any

from mcp.types import ToolAnnotations
from pydantic import Field

from relight.boot import sequence
from relight.mcp.toolset import Caller, ProjectName, Toolset, client_of, hints
from relight.state import validators
from relight.state.errors import BadInput, RelightError
from relight.state.redact import redact
from relight.supervisor.control import commands, follow_logs, register
from relight.supervisor.control.transaction import Outcome
from relight.supervisor.life import logs
from relight.supervisor.life.status import read_status

_LOG_CHARACTERS = 20_000
UnitName = Annotated[str, Field(min_length=1, description="The service, step or job.")]


class SandboxTools(Toolset):
    def offered(self) -> dict[str, ToolAnnotations]:
        if self.projects.context_only:
            return {"boot": hints(reads=True), "status": hints(reads=True), "logs": hints(reads=True)}
        return {
            "boot": hints(repeatable=True),
            "status": hints(reads=True),
            "logs": hints(reads=True),
            "run": hints(destroys=True).model_copy(update={"open_world_hint": True}),
            "stop": hints(destroys=True, repeatable=True),
        }

    def boot(
        self,
        caller: Caller,
        project: ProjectName = "",
        topic: Annotated[str, Field(description="The task at hand; what bears on it is given first.")] = "",
        budget: Annotated[int | None, Field(description="The most bytes to return.")] = None,
    ) -> str:
        """Get your work back: the project's manual, open work, field notes, latest handover and validators,
        and the state of its services, which are resumed if the sandbox has restarted. Call it when you
        start, after a compaction, and when a process has gone, unless relight's context is already above."""
        found = self.projects.find(project)
        booted = sequence.boot(
            found,
            budget=budget,
            query=topic,
            client=client_of(caller),
            context_only=self.projects.context_only,
            resident=True,
            door="tool",
        )
        self.projects.last_booted = found
        return str(booted["context"])

    def status(self, project: ProjectName = "") -> str:
        """The state of the supervisor and of each service, step and job, as JSON. Changes nothing."""
        return json.dumps(_redacted(read_status(self.projects.find(project))), ensure_ascii=False)

    def logs(
        self, name: UnitName, lines: Annotated[int, Field(ge=1, le=1000)] = 50, project: ProjectName = ""
    ) -> str:
        """The last lines that a service, step or job printed, also from before a restart."""
        found = self.projects.find(project)
        follow_logs.choose(found, [name])  # Refuses an unknown name.
        return (
            redact("\n".join(logs.tail(found, name, lines)))[-_LOG_CHARACTERS:] or "It has printed nothing."
        )

    def run(
        self,
        name: UnitName,
        command: Annotated[str, Field(description="For sh, without `&`. Empty: start it as declared.")] = "",
        job: Annotated[bool, Field(description="It runs once, to its end, and is never repeated.")] = False,
        cwd: Annotated[str, Field(description="Relative to the project.")] = "",
        port: Annotated[int | None, Field(description="Wait until it listens on this port.")] = None,
        project: ProjectName = "",
    ) -> str:
        """Start a command under supervision: a service that comes back after a crash or a sandbox restart,
        or a job. An entry of the same name in relight.toml is replaced. Works only where the project sets
        `allow_run = true` under [mcp]."""
        found, config = self.open(project)
        if not config["mcp"]["allow_run"]:
            raise BadInput(
                "starting commands over MCP is off",
                fix="use `relight run` in your shell, or ask the user for `allow_run = true` under [mcp]",
                file=found.config_file,
            )
        if not command:
            return _reported(commands.up(found, [name]))
        # Hooks see only shell commands, so this door has to ask the validators itself.
        for verdict in validators.check_action(found, config, command=command):
            if verdict["outcome"] == "block":
                raise RelightError(f"validator {validators.describe(verdict)}")
        values = {"command": command, "cwd": cwd, "ready": port and {"port": port}}
        given = {key: value for key, value in values.items() if value}
        return _reported(register.run(found, name, "job" if job else "service", given))

    def stop(self, name: UnitName, project: ProjectName = "") -> str:
        """Stop a service or job. It stays stopped, also after a restart."""
        return _reported(commands.down(self.projects.find(project), [name]))


def _reported(outcome: Outcome) -> str:
    text = redact("\n".join([*outcome.lines, *outcome.warnings]))
    if not outcome.ok:
        raise RelightError(text)
    return text


def _redacted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _redacted(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_redacted(item) for item in value]
    return redact(value) if isinstance(value, str) else value
