"""Where installs and settings go, and what is not worth keeping. `~` stands for any home folder."""

from __future__ import annotations

import glob
import os
import re

from relight.supervisor.keep import disk

#: Each with the levels of unchanged folders that are opened below it. A changed folder is always opened.
_ROOTS = {
    "/": 0,
    "/etc": 6,
    "/tmp": 3,
    "/var": 0,
    "/var/tmp": 0,
    "/usr/local": 3,
    "/usr/bin": 0,
    "/usr/sbin": 0,
    "/usr/lib": 0,
    "/usr/lib/locale": 0,
    "/usr/share": 0,
    "/usr/share/keyrings": 0,
    "/usr/share/nginx": 2,
    "/opt": 2,
    "/srv": 3,
    "/home": 2,
    "/var/www": 3,
    "/var/spool/cron": 1,
    "/var/lib": 0,
    "/var/lib/gems": 2,
    "/var/lib/postgresql": 2,
    "/var/lib/mysql": 0,
    "/var/lib/redis": 0,
    "/var/lib/mongodb": 0,
    "~": 3,
    "~/.cache/ms-playwright": 0,
    "~/.cache/puppeteer": 1,
    "~/.cache/pypoetry/virtualenvs": 1,
}
_PREFIXES = (
    "/usr",
    "~/.pyenv/versions/*",
    "~/.nvm/versions/node/*",
    "~/.local/share/uv/python/*",
    "/opt/*/envs/*",
)
#: In a prefix, which is a folder that has a bin/.
_INSTALL_FOLDERS = ("lib/python*/*-packages", "lib/node_modules")

#: The databases of package managers that relight cannot repeat.
OTHER_MANAGERS = {
    "apk": "/lib/apk/db/installed",
    "rpm": "/var/lib/rpm/rpmdb.sqlite",
    "pacman": "/var/lib/pacman/local",
    "nix": "/nix/store",
    "snap": "/var/lib/snapd/snaps",
    "flatpak": "/var/lib/flatpak/app",
    "docker": "/var/lib/docker/image/overlay2/repositories.json",
}
#: A folder that holds one of these is a database's, and a copy made while that runs may be corrupt.
DATA_SIGNS = frozenset(("PG_VERSION", "ibdata1", "WiredTiger", "appendonlydir"))

_IGNORED = re.compile(
    r"""(?x)
      /(proc|sys|dev|run|mnt|media|usr|var|boot|nix|snap|bin|sbin|lib\w*|lost\+found|\.dockerenv)
    | /usr/lib/(apk|sysimage|modules) | /var/(backups|cache|crash|db|lock|log|mail|run|spool)
    | /var/lib/(dpkg|apt|apk|rpm|dnf|pacman|snapd|flatpak|docker|container(d|s)|kubelet|systemd|cloud)
    | /etc/(hosts|hostname|resolv\.conf|mtab|machine-id|ld\.so\.cache|alternatives|\.pwd\.lock|\.updated
        |(passwd|group|g?shadow|sub[ug]id)(-|\+|\.lock)?|ssh/ssh_host_.*|ssl/.*/ssl-cert-snakeoil\..*)
    | /(var/)?tmp/(relight-\d+|(pip|npm|uv|tmux|ssh|claude|systemd-private|pytest-of)-.*
        |(node|v8)-compile-cache.*|hsperfdata_.*|go-build\d+|playwright.*|\.(s\.PGSQL|X\d|\w+-unix).*)
    | ~/(\.cache|\.npm|\.m2/repository|\.gradle|\.cargo/(registry|git)|go/pkg|\.bun/install/cache
        |\.local/state|\.claude.*|\.codex|\.gemini|\.local/share/opencode
        |\.\w+_history|\.(lesshst|viminfo|wget-hsts))
    | .*/(__pycache__|\.relight|\.relight-keep|\.relight-disk-.*|.*\.dpkg-(new|tmp)|.*\.relight-part)
    """
)
BY_MKTEMP = re.compile(r"/(var/)?tmp/tmp\.?\w{6,10}")
#: Folders that hold many things, and so are never an item themselves.
_SHARED = re.compile(
    r"""(?x) /(etc|tmp|opt|srv|home|usr|var(/(lib|local|opt|spool|tmp|www))?)
    | ~(/bin|/\.config|/\.cache|/\.local)?
    | /var/lib/(gems|postgresql|mysql|redis|mongodb)
    | (/usr|/usr/local|~/\.local)(/(s?bin|lib|share|etc|include|src|lib/python[\d.]*))?
    | .*/(site-packages|dist-packages|lib/node_modules) | /etc/(\w+\.d|apt(/.*)?|default)
    """
)
_FOR_TOOLS = re.compile(r"(/usr|/opt|/var/lib/gems|~/\.local|~/\.cache)/.*|.*/(bin|[\w]+-packages)/.*")


class Places:
    def __init__(self) -> None:
        self.homes = disk.homes()
        self._home = re.compile(
            rf"({'|'.join([*map(re.escape, self.homes), '/root', '/home/[^/]+'])})(?=/|$)"
        )

    def roots(self) -> dict[str, int]:
        found = {path: depth for pattern, depth in _ROOTS.items() for path in self._expand(pattern)}
        on_path = [os.path.dirname(folder) for folder in os.get_exec_path() if folder.endswith("/bin")]
        for prefix in [*(path for pattern in _PREFIXES for path in self._expand(pattern)), *on_path]:
            found = install_folders(os.path.realpath(prefix or "/")) | found
        return found

    def short(self, path: str) -> str:
        match = self._home.match(path)
        return "~" + path[match.end() :] if match else path

    def is_ignored(self, path: str) -> bool:
        return bool(_IGNORED.fullmatch(self.short(path)) or BY_MKTEMP.fullmatch(path))

    def is_shared(self, folder: str) -> bool:
        return _SHARED.fullmatch(self.short(folder)) is not None

    def is_for_tools(self, path: str) -> bool:
        return _FOR_TOOLS.fullmatch(self.short(path)) is not None

    def _expand(self, pattern: str) -> list[str]:
        starts = [glob.escape(home) + pattern[1:] for home in self.homes] if pattern[0] == "~" else [pattern]
        return [os.path.realpath(path) for start in starts for path in glob.glob(start)]


def install_folders(prefix: str) -> dict[str, int]:
    """As roots: where programs and packages go in a prefix. One level more finds a namespace's packages."""
    found = [path for pattern in _INSTALL_FOLDERS for path in glob.glob(f"{glob.escape(prefix)}/{pattern}")]
    return {os.path.realpath(f"{prefix}/bin"): 0} | {os.path.realpath(path): 1 for path in found}
