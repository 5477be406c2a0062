"""The `hook` command as `--help` shows it. `cli.main` runs hooks before it loads click."""

import sys

import click

from work_memory.cli.console import examples
from work_memory.clients import CLIENTS
from work_memory.hooks.command import main


@click.command(epilog=examples("hook claude-code < event.json"))
@click.argument("client", type=click.Choice(list(CLIENTS)))
def hook(client: str) -> None:
    """Answer an agent's hook event, read from standard input.

    `install` registers this with each client. It always exits with status 0, and `doctor` shows its errors.
    """
    main(sys.argv[1:])
