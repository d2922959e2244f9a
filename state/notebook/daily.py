"""Daily logs: one Markdown file a day, with a line for each change to the notebook."""

from __future__ import annotations

import os

from relight.state import files, times
from relight.state.cache import Cache
from relight.state.encoding import SavedText
from relight.state.errors import BadInput
from relight.state.layout import MemoryFolders
from relight.state.notebook.document import LOG_MARK
from relight.state.redact import redact
from relight.state.text import shorten, without_escapes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.config import Config
    from relight.state.project import Project

MAX_BYTES = 4 << 20
#: Follows the author in a line that a notebook command wrote.
NOTEBOOK_MARK = f": {LOG_MARK} "
_LINE_LIMIT = 400
_BULLETS = ("-", "*", "+", "•")


def append_daily(project: Project, config: Config, text: str, author: str | None = None) -> None:
    """Add a line to today's log. It never fails, since the change that it reports is already made."""
    from relight.state.author import current_author

    instant = times.instant()
    folder = MemoryFolders(project, config).daily
    path = os.path.join(folder, f"{instant[:10]}.md")
    line = shorten(redact(f"{author or current_author()}: {text}"), _LINE_LIMIT)
    try:
        before = files.read_bytes(path, MAX_BYTES) or b""
        if not os.path.isdir(folder):
            files.make_folders(folder, root=project.root)
            # Two branches that both log today would otherwise conflict in every merge.
            files.write_atomic(os.path.join(folder, ".gitattributes"), b"*.md merge=union\n", durable=False)
        _add_line(path, before, f"- {instant[11:16]} {line}")
    except (OSError, BadInput):
        pass


def read_entries(path: str) -> list[tuple[int, str]]:
    """(line number, text) of each list item or paragraph. Raises BadInput for a binary or oversized file."""
    return _entries(SavedText(files.read_bytes(path, MAX_BYTES) or b"", path))


def cached_entries(project: Project, paths: list[str]) -> list[list[tuple[int, str]] | Exception]:
    """For each of these logs its entries, or why it cannot be read. Only a changed log is parsed."""
    cache = Cache(project, "memory", "daily.cache.json", remember=os.path.isdir(project.state_dir))
    known = cache.get("").get("logs", {})
    logs: dict[str, list[tuple[int, str]]] = {}
    found: list[list[tuple[int, str]] | Exception] = []
    for path in paths:
        try:
            data = files.read_bytes(path, MAX_BYTES) or b""
            digest = files.digest(data)
            logs[digest] = known[digest] if digest in known else _with_damage_named(SavedText(data, path))
            found.append([(number, text) for number, text in logs[digest]])
        except (BadInput, OSError) as error:
            found.append(error)
    if logs.keys() != known.keys():
        cache.put("", {"logs": logs})
    return found


def _with_damage_named(saved: SavedText) -> list[tuple[int, str]]:
    line = saved.torn_line
    return _entries(saved) + ([(line, f"(line {line} of this log has a damaged character)")] if line else [])


def _entries(saved: SavedText) -> list[tuple[int, str]]:
    # A kill can tear an append, which must not hide the rest of the day.
    lines = without_escapes(saved.read(allow_torn=True)).split("\n")
    blocks: list[tuple[int, bool, list[str]]] = []
    continues = fenced = False
    start = lines.index("---", 1) + 1 if lines[0] == "---" and "---" in lines[1:] else 0
    for number, line in enumerate(lines[start:], start + 1):
        text = " ".join(line.split())
        marker, _, rest = text.partition(" ")
        is_item = marker in _BULLETS or (marker[-1:] in (".", ")") and marker[:-1].isdecimal() and bool(rest))
        if text.startswith(("```", "~~~")):
            fenced = not fenced
        elif not text or (not fenced and (text.startswith("<!--") or not text.strip("-=*_# "))):
            continues = continues and fenced
        elif not fenced and not marker.strip("#"):
            blocks.append((number, True, [rest if len(marker) > 1 else ""]))  # The title only names the day.
            continues = False
        elif continues and (fenced or not (is_item or _is_time(marker))):
            blocks[-1][2].append(text)
        else:
            blocks.append((number, False, [rest if is_item else text]))
            continues = True
    return _with_headings([(number, is_heading, " ".join(parts)) for number, is_heading, parts in blocks])


def _is_time(word: str) -> bool:
    """Whether the word is a time of day, which starts an entry in a log without bullets."""
    hours, _, minutes = word.lstrip("[(*").partition(":")
    return hours.isdecimal() and len(hours) <= 2 and minutes[:2].isdecimal()


def _with_headings(blocks: list[tuple[int, bool, str]]) -> list[tuple[int, str]]:
    """A heading leads the first entry under it. With none, it is an entry if it says more than "Notes"."""
    entries, heading = [], (0, "")
    for number, is_heading, text in (*blocks, (0, True, "")):
        is_under = not is_heading and NOTEBOOK_MARK not in text
        if not is_under and heading[1].count(" ") >= 2:
            entries.append(heading)
        if not is_heading:
            entries.append((number, f"{heading[1].rstrip(':')}: {text}" if is_under and heading[1] else text))
        heading = (number, text if is_heading else "")
    return entries


def _add_line(path: str, before: bytes, line: str) -> None:
    saved = SavedText(before, path)
    if saved.is_wide:  # `append` would end a torn line with a single byte.
        joint = "" if saved.read().endswith("\n") else "\n"
        files.write_atomic(path, before + saved.encode(f"{joint}{line}\n", "replace"))
    else:
        files.append(path, saved.encode(f"{line}\n", "replace"))
