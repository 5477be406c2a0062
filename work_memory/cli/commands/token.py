"""The command that prints the HTTP server's token."""

from work_memory.access import read_token
from work_memory.cli.console import command, emit_text, service


@command("token")
def token() -> None:
    """Print the bearer token of the HTTP server.

    To change it, delete the file `token` beside the index, restart the server and run `install` again.
    """
    paths = service().paths
    emit_text({"token": read_token(paths), "path": paths.token}, read_token(paths))
