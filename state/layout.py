"""Where the files of the notebook, the manual and memory lie."""

from __future__ import annotations

import os

from relight.state import files, times

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.config import Config
    from relight.state.project import Project

STANDARD_NAMES = {
    "state": "CURRENT_STATE.md",
    "handover": "HANDOVER.md",
    "notes": "FIELD_NOTES.md",
    "memory": "MEMORY.md",
    "identity": "IDENTITY.md",
    "manual": "MANUAL.md",
    "truth": "SOURCE_OF_TRUTH.md",
}
ARCHIVE = "archive"
WORK_KINDS = ("state", "handover", "notes", "memory")
_KIND_BY_NAME_PART = (
    ("handover", ("handover", "handoff")),
    ("notes", ("lesson", "learning", "fieldnote", "gotcha", "pitfall")),
    ("memory", ("memory",)),
)


def notebook_dir(project: Project, config: Config) -> str:
    return _resolve(project, config["notebook"]["dir"])


def journal_dir(project: Project, config: Config) -> str:
    return os.path.join(notebook_dir(project, config), "journal")


def path_of(project: Project, config: Config, kind: str) -> str:
    """The configured file; else one of the standard name, in any letter case; else where it is to be made."""
    if configured := config["notebook"].get(kind):
        return _resolve(project, str(configured))
    home, name = notebook_dir(project, config), STANDARD_NAMES[kind]
    standard = os.path.join(home, name)
    if files.exists(standard):
        return standard
    folders = [home, project.root] if kind in WORK_KINDS else [home]
    for folder in [*folders, project.path("memory")] if kind == "memory" else folders:
        try:
            found = [entry for entry in files.list_folder(folder) if entry.lower() == name.lower()]
        except PermissionError:
            continue
        if found:
            return os.path.join(folder, min(found))
    return standard


def sources(project: Project, config: Config) -> list[tuple[str, str]]:
    """(kind, path) of every file that the context draws on, each once. They need not exist."""
    settings = config["notebook"]
    listed = [(kind, path_of(project, config, kind)) for kind in WORK_KINDS]
    listed += [(kind_by_name(name), _resolve(project, name)) for name in settings["also"]]
    listed.append(("identity", path_of(project, config, "identity")))
    listed += [("rules", _resolve(project, name)) for name in settings["rules"]]
    listed += [(kind, path_of(project, config, kind)) for kind in ("manual", "truth")]
    kinds: dict[str, str] = {}
    for kind, path in listed:
        kinds.setdefault(path, kind)
    return [(kind, path) for path, kind in kinds.items()]


def watched_files(project: Project, config: Config) -> list[str]:
    """The files and folders whose change makes BOOT.md stale."""
    return [path for _, path in sources(project, config)] + list(MemoryFolders(project, config).watched())


def handover_archive(project: Project, config: Config) -> str:
    return os.path.join(notebook_dir(project, config), ARCHIVE)


def kind_by_name(path: str) -> str:
    letters = "".join(filter(str.isalpha, os.path.basename(path).lower()))
    return next((kind for kind, parts in _KIND_BY_NAME_PART if any(p in letters for p in parts)), "state")


def _resolve(project: Project, name: str) -> str:
    return project.path(os.path.expanduser(name))


class MemoryFolders:
    """Memory's folders: those in the notebook, and those under .relight/ that git does not see."""

    def __init__(self, project: Project, config: Config) -> None:
        self._project, self._config = project, config
        self._notebook = notebook_dir(project, config)
        self.facts = os.path.join(self._notebook, "facts")
        self.retired = os.path.join(self.facts, ARCHIVE)
        self.episodes = os.path.join(self._notebook, "episodes")
        self.journal = journal_dir(project, config)
        self.candidates = project.state("memory", "candidates")
        self.rejected = project.state("memory", "rejected")
        self.lapsed = project.state("memory", "lapsed")
        self.signals = project.state("memory", "signals.jsonl")
        self.ingested = project.state("memory", "ingested")

    @property
    def index(self) -> str:
        """MEMORY.md."""
        return path_of(self._project, self._config, "memory")

    @property
    def daily(self) -> str:
        """The folder of daily logs: the configured one, else one that the project already keeps."""
        if "daily" in self._config["memory"]:
            return _resolve(self._project, self._config["memory"]["daily"])
        own = os.path.join(self._notebook, "daily")
        for folder in (own, *map(self._project.path, ("memory", "daily", "memory/daily"))):
            if dated_logs(folder) or dated_logs(os.path.join(folder, ARCHIVE)):
                return folder
        return own

    def watched(self) -> list[str]:
        """The folders whose files reach the context."""
        return [self.facts, self.daily, self.journal]


def dated_logs(folder: str) -> list[str]:
    return [name for name in files.markdown_names(folder) if times.day_in_name(name)]
