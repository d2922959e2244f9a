"""systemd's readiness and watchdog protocol (sd_notify): one datagram to $NOTIFY_SOCKET."""

from __future__ import annotations

import os
import socket


def send(message: str) -> None:
    """Never blocks or raises: if systemd hears nothing, its watchdog is the one to act."""
    address = os.environ.get("NOTIFY_SOCKET", "")
    if not address.startswith(("/", "@")):
        return
    try:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.setblocking(False)
            # A leading @ stands for the abstract namespace.
            channel.sendto(message.encode(), "\0" + address[1:] if address[0] == "@" else address)
    except OSError:
        pass
