"""The command that prints the HTTP server's token."""

import click

from work_memory.access import read_token
from work_memory.cli.console import asked_for_json, command, print_json, service


@command("token")
def token() -> None:
    """Print the bearer token of the HTTP server.

    To change it, delete the file `token` beside the index, restart the server and run `install` again.
    """
    paths = service().paths
    if asked_for_json():
        print_json({"token": read_token(paths), "path": paths.token})
    else:
        click.echo(read_token(paths))
