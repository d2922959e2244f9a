"""The routes. Starlette runs these plain functions in threads, so a slow mount blocks no other request."""

from __future__ import annotations

import json
import socket
from collections.abc import Callable
from typing import Any

from prometheus_client import CollectorRegistry
from prometheus_client.exposition import choose_encoder
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from relight.panel import actions, page, views
from relight.panel.access import Access, Gate
from relight.panel.health import health, public_status
from relight.panel.metrics import ProjectsCollector
from relight.panel.overview import overview
from relight.panel.watched import Watched
from relight.state.errors import BadInput, RelightError, explain
from relight.state.redact import redact

_VIEWS: dict[str, Callable[[Watched, str], dict[str, Any]]] = {
    "logs": views.logs,
    "context": views.context,
    "notebook": views.notebook,
    "journal": views.journal,
    "review": views.review,
}


class _Json(JSONResponse):
    def render(self, content: Any) -> bytes:
        return json.dumps(content).encode()  # Escaped, because a command line need not be valid UTF-8.


class _Handlers:
    def __init__(self, projects: dict[str, Watched], access: Access) -> None:
        self._projects, self._access = projects, access
        self._page, self._policy = page.assemble()
        self._registry = CollectorRegistry()
        self._registry.register(ProjectsCollector(projects.values()))

    def index(self, request: Request) -> Response:
        headers = {"content-security-policy": self._policy}
        if request.state.trusted:
            return HTMLResponse(self._page, 200, headers)
        return HTMLResponse(self._page, 401, headers | {"www-authenticate": "Bearer"})

    def healthz(self, request: Request) -> Response:
        chosen = [self._chosen(request)] if "project" in request.query_params else self._projects.values()
        reports = {watched.name: health(watched.status_or_none()) for watched in chosen}
        healthy = all(report["healthy"] for report in reports.values())
        return _Json({"healthy": healthy, "projects": reports}, 200 if healthy else 503)

    def status(self, request: Request) -> Response:
        status = self._chosen(request).status()
        return _Json(status if request.state.trusted else public_status(status))

    def metrics(self, request: Request) -> Response:
        encode, content_type = choose_encoder(request.headers.get("accept", ""))
        return Response(encode(self._registry), headers={"content-type": content_type})

    def projects(self, request: Request) -> Response:
        listed = [
            {"name": name, **health(watched.status_or_none())} for name, watched in self._projects.items()
        ]
        return _Json(
            {"projects": listed, "read_only": self._access.read_only, "machine": socket.gethostname()}
        )

    def overview(self, request: Request) -> Response:
        return _Json(overview(self._chosen(request)))

    def view(self, request: Request) -> Response:
        if request.path_params["view"] not in _VIEWS:
            raise HTTPException(404)
        read = _VIEWS[request.path_params["view"]]
        return _Json(read(self._chosen(request), request.query_params.get("name", "")))

    def act(self, request: Request) -> Response:
        if self._access.read_only:
            raise HTTPException(403, "this panel was started with --read-only")
        target = request.query_params.get("name", "")
        return _Json(
            {"message": redact(actions.perform(self._chosen(request), request.path_params["action"], target))}
        )

    def _chosen(self, request: Request) -> Watched:
        name = request.query_params.get("project") or next(iter(self._projects))
        if name not in self._projects:
            raise HTTPException(404, f"this panel shows no project called {name!r}")
        return self._projects[name]


def create_app(projects: dict[str, Watched], access: Access) -> Starlette:
    handlers = _Handlers(projects, access)
    app = Starlette(
        routes=[
            Route("/", handlers.index),
            Route("/healthz", handlers.healthz),
            Route("/metrics", handlers.metrics),
            Route("/api/status", handlers.status),
            Route("/api/projects", handlers.projects),
            Route("/api/overview", handlers.overview),
            Route("/api/{view}", handlers.view),
            Route("/api/actions/{action}", handlers.act, methods=["POST"]),
        ],
        middleware=[Middleware(Gate, access=access), Middleware(GZipMiddleware)],
        exception_handlers=dict.fromkeys((HTTPException, RelightError, OSError), _failure),
    )
    app.router.redirect_slashes = False  # A redirect would lose a proxy's prefix.
    return app


def _failure(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _Json({"error": error.detail}, error.status_code, error.headers)
    if not request.state.trusted:
        return _Json({"error": "the project cannot be read"}, 503)  # The cause names paths.
    code = 400 if type(error) is BadInput else 409 if request.method == "POST" else 503
    return _Json({"error": redact(explain(error))}, code)
