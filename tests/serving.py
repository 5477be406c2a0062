"""Helpers for tests that talk to the MCP server through the SDK's client."""

import asyncio
import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager

from mcp import Client, StdioServerParameters, types

from work_memory.mcp_server.server import build_server

MODES = ("auto", "legacy")
COMMAND = [sys.executable, "-m", "work_memory.mcp_server"]


def roots_of(*folders, asked=None):
    async def answer(_):
        if asked is not None:
            asked.append(True)
        return types.ListRootsResult(roots=[types.Root(uri=folder.as_uri()) for folder in folders])

    return answer


def checked(result):
    """The structured form of a good result, whose two forms must agree and each fit 8 KiB."""
    text = result.content[0].text
    assert not result.is_error, text
    assert json.loads(text) == result.structured_content
    assert len(json.dumps(result.structured_content, ensure_ascii=False).encode()) <= 8192
    return result.structured_content


def refusal(result):
    assert result.is_error
    return result.content[0].text


class Caller:
    """Calls the tools of a server in this process."""

    def __init__(self, service, *, shared=False, read_only=False, tool_set="all", **client):
        self.server = build_server(service, shared=shared, read_only=read_only, tool_set=tool_set)
        self.client = client

    def using(self, action):
        async def run():
            async with Client(self.server, **self.client) as client:
                return await action(client)

        return asyncio.run(run())

    def raw(self, name, /, meta=None, **arguments):
        return self.using(lambda client: client.call_tool(name, arguments, meta=meta))

    def __call__(self, name, /, **arguments):
        return checked(self.raw(name, **arguments))

    def refused(self, name, /, **arguments):
        return refusal(self.raw(name, **arguments))


def stdio(cwd, *flags):
    return StdioServerParameters(command=COMMAND[0], args=[*COMMAND[1:], *flags], env=dict(os.environ), cwd=cwd)


@contextmanager
def http_server(*flags, cwd=None):
    """A server process on a free port, and its URL."""
    command = [*COMMAND, "--transport", "streamable-http", "--port", "0", *flags]
    with subprocess.Popen(command, cwd=cwd, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"http://\S+", process.stderr.readline())[0]
        finally:
            process.kill()
