"""Who may reach a server on this machine: the loopback socket, the Host and Origin checks, and the token."""

from __future__ import annotations

import errno
import hmac
import ipaddress
import os
import re
import socket
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from work_memory.errors import InputError, WorkMemoryError
from work_memory.paths import Paths
from work_memory.store.write_path import make_data_folder
from work_memory.util.files import Lock, write_atomically

if TYPE_CHECKING:
    import uvicorn
    from starlette.responses import Response
    from starlette.types import ASGIApp, Receive, Scope, Send

PAGE_PORT = 8737
_AUTHORITY = re.compile(r"(\[[0-9a-f:]+\]|[\w.-]+)(:\d{1,5})?", re.IGNORECASE)


class Refusal(NamedTuple):
    status: int
    reason: str

    def response(self) -> Response:
        from starlette.responses import PlainTextResponse

        return PlainTextResponse(self.reason, self.status, {"www-authenticate": "Bearer"} if self.status == 401 else {})


def read_token(paths: Paths) -> str:
    """The store's bearer token, which is made on first use."""
    if token := _saved_token(paths):
        return token
    make_data_folder(paths)
    with Lock(paths.lock).held():
        if not _saved_token(paths):
            write_atomically(paths.token, os.urandom(32).hex().encode() + b"\n")
    return _saved_token(paths)


def is_token(given: str, token: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), token.encode())


def is_bearer(authorization: str, token: str) -> bool:
    scheme, _, given = authorization.partition(" ")
    return scheme.lower() == "bearer" and is_token(given.strip(), token)


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    return host.lower() == "localhost"


def listen(host: str, port: int) -> socket.socket:
    """A listening socket on a loopback address. Port 0 takes any free one."""
    if not is_loopback(host):
        raise InputError(
            f"{host!r} is not a loopback address, and your history is served to this machine only. "
            f"From another one, use SSH forwarding: ssh -L {port}:127.0.0.1:{port} THIS-MACHINE"
        )
    address = "127.0.0.1" if host.lower() == "localhost" else host.strip("[]")
    try:
        listener = socket.create_server((address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET)
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise WorkMemoryError(f"cannot listen on port {port}: {error.strerror}; choose another --port") from None
        raise WorkMemoryError(
            f"port {port} is taken (already in use). If Work Memory is already running there, use that one: "
            "it serves every window. Otherwise choose another --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    return listener


def http_server(app: ASGIApp, **settings: Any) -> uvicorn.Server:
    """A quiet server, since an access log would have the token and every query."""
    import uvicorn

    quiet: dict[str, Any] = {"log_level": "warning", "access_log": False, "ws": "none", "proxy_headers": False}
    return uvicorn.Server(uvicorn.Config(app, timeout_graceful_shutdown=2, **quiet, **settings))


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def foreign(host: str, origin: str | None) -> Refusal | None:
    """Why a request with these headers may come from another site's page, directly or by DNS rebinding.

    The Host's port may be any, since an SSH tunnel can change it. A page must come from that same port.
    """
    asked = _AUTHORITY.fullmatch(host)
    if not asked or not is_loopback(asked[1]):
        return Refusal(421, "The Host header must name this machine, as 127.0.0.1 or localhost.")
    if origin is not None:
        page = _AUTHORITY.fullmatch(origin.removeprefix("http://"))
        if not page or not is_loopback(page[1]) or page[2] != asked[2]:
            return Refusal(403, "Requests from pages of another origin are refused.")
    return None


def guarded(app: ASGIApp, token: str | None = None) -> ASGIApp:
    """The ASGI application behind the Host and Origin checks and, if there is one, a bearer token."""

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await app(scope, receive, send)
        headers = {name: value.decode("latin-1") for name, value in scope["headers"]}
        refusal = foreign(headers.get(b"host", ""), headers.get(b"origin"))
        if not refusal and token and not is_bearer(headers.get(b"authorization", ""), token):
            refusal = Refusal(401, "Send `Authorization: Bearer TOKEN`. `work-memory token` prints the token.")
        await (refusal.response() if refusal else app)(scope, receive, send)

    return guard


def _saved_token(paths: Paths) -> str:
    try:
        return paths.token.read_text(encoding="utf-8-sig", errors="replace").strip()
    except FileNotFoundError:
        return ""
