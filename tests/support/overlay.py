"""One life of a sandbox whose restart wipes everything but the mount: installs, /etc and $HOME too.

The root is an overlay of the machine's own, kept in memory. It needs root, and imports no pytest, so
that the benchmarks can use it.
"""

import os
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

MOUNT = "/mnt/work"
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_PASSED_ON = ("PIP_", "UV_", "NPM_CONFIG_", "npm_config_", "NODE_EXTRA", "SSL_CERT", "REQUESTS_CA_BUNDLE")

# The image is prepared before PID 1 starts, as a real one is.
_PREPARE = """
scratch=$1 work=$2 disk=$3 image=$4 python=$5; shift 5
mount -t tmpfs tmpfs "$scratch"; disk=${disk:-$scratch}
mkdir -p "$disk/upper" "$disk/busy" "$scratch/root"; cd "$scratch"
# What the machine's other programs write there would show through, and look like the agent's work.
[ -d "$disk/upper/var/tmp" ] || mkdir -p -m 1777 "$disk/upper/var/tmp"
(cd "$disk/upper" && "$python" -ISc 'import os; os.setxattr("var/tmp", "trusted.overlay.opaque", b"y")')
mount -t overlay overlay -o "lowerdir=/,upperdir=$disk/upper,workdir=$disk/busy" root
mount --rbind /dev root/dev; mount --rbind /sys root/sys
for folder in tmp run dev/shm mnt; do mount -t tmpfs tmpfs root/$folder; done
mkdir root/mnt/work root/mnt/old root/run/lock; mount --bind "$work" root/mnt/work
cat /proc/sys/kernel/random/uuid > root/run/boot_id
# Apart from the machine's processes and ports, or a package's script could stop its servers.
unshare --pid --net --ipc --fork --kill-child --mount-proc=root/proc chroot root sh -ec "$image"; sleep 0.05
exec "$@"
"""
_ENTER = """
mount -t proc proc root/proc; mount --bind root/run/boot_id root/proc/sys/kernel/random/boot_id
cd root; pivot_root . mnt/old; cd /; umount -l /mnt/old; rmdir /mnt/old
exec "$@"
"""
_INIT = """
import fcntl, os, signal, socket, struct
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH14x", b"lo", 0x41))
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
print("ready", flush=True)
while True:
    signal.pause()
"""


def is_possible():
    return os.geteuid() == 0 and "overlay" in Path("/proc/filesystems").read_text()


class Overlay:
    """`with Overlay(folder) as life: life.sh("apt-get install -y jq")`. The folder is at /mnt/work inside.

    It has only a loopback of its own; a single command can be `online`, in the machine's network. `image`
    is shell that changes the image before the life begins. With a folder as `disk`, the root survives there.
    """

    def __init__(self, folder, *, image=":", disk="", env=None):
        self._scratch = tempfile.mkdtemp(prefix=f"overlay-{uuid.uuid4().hex[:8]}-")
        self._is_killed = False
        #: Who runs the commands from now on.
        self.user = "root"
        self._namespaces = ["--pid", "--mount", "--uts", "--ipc"]
        passed = {name: value for name, value in os.environ.items() if name.startswith(_PASSED_ON)}
        self.env = {**passed, "PATH": PATH, "HOME": "/root", "USER": "root", "LANG": "C.UTF-8", **(env or {})}
        python = (
            "/usr/bin/python3" if os.path.exists("/usr/bin/python3") else os.path.realpath(sys.executable)
        )
        init = [python, "-ISc", _INIT]
        enter = ["unshare", *self._namespaces, "--net", "--fork", "--kill-child", "sh", "-ec", _ENTER, "sh"]
        prepare = ["unshare", "--mount", "sh", "-ec", _PREPARE, "sh", self._scratch, folder, disk, image]
        self._outer = subprocess.Popen(
            [*map(str, prepare), python, *enter, *init],
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
        )
        if b"ready\n" not in iter(self._outer.stdout.readline, b""):
            raise RuntimeError("the overlay root did not start")
        self.init = int(Path(f"/proc/{self._outer.pid}/task/{self._outer.pid}/children").read_text())

    def inside(self, command, *, online=False):
        """The command line that runs `command` in this life, on the mount; give it `env`."""
        assert not self._is_killed, "this life is over"  # Its PID may be another process's by now.
        namespaces = self._namespaces if online else [*self._namespaces, "--net"]
        if self.user != "root":
            command = ["runuser", "-u", self.user, "--", *command]
        return ["nsenter", "--target", str(self.init), *namespaces, "env", "-C", MOUNT, *map(str, command)]

    def sh(self, line, *, code=0, stdin="", timeout=300):
        """Run a shell line on the mount, and assert its exit code unless `code` is None."""
        result = subprocess.run(
            self.inside(["bash", "-c", line]),
            env=self.env,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
        )
        assert code in (None, result.returncode), f"{result.returncode}\n{result.stdout}{result.stderr}"
        return result

    def kill(self):
        if self._is_killed:
            return
        self._is_killed = True
        self._outer.kill()
        self._outer.wait()
        self._outer.stdout.close()
        while os.path.exists(f"/proc/{self.init}/ns/pid"):
            time.sleep(0.01)
        os.rmdir(self._scratch)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
