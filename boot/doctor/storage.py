"""Will the project's storage survive, and what can it do? Abilities are tried, not looked up."""

from __future__ import annotations

import os
import select
import shutil
import statistics
import tempfile
from collections.abc import Callable, Iterator

from relight.state import far, files, locks
from relight.state.errors import explain
from relight.state.project import Project, local_base
from relight.supervisor.host import linux, mounts
from relight.supervisor.life import lives

Findings = Iterator[tuple[str, str, str]]

_LITTLE_ROOM = 50 << 20
_LATENCY_SAMPLES = 5
_NOTICEABLE_TRIP, _SLOW_TRIP = 0.002, 0.05
# As bench/mounts.py counts them.
_TRIPS_OF_A_TOOL_CALL, _TRIPS_OF_A_FIRST_CONTEXT = 60, 400
_MOVE = "move the project to the mount that your platform keeps (a volume, or a bound folder)"
_OBJECT_STORES = ("rclone", "s3", "gcsfuse", "blobfuse", "goofys")


def survival(project: Project) -> Findings:
    point, kind = mounts.mount_of(project.root)
    where = f"the project is on {point} ({kind or 'unknown kind'})"
    reboots = len({life["boot_id"] for life in lives.history(project, 100) if life["boot_id"]}) - 1
    scratch = next((folder for folder in mounts.SCRATCH if mounts.is_inside(project.root, folder)), None)
    if kind in mounts.IN_MEMORY:
        yield "warn", f"{where}, which is memory: it will not survive a restart", _MOVE
    elif scratch and mounts.is_inside(scratch, point):
        yield "warn", f"the project is under {scratch}, which often does not survive a restart", _MOVE
    elif reboots > 0:
        yield "ok", f"{where}, and has been seen under {reboots + 1} boot ids", ""
    elif point == "/" and kind in ("overlay", "fuse.fuse-overlayfs", "rootfs"):
        yield "warn", f"{where}, a container's own layer: it will not survive a new container", _MOVE
    elif point == "/":
        yield "ok", f"{where}; it survives only if your platform keeps the root disk", ""
    else:
        yield "ok", f"{where}, a mount of its own", ""
    if any(store in kind for store in _OBJECT_STORES):
        text = "this mount may confirm a write before it is stored, so a hard stop can lose the last seconds"
        yield (
            "warn",
            text,
            "prefer a disk or a network file system; else shorten the mount's write-back delay",
        )


def abilities(project: Project) -> Findings:
    home = project.state_dir if os.path.isdir(project.state_dir) else project.root
    try:
        with tempfile.TemporaryDirectory(prefix=".doctor-", dir=home, ignore_cleanup_errors=True) as folder:
            path = os.path.join(folder, "probe")
            for content in (b"old\n", b"new\n"):
                files.write_atomic(path, content)
            if files.read_bytes(path) != b"new\n":
                yield "fail", "a file that was just replaced reads back wrong", _MOVE
            able = {name: _succeeds(probe, path) for name, (probe, _, _) in _PROBES.items()}
    except OSError as error:
        error.filename, error.filename2 = home, None
        yield "fail", f"cannot save files: {explain(error)}", "free some space, or mount it writable"
        return
    yield "ok", "it supports " + ", ".join(["atomic writes", *(name for name in able if able[name])]), ""
    for name, (_, consequence, fix) in _PROBES.items():
        if not able[name]:
            yield "warn" if fix else "ok", f"no {name}: {consequence}", fix
    yield from _room(project.root, "the mount")


def speed(project: Project) -> Findings:
    trip = statistics.median(far.latency(project.root) for _ in range(_LATENCY_SAMPLES))
    if trip < _NOTICEABLE_TRIP:
        yield "ok", "a round trip to the mount takes under 2 ms, which a hook hardly notices", ""
        return
    text = (
        f"a round trip to the mount takes {trip * 1000:.0f} ms: hooks add about "
        f"{trip * _TRIPS_OF_A_TOOL_CALL:.1f} s to a tool call, "
        f"and the first context after a restart takes about {trip * _TRIPS_OF_A_FIRST_CONTEXT:.0f} s"
    )
    if trip < _SLOW_TRIP:
        yield "ok", text, ""
    else:
        yield "warn", text, "let the mount cache names and attributes for longer, or use a nearer one"


def local(project: Project) -> Findings:
    base = os.path.dirname(local_base())
    with tempfile.TemporaryDirectory(prefix="relight-doctor-", dir=base) as folder:
        path = os.path.join(folder, "probe")
        files.write_atomic(path, b"\n", durable=False)
        if _succeeds(_locks, path):
            yield "ok", f"locks and caches go to {base}", ""
        else:
            yield "fail", f"{base} has no file locks, which keep services single", f"mount a tmpfs on {base}"
    programs = os.path.dirname(local_base(executable=True))
    if os.statvfs(programs).f_flag & getattr(os, "ST_NOEXEC", 0):
        text = "all local storage is noexec, so the launcher cannot load its compiled libraries"
        yield "warn", text, f"mount {programs} with exec, or install relight in the sandbox's image"
    yield from _room(base, base)


def _room(path: str, title: str) -> Findings:
    usage = shutil.disk_usage(path)
    if usage.total and usage.free < _LITTLE_ROOM:
        yield "warn", f"{title} has only {usage.free / (1 << 20):.1f} MB free", "free some space"


def _succeeds(probe: Callable[[str], bool], path: str) -> bool:
    try:
        return probe(path)
    except OSError:
        return False


def _appends(path: str) -> bool:
    with open(path, "ab") as file:
        file.write(b"more\n")
    return files.read_bytes(path) == b"new\nmore\n"


def _locks(path: str) -> bool:
    fd = locks.hold(path + ".lock")
    try:
        return locks.is_held(path + ".lock") is True
    finally:
        if fd is not None:
            os.close(fd)


def _events(path: str) -> bool:
    hint = linux.ChangeHint()
    if hint.fd < 0:
        return False
    try:
        hint.arm(os.path.dirname(path))
        files.write_atomic(path + ".new", b"\n", durable=False)
        return bool(select.select([hint.fd], [], [], 0.2)[0]) and mounts.has_events(path)
    finally:
        os.close(hint.fd)


def _programs(path: str) -> bool:
    os.chmod(path, 0o700)
    return os.access(path, os.X_OK)


#: Ability -> how it is tried, what its lack means, and the fix where one is needed.
_PROBES = {
    "appends": (
        _appends,
        "logs go to local storage, and are lost with the sandbox",
        "turn on the mount's write cache (rclone: --vfs-cache-mode writes)",
    ),
    "locks": (
        _locks,
        "another sandbox is told only by its heartbeat, and two may edit the notebook at once",
        "use one sandbox at a time on this mount, or mount it with locks",
    ),
    "change events": (_events, "edits are noticed at the next heartbeat", ""),
    "programs": (_programs, "start scripts as `sh FILE`, and keep virtualenvs elsewhere", ""),
}
