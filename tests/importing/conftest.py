import pytest

from relight.state.config import load_config
from relight.state.importing import import_file


@pytest.fixture
def imported(box):
    """Import a text, and return the entries of relight.toml with all that was said."""

    def run(name, text, **options):
        result = import_file(box.project, str(box.write(name, text)), **options)
        units = load_config(box.project)["units"] if box.read("relight.toml") else {}
        return units, "\n".join(result.lines + result.warnings)

    return run
