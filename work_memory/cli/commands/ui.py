"""The command that opens the page."""

from contextlib import suppress

import click

from work_memory.cli.console import examples, service
from work_memory.cli.options import stacked
from work_memory.errors import WorkMemoryError
from work_memory.service import MemoryService

USUAL_PORT = 8737

page_options = stacked(
    click.option(
        "--port",
        type=click.IntRange(0, 65535),
        metavar="N",
        help=f"By default {USUAL_PORT}, or any free port if that is taken. 0 takes any free one.",
    ),
    click.option("--no-browser", is_flag=True, help="Only print the link."),
)


@click.command(epilog=examples("ui", "ui --port 9000 --no-browser"))
@page_options
def ui(port: int | None, no_browser: bool) -> None:
    """Browse and curate memory in a local page.

    The link that it prints holds the store's token. The page is served to this machine only, until Ctrl+C.
    """
    from work_memory.auto_import import keeping_fresh

    with keeping_fresh(service()):
        open_page(service(), port, no_browser)


def open_page(memory: MemoryService, port: int | None, no_browser: bool) -> None:
    import threading
    import webbrowser

    from work_memory.access import listen, read_token, url_of
    from work_memory.web.app import serve
    from work_memory.web.auth import Keys

    listener = None
    if port is None:
        with suppress(WorkMemoryError):
            listener = listen("127.0.0.1", USUAL_PORT)
    with listener or listen("127.0.0.1", port or 0) as listener:
        keys, link = Keys(read_token(memory.paths)), f"{url_of(listener)}/?token="
        click.echo(link + keys.token)
        click.echo("Open this link to browse your memory. Ctrl+C stops the page.", err=True)
        if not no_browser:  # some browsers return only when they are closed
            threading.Thread(target=webbrowser.open, args=[link + keys.ticket()], daemon=True).start()
        serve(memory, keys, listener)
