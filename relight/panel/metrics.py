"""/metrics. Every scrape reads the files, so the numbers are right when the supervisor is dead."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from relight.panel.health import health
from relight.panel.watched import Watched
from relight.supervisor.host.resources import usage
from relight.supervisor.shapes import Status

# Units are labelled `name`: Prometheus keeps `job` for itself, and its Kubernetes operator `service`.
_PROJECT, _UNIT = ("project",), ("project", "name")
_FAMILIES = {
    "readable": ("1 if the project's files can be read.", _PROJECT),
    "healthy": ("1 if the supervisor is alive and every wanted service runs.", _PROJECT),
    "supervisor_state": ("1 for the supervisor's state, 0 for the others.", (*_PROJECT, "state")),
    "supervisor_troubles": ("Troubles that the supervisor reports, such as a full disk.", _PROJECT),
    "heartbeat_age_seconds": ("Time since the supervisor's last heartbeat.", _PROJECT),
    "life_number": ("The number of the sandbox's current life; it rises with each restart.", _PROJECT),
    "life_start_time_seconds": ("When the current life began, in Unix time.", _PROJECT),
    "unmanaged_processes": ("Processes started by hand, which a restart would not bring back.", _PROJECT),
    "service_up": ("1 if the service is running.", _UNIT),
    "service_wanted": ("1 if the service should be running.", _UNIT),
    "service_restarts_total": ("Restarts of the service.", _UNIT),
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
        for watched in self._projects:
            for name, labels, value in _samples(watched.status_or_none()):
                families[name].add_metric([watched.name, *labels], float(value))
        yield from families.values()


def _samples(status: Status | None) -> Iterator[Sample]:
    yield "readable", (), status is not None
    yield "healthy", (), health(status)["healthy"]
    if status is None:
        return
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
    yield from _unit_samples(status)


def _unit_samples(status: Status) -> Iterator[Sample]:
    for name, unit in status["services"].items():
        yield "service_up", (name,), unit["state"] == "running"
        yield "service_wanted", (name,), unit["wanted"]
        yield "service_restarts_total", (name,), unit["restarts"]
    for kind, units in (("service", status["services"]), ("step", status["steps"]), ("job", status["jobs"])):
        for name, unit in units.items():
            yield "unit_state", (name, kind, unit["state"]), 1
    for name, used in usage(status).items():
        yield "unit_cpu_seconds_total", (name,), used["cpu_seconds"]
        yield "unit_memory_bytes", (name,), used["memory"]
