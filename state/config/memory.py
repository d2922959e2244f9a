"""The tables of relight.toml for memory."""

from __future__ import annotations

from relight.state.config import schema

TABLES: dict[str, schema.Check] = {
    "memory": schema.table(
        {
            "promote": schema.choice("review", "evidence"),
            "sleep_every": schema.interval,
            "keep_days": schema.integer(30, 90),
            "daily": schema.text,
            "folders": schema.texts,
            "summariser": schema.command,
            "summariser_timeout": schema.duration,
            "semantic": schema.flag,
            "models": schema.text,
        },
        {"promote": "review", "keep_days": 60, "folders": [], "summariser_timeout": 120.0},
    )
}
