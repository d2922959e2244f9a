from contextlib import closing

import pytest

from support import overlay, unavailable
from support.played import Stage


@pytest.fixture
def folder(tmp_path):
    if not overlay.is_possible():
        unavailable("needs root and overlayfs")
    (tmp_path / "work").mkdir(0o755)
    return tmp_path / "work"


@pytest.fixture
def stage(folder):
    with closing(Stage(folder)) as made:
        yield made
