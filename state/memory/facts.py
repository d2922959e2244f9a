"""A fact's file. Candidates, rejected candidates and retired facts have the same form."""

from __future__ import annotations

import os

from relight.state import frontmatter, times
from relight.state.cache import Problem, drop_cache, read_folder
from relight.state.errors import BadInput

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.layout import MemoryFolders
    from relight.state.memory.shapes import Evidence, Fact
    from relight.state.project import Project

KINDS = ("fact", "preference", "decision", "pattern", "mistake", "constraint")
SOURCES = ("user", "agent", "tool", "web")
UNTRUSTED = ("tool", "web")
HOLDS = ("pin", "commitment")
APPROVED_CONFIDENCE = 0.8
#: Values of the stored key `retired`, after its date. The first two are followed by the successor's id.
REPLACED_BY, MERGED_INTO, FORGOTTEN = "replaced by ", "merged into ", "forgotten"

_KEYS = (
    *("kind", "source", "shelf", "hold", "confidence", "created", "assessed", "consolidated"),
    *("approved", "retired", "replaces", "disputes", "beside", "evidence"),
)
_EVIDENCE_KEYS = ("how", "time", "session", "ref", "quote")


def read_facts(project: Project, places: MemoryFolders) -> tuple[list[Fact], list[Problem]]:
    """The durable facts as their files have them, and a message for each damaged file."""
    return read_folder(project, places.facts, parse, "facts")


def read_candidates(project: Project, places: MemoryFolders) -> tuple[list[Fact], list[Problem]]:
    return read_folder(project, places.candidates, parse, "candidates")


def drop_caches(project: Project) -> None:
    """Delete memory's parse caches, so that no copy of a forgotten fact's words stays there."""
    for name in ("facts", "candidates", "daily"):
        drop_cache(project, name)


def read_from(project: Project, folder: str) -> list[Fact]:
    return read_folder(project, folder, parse)[0]


def find(facts: list[Fact], fact_id: str) -> Fact | None:
    """The fact with this id, or with an id that ends in these six characters."""
    wanted = fact_id.strip().strip("[]").lower()
    exact = [fact for fact in facts if fact["id"].lower() == wanted]
    found = exact or [fact for fact in facts if len(wanted) == 6 and fact["id"].endswith(f"-{wanted}")]
    return found[0] if exact or len(found) == 1 else None


def is_quarantined(fact: Fact) -> bool:
    """Whether it came from untrusted text and lacks an approval, whichever folder its file is in."""
    return fact["source"] in UNTRUSTED and not fact["approved"]


def retired_as(fact: Fact) -> str:
    return fact["retired"].partition(", ")[2]


def unknown(fact_id: str) -> BadInput:
    return BadInput(
        f"no memory has the id {fact_id!r}", fix="`relight recall WORDS` and `relight review` show the ids"
    )


def path_in(folder: str, fact: Fact) -> str:
    return os.path.join(folder, os.path.basename(fact["file"]))


def parse(path: str, shown_as: str) -> Fact:
    document = frontmatter.HeadedFile(path, shown_as, _KEYS)
    if not document.body:
        raise BadInput("holds no text", file=shown_as, line=1, fix="write the fact in it, or remove it")
    created = _instant(document, "created", document.text("created"))
    return {
        "id": os.path.basename(path)[:-3],
        "file": shown_as,
        "line": document.body_line,
        "text": document.body,
        "kind": _choice(document, "kind", KINDS),
        "source": _choice(document, "source", SOURCES),
        "shelf": _shelf(document),
        "hold": _choice(document, "hold", ("", *HOLDS)),
        "confidence": _confidence(document),
        "created": created,
        "assessed": _instant(document, "assessed", document.text("assessed", created)),
        "consolidated": _choice(document, "consolidated", ("false", "true", "no", "yes")) in ("true", "yes"),
        "approved": document.text("approved"),
        "retired": document.text("retired"),
        "replaces": document.words("replaces"),
        "disputes": document.words("disputes"),
        "beside": document.words("beside"),
        "evidence": _evidence(document),
        "other_lines": document.other_lines,
    }


def render(fact: Fact) -> str:
    values: dict[str, object] = {**fact, "confidence": round(fact["confidence"], 4)}
    return frontmatter.render({key: values[key] for key in _KEYS}, fact["text"], fact["other_lines"])


def is_evidence(value: object) -> bool:
    return isinstance(value, dict) and all(isinstance(value.get(key), str) for key in _EVIDENCE_KEYS)


def _choice(document: frontmatter.HeadedFile, key: str, options: tuple[str, ...]) -> str:
    word = document.text(key, options[0]).lower()
    if word not in options:
        raise document.problem(key, f"cannot be {word!r}", "use one of: " + ", ".join(filter(None, options)))
    return word


def _confidence(document: frontmatter.HeadedFile) -> float:
    spelled = document.text("confidence", str(APPROVED_CONFIDENCE)).replace(",", ".")
    try:
        value = float(spelled.removesuffix("%")) / (100 if spelled.endswith("%") else 1)
    except ValueError:
        value = -1
    if not 0 <= value <= 1:
        raise document.problem("confidence", f"cannot be {spelled!r}", "use a number from 0 to 1")
    return value


def _shelf(document: frontmatter.HeadedFile) -> str:
    spelled = document.text("shelf", "standing")
    if spelled.lower() in ("standing", "event"):
        return spelled.lower()
    if not spelled.lower().startswith("until "):
        raise document.problem("shelf", f"cannot be {spelled!r}", "use standing, event or until YYYY-MM-DD")
    return "until " + _instant(document, "shelf", spelled[6:].strip())[:10]


def _instant(document: frontmatter.HeadedFile, key: str, spelled: str) -> str:
    if not spelled or (times.day_in_name(spelled) and len(spelled) == 20 and spelled.endswith("Z")):
        return spelled
    from relight.state.dates import normal_instant

    try:
        return normal_instant(spelled)
    except ValueError as error:
        raise document.problem(key, f"{spelled!r} {error}", "write it as YYYY-MM-DD") from None


def _evidence(document: frontmatter.HeadedFile) -> list[Evidence]:
    evidence: list[Evidence] = document.values.get("evidence") or []
    if not isinstance(evidence, list) or not all(map(is_evidence, evidence)):
        raise document.problem("evidence", "has a damaged item", "restore the item from git, or remove it")
    return evidence


def describe(fact: Fact) -> str:
    label = fact["kind"]
    if fact["shelf"] != "standing":
        label += f", {fact['created'][:10] if fact['shelf'] == 'event' else fact['shelf']}".removesuffix(", ")
    if fact["disputes"]:
        label += f", disputes {' '.join(fact['disputes'])}"
    return f"({label}) {' '.join(fact['text'].split())}"
