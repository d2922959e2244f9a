import subprocess
import sys

import pytest
from released.release import COMMIT, VERSION, Release

from support import REPO


@pytest.fixture(scope="session")
def released_source(tmp_path_factory):
    """The released tree. Only its version is changed, so that it can always be told from the present one."""
    try:
        archive = subprocess.run(["git", "-C", REPO, "archive", COMMIT], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip(f"needs git, and the released commit {COMMIT[:7]} in this checkout's history")
    folder = tmp_path_factory.mktemp("released")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    with (folder / "relight/__init__.py").open("a") as file:
        file.write(f'__version__ = "{VERSION}"\n')
    script = (
        "import sys, relight.api, relight.cli, relight.entry\n"
        "for name, module in sys.modules.items():\n"
        "    if name.split('.')[0] == 'relight': print(module.__file__)"
    )
    loaded = subprocess.check_output(
        [sys.executable, "-P", "-c", script], env={"PYTHONPATH": str(folder)}, text=True
    ).splitlines()
    assert loaded and all(path.startswith(f"{folder}/") for path in loaded), loaded
    return folder


@pytest.fixture
def old(box, released_source):
    """The release, in the same project in which `box` runs the present code."""
    return Release(box, released_source)
