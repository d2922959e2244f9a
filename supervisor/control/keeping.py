"""The `keep` command: turn keeping on, name a path, or stop keeping something."""

from __future__ import annotations

from relight.state.config import current_config
from relight.state.config.edit import ConfigEdit
from relight.state.config.keep import DEFAULTS
from relight.state.project import Project
from relight.supervisor.control.transaction import Change, Outcome


def keep(project: Project) -> Outcome:
    change = Change(project)
    with change.editing("keep", installs=True):
        edit = ConfigEdit(project)
        edit.set("keep", {} if "keep" in edit.before else DEFAULTS)
        change.plan["settings"]["keep"] = edit.save()["keep"]
        change.plan["active"] = True
        current_config(project)
    return change.finish(None, None)
