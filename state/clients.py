"""The agent clients that relight knows: one row each, with the facts that the lower layers need.

How a client is wired and how it speaks is in the file of its name in boot/clients/.
"""

from __future__ import annotations

import os


class Client:
    def __init__(
        self, title: str, *, manuals: str, marks: str = "", session: str = "", variables: str = ""
    ) -> None:
        self.title = title
        #: The instruction files that it loads by itself, which a context need not repeat.
        self.manuals = tuple(manuals.split())
        #: Variables that it sets in its agent's shell, by which a command knows who called it.
        self.marks = tuple(marks.split())
        #: The variable in that shell which holds the conversation's id.
        self.session = session
        #: A pattern for the names of the variables that describe one run of it. No service keeps these.
        self.variables = variables


#: By the name that `connect` takes, and that the client's agent signs with.
CLIENTS = {
    "claude": Client(
        "Claude Code",
        manuals="CLAUDE.md",
        marks="CLAUDECODE",
        session="CLAUDE_CODE_SESSION_ID",
        variables="CLAUDECODE|CLAUDE_(CODE_.*|PROJECT_DIR|ENV_FILE)",
    ),
    "codex": Client(
        "Codex",
        manuals="AGENTS.md",
        marks="CODEX_THREAD_ID CODEX_SANDBOX",
        session="CODEX_THREAD_ID",
        variables="CODEX_(SANDBOX.*|THREAD_ID|CI)",
    ),
    "gemini": Client("Gemini CLI", manuals="GEMINI.md", marks="GEMINI_CLI", variables="GEMINI_CLI.*"),
    "opencode": Client("OpenCode", manuals="AGENTS.md", marks="OPENCODE", variables="OPENCODE"),
    "copilot": Client(
        "Copilot CLI",
        manuals="AGENTS.md CLAUDE.md .github/copilot-instructions.md",
        marks="COPILOT_CLI",
        session="COPILOT_AGENT_SESSION_ID",
        variables="COPILOT_(CLI.*|AGENT_SESSION_ID|HOOK_DIR|PROJECT_DIR)",
    ),
    "cursor": Client(
        "Cursor",
        manuals="AGENTS.md",
        marks="CURSOR_AGENT",
        variables="CURSOR_(AGENT|PROJECT_DIR|VERSION|USER_EMAIL|TRANSCRIPT_PATH)",
    ),
    "vscode": Client(
        "VS Code",
        manuals="AGENTS.md .github/copilot-instructions.md",
        marks="COPILOT_AGENT",
        variables="COPILOT_AGENT",
    ),
}


def current_client() -> str | None:
    """The client in whose shell this command runs."""
    return next((name for name, client in CLIENTS.items() if any(map(os.environ.get, client.marks))), None)


def session_variables() -> list[str]:
    return [client.session for client in CLIENTS.values() if client.session]


def manuals_of(name: str | None) -> tuple[str, ...]:
    """The instruction files that this client loads; for an unknown one, those that any client does."""
    clients = [CLIENTS[name]] if name in CLIENTS else CLIENTS.values()
    return tuple(manual for client in clients for manual in client.manuals)
