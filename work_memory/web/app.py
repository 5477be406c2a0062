"""Putting the page together, and serving it."""

import signal
import sys
import threading
import webbrowser
from contextlib import suppress
from importlib.resources import files

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from work_memory.access import PAGE_PORT, http_server, listen, read_token, url_of
from work_memory.errors import ExcludedError, InputError, NotFoundError, WorkMemoryError
from work_memory.service import MemoryService
from work_memory.web.auth import Keys, gated
from work_memory.web.pages import code, forget, given, item_forms, items, overview, repos, review, search, sessions
from work_memory.web.posting import Submissions
from work_memory.web.templating import render

# Stated here, since on Windows `mimetypes` takes them from a registry that other programs change.
_STATIC = {"page.css": "text/css", "page.js": "text/javascript", "icon.svg": "image/svg+xml"}
_STATUSES = {InputError: 400, ExcludedError: 400, NotFoundError: 404}


def build_app(service: MemoryService, keys: Keys) -> ASGIApp:
    jobs = (overview, sessions, search, repos, code, items, item_forms, review, given, forget)
    routes = [*(route for job in jobs for route in job.ROUTES), Route("/static/{name}", _static)]
    app = Starlette(
        routes=routes, exception_handlers=dict.fromkeys([WorkMemoryError, OSError, HTTPException], _problem)
    )
    app.state.service, app.state.keys, app.state.submissions = service, keys, Submissions()
    return gated(app, keys)


def serve(service: MemoryService, port: int | None, no_browser: bool) -> None:
    """Print the link, and serve until the process is interrupted or told to end, so that the caller can clean up."""
    listener = None
    if port is None:
        with suppress(WorkMemoryError):
            listener = listen("127.0.0.1", PAGE_PORT)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with listener or listen("127.0.0.1", port or 0) as listener, suppress(KeyboardInterrupt):
        keys, link = Keys(read_token(service.paths)), f"{url_of(listener)}/?token="
        print(link + keys.token, flush=True)
        print("Open this link to browse your memory. Ctrl+C stops the page.", file=sys.stderr)
        if not no_browser:  # some browsers return only when they are closed
            threading.Thread(target=webbrowser.open, args=[link + keys.ticket()], daemon=True).start()
        http_server(build_app(service, keys), lifespan="off").run([listener])


def _static(request: Request) -> Response:
    name = request.path_params["name"]
    if name not in _STATIC:
        raise HTTPException(404)
    return Response(files(__package__).joinpath("static", name).read_bytes(), media_type=_STATIC[name])


def _problem(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return render(request, "problem", error.status_code, problem=error.detail, is_missing=False)
    status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 503)
    return render(request, "problem", status, problem=str(error), is_missing=status == 404)
