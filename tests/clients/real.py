"""The real clients: installed from npm, and run in a sandbox whose only network is a loopback mock."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path
from shutil import which

from clients import model
from filelock import FileLock

from support import REPO, need_programs
from support.sandbox import Sandbox

CACHE = REPO / ".cache" / "clients"
HOME = "/tmp/home"
_SEND_A_LISTENER = (
    "import socket, sys; listener = socket.create_server(('127.0.0.1', int(sys.argv[1])));"
    "socket.send_fds(socket.socket(fileno=0), [b'.'], [listener.fileno()])"
)


class Life:
    """One life of the sandbox, with a client and its model in it. relight is only on the mount."""

    package = version = name = dialect = None
    install_options = ()
    port, mount, boot_id = 0, "/mnt", "new"

    def __init__(self, box, setup=""):
        self.box = box
        self.sandbox = Sandbox(
            box,
            mount=self.mount,
            boot_id=self.boot_id,
            setup=f"mount --bind '{self.install()}' /srv\n{setup}",
        )
        self.model = model.Model(self._listener(), self.dialect)
        self.program = f"/srv/node_modules/.bin/{self.name}"
        self.sandbox.env["PATH"] += f":{Path(which('node')).parent}"
        self.sandbox.env |= self.configure(self.model.url)

    @classmethod
    def install(cls):
        need_programs("node", "npm")
        folder = CACHE / f"{cls.name}-{cls.version}"
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "lock"):
            if not (folder / "installed").exists():
                options = ["--prefix", folder, "--no-audit", *cls.install_options]
                subprocess.run(["npm", "install", *options, f"{cls.package}@{cls.version}"], check=True)
                (folder / "installed").touch()
        return folder

    def converse(self, prompt, *script, resume=False, code=0):
        """Run the client on one prompt, and return the text of each request that the model got."""
        self.model.play(*script)
        self.result = self.sandbox.run([self.program, *self.arguments(prompt, resume)], code=code)
        return self.model.turns

    def filling_the_window(self):
        """The replies after which this client compacts."""
        return [model.Run("echo full", full=True)]

    def mcp_call(self, tool, **arguments):
        return [model.Call(f"mcp__relight__{tool}", arguments)]

    def put(self, path, content):
        text = content if isinstance(content, str) else json.dumps(content)
        self.sandbox.run(["sh", "-c", 'mkdir -p "${0%/*}" && cat >>"$0"', f"{HOME}/{path}"], stdin=text)

    def _listener(self):
        """A socket in the sandbox's network, which this process serves."""
        ours, theirs = socket.socketpair()
        with ours, theirs:
            command = self.sandbox.inside(
                [os.path.realpath(sys.executable), "-c", _SEND_A_LISTENER, self.port]
            )
            assert self.box.start(command, stdin=theirs).wait() == 0
            return socket.socket(fileno=socket.recv_fds(ours, 1, 1)[1][0])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.sandbox.kill()
        self.model.close()


class ClaudeCode(Life):
    name, package, version, dialect = "claude", "@anthropic-ai/claude-code", "2.1.358", model.Anthropic()
    allowed = "Bash,mcp__relight"
    options = ()

    def configure(self, url):
        quiet = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER")
        return {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy"} | dict.fromkeys(quiet, "1")

    def mcp_call(self, tool, **arguments):
        waits = ("MCP_TIMEOUT", "MCP_CONNECT_TIMEOUT_MS", "CLAUDE_CODE_MCP_STARTUP_WAIT_MS")
        self.sandbox.env |= dict.fromkeys(waits, "100000")  # A busy machine starts the server slowly.
        return super().mcp_call(tool, **arguments)

    def arguments(self, prompt, resume):
        rights = ["--permission-mode", "acceptEdits", "--allowedTools", self.allowed]
        return ["-p", prompt, "--autocompact", "100000", *["--continue"] * resume, *self.options, *rights]


class Codex(Life):
    name, package, version, dialect = "codex", "@openai/codex", "0.177.3", model.Responses()
    approves_hooks = True
    options = ()
    sandbox_mode = "danger-full-access"

    def configure(self, url):
        settings = f"""
            model_provider = "mock"
            model_auto_compact_token_limit = 100000
            check_for_update_on_startup = false
            analytics.enabled = false
            projects."{self.sandbox.mount}".trust_level = "trusted"
            [model_providers.mock]
            name = "mock"
            base_url = "{url}/v1"
            env_key = "MOCK_KEY"
            wire_api = "responses"
        """
        self.put(".codex/config.toml", settings)
        return {"MOCK_KEY": "dummy"}

    def arguments(self, prompt, resume):
        for hook in self.hooks() if self.approves_hooks else []:
            if hook["trustStatus"] == "untrusted":
                trust = f'\n[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n'
                self.put(".codex/config.toml", trust)
        again = ["resume", "--last"] * resume
        return [
            "exec",
            "--skip-git-repo-check",
            "--sandbox",
            self.sandbox_mode,
            *self.options,
            *again,
            prompt,
        ]

    def mcp_call(self, tool, **arguments):
        # A model takes longer to answer than a server takes to start; this mock does not.
        self.options = ["-c", "mcp_optional_startup_grace_ms=60000"]
        self.options += ["-c", 'mcp_servers.relight.default_tools_approval_mode="approve"']
        return super().mcp_call(tool, **arguments)

    def hooks(self):
        """What /hooks would show the user."""
        requests = [
            {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "0"}}},
            {"method": "initialized"},
            {"id": 2, "method": "hooks/list", "params": {"cwds": [self.sandbox.mount]}},
        ]
        command = self.sandbox.inside([self.program, "app-server"])
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with self.box.start(command, env=self.sandbox.env, text=True, **pipes) as server:
            print(*map(json.dumps, requests), sep="\n", file=server.stdin, flush=True)
            answer = next(line for line in map(json.loads, server.stdout) if line.get("id") == 2)
            server.communicate()
        return answer["result"]["data"][0]["hooks"]


class GeminiCli(Life):
    name, package, version, dialect = "gemini", "@google/gemini-cli", "0.72.0", model.GenerateContent()
    install_options = ("--ignore-scripts",)  # They compile optional native modules.

    def configure(self, url):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
            "model": {"skipNextSpeakerCheck": False},
        }
        self.put(".gemini/settings.json", settings)
        self.put(".gemini/trustedFolders.json", {self.sandbox.mount: "TRUST_FOLDER"})
        return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "dummy"}

    def arguments(self, prompt, resume):
        again = ["--resume", "latest"] * resume
        return ["-p", prompt, "-m", "gemini-2.5-pro", "--approval-mode", "yolo", *again]

    def filling_the_window(self):
        return [model.Say("Next I will check it.", go_on=True), *super().filling_the_window()]

    def mcp_call(self, tool, **arguments):
        return [model.Call(f"mcp_relight_{tool}", arguments)]


class OpenCode(Life):
    name, package, version, dialect = "opencode", "opencode-ai", "1.19.5", model.ChatCompletions()

    def configure(self, url):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{url}/v1", "apiKey": "dummy"},
            "models": {"mock": {"limit": {"context": 128_000, "output": 8000}}},
        }
        self.put(".config/opencode/opencode.json", {"model": "mock/mock", "provider": {"mock": provider}})
        quiet = (f"OPENCODE_DISABLE_{name}" for name in ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS"))
        return dict.fromkeys(quiet, "1") | {"npm_config_offline": "true"}

    def arguments(self, prompt, resume):
        return ["run", *["--continue"] * resume, prompt]

    def mcp_call(self, tool, **arguments):
        return [model.Call(f"relight_{tool}", arguments)]


class CopilotCli(Life):
    name, package, version, dialect = "copilot", "@github/copilot", "1.0.102", model.ChatCompletions()

    def configure(self, url):
        # It unpacks itself at its first start, which would cost every sandbox some seconds.
        return {
            "XDG_CACHE_HOME": "/srv/unpacked",
            "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
            "COPILOT_PROVIDER_MAX_PROMPT_TOKENS": "128000",
            "COPILOT_MODEL": "mock",
            "COPILOT_OFFLINE": "true",
            "COPILOT_ALLOW_ALL": "true",
            "COPILOT_AUTO_UPDATE": "false",
        }

    def arguments(self, prompt, resume):
        return ["-p", prompt, "--allow-all", *["--continue"] * resume]

    def mcp_call(self, tool, **arguments):
        return [model.Call(f"relight-{tool}", arguments)]
