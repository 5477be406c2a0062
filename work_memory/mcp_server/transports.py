"""Serving over standard input and output, or over HTTP on loopback."""

import asyncio
import signal
import sys
from typing import Any, NamedTuple

from mcp.server import Server
from mcp.server.stdio import stdio_server
from mcp.server.transport_security import TransportSecuritySettings

from work_memory.paths import Paths

_SHUTDOWN_SECONDS = 2


class HttpAddress(NamedTuple):
    host: str
    port: int
    path: str
    json_response: bool
    stateful: bool
    wants_token: bool


def serve_stdio(server: Server[Any]) -> None:
    async def serve() -> None:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    if sys.stdin.isatty():
        print("Waiting for an MCP client on standard input. `work-memory install` sets up editors.", file=sys.stderr)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # an orderly exit would wait for the next line of input
    asyncio.run(serve())


def serve_http(server: Server[Any], endpoint: HttpAddress, paths: Paths) -> None:
    import uvicorn

    from work_memory.access import guarded, listen, read_token, url_of

    path = "/" + endpoint.path.strip("/")
    app = server.streamable_http_app(
        streamable_http_path=path,
        json_response=endpoint.json_response,
        stateless_http=not endpoint.stateful,
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),  # `guarded` does it
    )
    with listen(endpoint.host, endpoint.port) as listener:
        token = read_token(paths) if endpoint.wants_token else None
        advice = "`work-memory token` prints its bearer token" if token else "it wants no token"
        print(f"Serving MCP at {url_of(listener)}{path} ({advice})", file=sys.stderr, flush=True)
        config = uvicorn.Config(
            guarded(app, token),
            ws="none",
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            timeout_keep_alive=120,  # longer than clients keep a connection, so none is closed as it is reused
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        )
        uvicorn.Server(config).run([listener])
