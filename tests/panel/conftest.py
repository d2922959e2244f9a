import pytest

from support import Box


@pytest.fixture
def watcher(tmp_path):
    """A second box for the panel, so that it outlives the project's processes."""
    (tmp_path / "watcher").mkdir()
    made = Box(tmp_path / "watcher")
    yield made
    made.close()
