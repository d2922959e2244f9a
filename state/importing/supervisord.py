"""supervisord configs: includes, groups, numprocs and priority."""

from __future__ import annotations

import glob
import os
import re
from itertools import groupby, islice
from typing import NamedTuple

from relight.state.importing import ini, templates
from relight.state.importing.found import MAX_BYTES, MAX_PROGRAMS, Found, Place, Program, read_text
from relight.state.importing.supervisord_program import ProgramSettings, translate

_DEFAULT_PRIORITY = 999
_MAX_LINKS = 20_000
_CARRIED = re.compile(
    "command|process_name|numprocs(_start)?|priority|auto(re)?start|exitcodes|stop(signal|waitsecs|asgroup)"
    "|user|directory|umask|environment"
)
_REASONS = {
    r"std(out|err)_.*|redirect_stderr": "both streams go to one bounded log; see `relight logs NAME`",
    "startsecs": "`ready` tells when a service has started",
    "startretries": "relight goes on trying, with a growing pause",
    "killasgroup": "SIGKILL always reaches the whole process tree",
    "depends_on|dependent_startup.*": "supervisord itself ignores this; `after` orders services",
    "serverurl": "relight has no RPC server",
    ".*": "supervisord does not know this key either",
}
_SECTION_REASONS = {
    "eventlistener": "relight sends programs no events; see [notify] and `health`",
    "fcgi-program": "relight opens no socket for a program",
    "group": "relight has no groups; the programs keep their own names",
}


class _Start(NamedTuple):
    priority: tuple[int, int]  # of its group, then its own
    name: str
    can_start: bool
    place: Place


def read(found: Found, path: str, text: str) -> None:
    sections: ini.Sections = {}
    ini.read_into(sections, path, text)
    names = {"host_node_name": os.uname().nodename}
    include = sections.pop(("include", ""), None)
    if include:
        _include(ProgramSettings(found, include, names), sections)
    empty = ini.Section("supervisord", "", Place(path, 1), {})
    daemon = ProgramSettings(found, sections.get(("supervisord", ""), empty), names)
    shared = daemon.environment()
    inherited = sections.pop(("default", ""), empty).settings.copy()
    for key in ("directory", "umask", "user"):
        if (setting := daemon.section.settings.get(key)) and setting.value != "root":
            inherited.setdefault(key, setting)
    groups = _groups(found, sections, daemon.names)
    starts = []
    for section in sections.values():
        if section.kind == "program":
            whole = section._replace(settings=inherited | section.settings)
            starts += _add_processes(found, whole, daemon.names, shared, groups.get(section.name))
        _list_dropped(found, section)
    if not found.programs and not include:
        raise Place(path, 1).error("holds no [program:NAME] section", "name the file that has the programs")
    _order(found, starts)


def _include(reader: ProgramSettings, sections: ini.Sections) -> None:
    found, section = reader.found, reader.section
    if "files" not in section.settings:
        raise section.place.error("[include] has no files", "add a line like files = conf.d/*.conf")
    place = section.settings["files"].place
    folder = glob.escape(os.path.dirname(place.file))
    done, size = {os.path.realpath(place.file)}, 0
    for template in reader.template("files").split():
        pattern = templates.resolve(template, glob.escape(found.project.root))
        matches = islice(glob.iglob(os.path.join(folder, pattern)), MAX_PROGRAMS + 1) if pattern else ()
        paths = sorted(os.path.normpath(path) for path in matches)
        if not any(map(os.path.isfile, paths)):
            found.warn(place, f"no file matches the include {pattern or templates.shell_word(template)}")
        for path in paths:
            if os.path.isfile(path) and os.path.realpath(path) not in done:
                done.add(os.path.realpath(path))
                text = read_text(path)
                size += len(text)
                if len(paths) > MAX_PROGRAMS or size > 4 * MAX_BYTES:
                    raise place.error(f"includes over {MAX_PROGRAMS:,} files or 4 MiB", "narrow the pattern")
                ini.read_into(sections, path, text)
    if nested := sections.pop(("include", ""), None):
        found.warn(nested.place, "an include in an included file is ignored, as supervisord does")


def _groups(found: Found, sections: ini.Sections, names: templates.Names) -> dict[str, tuple[str, int]]:
    """By program: the name and the priority of its group."""
    groups = {}
    for section in sections.values():
        if section.kind == "group":
            reader = ProgramSettings(found, section, names)
            priority = reader.number("priority", _DEFAULT_PRIORITY, -(10**12))
            for member in reader.text("programs").replace(",", " ").split():
                groups[member] = section.name, priority
                if ("program", member) not in sections and ("fcgi-program", member) not in sections:
                    found.warn(section.place, f"{section.title} names {member}, which is not defined")
    return groups


def _add_processes(
    found: Found,
    section: ini.Section,
    names: templates.Names,
    shared: dict[str, str],
    group: tuple[str, int] | None,
) -> list[_Start]:
    if not section.name:
        raise section.place.error("this program has no name", "write it like [program:web]")
    names = {**names, "program_name": section.name, "group_name": group[0] if group else section.name}
    whole = ProgramSettings(found, section, names)
    count, first = whole.number("numprocs", 1), whole.number("numprocs_start", 0)
    priority = whole.number("priority", _DEFAULT_PRIORITY, -(10**12))
    if count > MAX_PROGRAMS:
        raise whole.refuse("numprocs", str(count), f"at most {MAX_PROGRAMS:,}")
    if count == 0:
        found.drop("all of it", section.name, "numprocs is 0")
    starts = []
    for number in range(first, first + count):
        reader = ProgramSettings(found, section, {**names, "process_num": number, "numprocs": count})
        values, can_start = translate(reader, shared)
        name = _process_name(reader, number) if count > 1 else section.name
        name = found.add(section.place, name, Program("service", values))
        # `after` would start a program that is meant to wait for someone to ask.
        if values.get("autostart", True):
            starts.append(_Start((group[1] if group else priority, priority), name, can_start, section.place))
    return starts


def _process_name(reader: ProgramSettings, number: int) -> str:
    """supervisord's names count inside a group; here each must say whose it is."""
    program, setting = reader.section.name, reader.section.settings.get("process_name")
    name = reader.text("process_name") if setting and "%(process_num)" in setting.value else ""
    if not name:
        return f"{program}_{number:02d}"
    return name if re.match(r"[A-Za-z]", name) or program in name else f"{program}_{name}"


def _order(found: Found, starts: list[_Start]) -> None:
    """Each priority comes after the one below it. What could run must not wait for what cannot."""
    earlier: list[_Start] = []
    able: list[_Start] = []
    links = 0
    for _, members in groupby(sorted(starts), key=lambda start: start.priority):
        level = list(members)
        for start in level:
            needed = able if start.can_start else earlier
            if needed != earlier:
                reason = "a program with a lower priority cannot start here, and would hold this one up"
                found.drop("priority", start.name, reason)
            if needed:
                found.programs[start.name].values["after"] = [other.name for other in needed]
            links += len(needed)
            if links > _MAX_LINKS:
                raise start.place.error(f"the order needs over {_MAX_LINKS:,} links", "use fewer priorities")
        earlier, able = level, [start for start in level if start.can_start] or able


def _list_dropped(found: Found, section: ini.Section) -> None:
    if section.kind == "program":
        for key in section.settings:
            if not _CARRIED.fullmatch(key):
                reason = next(why for keys, why in _REASONS.items() if re.fullmatch(keys, key, re.DOTALL))
                found.drop(key, section.name, reason)
    elif section.kind in _SECTION_REASONS:
        found.drop("the whole section", section.title, _SECTION_REASONS[section.kind])
    else:
        for key in section.settings:
            if section.kind != "supervisord" or key not in ("environment", "directory", "umask", "user"):
                found.drop(key, section.title, "this sets up supervisord itself")
