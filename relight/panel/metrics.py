"""/metrics. Every scrape reads the files, so the numbers are right when the supervisor is dead."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from relight.panel.health import health
from relight.panel.keeping import restore_failures
from relight.panel.watched import Watched, read_each
from relight.supervisor.host.resources import usage
from relight.supervisor.life.findings import LEVELS
from relight.supervisor.shapes import Status

# Units are labelled `name`: Prometheus keeps `job` for itself, and its Kubernetes operator `service`.
_PROJECT, _UNIT = ("project",), ("project", "name")
_FAMILIES = {
    "readable": ("1 if the project's files can be read.", _PROJECT),
    "healthy": ("1 if the supervisor is alive and every wanted service runs.", _PROJECT),
    "verdict": ("1 for the level of the project's verdict, 0 for the others.", (*_PROJECT, "level")),
    "finding": ("1 for each thing that is not as it should be.", (*_UNIT, "kind", "level")),
    "supervisor_state": ("1 for the supervisor's state, 0 for the others.", (*_PROJECT, "state")),
    "supervisor_troubles": ("Troubles that the supervisor reports, such as a full disk.", _PROJECT),
    "heartbeat_age_seconds": ("Time since the supervisor's last heartbeat.", _PROJECT),
    "life_number": ("The number of the sandbox's current life; it rises with each restart.", _PROJECT),
    "life_start_time_seconds": ("When the current life began, in Unix time.", _PROJECT),
    "unmanaged_processes": ("Processes started by hand, which a restart would not bring back.", _PROJECT),
    "keep_state": ("1 for the state of keeping, 0 for the others.", (*_PROJECT, "state")),
    "restore_failures": ("Kept things and servers that did not come back in this life.", _PROJECT),
    "service_up": ("1 if the service is running.", _UNIT),
    "service_wanted": ("1 if the service should be running.", _UNIT),
    "service_restarts_total": ("Restarts of the service.", _UNIT),
    "service_loop_restarts": ("Restarts in a row of a service that keeps restarting, else 0.", _UNIT),
    "agent_stalled": ("1 if the agent runs and has been silent for too long.", _UNIT),
    "agent_resumes_total": ("Times that the agent was resumed in its present task.", _UNIT),
    "agent_last_activity_time_seconds": ("When the agent last did something, in Unix time.", _UNIT),
    "unit_state": ("1, for the current state of each service, step and job.", (*_UNIT, "kind", "state")),
    "unit_cpu_seconds_total": ("CPU time of the unit's processes.", _UNIT),
    "unit_memory_bytes": ("Resident memory of the unit's processes.", _UNIT),
}

Sample = tuple[str, tuple[str, ...], float]  # the family, the labels after `project`, the value


class ProjectsCollector(Collector):
    def __init__(self, projects: Iterable[Watched]) -> None:
        self._projects = list(projects)

    def collect(self) -> Iterator[Metric]:
        families: dict[str, CounterMetricFamily | GaugeMetricFamily] = {}
        for name, (meaning, labels) in _FAMILIES.items():
            kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
            families[name] = kind(f"relight_{name}", meaning, labels=labels)
        for project, samples in read_each(self._projects, _samples).items():
            for name, labels, value in _UNREADABLE if isinstance(samples, Exception) else samples:
                families[name].add_metric([project, *labels], float(value))
        yield from families.values()


def _samples(watched: Watched) -> list[Sample]:
    status = watched.status()
    return [
        ("readable", (), True),
        ("healthy", (), health(status)["healthy"]),
        *_verdict_samples(status["verdict"]["level"]),
        ("restore_failures", (), restore_failures(watched.project, status)),
        *_sandbox_samples(status),
        *_unit_samples(status),
    ]


def _verdict_samples(level: str) -> list[Sample]:
    return [("verdict", (each,), each == level) for each in LEVELS]


_UNREADABLE: list[Sample] = [("readable", (), False), ("healthy", (), False), *_verdict_samples("error")]


def _sandbox_samples(status: Status) -> Iterator[Sample]:
    for labels in dict.fromkeys((one["name"], one["kind"], one["severity"]) for one in status["findings"]):
        yield "finding", labels, 1
    for keeping in ("off", "current", "saving", "restoring", "failed"):
        yield "keep_state", (keeping,), status["keep"]["state"] == keeping
    supervisor, life = status["supervisor"], status["life"]
    for state in ("alive", "stale", "orphan", "stopped"):
        yield "supervisor_state", (state,), supervisor["state"] == state
    yield "supervisor_troubles", (), len(supervisor["trouble"])
    if supervisor["heartbeat_age"] is not None:
        yield "heartbeat_age_seconds", (), supervisor["heartbeat_age"]
    yield "life_number", (), life["number"]
    if life["started"] is not None:
        yield "life_start_time_seconds", (), life["started"]
    yield "unmanaged_processes", (), sum(not process["returns"] for process in status["unmanaged"])


def _unit_samples(status: Status) -> Iterator[Sample]:
    for name, unit in status["services"].items():
        yield "service_up", (name,), unit["state"] == "running"
        yield "service_wanted", (name,), unit["wanted"]
        yield "service_restarts_total", (name,), unit["restarts"]
        yield "service_loop_restarts", (name,), unit["loop"]["count"] if unit["loop"] else 0
    for name, unit in status["jobs"].items():
        if agent := unit.get("agent"):
            yield "agent_stalled", (name,), agent["stalled"] and unit["state"] == "running"
            yield "agent_resumes_total", (name,), agent["resumes"]
            if agent["active_at"]:
                yield "agent_last_activity_time_seconds", (name,), agent["active_at"]
    for kind, units in (("service", status["services"]), ("step", status["steps"]), ("job", status["jobs"])):
        for name, unit in units.items():
            yield "unit_state", (name, kind, unit["state"]), 1
    for name, used in usage(status).items():
        yield "unit_cpu_seconds_total", (name,), used["cpu_seconds"]
        yield "unit_memory_bytes", (name,), used["memory"]
