"""Commands that store one event."""

from dataclasses import replace
from typing import Any

import click

from work_memory.cli.console import command, emit, plain, service, text_or_stdin
from work_memory.cli.options import origin_options, several, stacked
from work_memory.model import ROLES, Event, Origin

_text_options = stacked(
    click.argument("argument", required=False, metavar="[TEXT]"),
    click.option("--text", help="The text. Without any, or with `-`, it is read from standard input."),
)
_event_options = stacked(
    origin_options,
    click.option("--timestamp", metavar="DATE", default="", help="When it happened. By default, now."),
    several("--tag", "tags", "A tag."),
    several("--entity", "entities", "An entity that it is about."),
    several("--topic", "topics", "A topic."),
    several("--file", "files", "A file that it is about.", metavar="PATH"),
    several("--commit-ref --commit", "commit_refs", "A commit that it is about.", metavar="HASH"),
)


@command('store-note --title Deploys --text "Staging deploys need the VPN" --tag ops', "store-note < notes.md")
@_text_options
@click.option("--title", help="A title.")
@_event_options
def store_note(argument: str | None, text: str | None, title: str | None, origin: Origin, **fields: Any) -> None:
    """Store a note."""
    _stored(service().store_note(_text(argument, text), title, origin, **fields))


@command('store-turn --role user --text "Why does the build need node 22?"')
@_text_options
@click.option("--role", type=click.Choice(ROLES, case_sensitive=False), required=True, help="Who said it.")
@_event_options
def store_turn(argument: str | None, text: str | None, role: str, origin: Origin, **fields: Any) -> None:
    """Store one turn of a conversation."""
    _stored(service().store_turn(_text(argument, text), role, origin, **fields))


@command('store-command --command "make release" --exit-code 0')
@click.argument("argument", required=False, metavar="[COMMAND]")
@click.option("--command", help="The command line. Without any, or with `-`, it is read from standard input.")
@click.option("--cwd", metavar="DIR", help="The folder that it ran in, which also gives its repository.")
@click.option("--exit-code", type=int, help="Its exit code.")
@_event_options
def store_command(argument: str | None, command: str | None, origin: Origin, **fields: Any) -> None:
    """Store a shell command."""
    if fields["cwd"] and not (origin.repo_path or origin.repo_name):
        origin = replace(origin, repo_path=fields["cwd"])
    _stored(service().store_command(_text(argument, command), origin, **fields))


def _text(argument: str | None, option: str | None) -> str:
    if argument is not None and option is not None:
        raise click.UsageError("Give the text once: as the argument or as the option.")
    return text_or_stdin(option if argument is None else argument)


def _stored(event: Event) -> None:
    line = plain(f"Stored {event.event_type} {event.event_id} in {event.repo_name}.")
    emit({"stored": event.event_id, "type": event.event_type}, lambda: [line])
