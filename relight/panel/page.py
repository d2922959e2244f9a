"""The one page, with its styles and scripts inline, so it works under any path and loads nothing else."""

from __future__ import annotations

import hashlib
import pkgutil
from base64 import b64encode
from urllib.parse import quote

_STYLES = ("theme.css", "layout.css", "views.css")
# One script, in this order: each file uses what those before it define.
_SCRIPTS = (
    *("dom.js", "steady.js", "widgets.js", "timeline.js", "overview.js", "projects.js"),
    *("kept.js", "review.js", "views.js", "actions.js", "app.js"),
)


def assemble() -> tuple[str, str]:
    """The page, and a Content-Security-Policy that lets only its own script and styles run."""
    style = "\n".join(map(_read, _STYLES))
    script = "\n".join(map(_read, _SCRIPTS))
    page = (
        _read("index.html")
        .replace("{{icon}}", "data:image/svg+xml," + quote(_read("icon.svg")))
        .replace("<style></style>", f"<style>{style}</style>")
        .replace('<script type="module"></script>', f'<script type="module">{script}</script>')
    )
    policy = (
        f"default-src 'none'; script-src {_source(script)}; style-src {_source(style)}; img-src data:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
    return page, policy


def _read(name: str) -> str:
    return (pkgutil.get_data("relight.panel", f"static/{name}") or b"").decode()


def _source(text: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
