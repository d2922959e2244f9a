"""Turn a field note into a validator."""

from __future__ import annotations

import re
from typing import Any

from relight.state.config import load_config
from relight.state.config.edit import ConfigEdit
from relight.state.errors import BadInput
from relight.state.locks import Writing
from relight.state.notebook.edit.notes import list_notes
from relight.state.notebook.edit.write import Done
from relight.state.plan import load_plan, save_plan
from relight.state.project import Project
from relight.state.text import clip

_OTHER_ARGUMENTS = r"(?:\s[^;&|\n]*)?\s"
_FORBIDDEN = re.compile(r"(?i)\b(?:never|do not|don['’]t|avoid|no)\b[^`.;]{0,30}`([^`]+)`")


def enforce(project: Project, number: int, name: str | None = None, **keys: Any) -> Done:
    """`keys` are those of [validator.NAME]. Without deny or command, the command that the note forbids."""
    notes = [note for note in list_notes(project, load_config(project)) if note["number"] == number]
    rule = next((note["rule"] for note in notes if note["status"] == "active"), None)
    if rule is None:
        raise BadInput(f"no field note {number} is in force", fix="`relight note list` lists them")
    values = {key: value for key, value in keys.items() if value is not None}
    if "deny" not in values and "command" not in values:
        values["deny"] = _pattern_from(number, rule)
    values |= {"reason": clip(rule, 300), "note": number}
    name = name or f"note-{number}"
    with Writing(project, "plan"):
        edit = ConfigEdit(project)
        if edit.before["validator"].get(name, {"note": number}).get("note") != number:
            raise BadInput(f"another validator is called {name!r}", fix="choose a name with --name")
        edit.put("validator", name, values)
        plan = load_plan(project)
        plan["validators"][name] = edit.save()["validator"][name]
        save_plan(project, plan)
    what = f"denies {values['deny']}" if "deny" in values else f"runs {values['command']}"
    return Done(f"Validator {name} enforces field note {number}: it {what}", name, [])


def _pattern_from(number: int, rule: str) -> str:
    forbidden = _FORBIDDEN.search(rule)
    if not forbidden or not forbidden[1].strip():
        raise BadInput(
            f"field note {number} does not name a command to deny, as in: Never run `git push --force`",
            fix="give --deny PATTERN or --command CHECK",
        )
    program, *arguments = (re.escape(word).replace(r"\-", "-") for word in forbidden[1].split())
    # An option may come after other arguments, as in `git push origin main --force`.
    rest = "".join((_OTHER_ARGUMENTS if word.startswith("-") else r"\s+") + word for word in arguments)
    return rf"(?<![\w-]){program}{rest}(?![\w-])"
