"""Telling, once each time, of an agent that has stalled or waits for a key."""

from __future__ import annotations

from relight.supervisor.life import agents

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.project import Project
    from relight.supervisor.daemon.runner import Runner


class AgentWatch:
    def __init__(self, project: Project, runner: Runner) -> None:
        self._project, self._runner = project, runner
        self._told: dict[str, str] = {}

    def look(self) -> None:
        for name, run in self._runner.runs.items():
            entry, kind = self._runner.plan["units"].get(name), ""
            if entry and entry["spec"].get("agent") and run["phase"] == "running":
                agent = agents.read(self._project, name, entry, run.get("attempt"))
                kind = "stalled" if agent["stalled"] else "needs-key" if agent["phase"] == "needs-key" else ""
                if kind and kind != self._told.get(name):
                    self._runner.ledger.tell(kind, f"agent {name}: {agents.in_words(agent)}", name)
            self._told[name] = kind
