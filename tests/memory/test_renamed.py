"""A write that is under way while its project is renamed must not make the old folder again."""

import pytest

from relight.boot.agent.transcript import Shelf
from relight.state import files
from relight.state.config import load_config
from relight.state.journal import entries
from relight.state.memory import changes
from relight.state.notebook.daily import append_daily
from relight.state.project import Project

WRITES = {
    "journal": lambda project, config: entries.add(project, config, "Chose the walrus", author="ann"),
    "fact": lambda project, _: changes.apply(project, {project.path("notebook/facts/a.md"): (None, b"a")}),
    "change": lambda project, _: changes.commit(project, "review", [], {}),
    "transcript": lambda project, _: Shelf(project).write(project.state("transcripts/a/b"), b"a"),
    "root": lambda project, _: files.make_folders(project.root, root=project.root),
}


@pytest.fixture
def renamed(tmp_path):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/relight.toml").touch()
    project = Project(tmp_path / "shop")
    config = load_config(project)
    (tmp_path / "shop").rename(tmp_path / "store")
    yield project, config
    assert [path.name for path in tmp_path.iterdir()] == ["store"]


@pytest.mark.parametrize("what", WRITES)
def test_a_write_fails(renamed, what):
    with pytest.raises(FileNotFoundError):
        WRITES[what](*renamed)


def test_the_daily_log_is_left_out(renamed, tmp_path):
    append_daily(*renamed, "Chose the walrus")
    assert not (tmp_path / "shop").exists()
