"""The plan: what was last applied from relight.toml. It runs, and the file does not."""

from __future__ import annotations

from relight.state import files, stored

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from relight.state.project import Project
    from relight.state.shapes import Plan, PlanSettings, Spec

DEFAULT_SETTINGS: PlanSettings = {"boot_wait": 5.0, "log_size": 5 << 20, "reload": False}


def plan_file(project: Project) -> str:
    return project.state("plan.json")


def empty_plan() -> Plan:
    return {
        "id": "",
        "active": False,
        "settings": DEFAULT_SETTINGS.copy(),
        "validators": {},
        "units": {},
        "environments": {},
    }


def load_plan(project: Project) -> Plan:
    return stored.load(plan_file(project)) or empty_plan()


def save_plan(project: Project, plan: Plan) -> None:
    """Call it under `Writing(project, "plan")`."""
    used = {entry["environment"] for entry in plan["units"].values()}
    plan["environments"] = {key: value for key, value in plan["environments"].items() if key in used}
    plan["id"] = files.random_id()
    project.make_state_dir()
    stored.save(plan_file(project), plan, durable=True)


def specs(plan: Plan) -> dict[str, Spec]:
    return {name: entry["spec"] for name, entry in plan["units"].items()}


def unapplied(plan: Plan, declared: Mapping[str, Spec]) -> list[str]:
    """The names on which relight.toml and the plan differ."""
    applied = specs(plan)
    return [name for name in {**declared, **applied} if declared.get(name) != applied.get(name)]


def with_needs(units: Mapping[str, Spec], names: Iterable[str]) -> list[str]:
    """These names and all that they come after, each once."""
    found = list(dict.fromkeys(names))
    seen = set(found)
    for name in found:
        for needed in units[name].get("after", ()) if name in units else ():
            if needed not in seen:
                seen.add(needed)
                found.append(needed)
    return found
