"""CPU, memory and listening ports of each unit's whole tree."""

from __future__ import annotations

from typing import TypedDict

import psutil

from relight.supervisor.shapes import Status


class Usage(TypedDict):
    cpu_seconds: float
    memory: int  # resident bytes
    ports: list[int]


def usage(status: Status) -> dict[str, Usage]:
    """Empty for a caller outside the life, to whom its PIDs mean nothing."""
    units = status["services"] | status["steps"] | status["jobs"]
    leaders = {name: unit["pid"] for name, unit in units.items() if unit["pid"]}
    if not status["life"]["here"] or not leaders:
        return {}
    children: dict[int, list[psutil.Process]] = {}
    processes = {}
    for process in psutil.process_iter(["ppid"]):
        processes[process.pid] = process
        children.setdefault(process.info["ppid"], []).append(process)
    ports = _listening()
    found: dict[str, Usage] = {}
    for name, pid in leaders.items():
        tree = [processes[pid]] if pid in processes else []
        total: Usage = {"cpu_seconds": 0.0, "memory": 0, "ports": []}
        for member in tree:
            tree += children.get(member.pid, [])
            try:
                total["cpu_seconds"] += sum(member.cpu_times()[:4])
                total["memory"] += member.memory_info().rss
            except psutil.Error:
                continue
        total["ports"] = sorted({port for member in tree for port in ports.get(member.pid, ())})
        if tree:
            found[name] = total
    return found


def listens(pid: int) -> bool:
    """Whether the process or one below it has a TCP port open."""
    try:
        tree = [pid, *(child.pid for child in psutil.Process(pid).children(recursive=True))]
    except psutil.Error:
        return False
    return not _listening().keys().isdisjoint(tree)


def _listening() -> dict[int | None, list[int]]:
    ports: dict[int | None, list[int]] = {}
    try:
        for connection in psutil.net_connections("tcp"):
            if connection.status == psutil.CONN_LISTEN and connection.laddr:
                ports.setdefault(connection.pid, []).append(connection.laddr.port)
    except (psutil.Error, OSError):
        pass
    return ports
