"""What tells one life of a sandbox from another."""

from __future__ import annotations

import os

from relight.supervisor.host import proc

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relight.supervisor.shapes import Fingerprint


def read_fingerprint() -> Fingerprint:
    if not proc.HAS_PROC:
        return {"boot_id": _boot_session(), "init_ticks": None, "pid_namespace": None}
    init = proc.look(1)
    return {
        "boot_id": proc.read("/proc/sys/kernel/random/boot_id").decode("ascii", "replace").strip() or None,
        "init_ticks": init.ticks if init else None,
        "pid_namespace": _namespace("pid"),
    }


def network_namespace() -> str | None:
    return _namespace("net")


def differences(earlier: Fingerprint, now: Fingerprint) -> list[str]:
    """The evidence that these are two lives."""
    parts = (
        ("boot_id changed", earlier["boot_id"], now["boot_id"]),
        ("PID 1 started anew", earlier["init_ticks"], now["init_ticks"]),
        ("the PID namespace changed", earlier["pid_namespace"], now["pid_namespace"]),
    )
    return [words for words, old, new in parts if old is not None and new is not None and old != new]


def confinement() -> str | None:
    """The tool that confines the caller to this one command, if one does. RELIGHT_CONFINED overrides."""
    said = os.environ.get("RELIGHT_CONFINED")
    if said:
        return None if said == "0" else "RELIGHT_CONFINED"
    if os.environ.get("CODEX_SANDBOX") or os.environ.get("CODEX_SANDBOX_NETWORK_DISABLED"):
        return "the Codex sandbox"
    if proc.is_foreign():
        return "a PID namespace with no /proc of its own"
    init = proc.command_line(1) if proc.HAS_PROC else []
    program = os.path.basename(init[0]) if init else ""
    if program == "codex-linux-sandbox" or (program == "bwrap" and "--die-with-parent" in init):
        return program
    return None


def _namespace(kind: str) -> str | None:
    # Only root may read PID 1's link, but old gVisor makes up a new /proc/self link for each process.
    of_init = proc.link(f"/proc/1/ns/{kind}") if kind == "pid" else None
    has_steady_links = os.path.exists("/proc/sys/kernel/random/boot_id")
    return of_init or (proc.link(f"/proc/self/ns/{kind}") if has_steady_links else None)


def _boot_session() -> str | None:
    """macOS has no /proc; this value changes with each boot."""
    import ctypes

    try:
        value, size = ctypes.create_string_buffer(64), ctypes.c_size_t(64)
        ctypes.CDLL(None).sysctlbyname(b"kern.bootsessionuuid", value, ctypes.byref(size), None, 0)
    except AttributeError:
        return None
    return value.value.decode() or None
