"""`make demo`, which wipes a disk of its own."""

import pytest

from support import REPO, need_root


@pytest.mark.slow
def test_the_demo_brings_back_what_nobody_registered(box):
    need_root()  # Not every machine lets a user create namespaces.
    shown = box.run(["sh", REPO / "examples/demo.sh"], timeout=300).stdout
    assert "estored: virtualenv /opt/venv; /tmp/migrate.py" in shown
    assert "\nmigrated\n" in shown and shown.endswith("<h1>The shop is open</h1>\n")
