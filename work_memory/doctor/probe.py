"""Makes a real MCP call to a registered server, as a client would."""

import asyncio
import json
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, TextIO

import httpx2
from mcp import Client, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from work_memory.clients.config_files.entries import ServerEntry
from work_memory.errors import WorkMemoryError

TIMEOUT_SECONDS = 45


def served_database(entry: ServerEntry) -> Path:
    """The database that the entry's server reports. Raises WorkMemoryError with the cause if the call fails."""
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
        try:
            return asyncio.run(asyncio.wait_for(_ask(entry, log), TIMEOUT_SECONDS))
        except TimeoutError:
            cause = f"no answer within {TIMEOUT_SECONDS} s"
        except Exception as error:  # the SDK passes on whatever a broken server or connection causes
            cause = _innermost(error)
        log.seek(0)
        last_words = log.read().strip().rpartition("\n")[2]
    raise WorkMemoryError(last_words or cause)


async def _ask(entry: ServerEntry, log: TextIO) -> Path:
    async with _transport(entry, log) as transport, Client(transport) as client:
        # Every set of tools has this tool, and every release has had this resource.
        result = await client.call_tool("search_memory", {"limit": 1})
        if result.is_error:
            raise WorkMemoryError(" ".join(getattr(block, "text", "") for block in result.content))
        status = await client.read_resource("memory://status")
    return Path(json.loads(getattr(status.contents[0], "text", ""))["db_path"])


@asynccontextmanager
async def _transport(entry: ServerEntry, log: TextIO) -> AsyncIterator[Any]:
    if entry.url:
        async with httpx2.AsyncClient(headers=dict(entry.headers), trust_env=False, timeout=TIMEOUT_SECONDS) as http:
            yield streamable_http_client(entry.url, http_client=http)
    else:
        # Like an editor, the SDK passes on only a few variables, so an entry that needs the shell's fails here too.
        program, *args = entry.command
        yield stdio_client(StdioServerParameters(command=program, args=args, env=dict(entry.env), cwd=Path.home()), log)


def _innermost(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__
