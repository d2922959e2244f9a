"""One life of a real sandbox: new PID, mount and network namespaces, another boot_id, an empty /tmp."""

import json
import os
import subprocess
import sys
import uuid

import psutil

from support import (
    BARE_PATH,
    REPO,
    command_line,
    is_running,
    need_confinement,
    need_programs,
    unavailable,
    wait_for,
)

_SETUP = """
mount --bind "$1" "$2"
[ -z "$3" ] || mount --bind "$3" /proc/sys/kernel/random/boot_id
eval "$4"
cd /
echo ready
while :; do sleep 3600 & wait; done
"""
_LOOPBACK_UP = (
    "import fcntl, socket, struct;fcntl.ioctl(socket.socket(), 0x8914, struct.pack('16sH14x', b'lo', 0x41))"
)


class Sandbox:
    """`with Sandbox(box) as life: life("boot")`. Leaving the block kills all inside, as a restart does.

    The project is at `mount`. relight is not installed unless `installed` is true. `boot_id` is "new",
    "same" (a container restart) or "unreadable". `setup` is more shell, run before the life begins.
    """

    def __init__(self, box, *, mount="/mnt", boot_id="new", keep_tmp=False, installed=False, setup=""):
        need_programs("nsenter")
        if REPO.is_relative_to(mount):
            unavailable(f"needs a checkout outside {mount}, where the sandbox has its project")
        self.box, self.mount = box, mount
        self._as_user = [] if os.geteuid() == 0 else ["--user", "--map-root-user"]
        namespaces = ["unshare", *self._as_user, "--pid", "--mount", "--net", "--fork", "--mount-proc"]
        need_confinement(*namespaces)
        self.boot_id = str(uuid.uuid4()) if boot_id == "new" else ""
        id_file = box.home / f"boot-{uuid.uuid4().hex}"
        id_file.write_text(self.boot_id)
        steps = [f'{sys.executable} -c "{_LOOPBACK_UP}"', setup or ":"]
        if not installed:
            steps.append(f"mount -t tmpfs tmpfs '{REPO}'")
        if not keep_tmp:
            # The checkout may itself lie under /tmp; a descriptor reaches it behind the new mount.
            steps += [f"exec 8<'{REPO}'", "mount -t tmpfs tmpfs /tmp", f"mkdir -p '{REPO}'"]
            steps.append(f"mount --no-canonicalize --bind /proc/1/fd/8 '{REPO}'")
        steps.append("mkdir -p /tmp/home")
        arguments = [box.root, mount, "" if boot_id == "same" else id_file, "\n".join(steps)]
        self._outer = box.start(
            [*namespaces, "--kill-child", "sh", "-ec", _SETUP, "sh", *arguments],
            stdout=subprocess.PIPE,
            cwd="/",
        )
        assert self._outer.stdout.readline() == b"ready\n"
        self.init = psutil.Process(self._outer.pid).children()[0]
        self.env = {"PATH": box.env["PATH"] if installed else BARE_PATH, "HOME": "/tmp/home"}
        self.relight = ["relight"] if installed else ["sh", f"{mount}/.relight/relight"]

    def inside(self, command, cwd=None):
        """The command line that runs `command` in this life."""
        as_user = ["--user", "--preserve-credentials"] if self._as_user else []
        enter = ["nsenter", "--target", self.init.pid, *as_user, "--mount", "--pid", "--net"]
        return [*enter, "env", "-C", cwd or self.mount, *command]

    def run(self, command, *, cwd=None, env=None, **options):
        return self.box.run(self.inside(command, cwd), env=self.env | (env or {}), cwd="/", **options)

    def __call__(self, *arguments, **options):
        return self.run([*self.relight, *arguments], **options)

    def json(self, *arguments, code=None, **options):
        return json.loads(self(*arguments, "--json", code=code, **options).stdout)

    def command_lines(self):
        """Of every process that has been left running in this life."""
        return [" ".join(words) for words in map(command_line, self.init.children(recursive=True)) if words]

    def kill(self):
        self._outer.kill()
        self._outer.wait()
        self._outer.stdout.close()
        wait_for(lambda: not is_running(self.init.pid))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
