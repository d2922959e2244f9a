import pytest

from relight.boot.clients.hooks import records


@pytest.fixture
def project(box):
    """A project with one open task. Hooks swallow their own faults, so any that was logged fails the test."""
    box.write("relight.toml", "")
    box.write("notebook/CURRENT_STATE.md", "## Pending\n- [ ] Paint the fence\n")
    yield box.project
    assert records.failures(box.project) == []
