"""MEMORY.md: the user's own lines, around a generated list of the strongest facts."""

from __future__ import annotations

import os
import re
from urllib.parse import quote

from relight.state.encoding import SavedText
from relight.state.memory.facts import KINDS, describe
from relight.state.memory.shapes import Fact
from relight.state.memory.strength import is_held
from relight.state.project import Project
from relight.state.redact import redact
from relight.state.text import shorten

LIMIT = 10_000
LARGEST_READ = 4 << 20
_BEGIN, _END = "<!-- relight:facts -->", "<!-- /relight:facts -->"
_GENERATED = re.compile(r"- \(.*\]\(\S+\)|- \d+ more facts: `relight recall WORDS` finds them\.", re.I)
_CONFLICT = re.compile(r"^<{7} .*\n((?:(?![<>]{7} ).*\n)*)>{7} .*\n?", re.M)
_LINE_LIMIT = 200
_FRAME_BYTES = 150


def with_facts(project: Project, path: str, data: bytes | None, ranked: list[Fact]) -> bytes | None:
    """The file's content with as many of the facts as fit, those that are held first."""
    saved = SavedText(data or b"", path)
    text = saved.read()
    before, after = _own_lines(text)
    if not ranked and after is None:
        return data
    if after is None:
        before, after = (before.removesuffix("\n") + "\n\n" if text else "# Memory\n\n"), ""
    room = LIMIT - len(saved.encode(before + after + " " * _FRAME_BYTES))
    chosen = []
    for fact in sorted(ranked, key=lambda fact: not is_held(fact)):
        line = _line(project, path, fact)
        room -= len(saved.encode(line, "replace"))
        if room < 0:
            break
        chosen.append((not is_held(fact), KINDS.index(fact["kind"]), fact["id"], line))
    # In a fixed order, so that the daily drift of confidence makes no diff.
    block = "".join(line for *_, line in sorted(chosen))
    if len(ranked) > len(chosen):
        block += f"- {len(ranked) - len(chosen)} more facts: `relight recall WORDS` finds them.\n"
    return saved.rewritten(f"{before}{_BEGIN}\n{block}{_END}\n{after}", "replace")


def _marked(text: str) -> list[tuple[str, bool]]:
    """Each line, and whether relight wrote it. One that a person typed between the markers is theirs."""
    marked, inside = [], False
    for line in text.split("\n"):
        bare = line.strip()
        inside = bare == _BEGIN or (inside and bare != _END)
        marked.append((line, bare in (_BEGIN, _END) or (inside and bool(_GENERATED.fullmatch(bare)))))
    return marked


def _unless_generated(conflict: re.Match[str]) -> str:
    """A merge conflict between two generated lists is settled by writing the list again."""
    sides = [line for line in conflict[1].splitlines() if not line.startswith(("=======", "|||||||"))]
    return "" if all(map(_GENERATED.fullmatch, sides)) else conflict[0]


def _own_lines(text: str) -> tuple[str, str | None]:
    """The user's text before the list and after it; None if there is no list."""
    marked = _marked(_CONFLICT.sub(_unless_generated, text))
    start = next((index for index, (_, generated) in enumerate(marked) if generated), None)
    if start is None:
        return text, None
    before = "".join(f"{line}\n" for line, _ in marked[:start])
    return before, "\n".join(line for line, generated in marked[start:] if not generated)


def _line(project: Project, index_path: str, fact: Fact) -> str:
    link = quote(os.path.relpath(project.path(fact["file"]), os.path.dirname(index_path)))
    return f"- {shorten(redact(describe(fact)), _LINE_LIMIT)} [{fact['id']}]({link})\n"
