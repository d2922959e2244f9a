"""The [keep] table: what comes back after a restart without being declared."""

from __future__ import annotations

from relight.state.config import schema

DEFAULTS = {"installs": True, "servers": True, "conversations": True}


def _paths(value: object) -> list[str]:
    paths = schema.texts(value)
    for path in paths:
        if not path.startswith(("/", "~/")):
            raise schema.Invalid(
                f"holds {path!r}, which is relative", 'write it like "/srv/data" or "~/data"'
            )
    return paths


# No defaults for the lists: `relight keep` writes the table back, and should add no empty lines.
TABLE = schema.table(
    {**dict.fromkeys(DEFAULTS, schema.flag), "paths": _paths, "skip": schema.texts, "limit": schema.size},
    DEFAULTS,
)
