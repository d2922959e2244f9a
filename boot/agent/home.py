"""The rest of a client's home folder: its settings, which are kept, and its keys, which never are."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping

from relight.boot.agent.client import ClientRun
from relight.boot.agent.transcript import Shelf, files_below
from relight.state import files
from relight.state.environment import CLIENT_KEYS
from relight.state.errors import BadInput
from relight.state.redact import redact

_LARGEST = 1 << 20
_KEY_NAME = r"(?i).*(KEY|TOKEN|SECRET)"
# Anything shorter, or made of letters alone, may be a word of the conversation.
_KEY_VALUE = r"(?![A-Za-z]+$)[\w-][\w.+/=~-]{7,}"
_IN_A_LOGIN = r'(?i)(?:key|token|access|refresh)"?\s*[:=]\s*"?([\w.+/=~-]{16,})'
_IN_SETTINGS = r"""(?i)(api_?key|token|secret|password|authorization)["']?\s*[:=]\s*["'](?![${"'])"""
#: Its value is the name of a variable.
_NAMES_A_VARIABLE = r"(?m)^\s*\w*env_(key|var)\s*=.*$"


def known_keys(env: Mapping[str, str], clients: Iterable[ClientRun]) -> set[str]:
    keys = {
        value
        for name, value in env.items()
        if re.fullmatch(_KEY_NAME, name) and re.fullmatch(_KEY_VALUE, value)
    }
    keys |= {value for name, value in env.items() if re.fullmatch(CLIENT_KEYS, name) and len(value) >= 12}
    for client in clients:
        for path in _logins(client):
            keys.update(re.findall(_IN_A_LOGIN, _text(path)))
    return keys


def missing_keys(client: ClientRun, first_run_with: Iterable[str]) -> list[str]:
    """The keys that it had, if it has none now and no login either. Of any other lack, the client tells."""

    def own(names: Iterable[str]) -> list[str]:
        return [
            name
            for name in names
            if (name in client.keys if client.keys else re.fullmatch(CLIENT_KEYS, name))
        ]

    has_one = own(name for name, value in client.env.items() if value) or any(
        map(os.path.exists, _logins(client))
    )
    return [] if has_one else own(first_run_with)


def stamp(client: ClientRun) -> object:
    """Changes when the client may have been given a key."""
    return dict(client.env), [files.stamp(path) for path in _logins(client) + _settings(client)]


def unkept_settings(shelf: Shelf, client: ClientRun) -> list[str]:
    return [path for path in _settings(client) if _holds_a_secret(shelf, _text(path))]


def keep_settings(shelf: Shelf, client: ClientRun) -> None:
    for path in _settings(client):
        text, copy = _text(path), os.path.join(_copies(shelf, client), os.path.basename(path))
        if not text or _holds_a_secret(shelf, text):
            files.remove(copy)  # An outdated one would mislead.
        elif _text(copy) != text:
            shelf.write(copy, text.encode("latin-1"))


def put_back_settings(shelf: Shelf, client: ClientRun) -> None:
    for copy in files_below(_copies(shelf, client)):
        path = os.path.join(client.home, os.path.basename(copy))
        if not os.path.lexists(path):
            os.makedirs(client.home, 0o700, exist_ok=True)
            files.write_atomic(path, files.read_bytes(copy) or b"", durable=False, mode=0o600)


def _holds_a_secret(shelf: Shelf, text: str) -> bool:
    text, data = re.sub(_NAMES_A_VARIABLE + r"|\{env:\w+\}", "", text), text.encode("latin-1")
    return bool(re.search(_IN_SETTINGS, text)) or redact(text) != text or shelf.mask(data) != data


def _copies(shelf: Shelf, client: ClientRun) -> str:
    return os.path.join(shelf.folder, client.name, ".settings")


def _settings(client: ClientRun) -> list[str]:
    return [path for pattern in client.settings for path in client.find(pattern)]


def _logins(client: ClientRun) -> list[str]:
    return [os.path.join(client.home, name) for name in client.logins]


def _text(path: str) -> str:
    try:
        return (files.read_bytes(path, _LARGEST) or b"").decode("latin-1")
    except (OSError, BadInput):
        return ""
