"""relight.toml: what the user declares. A configuration is a plain dict; `shapes.Config` lists its keys."""

from __future__ import annotations

import os

from relight.state import files
from relight.state.cache import Cache
from relight.state.errors import BadInput, explain

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.config.shapes import Config as Config
    from relight.state.project import Project

MAX_BYTES = 2 << 20


def load_config(project: Project) -> Config:
    """The file as it is now. Raises BadInput, with the line and the fix."""
    return _parse(project, _read(project))


def current_config(project: Project, *, remember: bool = True) -> tuple[Config, str | None]:
    """The file's configuration and None; if it is broken, the last good one and what is wrong.

    While the file is unchanged this costs no TOML parse. `remember=False` writes nothing.
    """
    cache = Cache(project, "config.json", remember=remember)
    try:
        data = _read(project)
        key = files.digest(data)
        known = cache.get(key) or cache.put(key, {"config": _parse(project, data)})
    except (BadInput, OSError) as error:
        config = _parse(project, b"")
        config.update(cache.last.get("config", {}))
        return config, explain(error)
    return known["config"], None


def project_name(project: Project, config: Config) -> str:
    return config["project"].get("name") or os.path.basename(project.root)


def _read(project: Project) -> bytes:
    data = files.read_bytes(project.config_file, MAX_BYTES)
    if data is None:
        raise BadInput("is missing", file=project.config_file, fix="restore it, or run `relight init`")
    return data


def _parse(project: Project, data: bytes) -> Config:
    from relight.state.config.parse import parse_config
    from relight.state.encoding import decode_text

    return parse_config(decode_text(data, project.config_file), project.config_file)
