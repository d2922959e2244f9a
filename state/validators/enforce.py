"""Turn a field note into a validator."""

from __future__ import annotations

import re
import shlex
from typing import Any

from relight.state.config import load_config
from relight.state.config.edit import ConfigEdit
from relight.state.errors import BadInput
from relight.state.locks import Writing
from relight.state.notebook.edit.notes import list_notes
from relight.state.notebook.edit.write import Done
from relight.state.plan import load_plan, save_plan
from relight.state.project import Project
from relight.state.shell import is_phrase
from relight.state.text import clip
from relight.state.validators import WORD_START

# Allows for `git push origin --force`, and for `git -C app push`.
_OTHER_ARGUMENTS = r"(?: (?:'[^']*'|[^;&|\n'])*)? "
_OTHER_OPTIONS = r"(?: +-\S+(?: +[^-\s;&|]\S*)?)* +"
#: A pattern that starts with a program's name and a space, and that does not depend on quotes.
_NAMES_A_PROGRAM = re.compile(r"""(?:\\b)?[a-z][\w-]*(?: |\\s|\\b|\.\*)[^'"]*""")
_FORBIDDEN = re.compile(r"(?i)\b(?:never|do not|don['’]t|avoid|no)\b[^`.;]{0,30}`([^`]+)`")


def enforce(project: Project, number: int, name: str | None = None, **keys: Any) -> Done:
    """`keys` are those of [validator.NAME]. Without deny or command, the command that the note forbids."""
    notes = [note for note in list_notes(project, load_config(project)) if note["number"] == number]
    rule = next((note["rule"] for note in notes if note["status"] == "active"), None)
    if rule is None:
        raise BadInput(f"no field note {number} is in force", fix="`relight note list` lists them")
    values = {key: value for key, value in keys.items() if value is not None}
    if "deny" not in values and "command" not in values:
        values |= {"deny": _pattern_from(number, rule), "allow_mentions": True}
    elif values.get("on") != "path" and _NAMES_A_PROGRAM.fullmatch(values.get("deny", "")):
        values["allow_mentions"] = True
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
    try:
        words = [
            f"'{word}'" if is_phrase(word) and word.strip(";&|") else word
            for word in shlex.split(forbidden[1])
        ]
    except ValueError:
        words = forbidden[1].split()
    program, *arguments = (re.escape(word).replace(r"\-", "-") for word in words)
    pattern = WORD_START + program
    for before, word in zip([program, *arguments], arguments, strict=False):
        if word.startswith(r"\|"):  # as in `curl | sh`
            pattern += rf"[^;&|\n]*{word}"
        elif word.startswith("-"):
            pattern += _OTHER_ARGUMENTS + _in_any_bundle(word)
        else:
            pattern += (" *" if before == r"\|" else _OTHER_OPTIONS if before == program else " +") + word
    return pattern + (r"(?![\w-])" if words[-1].startswith("-") else r"/?(?![\w./:-])")


def _in_any_bundle(option: str) -> str:
    """`-rf` is also `-fr`, `-rfv` and `-r -f`. Longer runs of letters are words or values: `-delete`."""
    if not re.fullmatch("-[A-Za-z]{1,3}", option):
        return option
    bundle = rf"-\w{{1,{len(option) + 1}}}"
    others = f"(?:{bundle} +){{0,4}}" if option[2:] else ""
    return "".join(rf"(?={others}-\w{{0,{len(option)}}}{letter})" for letter in option[1:]) + others + bundle
