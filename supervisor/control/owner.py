"""`sudo relight` in another user's project acts as that user.

As root it would start second copies that the user cannot stop, and leave files that the user cannot write.
"""

from __future__ import annotations

import os

from relight.state import far
from relight.state.errors import RelightError
from relight.state.project import STATE_NAME, Project, default_folder, find_project, local_bases_of

_ROOTS_OWN = frozenset(("systemd", "panel", "supervise"))
_ROOTS_OWN_OPTIONS = frozenset(("--system", "--all"))


class NotRoots(RelightError):
    """The owner's processes run, and there is no launcher through which to act as the owner."""


def hand_to_owner(folder: str | None, arguments: list[str]) -> None:
    """Call it as root. If the project is another user's, replace this process by that user's launcher."""
    options = arguments[: arguments.index("--")] if "--" in arguments else arguments
    if not options or options[0] in _ROOTS_OWN or _ROOTS_OWN_OPTIONS.intersection(options):
        return
    try:
        if options[0] == "hook" and _has_stayed_root(os.path.abspath(folder or default_folder())):
            return
        if options[0] == "init":
            root = folder or default_folder(for_new=True)
        else:
            root = (None if folder else Project.launched_from) or find_project(folder).root
        try:
            info = os.stat(os.path.join(root, STATE_NAME))
        except FileNotFoundError:
            info = os.stat(root)
        if info.st_uid != 0:
            _become(Project(root), info.st_uid, info.st_gid, arguments)
    except NotRoots:
        if options[0] != "hook":  # Its validators must still answer.
            raise
    except (OSError, RelightError):
        return  # The command itself says what is wrong.


def _has_stayed_root(folder: str) -> bool:
    """Whether an earlier hook did. Asking a far mount again could hang, before the hook's watchdog is up."""
    if not far.is_far(folder):
        return False
    from relight.state import mirror

    return mirror.left_by_earlier_calls(folder) is not None


def _become(project: Project, uid: int, gid: int, arguments: list[str]) -> None:
    import pwd

    from relight.supervisor.life import identity, lives

    # Some mounts show one owner whoever wrote, so the last life must have been that user's too.
    known = [*lives.recent(project)[:1], *identity.noted_by(uid, project)]
    last = max(known, key=lambda life: (identity.is_in_this_sandbox(life), life["started"]), default=None)
    is_about_to_begin = last is None and local_bases_of(uid) and os.path.exists(project.state("plan.json"))
    if not is_about_to_begin and (last is None or last.get("uid") != uid):
        return
    if not os.path.exists(project.launcher):
        if last and identity.is_in_this_sandbox(last) and identity.processes(project, last):
            raise NotRoots(identity.user_notice(last))
        return
    try:
        account = pwd.getpwuid(uid)
    except KeyError:
        if last and not identity.is_in_this_sandbox(last):
            return  # The mount has come back to a sandbox without that user.
        os.setgroups([])
    else:
        gid = account.pw_gid
        os.initgroups(account.pw_name, gid)
        os.environ.update(HOME=account.pw_dir, USER=account.pw_name, LOGNAME=account.pw_name)
    os.setgid(gid)
    os.setuid(uid)
    os.execv("/bin/sh", ["/bin/sh", project.launcher, *arguments])
