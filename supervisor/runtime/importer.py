"""Stored as .relight/python/relight.py. Importing it imports the relight that the launcher runs."""

import os
import re
import sys
from hashlib import blake2b
from typing import Any


def _replace_this_module() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        raise ImportError("relight needs Python 3.11 or later")
    state = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    path = os.path.join(state, "relight")
    myself = sys.modules.pop("relight")
    try:
        with open(path, "rb") as launcher:
            named = re.search(rb"^start=(relight-(\w+)\.py)$", launcher.read(), re.MULTILINE)
        if named:
            path = os.path.join(state, "runtime", named[1].decode())
            with open(path, "rb") as start:
                script = start.read()
            if blake2b(script, digest_size=8).hexdigest() == named[2].decode():
                names: dict[str, Any] = {"__name__": "start"}  # Not "__main__", so it runs no command.
                exec(script, names)
                if names["load"](path, script, names["CODES"], names["LIBRARIES"]):
                    return
                path = os.path.join(state, "runtime")
    except FileNotFoundError:
        pass
    sys.modules["relight"] = myself
    raise ImportError(f"{path} is missing or damaged; install relight and run `relight up`")


if __name__ == "relight":
    _replace_this_module()
