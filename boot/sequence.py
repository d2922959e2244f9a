"""The boot: resume the plan, compile the context, and keep a copy of it in .relight/BOOT.md."""

from __future__ import annotations

import os
import time

from relight.boot.context.compiler import Compiler
from relight.boot.notices import describe
from relight.state import files, stored
from relight.state.config import current_config
from relight.state.errors import BadInput, RelightError, explain
from relight.supervisor.control import ensure
from relight.supervisor.life.keep_state import CONTEXT_WAITS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from relight.boot.context.compiler import Context
    from relight.boot.context.frame import Notice
    from relight.state.config import Config
    from relight.state.project import Project
    from relight.supervisor.shapes import Resumed


def boot(
    project: Project,
    *,
    budget: int | None = None,
    query: str = "",
    client: str | None = None,
    conversation: str | None = None,
    context_only: bool = False,
    resident: bool = False,
    wait: float | None = None,
    resumed: Resumed | None = None,
    configured: tuple[Config, str | None] | None = None,
    door: str = "command",
    for_agent: bool = True,
) -> dict[str, Any]:
    """Trouble is reported in the context, not raised. A hook passes what it has resumed and read already.

    `context_only` starts nothing: no service, and no git. Without `for_agent`, what is told only once
    stays untold.
    """
    _check(budget)
    resuming = None if resumed or context_only else ensure.begin(project, resident=resident)
    config, broken = configured or current_config(project)
    compiler = Compiler(project, config, conversation=conversation, confined=context_only)
    if resumed and files.mirror:
        resumed["status"] = ensure.observe(project, brief=False)["status"]
    if resuming:
        resumed = resuming.finish(wait, restore_wait=CONTEXT_WAITS, brief=False)
        if resumed["status"]["keep"]["state"] == "restoring" and resumed["status"]["life"]["here"]:
            from relight.boot.agent import conversations

            conversations.put_back(project, resumed["life_id"])  # The next command may be a client's resume.
    resumed = resumed or ensure.observe(project, brief=False)
    context = compiler.compile(_notices(project, resumed, config, broken), budget, query, client, door=door)
    if for_agent:
        compiler.delivered(context)
    # On a far mount a hook leaves BOOT.md to the supervisor, which refreshes it soon after its start.
    if not (resident and files.is_frugal() and resumed["status"]["supervisor"]["state"] == "alive"):
        _keep(project, context)
    return _result(resumed, context)


def refresh(project: Project) -> None:
    """Bring BOOT.md up to date, and start nothing."""
    _keep(project, preview(project, remember=True))


def preview(
    project: Project, *, budget: int | None = None, query: str = "", remember: bool = False
) -> Context:
    """What `boot` would give, with nothing started. Only `remember` lets it write its caches."""
    _check(budget)
    config, broken = current_config(project, remember=remember)
    compiler = Compiler(project, config, remember=remember)
    resumed = ensure.observe(project, brief=False)
    return compiler.compile(_notices(project, resumed, config, broken), budget, query)


def public(result: dict[str, Any]) -> dict[str, Any]:
    """`relight boot --json`."""
    return {key: value for key, value in result.items() if key != "compiled"}


def last_spending(project: Project) -> dict[str, Any] | None:
    """How the budget of BOOT.md was spent."""
    spending: dict[str, Any] | None = stored.load_or_none(project.state("spending.json"))
    return spending


def _check(budget: int | None) -> None:
    if budget is not None and budget < 1:
        raise BadInput(f"the budget cannot be {budget}", fix="give a number of bytes, such as 9500")


def _notices(project: Project, resumed: Resumed, config: Config, broken: str | None) -> list[Notice]:
    notices: list[Notice] = []
    try:
        notices += describe(project, resumed, config, broken)
    except (RelightError, OSError) as error:
        notices.append((f"The state of the services cannot be read: {explain(error)}", (), True))
    if broken:
        problem = " ".join(broken.replace(project.root + os.sep, "").split())
        notices.append((f"{problem} (Until then, its last good settings hold.)", (), True))
    return notices


def _result(resumed: Resumed, context: Context) -> dict[str, Any]:
    return {
        "restarted": resumed["restarted"],
        "services": resumed["services"],
        "context": context.text,
        "omitted": context.omitted(),
        "compiled": context,
    }


def _keep(project: Project, context: Context) -> None:
    if project.worktree:
        return  # BOOT.md tells of the main checkout.
    path, data = project.state("BOOT.md"), context.text.encode()
    spending = {
        "budget": context.budget,
        "used": len(data),
        "spent": context.spent(),
        "omitted": context.omitted(),
    }
    try:
        if os.path.islink(path):
            files.remove(path)  # A write would follow it.
        if files.read_bytes(path) != data:
            project.make_state_dir()
            files.write_atomic(path, data, durable=False)
            last_spending(project)  # Raises for a later release's file, which is then left as it is.
            stored.save(project.state("spending.json"), spending | {"time": time.time()})
    except (BadInput, OSError):
        pass  # A full or read-only mount must not cost the agent its context.
