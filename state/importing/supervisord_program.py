"""One process of a [program:x] section, as an entry of relight.toml."""

from __future__ import annotations

import os
import pwd
import re
import signal
from collections.abc import Mapping
from typing import Any

from relight.state.config.schema import Invalid
from relight.state.config.units import KINDS
from relight.state.importing import templates
from relight.state.importing.found import Found
from relight.state.importing.ini import Section, Setting
from relight.state.redact import looks_secret

_FLAGS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)


class ProgramSettings:
    """A section's settings, with their expressions expanded for one process."""

    def __init__(self, found: Found, section: Section, names: templates.Names) -> None:
        self.found, self.section, self.names = found, section, dict(names)

    def names_for(self, setting: Setting) -> templates.Names:
        """`here` is the folder of the file that holds the setting, which may be an included one."""
        here = self.found.project.relative(os.path.dirname(setting.place.file))
        if not os.path.isabs(here):
            here = templates.variable(templates.PROJECT) + ("" if here == "." else f"/{here}")
        return self.names | {"here": here}

    def template(self, key: str) -> str:
        setting = self.section.settings.get(key)
        return templates.expand(setting, self.names_for(setting)) if setting else ""

    def text(self, key: str, default: str = "", *, if_unset: str = "") -> str:
        """With the variables as they are now. `if_unset` stands in if one of them is not."""
        template = self.template(key)
        text = templates.resolve(template, self.found.project.root)
        if text is None:
            unset = next(name for name in templates.variables_in(template) if name not in os.environ)
            taken = f"taken as {if_unset or default}" if if_unset or default else "left out"
            self.found.warn(self.section.settings[key].place, f"{unset} is not set, so {key} is {taken}")
            return if_unset or default
        return text.strip().strip("\"'") or default

    def number(self, key: str, default: int, lowest: int = 0) -> int:
        text = self.text(key, str(default))
        if not re.fullmatch(r"[-+]?[0-9]{1,12}", text) or int(text) < lowest:
            raise self.refuse(key, text, f"a whole number such as {default}")
        return int(text)

    def environment(self) -> dict[str, str]:
        """Its variables; from here on %(ENV_X)s may name them too."""
        setting = self.section.settings.get("environment")
        variables = templates.pairs(setting, self.names_for(setting)) if setting else {}
        for name, value in list(variables.items()):
            if setting and _is_secret(name, value):
                text = f"{name} looks like a secret, so it is left out; put it in a file named by env_file"
                self.found.warn(setting.place, text)
                variables[name] = templates.variable(name)
        self.names |= {f"ENV_{name}": value for name, value in variables.items()}
        return variables

    def refuse(self, key: str, text: str, wanted: str) -> Exception:
        return self.section.settings[key].place.error(f"{key} cannot be {text[:40]!r}", f"use {wanted}")


def translate(reader: ProgramSettings, shared: Mapping[str, str]) -> tuple[dict[str, Any], bool]:
    """The entry's keys, and whether it could start here. `shared` is the environment of [supervisord]."""
    found, section = reader.found, reader.section
    if "command" not in section.settings:
        raise section.place.error(f"{section.title} has no command", "add a line like command=python3 app.py")
    variables = {**shared, **reader.environment()}
    setting = section.settings["command"]
    words = templates.words(setting, reader.names_for(setting))
    directory = reader.template("directory").strip("\"'")
    folder = templates.resolve(directory, found.project.root)
    cwd = found.project.relative(found.project.path(os.path.expanduser(folder or ".")))
    prelude = [f"cd {templates.shell_word(directory)}"] if folder is None else []
    if umask := reader.text("umask"):
        if not re.fullmatch(r"(0o)?[0-7]{1,4}", umask):
            raise reader.refuse("umask", umask, "an octal number such as 022")
        prelude.append(f"umask {umask.removeprefix('0o')}")
    # A variable that is only passed on needs no line: a service inherits what `up` was given.
    late = {k: v for k, v in variables.items() if "\0" in v and v != templates.variable(k)}
    values: dict[str, Any] = {"command": _command(prelude, late, words)}
    if cwd != ".":
        values["cwd"] = cwd
    if fixed := {name: value for name, value in variables.items() if "\0" not in value}:
        values["env"] = fixed
    values |= _restart(reader) | _stopping(reader) | _who_and_when(reader)

    for key, used in (("command", words), ("directory", [directory]), ("environment", variables.values())):
        for name in (name for template in used for name in templates.variables_in(template)):
            if name not in os.environ and name != templates.PROJECT:
                found.warn_unset(section.settings.get(key, setting).place, name)
    program = templates.resolve(words[0], found.project.root)
    has_folder = found.look_for_folder(section.settings.get("directory", setting).place, cwd)
    search_path = templates.resolve(variables.get("PATH", ""), found.project.root) or None
    has_program = not program or found.look_for_program(setting.place, program, cwd, search_path)
    return values, has_folder and has_program


def _is_secret(name: str, template: str) -> bool:
    return "\0" not in template and not template.startswith(("/", "./")) and looks_secret(name, template)


def _command(prelude: list[str], late: Mapping[str, str], words: list[str]) -> str | list[str]:
    """A list, as supervisord runs it, unless a shell has something to fill in."""
    if not prelude and not late and not any("\0" in word for word in words):
        return words
    setting = ["env", *(f"{name}={value}" for name, value in late.items())] if late else []
    return " && ".join([*prelude, " ".join(["exec", *map(templates.shell_word, setting + words)])])


def _restart(reader: ProgramSettings) -> dict[str, Any]:
    policy = reader.text("autorestart", "unexpected").lower()
    if policy in _FLAGS:
        return {} if _FLAGS[policy] else {"restart": "never"}
    if policy != "unexpected":
        raise reader.refuse("autorestart", policy, "true, false or unexpected")
    if reader.text("exitcodes", "0") != "0":
        reader.found.drop("exitcodes", reader.section.name, "only exit code 0 counts as a clean end")
    return {"restart": "on-failure"}


def _stopping(reader: ProgramSettings) -> dict[str, Any]:
    values: dict[str, Any] = {}
    if spelled := reader.text("stopsignal").upper().removeprefix("SIG"):
        by_number = {str(number.value): number.name.removeprefix("SIG") for number in signal.Signals}
        if spelled not in by_number and spelled not in by_number.values():
            raise reader.refuse("stopsignal", spelled, "a signal such as TERM")
        values["stop_signal"] = by_number.get(spelled, spelled)
    if "stopwaitsecs" in reader.section.settings:
        values["stop_timeout"] = reader.number("stopwaitsecs", 10)
    for key, setting in (("stop_signal", "stopsignal"), ("stop_timeout", "stopwaitsecs")):
        try:
            KINDS["service"]({"any": {"command": "true", **({key: values[key]} if key in values else {})}})
        except Invalid:
            del values[key]
            reader.found.drop(setting, reader.section.name, "relight does not take this value")
    as_group = reader.text("stopasgroup", "false").lower()
    if as_group not in _FLAGS:
        raise reader.refuse("stopasgroup", as_group, "true or false")
    return values if _FLAGS[as_group] else values | {"stop_group": False}


def _who_and_when(reader: ProgramSettings) -> dict[str, Any]:
    values: dict[str, Any] = {}
    # Rather nobody than root, where the user that was meant is unknown.
    if user := reader.text("user", if_unset="nobody"):
        values["user"], place = user, reader.section.settings["user"].place
        try:
            account = pwd.getpwuid(int(user)) if user.isdecimal() else pwd.getpwnam(user)
            if os.geteuid() not in (0, account.pw_uid):
                reader.found.warn(place, f"only root can run it as {user}; else remove `user`")
        except (KeyError, OverflowError, ValueError):
            reader.found.warn(place, f"there is no user {user} here; add one, or remove `user`")
    autostart = reader.text("autostart", "true", if_unset="false").lower()
    if autostart not in _FLAGS:
        raise reader.refuse("autostart", autostart, "true or false")
    return values if _FLAGS[autostart] else values | {"autostart": False}
