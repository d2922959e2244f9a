"""Listening and serving."""

from __future__ import annotations

import errno
import socket
from collections.abc import Sequence
from urllib.parse import quote

import uvicorn

from relight.panel.access import Access, hostname, is_loopback
from relight.panel.app import create_app
from relight.panel.tokens import choose_token
from relight.panel.watched import watch
from relight.state.errors import BadInput, RelightError


class Panel:
    """Listens from the moment it is made, so its `url` works as soon as it is printed."""

    def __init__(
        self,
        folders: Sequence[str],
        *,
        host: str,
        port: int,
        hosts: Sequence[str],
        prefix: str,
        read_only: bool,
    ) -> None:
        names = {_host_name(name) for name in hosts}
        projects = watch(folders)
        self._listener = _listen(host, port)
        address, port = self._listener.getsockname()[:2]
        if not is_loopback(address):
            names |= {socket.gethostname().lower(), host.lower()}
        self.access = Access(
            token=choose_token([each.found for each in projects.values()]),
            loopback=is_loopback(address),
            hosts=frozenset(names - {""}),
            prefix=f"/{prefix.strip('/')}".rstrip("/"),
            read_only=read_only,
        )
        self._app = create_app(projects, self.access)
        shown = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(
            address, f"[{address}]" if ":" in address else address
        )
        self.url = (
            f"http://{shown}:{port}{quote(self.access.prefix)}/?token={quote(self.access.token, safe='')}"
        )

    def serve(self) -> None:
        config = uvicorn.Config(
            self._app,
            # Named, or uvicorn would look for faster packages that may not have been carried to the mount.
            loop="asyncio",
            http="h11",
            ws="none",
            lifespan="off",
            proxy_headers=False,
            server_header=False,
            access_log=False,  # it would hold the token
            log_level="warning",
            timeout_graceful_shutdown=2,
        )
        uvicorn.Server(config).run([self._listener])


def _host_name(given: str) -> str:
    """People paste a URL or add a port, and mean its host."""
    name = hostname(given if "://" in given else f"//{given}")
    if not name or "*" in name:
        raise BadInput(f"--allow-host {given!r} is not a host name", fix="write it like panel.example.com")
    return name


def _listen(host: str, port: int) -> socket.socket:
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        return socket.create_server(address, family=family)
    except (socket.gaierror, UnicodeError):
        raise BadInput(
            f"--host {host!r} is not an address", fix="use 127.0.0.1, or 0.0.0.0 for all"
        ) from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise RelightError(
                f"port {port} is in use\n  fix: choose another with --port, or 0 for any"
            ) from None
        raise RelightError(f"cannot listen on {host}, port {port}: {error.strerror}") from None
