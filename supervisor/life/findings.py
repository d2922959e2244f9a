"""Whether a project is well, and what needs a person. Every door takes its verdict from here."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from relight.supervisor.shapes import Finding, Severity, Status, UnitStatus, Verdict

_SUPERVISOR = {
    "orphan": ("Nothing watches the services.", "`relight boot` resumes them."),
    "stale": ("The supervisor is not answering.", "`relight ensure` replaces it."),
    "stopped": ("The supervisor is not running.", "`relight ensure` starts it."),
}
#: The worst first.
LEVELS = ("error", "warning", "pending", "well", "idle")
# By a finding's kind. Names only, since a headline is shown without the panel's token.
_HEADLINES = {
    "orphan": "Orphan: the supervisor is gone",
    "stale": "Stale: the heartbeat is late",
    "stopped": "The supervisor is not running",
    "trouble": "The supervisor reports trouble",
    "crashing": "{} keeps crashing",
    "restarting": "{} keeps restarting",
    "unhealthy": "{} is unhealthy",
    "failed": "{} has failed",
    "down": "{} is not running",
    "held-up": "{} cannot start",
    "starting": "{} is starting",
    "job-failed": "{} has failed",
    "job-interrupted": "{} was interrupted",
    "agent-stalled": "{} has stalled",
    "agent-waits": "{} waits for a key",
    "keep": "Keeping has failed",
    "config": "relight.toml is broken",
    "plan": "The plan is damaged",
}


def judge(status: Status, **broken: str | None) -> None:
    """Fill in the findings and the verdict. `broken` is what the caller found wrong in the files."""
    status["broken"] = {file: problem for file, problem in broken.items() if problem}
    status["findings"], status["verdict"] = assess(status), _verdict(status)


def assess(status: Status) -> list[Finding]:
    """All that is not as it should be, the gravest first."""
    found = [finding for check in _CHECKS for finding in check(status)]
    return sorted(found, key=lambda finding: LEVELS.index(finding["severity"]))


def _verdict(status: Status) -> Verdict:
    """The project in one line: its gravest finding, and how many more there are."""
    found = worth_telling(status)
    if found:
        more = (
            sum((each["severity"] == "pending") == (found[0]["severity"] == "pending") for each in found) - 1
        )
        headline = _headline(status, found[0]) + (f" (and {more} more)" if more else "")
        return {"level": found[0]["severity"], "headline": headline}
    if status["supervisor"]["state"] != "alive":
        has_run = status["life"]["number"] and (status["services"] or status["steps"] or status["jobs"])
        return {"level": "idle", "headline": "Stopped" if has_run else "Nothing has run yet"}
    if any(unit["wanted"] for unit in status["services"].values()):
        return {"level": "well", "headline": "All services are running"}
    return {"level": "well", "headline": "All is well"}


def worth_telling(status: Status) -> list[Finding]:
    """Where the supervisor is down, that explains each unit that is."""
    found = assess(status)
    is_explained = any(finding["kind"] == "supervisor" for finding in found)
    return [finding for finding in found if not (is_explained and finding["kind"] == "down")]


def is_well(status: Status) -> bool:
    """Whether all that is wanted runs, which is what exit code 0 means. Warnings do not count."""
    return all(finding["severity"] == "warning" for finding in assess(status))


def held_up_by(status: Status, name: str) -> str | None:
    """The unit that this one waits for, directly or not, and that will not come by itself."""
    units, chain = status["steps"] | status["services"] | status["jobs"], [name]
    for link in chain:
        unit = units.get(link)
        if unit is None or (unit["state"] == "interrupted" and will_resume(unit)):
            continue
        if unit["state"] == "waiting":
            chain += [needed for needed in unit["after"] if needed not in chain]
        elif unit["state"] in ("failed", "backoff", "stopped", "interrupted") and link != name:
            return link
    return None


def _headline(status: Status, finding: Finding) -> str:
    kind, service = finding["kind"], status["services"].get(finding["name"])
    if kind == "supervisor":
        kind = status["supervisor"]["state"]
    elif service and service["loop"]:
        kind = "crashing" if service["loop"]["is_fault"] else kind
    elif service and service["state"] == "unhealthy":
        kind = "unhealthy"
    return _HEADLINES.get(kind, "{} needs a person").format(finding["name"] or "The project")


def _supervisor(status: Status) -> Iterator[Finding]:
    state = status["supervisor"]["state"]
    is_needed = any(unit["wanted"] for unit in (status["services"] | status["steps"]).values())
    if state != "alive" and (state != "stopped" or is_needed):
        yield _finding("error", "supervisor", "", *_SUPERVISOR[state])
    for file, problem in status["broken"].items():
        text, _, fix = problem.partition("\n  fix: ")
        yield _finding("warning", file, "", f"{text}.", fix and f"Fix: {fix}.")
    for trouble in status["supervisor"]["trouble"]:
        # The supervisor reports a damaged plan too, by the path that it has in the sandbox.
        if not ("plan" in status["broken"] and "/plan.json: " in trouble):
            yield _finding("warning", "trouble", "", trouble, "")


def _services_and_steps(status: Status) -> Iterator[Finding]:
    for name, unit in (status["services"] | status["steps"]).items():
        if not unit["wanted"]:
            continue
        state, subject = unit["state"], f"{'Step' if name in status['steps'] else 'Service'} {name}"
        detail = f": {unit['detail']}." if unit["detail"] else "."
        see_log = f"`relight logs {name}` may say why."
        if unit["loop"]:
            severity: Severity = "warning" if state == "running" else "error"
            fix = "Keep its own files out of `watch`." if unit["loop"]["reason"] == "watch" else see_log
            yield _finding(severity, "restarting", name, f"{subject} {unit['detail']}.", fix)
        elif state in ("failed", "backoff", "unhealthy"):
            verb = "is unhealthy" if state == "unhealthy" else "failed"
            fix = f"{see_log} `relight restart {name}` tries again."
            yield _finding("error", "failed", name, f"{subject} {verb}{detail}", fix)
        elif state in ("orphan", "stopped"):
            yield _finding("error", "down", name, f"{subject} is not running.", "`relight boot` resumes it.")
        elif state == "waiting" and (blocker := held_up_by(status, name)):
            text = f"{subject} waits for {blocker}, which is down."
            yield _finding("error", "held-up", name, text, f"`relight up {name}` starts both.")
        elif state in ("waiting", "starting"):
            yield _finding("pending", "starting", name, f"{subject} is on its way{detail}", "")


def _jobs(status: Status) -> Iterator[Finding]:
    """A job's result is news and no outage, so it is never more than a warning."""
    for name, unit in status["jobs"].items():
        again = f"`relight up {name}` tries it again."
        agent = unit.get("agent") if unit["state"] == "running" else None
        if agent and agent["stalled"]:
            fix = f"`relight logs {name}` shows its last steps."
            yield _finding("warning", "agent-stalled", name, f"Agent {name} has stalled.", fix)
        elif agent and agent["phase"] == "needs-key":
            fix = "Run `relight boot` with the key in its environment, put it in an env_file, or log in."
            yield _finding("warning", "agent-waits", name, f"Agent {name} {agent['note']}.", fix)
        elif unit["state"] == "failed":
            cause = unit["detail"] or f"exited with code {unit['exit_code']}"
            yield _finding("warning", "job-failed", name, f"Job {name} failed: {cause}.", again)
        elif unit["state"] == "interrupted" and unit["wanted"] and not will_resume(unit):
            text = f"Job {name} was interrupted" + (f": {unit['detail']}." if unit["detail"] else ".")
            yield _finding("warning", "job-interrupted", name, text, again)
        elif unit["state"] == "waiting" and (blocker := held_up_by(status, name)):
            text = f"Job {name} waits for {blocker}, which is down."
            yield _finding("warning", "held-up", name, text, f"`relight up {name}` starts both.")


def _keeping(status: Status) -> Iterator[Finding]:
    if status["keep"]["state"] == "failed":
        text = "Not all that should be kept was saved or restored."
        yield _finding("warning", "keep", "", text, "`relight keep --list` says why.")


def will_resume(unit: UnitStatus) -> bool:
    return unit["reason"] in ("after", "restore", "elsewhere")


def _finding(severity: Severity, kind: str, name: str, text: str, fix: str) -> Finding:
    return {"severity": severity, "kind": kind, "name": name, "text": text, "fix": fix}


_CHECKS = (_supervisor, _services_and_steps, _jobs, _keeping)
