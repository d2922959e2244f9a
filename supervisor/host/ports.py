"""Whether something listens on a local port, and who. A stranger is named and left alone."""

from __future__ import annotations

import _socket  # the socket module would add half a megabyte to every supervisor
import re

from relight.state.project import shell_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.state.shapes import Spec


def is_open(port: int) -> bool:
    for family, host in ((_socket.AF_INET, "127.0.0.1"), (_socket.AF_INET6, "::1")):
        try:
            connection = _socket.socket(family)
        except OSError:
            continue
        try:
            connection.settimeout(0.05)
            connection.connect((host, port))
            # With nobody listening, a port in the ephemeral range can connect to itself.
            if connection.getsockname()[1] != port:
                return True
        except OSError:
            continue
        finally:
            connection.close()
    return False


def declared_port(spec: Spec) -> int | None:
    """The port that the service says it will open."""
    ready = spec.get("ready", {})
    local = (
        re.match(r"(?i)https?://(?:localhost|127\.0\.0\.1|\[::1\]):(\d+)", ready["http"])
        if "http" in ready
        else None
    )
    return int(local[1]) if local else ready.get("port") or spec.get("health", {}).get("port")


def holder(port: int) -> int | None:
    try:
        import psutil

        connections = psutil.net_connections("tcp")
    except Exception:  # psutil may be out of reach with its mount, or be denied
        return None
    return next(
        (c.pid for c in connections if c.status == "LISTEN" and c.laddr and c.laddr.port == port), None
    )


def describe_taken(port: int, pid: int | None) -> str:
    from relight.state.redact import redact
    from relight.supervisor.host import proc

    who = f"PID {pid} ({redact(shell_line(proc.command_line(pid)))[:120]})" if pid else "another process"
    return f"port {port} is held by {who}, which was left alone"


def explain_crash(spec: Spec, output: bytes) -> str | None:
    """For a service that declared no port and died of one: find it among the numbers in sight."""
    if b"already in use" not in output.lower() and b"EADDRINUSE" not in output:
        return None
    in_sight = (
        f"{shell_line(spec['command'])} {spec.get('env', '')} {output[-300:].decode('ascii', 'replace')}"
    )
    for number in dict.fromkeys(re.findall(r"(?<![\d.])\d{2,5}(?![\d.])", in_sight)):
        if int(number) < 65536 and (pid := holder(int(number))):
            return describe_taken(int(number), pid)
    return None
