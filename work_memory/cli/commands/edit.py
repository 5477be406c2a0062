"""The command that corrects an item."""

import click

from work_memory.cli.commands.remember import KIND
from work_memory.cli.console import command, emit, service, text_or_stdin
from work_memory.cli.options import several
from work_memory.cli.render_knowledge import item_lines
from work_memory.knowledge.edits import Correction


@command('edit 3f2a9c "Retry webhooks five times"', 'edit 3f2a9c --kind warning --file src/webhooks.py --why ""')
@click.argument("item_id", metavar="ID")
@click.argument("text", required=False)
@click.option("--kind", type=KIND)
@click.option("--rationale", "--why", help="The reason for the item. An empty one removes it.")
@several("--file", "files", "A file, folder or PATH:LINE, in place of those that it has.", metavar="PATH")
@click.option("--no-files", is_flag=True, help="Remove its files.")
@click.option("--reason", default="", help="Why you edit it, for the record.")
def edit(
    item_id: str,
    text: str | None,
    kind: str | None,
    rationale: str | None,
    files: tuple[str, ...],
    no_files: bool,
    reason: str,
) -> None:
    """Correct an item's words, kind, files or rationale."""
    if files and no_files:
        raise click.UsageError("Give --file or --no-files, not both.")
    correction = Correction(text and text_or_stdin(text), kind, rationale, list(files) if files or no_files else None)
    edited = service().knowledge.edit(item_id, correction, reason=reason)
    emit(edited.to_json(), lambda: item_lines([edited.item], whole=True))
