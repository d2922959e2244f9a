"""One look at the sandbox: which trees of processes did this project's agent start?

A tree is the agent's if a command that it typed started it, or if it began in the project. The platform's
processes, the client's own (MCP and language servers) and other projects' are strangers. So are the
processes of units, except for the servers that the agent of an `--agent` job has started.
"""

from __future__ import annotations

import os
import re
import signal
import time

from relight.state import environment, files
from relight.state.project import CONFIG_NAME, find_project, local_base, shell_line
from relight.supervisor.host import activity, membership, mounts, proc
from relight.supervisor.life import identity
from relight.supervisor.life.by_hand import data, recipe, tmux
from relight.supervisor.life.by_hand.calls import witnessed
from relight.supervisor.life.by_hand.typed import NODE_RUNNERS, SHELLS, commands
from relight.supervisor.rules import trees

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Mapping, Sequence

    from relight.state.project import Project
    from relight.supervisor.life.by_hand.shapes import LastLook, ShellCall, Sighting
    from relight.supervisor.shapes import Life, Run

# Patterns over a program's name.
_TOOLS = (
    r"(claude|codex|gemini|opencode|aider|goose|cursor(-agent)?|code(-server)?|n?vim?|emacs|nano|hx|less|man"
    r"|git|relight(-\w+\.py)?|(ssh|gpg)-agent|dbus-daemon)(\.js|\.exe)?"
)
#: In the program text that the launcher gives Python, for every command and hook that runs from the mount.
_LAUNCHED = 'pop("RELIGHT_START")'
_TERMINALS = r"(tmux|screen|SCREEN|sshd).*"
_CARRIERS = "|".join((*SHELLS, "sudo|su|runuser|login|script|nohup|setsid|env|bwrap|unshare|nsenter"))
_TASK_RUNNERS = r"g?make|just|task|run-s|npm-run-all"
_FILTERS = r"head|tail|tee|cat|grep|sed|awk|cut|tr|sort|uniq|wc|jq|.*crashpad.*"
#: These may listen, but run to an end.
_RUNS_OUT = (
    r"(^|[ /])(pytest|unittest|jest|vitest|playwright|tox|nox|timeout|tests?"
    r"|torchrun|deepspeed|spark-submit|papermill|nbconvert|scrapy)( |:|$)"
)

_TOO_YOUNG, _SETTLED = 1.0, 15.0
_TOO_YOUNG_IN_FOREGROUND = 30.0  # Until then it is more likely a build or a test run.
_PLATFORM_START = 5.0
_BUSY_SHARE, _LEAST_SAMPLE = 0.5, 0.25
_ROUNDS_OF_A_BATCH = 3
_LIMIT = 50


class Search:
    def __init__(
        self,
        project: Project,
        life: Life,
        watch: LastLook,
        calls: Sequence[ShellCall],
        callers: Collection[int],
    ) -> None:
        self._project, self._life, self._callers = project, life, callers
        self._typed, self._listeners = recipe.Typed(calls), activity.Listeners()
        self._earlier = {(noted["pid"], noted["ticks"]): noted for noted in watch["noted"]}
        self._strangers, self._demand = set(watch["strangers"]), dict(watch["demand"])
        self._children: dict[int, list[proc.Process]] = {}
        self._found: list[Sighting] = []
        # What was sent to the background may take its time to begin.
        recently = activity.ticks_now() - activity.ticks(_SETTLED)
        self._is_unsettled = any(call["began"] > recently and recipe.may_outlast(call) for call in calls)

    def run(self, managed: Collection[int | None], agents: Mapping[str, Run]) -> LastLook:
        pids, leads = set(proc.pids()), dict.fromkeys(agents, membership.NO_LEADS)
        members = membership.find_members(self._life["id"], leads) if agents else {}
        in_jobs = {member.pid for name in agents for member in members.get(name, ())}
        self._strangers &= pids - in_jobs
        table = {pid: found for pid in pids - self._strangers if (found := proc.look(pid))}
        for process in table.values():
            self._children.setdefault(process.parent, []).append(process)
        pending = [process for process in table.values() if process.parent not in table]
        for process in pending:
            if process.pid not in managed and process.pid not in in_jobs and self._visit(process):
                pending += self._children.get(process.pid, ())
        for name, run in agents.items():
            self._search_job(name, run, members.get(name, []))
        noted = sorted(self._found, key=lambda found: (found["ticks"], found["pid"]))[:_LIMIT]
        _name_apart(noted)
        return {
            "noted": noted,
            "pids": sorted(pids),
            "strangers": sorted(self._strangers),
            "demand": {key: seen for key, seen in self._demand.items() if int(key.split()[0]) in pids},
            "callers": sorted(pids.intersection(self._callers)),
            "due": time.monotonic() if self._is_unsettled else None,
            "is_saved": False,
        }

    def _visit(self, process: proc.Process) -> bool:
        """Note the process if it is the top of one of the agent's trees. Returns whether to look below it."""
        pid = process.pid
        if pid in self._callers:
            return True  # Also if it was noted before its first hook showed it to be the agent's client.
        if self._note_again(process):
            return False
        words = proc.command_line(pid)
        if pid == 1 or not words or _is(_TERMINALS, words[0]) or _is_tool(words):
            return True
        if (
            membership.is_marked(pid)
            or proc.variable(pid, identity.LIFE_VARIABLE)
            or activity.is_elsewhere(pid)
        ):
            self._strangers.update(member.pid for member in self._tree(process))
            return False
        is_script = _is(_CARRIERS, words[0])
        if is_script and not _is_script(process, words):
            return True
        if (is_script or _has_steps(process)) and self._listens(process) and not self._listeners.of([pid]):
            return True  # A server returns without the rest of the script that started it.
        is_script |= bool(_runner(pid)) and not self._listens(process)  # Its steps may yet end in a server.
        if _is(_FILTERS, words[0]) or (words[0] == "sleep" and _is_shell(process.parent)):
            return False
        return self._consider(process, is_script=is_script)

    def _search_job(self, name: str, run: Run, members: list[proc.Process]) -> None:
        """The client and its helpers wear the job's mark too, so a server needs proof of who started it."""
        typed = recipe.Typed(witnessed(self._project, self._life, name))
        pending = [(branch[0], branch[0].pid != run["pid"]) for branch in trees.branches(members)]
        for process, is_orphan in pending:
            words = proc.command_line(process.pid)
            if not words or self._note_again(process):
                continue
            if not self._listens(process):
                self._is_unsettled |= proc.age(process) < _SETTLED
                continue
            if not (_carries(process) or _is(_TERMINALS, words[0]) or _is_tool(words)):
                if activity.reads_from_pipe(process.pid):
                    continue  # An MCP or language server, with all that it has started.
                if self._take_from_job(process, run, typed, is_orphan=is_orphan):
                    continue
            below = self._children.get(process.pid, ())
            pending += [(child, is_orphan and not _is_tool(words)) for child in below]

    def _take_from_job(
        self, process: proc.Process, run: Run, typed: recipe.Typed, *, is_orphan: bool
    ) -> bool:
        shells, above = _ancestry(process)
        parent = proc.look(process.parent)
        # A job's own chain is a shell, the driver and the client. A stop makes orphans of its helpers.
        if run["phase"] == "stopping" or (parent and run["pid"] in (process.pid, parent.pid, parent.parent)):
            return False
        if any(_is_tool(proc.command_line(member.pid)) for member in self._tree(process)):
            return False  # A launcher of the client.
        subject = recipe.Subject(process, self._listens(process))
        if run["agent"] == "loop":
            is_nohup = all(proc.ignores(process.pid, number) for number in (signal.SIGHUP, signal.SIGINT))
            is_agents = is_orphan or (is_nohup and not proc.ignores(run["pid"] or 0, signal.SIGHUP))
        else:
            starters = [subject, *map(recipe.Subject, shells)]
            is_agents = any(_was_typed(typed, one, is_orphan=is_orphan) for one in starters)
            self._is_unsettled |= not is_agents  # Its call may yet end.
        if not is_agents or self._is_in_other_project(subject):
            return False
        is_orphan &= not shells and not (above and _is(_TERMINALS, above.name))
        self._take(subject, self._typed.match(subject, is_orphan=is_orphan), is_orphan=is_orphan)
        return True

    def _note_again(self, process: proc.Process) -> bool:
        earlier = self._earlier.get((process.pid, process.ticks))
        if not earlier or "recipe" not in earlier or earlier.get("is_provisional"):
            return False
        self._note(earlier.copy(), process)
        return True

    def _consider(self, process: proc.Process, *, is_script: bool) -> bool:
        age, listens = proc.age(process), self._listens(process)
        shells, above = _ancestry(process)
        is_orphan = not shells and (above is None or above.pid == 1 or above.pid in self._callers)
        subject = recipe.Subject(process, listens)
        match = self._typed.match(subject, is_orphan=is_orphan)
        typed = match or self._typed_runner(shells)
        if self._is_in_other_project(subject) or not (typed or self._is_agents(subject, shells, above)):
            if age < _TOO_YOUNG or (age < _SETTLED and not listens and self._is_alone()):
                self._is_unsettled |= self._is_alone()  # It may yet listen, or become another program.
            elif not is_script:
                self._strangers.add(process.pid)
            return True
        if age < _TOO_YOUNG_IN_FOREGROUND and _is_in_foreground([process, *shells], typed, above):
            self._is_unsettled = True
            return False
        self._take(subject, match, is_orphan=is_orphan, is_script=is_script)
        return False

    def _typed_runner(self, shells: list[proc.Process]) -> recipe.Match | None:
        runners = (recipe.Subject(one) for one in reversed(shells) if _runner(one.pid))
        return next(filter(None, (self._typed.match(one, is_orphan=False) for one in runners)), None)

    def _take(
        self, subject: recipe.Subject, match: recipe.Match | None, *, is_orphan: bool, is_script: bool = False
    ) -> None:
        process = subject.process
        shells, above = _ancestry(process)
        if match is None and subject.is_retitled and shells:
            match = recipe.Typed([_as_call(shells[0])]).match(subject, is_orphan=False)
        made = recipe.work_out(self._project, subject, match, is_orphan=is_orphan)
        if match is None and (runner := self._typed_runner(shells)):
            made["env_files"] = [self._project.relative(path) for path in runner.command.env_files]
        if above and above.name.startswith("tmux") and (pane := tmux.pane_of(above, [process, *shells][-1])):
            made["tmux"] = pane
        command = recipe.command_of(self._project, made)
        variables = environment.restore(made["environment"], self._project.root)
        own = {name: value for name, value in variables.items() if os.environ.get(name) != value}
        sighting: Sighting = {
            "pid": process.pid,
            "ticks": process.ticks,
            "command": command,
            "cwd": made["cwd"],
            "env": {name: value for name, value in own.items() if name != "PATH"},
            "name": recipe.suggest_name(command if not made["daemon"] else [process.name, *command]),
            "recipe": made,
            "is_provisional": is_script or (proc.age(process) < _TOO_YOUNG and not subject.listens),
        }
        self._note(sighting, process)

    def _is_agents(
        self, subject: recipe.Subject, shells: list[proc.Process], above: proc.Process | None
    ) -> bool:
        """For a process that no known command started."""
        process = subject.process
        if above and above.pid != 1 and not self._is_started_for_agent(process, shells, above):
            return False
        init = proc.look(1)
        is_older = time.time() - proc.age(process) < self._life["started"] - 1
        if is_older and (
            self._life["restart"] or (init and init.session and init.session == process.session)
        ):
            return False  # It was there before the agent, so the platform will start it again.
        if activity.is_system_unit(process.pid):
            return False
        folders = (subject.cwd, subject.folder, subject.env.get("OLDPWD", ""))
        if any(mounts.is_inside(folder, self._project.root) for folder in folders):
            return True
        is_late = init is not None and process.ticks - init.ticks > activity.ticks(_PLATFORM_START)
        return bool(subject.listens) and is_late and self._is_alone()

    def _is_started_for_agent(
        self, process: proc.Process, shells: list[proc.Process], above: proc.Process
    ) -> bool:
        is_at_prompt = any(all(word[:1] == "-" for word in proc.command_line(one.pid)[1:]) for one in shells)
        if is_at_prompt or _is(_TERMINALS, above.name):
            return True
        # A client talks to an MCP server through its input.
        is_talked_to = activity.reads_from_pipe(process.pid)
        if _is_tool(proc.command_line(above.pid)):
            return bool(shells) and not is_talked_to
        return above.pid in self._callers and not is_talked_to

    def _is_in_other_project(self, subject: recipe.Subject) -> bool:
        folder = subject.folder
        while folder not in ("/", self._project.root):
            if os.path.exists(os.path.join(folder, CONFIG_NAME)):
                return find_project(folder).root != self._project.root  # A worktree has that file too.
            folder = os.path.dirname(folder)
        return False

    def _is_alone(self) -> bool:
        """Whether this is a sandbox with a disposable root, and no other project in it."""
        projects = [
            name
            for name in files.list_folder(local_base())
            if os.path.exists(f"{local_base()}/{name}/life.json")
        ]
        return len(projects) == 1 and mounts.mount_of("/")[1] == "overlay"

    def _note(self, sighting: Sighting, process: proc.Process) -> None:
        """Add what may change while it runs."""
        pids = [member.pid for member in self._tree(process)]
        sighting["listens"] = self._listeners.of(pids)
        is_server = bool(sighting["listens"]) and not re.search(_RUNS_OUT, shell_line(sighting["command"]))
        is_server = is_server and not self._works_unasked(pids)
        # One that came back has proved itself, and its busy start must not cost it the next life.
        sighting["is_server"] = is_server and (sighting.get("came_back") or self._mostly_waits(process, pids))
        moved = [path for path in sighting.get("data", ()) if not data.is_wiped(self._project, path)]
        sighting["kept_data"] = sorted({*sighting.get("kept_data", ()), *moved})
        sighting["data"] = data.at_risk(self._project, pids, sighting["recipe"]) if is_server else {}
        self._is_unsettled |= proc.age(process) < _SETTLED
        self._found.append(sighting)

    def _mostly_waits(self, process: proc.Process, pids: list[int]) -> bool:
        """Since it began to listen, so that a slow start does not count against it."""
        now, demand = time.monotonic(), activity.demand(pids)
        since, before = self._demand.setdefault(str(process.pid), [now, demand])
        if now - since < _LEAST_SAMPLE:
            self._is_unsettled = True
            return process.state == "S"
        return demand - before < _BUSY_SHARE * (now - since)

    def _works_unasked(self, pids: list[int]) -> bool:
        """A batch job with a port on the side: at look after look, its main thread has written and naps."""
        holders = [pid for pid in pids if self._listeners.of([pid])]
        if len(holders) != 1:
            return False  # A reloader naps and writes too, but shares its socket with the server.
        key, writes = f"{holders[0]} writes", activity.writes_before_nap(holders[0])
        before, rounds = self._demand.get(key, [writes, 0])
        self._demand[key] = [max(before, writes), rounds + (0 < before < writes)]
        return self._demand[key][1] >= _ROUNDS_OF_A_BATCH

    def _listens(self, process: proc.Process) -> list[str]:
        return self._listeners.of([member.pid for member in self._tree(process)])

    def _tree(self, top: proc.Process) -> list[proc.Process]:
        members = [top]
        for member in members:
            members += self._children.get(member.pid, ())
        return members


def _ancestry(process: proc.Process) -> tuple[list[proc.Process], proc.Process | None]:
    """The shells and task runners directly above it, nearest first, and the process above those."""
    shells: list[proc.Process] = []
    above = proc.look(process.parent)
    while above and above.pid != 1 and _carries(above):
        shells.append(above)
        above = proc.look(above.parent)
    return shells, above


def _carries(process: proc.Process) -> bool:
    return _is(_CARRIERS, "".join(proc.command_line(process.pid)[:1])) or _has_steps(process)


def _runner(pid: int) -> list[str]:
    """Its command, if it is make, npm or the like."""
    words = proc.command_line(pid)
    words = words[0].split() + words[1:] if words else []  # npm's title is one word.
    words = words[1:] if words and _is("node", words[0]) else words
    return words if words and _is(f"{_TASK_RUNNERS}|{NODE_RUNNERS}", words[0]) else []


def _has_steps(process: proc.Process) -> bool:
    """Whether it is a runner that may do more than start one program, and so must not be run again."""
    words = _runner(process.pid)
    children = proc.children(process.pid) if words else None
    if not children or re.search(_RUNS_OUT, shell_line(words)):
        return False  # What `make test` serves is part of the test.
    if _is(_TASK_RUNNERS, words[0]):
        return True
    told = proc.environment(children[0])  # It may have been sent to another package, by a flag.
    folder = os.path.dirname(told.get("npm_package_json", "")) or proc.working_directory(process.pid) or "/"
    line = shell_line(["npm", told["npm_lifecycle_event"]] if "npm_lifecycle_event" in told else words)
    steps = commands(line, folder, {})[1:]
    return len(steps) > 1 or any(_is(_TASK_RUNNERS, step.words[0]) for step in steps)


def _was_typed(typed: recipe.Typed, subject: recipe.Subject, *, is_orphan: bool) -> bool:
    match = typed.match(subject, is_orphan=is_orphan) if subject.words else None
    title = " ".join(subject.words).split()
    # Any npm command fits npm's title, and a client starts helpers through npx.
    return match is not None and (title[0] != "npm" or title[-1] in match.command.words)


def _as_call(shell: proc.Process) -> ShellCall:
    line, cwd = shell_line(proc.command_line(shell.pid)), recipe.Subject(shell).folder
    return {"line": line, "cwd": cwd, "began": shell.ticks, "ended": None, "in_background": True}


def _is_script(shell: proc.Process, words: list[str]) -> bool:
    """Whether the shell is itself the program: a script, or a loop that was sent to the background."""
    if os.path.basename(words[0]) not in SHELLS or "-i" in words or activity.is_mere_fork(shell.pid):
        return False
    if _is_one_liner(words):
        return re.match(r"\s*(while|until|for) ", words[-1]) is not None and _is_detached(shell)
    return any(not word.startswith("-") for word in words[1:])


def _is_in_foreground(
    chain: list[proc.Process], match: recipe.Match | None, above: proc.Process | None
) -> bool:
    """`chain` is the process, and the shells above it."""
    if any(map(_is_detached, chain)) or (above and _is(_TERMINALS, above.name)):
        return False
    if match:
        return match.call["ended"] is None and not match.call["in_background"]
    return _is_one_liner(proc.command_line(chain[0].parent))


def _is_detached(process: proc.Process) -> bool:
    return process.parent == 1 or activity.ignores_terminal(process.pid)


def _is_shell(pid: int) -> bool:
    return os.path.basename("".join(proc.command_line(pid)[:1])) in SHELLS


def _is_one_liner(words: list[str]) -> bool:
    has_flag = any(re.fullmatch(r"-[a-z]*c", word) for word in words[1:])
    return has_flag and os.path.basename(words[0]) in SHELLS


def _is_tool(command: list[str]) -> bool:
    if _LAUNCHED in "".join(command[2:3]):
        return True
    words = [word for word in command[:4] if not word.startswith("-")]
    is_interpreted = bool(words) and _is(r"node|bun|python[\d.]*|sh", words[0])
    return any(_is(_TOOLS, word) for word in words[: 2 if is_interpreted else 1])


def _is(names: str, program: str) -> bool:
    return re.fullmatch(names, os.path.basename(program).lstrip("-")) is not None


def _name_apart(noted: list[Sighting]) -> None:
    taken: set[str] = set()
    for sighting in noted:
        stem, number = sighting["name"], 1
        while sighting["name"] in taken:
            number += 1
            sighting["name"] = f"{stem}-{number}"
        taken.add(sighting["name"])
