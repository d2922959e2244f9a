"""examples/frameworks, with the real libraries against the scripted model, through a restart."""

import os
import subprocess
import sys

import pytest
from clients import model, real
from clients.model import Run
from filelock import FileLock

from support import REPO

pytestmark = [pytest.mark.usefixtures("project"), pytest.mark.timeout(900)]
CONFIG = """
[service.web]
command = "echo >>starts; exec sleep 100000"
[validator.no-touch]
deny = "touch forbidden"
reason = "That file must stay absent."
"""


class Library:
    @classmethod
    def install(cls):
        folder = real.CACHE / f"{cls.package}-{cls.version}"
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "lock"):
            if not (folder / "installed").exists():
                options = ["--quiet", "--no-compile", "--upgrade", "--target", folder]
                subprocess.run(
                    [sys.executable, "-m", "pip", "install", *options, f"{cls.package}=={cls.version}"],
                    check=True,
                )
                (folder / "installed").touch()
        return folder

    def converse(self, prompt, *script, code=0):
        self.box.write("agent.py", (REPO / "examples/frameworks" / self.example).read_text())
        self.model.play(*script)
        command = [os.path.realpath(sys.executable), "-S", "agent.py", prompt]
        self.result = self.sandbox.run(command, env={"PYTHONPATH": "/srv"}, code=code, timeout=400)
        return self.model.turns


class ClaudeSdk(Library, real.ClaudeCode):
    package, version, example = "claude-agent-sdk", "0.2.205", "claude_sdk.py"


class OpenAiAgents(Library, real.Life):
    package, version, example = "openai-agents", "0.30.0", "openai_agents.py"
    dialect = model.ChatCompletions()

    def configure(self, url):
        return {
            "OPENAI_BASE_URL": f"{url}/v1",
            "OPENAI_API_KEY": "dummy",
            "OPENAI_AGENTS_DISABLE_TRACING": "1",
        }


@pytest.mark.parametrize("library", [ClaudeSdk, OpenAiAgents])
def test_after_a_restart_the_agent_has_its_service_its_work_and_its_rules(box, library):
    box.write("relight.toml", CONFIG)
    box("connect", "claude") if library is ClaudeSdk else box("init")
    with library(box) as life:
        life.sandbox("up")
        life.converse("Mend the garden.", Run("sh missing.sh"), life.sandbox.kill, code=None)
    with library(box) as life:
        turns = life.converse("Go on.", Run("touch forbidden"), Run("touch allowed"))
        assert "Done." in life.result.stdout
    for words in ("Paint the fence", "The sandbox restarted", "Mend the garden.", "sh missing.sh"):
        assert words in turns[0]
    assert "[relight] Validator no-touch" in turns[1]
    assert (box.root / "allowed").exists() and not (box.root / "forbidden").exists()
    assert box.read("starts") == "\n\n"
