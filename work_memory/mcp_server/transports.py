"""Serving over standard input and output, or over HTTP on loopback."""

import asyncio
import signal
import sys
from typing import Any

from mcp.server import Server
from mcp.server.stdio import stdio_server
from mcp.server.transport_security import TransportSecuritySettings

from work_memory.mcp_server.server import build_server
from work_memory.paths import Paths
from work_memory.service import MemoryService


def serve(service: MemoryService, transport: str, tools: str, read_only: bool, **http: Any) -> None:
    server = build_server(service, tool_set=tools, read_only=read_only, shared=transport != "stdio")
    if transport == "stdio":
        _serve_stdio(server)
    else:
        _serve_http(server, service.paths, **http)


def _serve_stdio(server: Server[Any]) -> None:
    async def run() -> None:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    if sys.stdin.isatty():
        print("Waiting for an MCP client on standard input. `work-memory install` sets up editors.", file=sys.stderr)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # an orderly exit would wait for the next line of input
    asyncio.run(run())


def _serve_http(
    server: Server[Any], paths: Paths, *, host: str, port: int, mount_path: str, no_auth: bool, **modes: bool
) -> None:
    from work_memory.access import guarded, http_server, listen, read_token, url_of

    path = "/" + mount_path.strip("/")
    app = server.streamable_http_app(
        streamable_http_path=path,
        json_response=modes["json_response"],
        stateless_http=not modes["stateful_http"],
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),  # `guarded` does it
    )
    with listen(host, port) as listener:
        token = None if no_auth else read_token(paths)
        advice = "`work-memory token` prints its bearer token" if token else "it wants no token"
        print(f"Serving MCP at {url_of(listener)}{path} ({advice})", file=sys.stderr, flush=True)
        # A connection is kept longer than clients keep it, so that none is closed as it is reused.
        http_server(guarded(app, token), timeout_keep_alive=120).run([listener])
