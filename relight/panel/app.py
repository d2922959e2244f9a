"""The routes. Starlette runs these plain functions in threads, so a slow mount blocks no other request."""

from __future__ import annotations

import json
import socket
import time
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

from relight.panel import actions, keeping, page, views
from relight.panel.access import Access, Gate
from relight.panel.health import health, public_status
from relight.panel.metrics import ProjectsCollector
from relight.panel.overview import overview, summary
from relight.panel.readings import Hung, Slow
from relight.panel.watched import Watched, read_each
from relight.state.errors import BadInput, RelightError, explain
from relight.state.redact import redact

_VIEWS: dict[str, Callable[[Watched, str], dict[str, Any]]] = {
    "overview": lambda watched, _: overview(watched),
    "kept": keeping.view,
    "logs": views.logs,
    "context": views.context,
    "notebook": views.notebook,
    "journal": views.journal,
    "review": views.review,
}
_LIST_PATIENCE = 1.0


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
        reports = {name: health(status) for name, status in read_each(chosen, Watched.status).items()}
        healthy = all(report["healthy"] for report in reports.values())
        return _Json({"healthy": healthy, "projects": reports}, 200 if healthy else 503)

    def status(self, request: Request) -> Response:
        watched = self._chosen(request)
        status = watched.readings.read(Watched.status, watched.status)
        return _Json(status if request.state.trusted else public_status(status))

    def metrics(self, request: Request) -> Response:
        encode, content_type = choose_encoder(request.headers.get("accept", ""))
        return Response(encode(self._registry), headers={"content-type": content_type})

    def projects(self, request: Request) -> Response:
        summaries = read_each(self._projects.values(), summary, _LIST_PATIENCE)
        listed = [
            {"name": name, **(_unread(found) if isinstance(found, Exception) else found)}
            for name, found in summaries.items()
        ]
        return _Json(
            {"projects": listed, "read_only": self._access.read_only, "machine": socket.gethostname()}
        )

    def view(self, request: Request) -> Response:
        view, choice = request.path_params["view"], request.query_params.get("name", "")
        if view not in _VIEWS:
            raise HTTPException(404)
        watched = self._chosen(request)
        found = watched.readings.read((view, choice), lambda: _VIEWS[view](watched, choice))
        return _Json(found | {"age": time.time() - found["now"]} if view == "overview" else found)

    def act(self, request: Request) -> Response:
        if self._access.read_only:
            raise HTTPException(403, "this panel was started with --read-only")
        watched, asked = self._chosen(request), request.query_params
        watched.readings.require_answer()
        try:
            done = actions.perform(
                watched, request.path_params["action"], asked.get("name", ""), asked.get("seen")
            )
        finally:
            watched.readings.forget()
        return _Json({"message": redact(done.message), "undo": done.undo})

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
            Route("/api/{view}", handlers.view),
            Route("/api/actions/{action}", handlers.act, methods=["POST"]),
        ],
        middleware=[Middleware(Gate, access=access), Middleware(GZipMiddleware)],
        exception_handlers=dict.fromkeys((HTTPException, RelightError, OSError), _failure),
    )
    app.router.redirect_slashes = False  # A redirect would lose a proxy's prefix.
    return app


def _unread(error: Exception) -> dict[str, Any]:
    if isinstance(error, Slow):
        return {"verdict": {"level": "pending", "headline": "Still being read"}}
    headline = "Its mount does not answer" if isinstance(error, Hung) else "It cannot be read"
    return {"verdict": {"level": "error", "headline": headline}}


def _failure(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _Json({"error": error.detail}, error.status_code, error.headers)
    if not request.state.trusted:
        return _Json({"error": "the project cannot be read"}, 503)  # The cause names paths.
    code = 400 if type(error) is BadInput else 409 if request.method == "POST" else 503
    mount = "hung" if isinstance(error, Hung) else "slow" if isinstance(error, Slow) else None
    return _Json({"error": redact(explain(error)), "mount": mount}, code)
