"""The `work-memory-mcp` command."""

import gc
from contextlib import suppress
from typing import Any

import click

from work_memory.auto_import import keeping_fresh
from work_memory.cli.console import run
from work_memory.cli.options import store_options
from work_memory.service import MemoryService

_EXAMPLES = """\b
Examples:
  work-memory-mcp --tools core
  work-memory-mcp --transport streamable-http --stateful-http --port 8000"""


@click.command(context_settings={"help_option_names": ["-h", "--help"], "show_default": True}, epilog=_EXAMPLES)
@store_options
@click.option("--transport", type=click.Choice(["stdio", "streamable-http"]), default="stdio")
@click.option("--tools", type=click.Choice(["core", "all"]), default="all", help="core: a few that do not overlap.")
@click.option("--read-only", is_flag=True, help="Serve only the tools that read.")
@click.option("--host", default="127.0.0.1", help="HTTP: a loopback address.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, help="HTTP: 0 takes a free port.")
@click.option("--mount-path", default="/mcp", help="HTTP: the path of the endpoint.")
@click.option("--json-response", is_flag=True, help="HTTP: answer with JSON, not event streams. No progress or roots.")
@click.option("--stateful-http", is_flag=True, help="HTTP: keep sessions, so that clients can tell their roots.")
@click.option("--no-auth", is_flag=True, help="HTTP: want no token. Any user of this machine can then connect.")
@click.version_option(package_name="work-memory")
def work_memory_mcp(root: str | None, home: str | None, **options: Any) -> None:
    """Serve Work Memory to editors and agents over MCP. `work-memory install` registers it with them."""
    # Loading the SDK makes many objects and no garbage, so collecting meanwhile only delays the first answer.
    gc.disable()
    from work_memory.mcp_server.transports import serve

    gc.freeze()
    gc.enable()
    with MemoryService(root, home=home) as service, keeping_fresh(service), suppress(KeyboardInterrupt):
        serve(service, **options)


def main() -> None:
    run(work_memory_mcp, "work-memory-mcp")
