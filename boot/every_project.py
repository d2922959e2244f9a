"""`--all DIR`: one command in every project under a folder, each in a process of its own."""

from __future__ import annotations

import os
import queue
import subprocess
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from relight.state.errors import BadInput, explain
from relight.state.project import CONFIG_NAME, STATE_NAME
from relight.supervisor.runtime.install import this_relight

DEEPEST = 8
_NOT_SEARCHED = frozenset((".git", STATE_NAME, "node_modules", "__pycache__", ".cache"))
_AT_ONCE = 16
_SECONDS_FOR_A_LISTING = 10.0
_SECONDS_FOR_A_PROJECT = 120.0


class ProjectReply(NamedTuple):
    """`code` is None where the command did not end, or the folder could not be searched."""

    root: str
    code: int | None
    output: str
    complaint: str


def run_everywhere(top: str, *commands: list[str]) -> list[list[ProjectReply]]:
    """The commands' answers, for each project by its path. One without .relight/ is left alone."""
    top = os.path.realpath(top)
    roots, unsearched = _find(top)
    if not roots and not unsearched:
        fix = f"name a folder at most {DEEPEST} levels above one where `relight up` or `run` was used"
        raise BadInput("holds no project", file=top, fix=fix)
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        answers = list(pool.map(lambda root: [_run(root, command) for command in commands], roots))
    answers += [[ProjectReply(folder, None, "", why)] * len(commands) for folder, why in unsearched.items()]
    return sorted(answers, key=lambda each: each[0].root)


def _find(top: str) -> tuple[list[str], dict[str, str]]:
    """The projects, and why a folder could not be searched. Daemon threads list, since a mount may hang."""
    asked: queue.SimpleQueue[str] = queue.SimpleQueue()
    listed: queue.SimpleQueue[tuple[str, tuple[bool, list[str]] | OSError]] = queue.SimpleQueue()

    def work() -> None:
        while folder := asked.get():
            try:
                listed.put((folder, _look_into(folder)))
            except OSError as error:
                listed.put((folder, error))

    for _ in range(_AT_ONCE):
        threading.Thread(target=work, daemon=True).start()
    asked.put(top)
    roots, depths = [], {top: 0}
    unsearched: dict[str, str] = {}
    while depths:
        try:
            folder, found = listed.get(timeout=_SECONDS_FOR_A_LISTING)
        except queue.Empty:
            unsearched |= dict.fromkeys(depths, "does not answer; its mount may hang")
            break
        depth = depths.pop(folder)
        if isinstance(found, OSError):
            if folder == top:
                raise BadInput(f"cannot be searched: {found.strerror}", file=top, fix="name a folder")
            # lost+found and other users' folders are no fault of the mount.
            if not isinstance(found, (PermissionError, FileNotFoundError)):
                unsearched[folder] = explain(found)
            continue
        roots += [folder] if found[0] else []
        for below in found[1] if depth < DEEPEST else ():
            depths[below] = depth + 1
            asked.put(below)
    return roots, unsearched


def _look_into(folder: str) -> tuple[bool, list[str]]:
    """Whether it is a project, and the folders to search next."""
    with os.scandir(folder) as entries:
        is_folder = {entry.name: entry.is_dir(follow_symlinks=False) for entry in entries}
    if "pyvenv.cfg" in is_folder:
        return False, []
    is_project = STATE_NAME in is_folder and (
        CONFIG_NAME in is_folder or os.path.lexists(os.path.join(folder, STATE_NAME, "plan.json"))
    )
    below = [name for name in is_folder if is_folder[name] and name not in _NOT_SEARCHED]
    return is_project, [os.path.join(folder, name) for name in below]


def _run(root: str, arguments: list[str]) -> ProjectReply:
    # Files, not pipes, and no second wait: a process that stands on a hung mount may outlive SIGKILL.
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as complaint:
        child = subprocess.Popen(
            [*this_relight(), "-C", root, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=complaint,
        )
        try:
            child.wait(_SECONDS_FOR_A_PROJECT)
        except subprocess.TimeoutExpired:
            child.kill()
            return ProjectReply(root, None, "", f"gave no answer in {_SECONDS_FOR_A_PROJECT:g} s")
        output.seek(0)
        complaint.seek(0)
        said = [file.read().decode(errors="replace").strip() for file in (output, complaint)]
        return ProjectReply(root, child.returncode, said[0], said[1].removeprefix("relight: "))
