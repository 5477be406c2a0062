"""The `export` command."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from itertools import chain
from pathlib import Path

import click
import orjson

from work_memory.cli.console import cleaning_up_when_stopped, examples, plain, service, tell
from work_memory.cli.markdown import as_code, as_line, as_prose
from work_memory.cli.options import filter_options
from work_memory.errors import InputError
from work_memory.model import Event, Filters
from work_memory.util.files import remove_leftovers, replacing


@click.command(
    epilog=examples("export --repo-name billing -o billing.jsonl", "export --session-id 0b6f2c1e --format markdown")
)
@filter_options
@click.option(
    "--format",
    "form",
    type=click.Choice(["jsonl", "markdown", "md"]),
    help="By default JSONL, or Markdown for a .md file.",
)
@click.option("--output", "--out", "-o", type=click.Path(dir_okay=False, path_type=Path), help="Write to this file.")
def export(filters: Filters, form: str | None, output: Path | None) -> None:
    """Write events as JSONL, or a session as Markdown.

    `import-path` reads the JSONL back with every field. For a copy that also keeps trust, changes and
    erasures, use `backup`.
    """
    is_markdown = form != "jsonl" if form else bool(output and output.suffix.lower() == ".md")
    if is_markdown and len(filters.session_ids) != 1:
        raise InputError("Markdown is for one session: give its --session-id, from `work-memory sessions`")
    if output and output.resolve().parent == service().paths.data.resolve():
        raise InputError(f"{output.parent} is the store's own folder; export to another one")
    events = service().events(filters)
    first = next(events, None)
    if first is None:
        tell("Nothing matches, so nothing was written. Try fewer filters.")
        return
    events = chain([first], events)
    texts = _markdown(events, service().show(first.event_id).session_title) if is_markdown else _jsonl(events)
    if output:
        remove_leftovers(output)
    with cleaning_up_when_stopped(), replacing(output) if output else nullcontext(sys.stdout.buffer) as file:
        file.writelines(text.encode() for text in (map(plain, texts) if file.isatty() else texts))


def _jsonl(events: Iterable[Event]) -> Iterator[str]:
    return (orjson.dumps(event).decode() + "\n" for event in events)


def _markdown(events: Iterable[Event], title: str | None) -> Iterator[str]:
    for number, event in enumerate(events):
        if not number:
            yield f"# {as_line(title or event.session_id)}\n\n"
            yield as_line(f"{event.repo_name}, {event.branch}, from {event.source}") + "\n"
        # The speaker always comes first, so that no title can pass for another speaker.
        speaker = (event.role or event.event_type).capitalize() + (f": {event.title}" if event.title else "")
        outcome = "" if event.exit_code is None else f", exit code {event.exit_code}"
        yield f"\n## {as_line(f'{speaker} ({event.timestamp}{outcome})')}\n\n"
        yield as_code(event.text) if event.event_type == "command" else as_prose(event.text)
