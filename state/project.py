"""Where a project is, and where its files go: on the mount, or on local storage."""

from __future__ import annotations

import os
import stat

from relight.state import files
from relight.state.errors import NoProject, RelightError, explain

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.worktrees import Worktree

CONFIG_NAME = "relight.toml"
STATE_NAME = ".relight"
PROJECT_VARIABLE = "RELIGHT_PROJECT"
#: Every unit gets both. While they are equal, the first was inherited and nobody has named a project.
OWN_PROJECT_VARIABLE = "RELIGHT_OWN_PROJECT"
# Fixed, not $TMPDIR: every caller must find the same folder, whatever its environment.
_LOCAL_BASES = ("/tmp", "/var/tmp", "/dev/shm")
_SHELL_SAFE = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@%+=:,./-")


class Project:
    """A folder that holds relight.toml. Paths are strings: pathlib is too slow to import on every turn."""

    #: The project whose launcher started this process, if one did.
    launched_from: str | None = None

    def __init__(self, root: str | os.PathLike[str]) -> None:
        self.root = os.path.realpath(root)
        self.config_file = os.path.join(self.root, CONFIG_NAME)
        self.state_dir = os.path.join(self.root, STATE_NAME)
        self.launcher = os.path.join(self.state_dir, "relight")
        #: The git worktree that the caller works in, and the root's twin there; or else the root.
        self.worktree: Worktree | None = None
        self.tree = self.root
        #: False for an onlooker, such as the panel, whose reads must leave no file behind.
        self.keeps_caches = True
        #: Set by a hook: the monotonic time after which long work is left to the background.
        self.gives_up_at: float | None = None

    def __repr__(self) -> str:
        return f"Project({self.root!r})"

    def path(self, *parts: str) -> str:
        """A path in the project; an absolute one stays as it is."""
        return os.path.normpath(os.path.join(self.root, *parts))

    def state(self, *parts: str) -> str:
        """A path under .relight/, which survives a restart."""
        return os.path.join(self.state_dir, *parts)

    def local(self, *parts: str) -> str:
        """A path in the private folder on local storage, which may vanish at any time."""
        return os.path.join(local_base(), files.digest(self.root), *parts)

    def make_local(self) -> str:
        folder = os.path.join(local_base(create=True), files.digest(self.root))
        os.makedirs(folder, 0o700, exist_ok=True)
        return folder

    def make_state_dir(self) -> None:
        """Create .relight/, private and ignored by git. Call it before the first write there."""
        ignore = self.state(".gitignore")
        if not os.path.exists(ignore):
            try:
                os.mkdir(self.state_dir, 0o700)
            except FileExistsError:
                pass
            files.write_atomic(ignore, b"*\n", durable=False)

    def relative(self, path: str) -> str:
        """The path as users should read it: from the project's root if it lies inside."""
        if path == self.root:
            return "."
        return path.removeprefix(self.root + os.sep)

    def in_tree(self, path: str) -> str:
        """The path as the caller should read it: from the root's twin, if the caller is in a worktree."""
        return self.relative(path) if self.tree == self.root else path.removeprefix(self.tree + os.sep)

    def in_main(self, path: str) -> str:
        """The path, or its twin in the project if it lies in a worktree."""
        from relight.state.worktrees import worktree_of

        worktree = self.worktree
        if not (worktree and is_inside(path, worktree.top)):
            worktree = worktree_of(os.path.dirname(path), self.root)
        twin = worktree.in_main(path) if worktree else path
        return twin if is_inside(twin, self.root) else path

    def seen_from(self, folder: str, *, may_leave: bool = False) -> Project:
        """This project for a caller in `folder`, which may lie in one of its worktrees.

        With `may_leave`, a worktree that is a project of its own gives that project.
        """
        if folder == self.root and not self.worktree:
            return self
        from relight.state.worktrees import worktree_of

        seen, worktree = Project(self.root), worktree_of(os.path.realpath(folder), self.root)
        if worktree is None or is_inside(self.root, worktree.top):
            return seen
        main = worktree.main_top()
        if is_inside(self.root, main):
            twin = worktree.top + self.root.removeprefix(main)
            if may_leave and _is_set_up(twin):
                return Project(twin)
            seen.worktree, seen.tree = worktree, twin if os.path.isdir(twin) else worktree.top
        elif is_inside(main, self.root):  # The repository is a folder of the project.
            seen.worktree = worktree
        return seen

    def command(self) -> str:
        """What to type to run relight for this project, from any folder, also where it is not installed."""
        if os.path.exists(self.launcher):
            return "sh " + quote(self.launcher)
        return f"relight -C {quote(self.root)}" if self.worktree else "relight"

    def runnable(self, text: str) -> str:
        """The text with each `relight ...` command spelled so that it works as printed."""
        return text.replace("`relight ", f"`{self.command()} ") if "`relight " in text else text


def find_project(start: str | os.PathLike[str] | None = None) -> Project:
    """The nearest project at or above `start`, the launcher's project, $RELIGHT_PROJECT or this folder.

    A git worktree belongs to the project of its main checkout, unless relight was set up in it.
    """
    origin = os.path.abspath(start or default_folder())
    if not os.path.isdir(origin):
        try:
            os.stat(origin)  # A dead mount raises here, with its own cause.
        except (FileNotFoundError, NotADirectoryError):
            pass
        raise NoProject("is not a folder", file=origin, fix="name the folder that holds relight.toml")
    root = _nearest_root(origin)
    is_own = root == origin and (Project.launched_from == root or _is_set_up(origin))
    if not is_own and (project := _of_main_checkout(origin, root)):
        return project
    if root:
        here = None if start else working_directory()
        return Project(root).seen_from(here) if here and here != origin else Project(root)
    raise NoProject(
        f"no {CONFIG_NAME} in {origin} or above it",
        fix="run `relight init` in the project's folder, or name it with -C DIR",
    )


def _of_main_checkout(origin: str, nearest: str | None) -> Project | None:
    from relight.state.worktrees import worktree_of

    origin, nearest = os.path.realpath(origin), nearest and os.path.realpath(nearest)
    if (worktree := worktree_of(origin)) is None:
        return None
    own = nearest if nearest and is_inside(nearest, worktree.top) else None
    root = _nearest_root(worktree.in_main(origin))
    # A project that only this branch has is its own too.
    if root is None or (own and (_is_set_up(own) or not is_inside(root, worktree.in_main(own)))):
        return None
    return Project(root).seen_from(origin)


def _is_set_up(root: str) -> bool:
    """Whether `init` or `up` has run there."""
    return any(os.path.lexists(f"{root}/{STATE_NAME}/{name}") for name in ("relight", "plan.json"))


def is_inside(path: str, folder: str) -> bool:
    """The folder itself counts. No symlink is followed."""
    return f"{path}/".startswith(folder.rstrip("/") + "/")


def why_shut_out(project: Project) -> str | None:
    """The cause and the fix, if .relight/ is another user's and this one may not enter it."""
    try:
        if os.geteuid() != 0:
            os.stat(project.state("plan.json"))
    except PermissionError as error:
        return explain(error)
    except OSError:
        pass
    return None


def default_folder(*, for_new: bool = False) -> str:
    """Where a command without -C acts. `for_new`: it makes a project there if there is none.

    A service or job acts where it stands, as it would by hand, and on its own project only from outside any.
    """
    named = os.environ.get(PROJECT_VARIABLE)
    if Project.launched_from or not named:
        return Project.launched_from or os.getcwd()
    here = working_directory() if named == os.environ.get(OWN_PROJECT_VARIABLE) else None
    return here if here and (for_new or _nearest_root(here)) else named


def _nearest_root(folder: str) -> str | None:
    # A plan alone counts too: a deleted relight.toml must not strand running services.
    while not any(os.path.lexists(f"{folder}/{name}") for name in (CONFIG_NAME, f"{STATE_NAME}/plan.json")):
        if folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)
    return folder


def working_directory() -> str | None:
    try:
        return os.getcwd()
    except OSError:
        return None


def local_base(*, create: bool = False, executable: bool = False) -> str:
    """This user's folder on local storage. One that someone else could write to is passed over."""
    for base in sorted(_LOCAL_BASES, key=_forbids_programs) if executable else _LOCAL_BASES:
        folder = f"{base}/relight-{os.geteuid()}"
        try:
            if create and not os.path.lexists(folder):
                os.makedirs(folder, 0o700, exist_ok=True)
            info = os.lstat(folder)
        except OSError:
            if not create and os.access(base, os.W_OK):
                return folder
            continue
        is_private = stat.S_ISDIR(info.st_mode) and info.st_uid == os.geteuid() and not info.st_mode & 0o022
        # A sandbox for one command may show the outer /tmp read-only.
        if is_private and os.access(folder, os.W_OK):
            return folder
    raise RelightError(f"no writable local storage: relight needs one of {', '.join(_LOCAL_BASES)}")


def local_bases_of(uid: int) -> list[str]:
    """For root: the folders on local storage that another user's relight has made."""
    folders = (f"{base}/relight-{uid}" for base in _LOCAL_BASES)
    return [folder for folder in folders if os.path.isdir(folder) and os.lstat(folder).st_uid == uid]


def _forbids_programs(folder: str) -> bool:
    try:
        return bool(os.statvfs(folder).f_flag & getattr(os, "ST_NOEXEC", 0))
    except OSError:
        return True


def quote(word: str) -> str:
    """One word for sh. shlex does the same, at the price of an import on every turn."""
    if word and _SHELL_SAFE.issuperset(word):
        return word
    return "'" + word.replace("'", "'\\''") + "'"


def shell_line(command: str | list[str]) -> str:
    """A unit's command as a person would type it."""
    return command if isinstance(command, str) else " ".join(map(quote, command))
