"""Lives on another kernel: gVisor's, and a real one in QEMU. Each is driven as a Sandbox is."""

import json
import shutil
import subprocess
import uuid
from types import SimpleNamespace

from filelock import FileLock

from support import BARE_PATH, REPO, need_programs, need_root
from support.rootfs import debian_rootfs

# Inside: runs each line's command in the project, and answers with one line.
_AGENT = f"""
import json, subprocess, sys
print("ready", flush=True)
for line in sys.stdin:
    env = dict(PATH="{BARE_PATH}", HOME="/tmp")
    done = subprocess.run(json.loads(line), cwd="/mnt", env=env, input="", capture_output=True, text=True)
    print(json.dumps(dict(returncode=done.returncode, stdout=done.stdout, stderr=done.stderr)), flush=True)
"""
_LIST = 'for file in /proc/[0-9]*/cmdline; do tr "\\0\\n" "  " <$file; echo; done'
_MODULES = (
    "virtio_ring virtio virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci "
    "netfs fscache 9pnet 9pnet_virtio 9p"
)
_BUILD = f"""
apt-get download -qq "$(apt-cache depends linux-image-amd64 | awk '/Depends: linux-image/{{print $2}}')"
dpkg-deb -x linux-image-*.deb package
mkdir -p initial/bin initial/host initial/lib
cp "$(command -v busybox)" initial/bin
for module in {_MODULES}; do find package -name $module.ko -exec cp {{}} initial/lib ';'; done
mv package/boot/vmlinuz-* kernel
rm -r package linux-image-*.deb
"""
_INIT = f"""#!/bin/busybox sh
/bin/busybox --install -s /bin
for module in {_MODULES}; do insmod /lib/$module.ko; done
mount -t 9p -o trans=virtio,ro,cache=loose,msize=512000 root /host
mount -t 9p -o trans=virtio,msize=512000 project /host/mnt
mount -t proc proc /host/proc; mount -t devtmpfs dev /host/dev; mount -t tmpfs tmpfs /host/tmp
ip link set lo up
exec 3<>/host/dev/ttyS1
stty raw -echo <&3
chroot /host /usr/bin/python3 -c "$(cat /agent)" <&3 >&3
"""


class _Machine:
    def __init__(self, box, command):
        self._process = box.start(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd="/")
        assert self._process.stdout.readline() == "ready\n"

    def run(self, command, *, code=0):
        print(json.dumps(command), file=self._process.stdin, flush=True)
        result = SimpleNamespace(**json.loads(self._process.stdout.readline()))
        assert "Traceback" not in result.stderr and code in (None, result.returncode), result
        return result

    def __call__(self, *arguments, **options):
        return self.run(["sh", "/mnt/.relight/relight", *arguments], **options)

    def json(self, *arguments, code=None):
        return json.loads(self(*arguments, "--json", code=code).stdout)

    def command_lines(self):
        return self.run(["sh", "-c", _LIST], code=None).stdout.splitlines()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self._process:
            self._process.kill()


class GVisor(_Machine):
    """The host's programs, read-only, with the project at /mnt and an empty /tmp."""

    def __init__(self, box):
        need_root()
        need_programs("runsc")
        self._name = uuid.uuid4().hex
        bundle = box.home / self._name
        (bundle / "root").mkdir(parents=True)
        mounts = [
            {"destination": path, "type": "bind", "source": path, "options": ["rbind", "ro"]}
            for path in ("/usr", "/bin", "/lib", "/lib64", "/etc")
        ]
        mounts += [
            {"destination": "/mnt", "type": "bind", "source": str(box.root), "options": ["rbind", "rw"]},
            {"destination": "/tmp", "type": "tmpfs", "source": "tmpfs"},
        ]
        process = {"args": ["/usr/bin/python3", "-c", _AGENT], "cwd": "/", "user": {"uid": 0, "gid": 0}}
        config = {"ociVersion": "1.0.0", "root": {"path": "root"}, "process": process, "mounts": mounts}
        (bundle / "config.json").write_text(json.dumps(config))
        self._runsc = ["runsc", f"--root={bundle}/state", "--network=none", "--ignore-cgroups"]
        super().__init__(box, [*self._runsc, "run", f"--bundle={bundle}", self._name])

    def __exit__(self, *_):
        subprocess.run([*self._runsc, "delete", "--force", self._name], capture_output=True)
        super().__exit__()


class Qemu(_Machine):
    """Debian's kernel, emulated, with the project on 9p. Leaving the block pulls the plug."""

    def __init__(self, box):
        need_programs("qemu-system-x86_64", "busybox", "apt-get")
        root, built = debian_rootfs(), _kernel()
        initial = shutil.copytree(built / "initial", box.home / uuid.uuid4().hex)
        (initial / "agent").write_text(_AGENT)
        (initial / "init").write_text(_INIT)
        (initial / "init").chmod(0o755)
        box.run(["sh", "-c", "find . | busybox cpio -o -H newc > ../initrd"], cwd=initial)
        qemu = ["qemu-system-x86_64", "-m", "768", "-nodefaults", "-display", "none", "-no-reboot"]
        qemu += ["-kernel", built / "kernel", "-initrd", box.home / "initrd"]
        qemu += ["-append", "console=ttyS0 quiet panic=-1", "-serial", f"file:{box.home}/console"]
        qemu += ["-serial", "stdio", "-smp", "2"]
        qemu += ["-virtfs", f"local,path={root},mount_tag=root,security_model=none,readonly=on"]
        qemu += ["-virtfs", f"local,path={box.root},mount_tag=project,security_model=none"]
        super().__init__(box, qemu)


def _kernel():
    """The kernel and the modules for 9p, unpacked once into .cache/."""
    built = REPO / ".cache/kernel"
    with FileLock(REPO / ".cache/kernel.lock"):
        if not (built / "kernel").exists():
            shutil.rmtree(built, ignore_errors=True)
            built.mkdir()
            subprocess.run(["sh", "-ec", _BUILD], cwd=built, check=True, timeout=600)
    return built
