"""The tables of relight.toml for notebook."""

from __future__ import annotations

from relight.state.config import schema

TABLES: dict[str, schema.Check] = {}
