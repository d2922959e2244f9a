"""Who may ask for what: the token, and the Host and Origin checks that keep other web pages out."""

from __future__ import annotations

import hmac
import ipaddress
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_OPEN_ON_LOOPBACK = ("/healthz", "/api/status", "/metrics")
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
_RESPONSE_HEADERS = {
    "cache-control": "no-store",
    "content-security-policy": "default-src 'none'; frame-ancestors 'none'",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
}


@dataclass(frozen=True)
class Access:
    token: str
    loopback: bool  # the panel listens on a loopback address
    hosts: frozenset[str] = frozenset()  # names that it goes by, besides localhost
    prefix: str = ""  # a path that a proxy leaves in front of each request
    read_only: bool = False


class Gate:
    """Every request passes here first, so a new route is closed until it is opened above."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _RESPONSE_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        if f"{scope['path']}/".startswith(f"{self._access.prefix}/"):
            scope["path"] = scope["path"].removeprefix(self._access.prefix) or "/"
        request = Request(scope)
        request.state.trusted = self._has_token(request)
        refusal = self._refusal(request)
        await (refusal or self._app)(scope, receive, send_guarded)

    def _has_token(self, request: Request) -> bool:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        offered = [
            bearer.strip() if scheme.lower() == "bearer" else "",
            # The page uses this one, because a proxy with a login of its own needs Authorization for itself.
            request.headers.get("x-relight-token", ""),
            request.query_params.get("token", "") if request.method in ("GET", "HEAD") else "",
        ]
        return any(hmac.compare_digest(text.encode(), self._access.token.encode()) for text in offered)

    def _refusal(self, request: Request) -> JSONResponse | None:
        authority = request.headers.get("host", "")
        host = hostname(f"//{authority}")
        # Another site can point its own name at this address (DNS rebinding), but cannot pose as an address.
        if not (host == "localhost" or host in self._access.hosts or _is_address(host)):
            return _refuse(
                403, f"unknown host name; if it is yours, start the panel with --allow-host {host}"
            )
        origin = request.headers.get("origin")
        if origin is not None and not self._is_own(origin, authority):
            return _refuse(403, "a request from another origin; behind a proxy, name it with --allow-host")
        path = request.scope["path"]
        direct = is_loopback(host) and not any(name in request.headers for name in _PROXY_HEADERS)
        # Without the token, "/" is a 401 whose body is the empty page, which then asks for the token.
        if (
            request.state.trusted
            or path == "/"
            or (self._access.loopback and direct and path in _OPEN_ON_LOOPBACK)
        ):
            return None
        return _refuse(401, "this needs the token that `relight panel` prints")

    def _is_own(self, origin: str, authority: str) -> bool:
        return (
            origin.lower().partition("://")[2] == authority.lower() or hostname(origin) in self._access.hosts
        )


def hostname(url: str) -> str:
    """In lower case and without the port; "" if there is none."""
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def is_loopback(host: str) -> bool:
    return host == "localhost" or (_is_address(host) and ipaddress.ip_address(host).is_loopback)


def _is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


def _refuse(code: int, reason: str) -> JSONResponse:
    return JSONResponse({"error": reason}, code, {"www-authenticate": "Bearer"} if code == 401 else None)
