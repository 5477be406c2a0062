"""The command that opens the page."""

import click

from work_memory.access import PAGE_PORT
from work_memory.cli.console import examples, service
from work_memory.cli.options import stacked

page_options = stacked(
    click.option(
        "--port",
        type=click.IntRange(0, 65535),
        metavar="N",
        help=f"By default {PAGE_PORT}, or any free port if that is taken. 0 takes any free one.",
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
    from work_memory.web.app import serve

    with keeping_fresh(service(), for_pages=True):
        serve(service(), port, no_browser)
