"""Starting the servers of the last life again. They are not supervised: each is as if started by hand."""

from __future__ import annotations

import os
import pwd
import stat
import subprocess
import time
from typing import TYPE_CHECKING, Any

from relight.state import environment, events, files
from relight.state.env_file import read_env_file
from relight.state.errors import RelightError, explain
from relight.supervisor.host import activity, membership, proc, spawn
from relight.supervisor.life import unmanaged
from relight.supervisor.life.by_hand import advice, recipe, returns, tmux
from relight.supervisor.life.by_hand.typed import SHELLS

if TYPE_CHECKING:
    from collections.abc import Mapping

    from relight.state.project import Project
    from relight.supervisor.life.by_hand.shapes import Recipe, Return, Sighting
    from relight.supervisor.shapes import Life

_PATIENCE, _PATIENCE_FOR_DAEMON = 10.0, 60.0
_AFTER_EXIT = 3.0  # for a daemon to listen, once its command has returned
_SECOND_TRY = 2.0


def bring_back(project: Project, life: Life) -> None:
    """One at a time and in their first order, since an application may need its database to start."""
    listed = returns.of_life(project, life)
    if not listed:
        return
    membership.wear_limit(None)
    returns.save(project, life, listed)
    for is_last_try in (False, True):
        for item in [item for item in listed if item["outcome"] == "due"]:
            _attempt(project, life, item)
            if item["outcome"] == "failed" and not is_last_try:
                item["outcome"] = "due"  # What it needs may come after it.
            returns.save(project, life, listed)
            if item["outcome"] in ("failed", "held"):
                events.record(project, events.event("trouble", advice.on_return(project, item)))
        if not is_last_try and any(item["outcome"] == "due" for item in listed):
            time.sleep(_SECOND_TRY)


def _attempt(project: Project, life: Life, item: Return) -> None:
    server = item["server"]
    if taken := [address for address in server["listens"] if address in activity.Listeners().addresses()]:
        item["outcome"], item["detail"] = "present", advice.place(taken)
    elif lost := advice.lost_data(project, server):
        item["outcome"], item["detail"] = "held", ", ".join(lost)
    else:
        server["came_back"] = True
        start(project, life, item, {})


def start(project: Project, life: Life, item: Return, secrets: Mapping[str, str]) -> None:
    """Start the server, wait until it listens, and leave the outcome in `item`."""
    try:
        _start(project, life, item, secrets)
    except (OSError, RelightError) as error:
        item["outcome"], item["detail"] = "failed", explain(error)


def _start(project: Project, life: Life, item: Return, secrets: Mapping[str, str]) -> None:
    server, made = item["server"], item["server"]["recipe"]
    cwd, argv = project.path(made["cwd"]), recipe.command_of(project, made)
    variables = environment.restore(made["environment"], project.root)
    env = _environment(project, made, {**os.environ, **secrets}) | variables | {"PWD": cwd}
    missing = [name for name in made["environment"]["secrets"] if name not in env]
    _prepare(server, cwd, argv)
    search_path = env.get("PATH", spawn.DEFAULT_PATH)
    if not spawn.find_program(argv[0], f"{search_path}:{spawn.DEFAULT_PATH}", cwd):
        raise RelightError(f"the program {argv[0]} is not there")
    argv, identity = _as_user(made["user"], argv, env)
    if "tmux" in made and not identity and (program := spawn.find_program("tmux", search_path, cwd)):
        os.makedirs(os.path.dirname(made["tmux"]["socket"]), 0o700, exist_ok=True)
        argv = tmux.inside(made["tmux"], program, argv, cwd, variables)
    began = activity.ticks_now()
    output, item["log"] = _open_output(project, server)
    try:
        child = subprocess.Popen(
            argv,
            executable=spawn.find_program(argv[0], f"{search_path}:{spawn.DEFAULT_PATH}", cwd),
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            **identity,
        )
    finally:
        os.close(output)
    top = _await_listener(child, server, began)
    item["outcome"], item["detail"] = "back" if top else "slow", ", ".join(missing)
    top = top or (proc.look(child.pid) if child.poll() is None else None)
    if top is None:
        code = child.wait()
        item["outcome"] = "failed"
        item["detail"] = f"it exited with code {code}" if code else "it did not begin to listen"
        item["detail"] += f", and ran without the secrets {', '.join(missing)}" if missing else ""
        return
    again = server.copy()
    again["pid"], again["ticks"], again["is_provisional"] = top.pid, top.ticks, False
    again["command"] = recipe.command_of(project, made)
    unmanaged.Tracker(project, life).put(again)
    item["server"] = again


def _environment(project: Project, made: Recipe, present: Mapping[str, str]) -> dict[str, str]:
    """Secrets come from this life's environment, or from the files that the agent had sourced."""
    at_hand = (*environment.OF_THIS_LIFE, *made["environment"]["secrets"])
    env = {name: present[name] for name in at_hand if name in present}
    for path in filter(os.path.isfile, map(project.path, made["env_files"])):
        env |= read_env_file(path, env)
    return env


def _prepare(server: Sighting, cwd: str, argv: list[str]) -> None:
    """Clear what the dead process left in its own way, and make the folders that were still empty."""
    for path, has_content in server["data"].items():
        if not has_content and not os.path.splitext(path)[1]:
            os.makedirs(path, exist_ok=True)
    if not os.path.isdir(cwd):
        raise RelightError(f"its folder {cwd} is not there")
    for path in server["listens"]:
        if os.path.exists(path) and stat.S_ISSOCK(os.lstat(path).st_mode):
            files.remove(path)
    for path in (os.path.join(cwd, word.rpartition("=")[2]) for word in argv if word.endswith(".pid")):
        # In this life that number may be another process's.
        if os.path.isfile(path) and proc.read(path).strip() == b"%d" % server["pid"]:
            files.remove(path)


def _as_user(user: str, argv: list[str], env: dict[str, str]) -> tuple[list[str], dict[str, Any]]:
    """The command, and Popen's arguments, that run it as this user."""
    if not user or user == activity.own_user():
        return argv, {}
    if os.geteuid() != 0:
        return ["sudo", "-n", "-u", user, *argv], {}
    try:
        account = pwd.getpwnam(user)
    except KeyError:
        raise RelightError(f"there is no user {user}") from None
    env |= {"HOME": account.pw_dir, "USER": user, "LOGNAME": user}
    groups = os.getgrouplist(user, account.pw_gid)
    return argv, {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": groups}


def _open_output(project: Project, server: Sighting) -> tuple[int, str]:
    """The file that it printed to before, which is where the agent will look."""
    path = project.path(server["recipe"]["output"])
    if server["recipe"]["output"] and os.path.isdir(os.path.dirname(path)):
        try:
            return os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK, 0o666), path
        except OSError:
            pass
    path = os.path.join(project.make_local(), f"by-hand-{server['name']}.log")
    return os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), path


def _await_listener(child: subprocess.Popen[bytes], server: Sighting, began: int) -> proc.Process | None:
    """The top of the new tree, once it listens and a daemon's command has returned."""
    is_daemon, in_tmux = server["recipe"]["daemon"], "tmux" in server["recipe"]
    deadline = time.monotonic() + (_PATIENCE_FOR_DAEMON if is_daemon else _PATIENCE)
    while True:
        code = child.poll()
        if code is not None and not in_tmux:
            deadline = min(deadline, time.monotonic() + (0 if code else _AFTER_EXIT))
        is_over = time.monotonic() >= deadline
        top = _listener(child.pid, server, began) if code is not None or not is_daemon or is_over else None
        if top or is_over:
            return top
        time.sleep(0.03)


def _listener(child: int, server: Sighting, began: int) -> proc.Process | None:
    listeners = activity.Listeners()
    new = {one.pid: one for one in map(proc.look, proc.pids()) if one and one.ticks >= began}
    new.pop(os.getpid(), None)
    for process in new.values():
        addresses, chain = listeners.of([process.pid]), [process]
        while chain[-1].parent in new:
            chain.append(new[chain[-1].parent])
        # A server may have asked for any free port.
        if addresses and (chain[-1].pid == child or set(addresses) & set(server["listens"])):
            programs = [one for one in chain if not _only_carries(one)]
            return programs[-1] if programs else process
    return None


def _only_carries(process: proc.Process) -> bool:
    program = os.path.basename("".join(proc.command_line(process.pid)[:1]))  # A script has its own name.
    return program in SHELLS or process.name in (*SHELLS, "sudo", "tmux: server")
