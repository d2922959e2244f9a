"""A digest of the code whose results are cached, so that a change to it makes the caches stale.

In the runtime on the mount this module is replaced by the digest itself.
"""

import os

from relight.state import files

_FOLDERS = ("config", "notebook/read")
_MODULES = """dates encoding frontmatter plan redact text
    journal/entries memory/facts notebook/daily notebook/document"""


def _digest() -> str:
    top = os.path.dirname(__file__)
    names = [f"{name}.py" for name in _MODULES.split()]
    names += [f"{folder}/{name}" for folder in _FOLDERS for name in files.list_folder(f"{top}/{folder}")]
    sources = (files.read_bytes(f"{top}/{name}") for name in sorted(names) if name.endswith(".py"))
    return files.digest(b"".join(filter(None, sources)))


CODE_VERSION = _digest()
