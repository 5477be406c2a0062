"""The command that leads from code to the conversation that wrote it."""

import click

from work_memory.cli.console import command, emit, service, tell
from work_memory.cli.options import project_options
from work_memory.cli.render_blame import blame_lines
from work_memory.model import Origin


@command("blame src/tax.py:120", "blame src/tax.py", "blame --commit HEAD", "blame --commit main..HEAD")
@click.argument("place", required=False, metavar="[FILE[:LINE[-LINE]]]")
@click.option("--commit", "revisions", metavar="REV", help="A commit, or a range such as main..HEAD.")
@project_options
def blame(place: str | None, revisions: str | None, origin: Origin) -> None:
    """Find the chat that wrote a line or a commit."""
    if (place is None) == (revisions is None):
        raise click.UsageError("Give either a file or --commit.")
    memory = service()
    found = memory.blame(place, origin) if place is not None else memory.blame_commits(revisions or "", origin)
    emit(found.to_json(), lambda: blame_lines(found))
    if not found.sessions:
        tell("No stored session is known to have written this. `work-memory import` brings in newer chats.")
