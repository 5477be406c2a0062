"""The commands with which the user's agent distils past sessions."""

import os
import shlex
from dataclasses import replace
from typing import Any

import click

from work_memory.cli.commands.remember import KIND, ids_argument, stored_lines
from work_memory.cli.console import Location, emit, emit_text, group, service
from work_memory.cli.options import limit_option, project_options, several
from work_memory.cli.render import counted
from work_memory.knowledge.distil.batch import MAX_SESSIONS
from work_memory.knowledge.distil.instructions import for_commands
from work_memory.knowledge.statement import Statement
from work_memory.model import Origin

_TOKENS = 8_000
"""Agents cut a command's output at about 30,000 characters, and this stays below that."""


@group("distil", "distil --tokens 30000 --limit 10", "distil done 3f2a9c 81d0be", invoke_without_command=True)
@click.option("--tokens", type=int, default=_TOKENS, show_default=True, help="The most that the batch may take.")
@limit_option(MAX_SESSIONS, "At most this many sessions.")
@project_options
def distil(tokens: int, limit: int, origin: Origin) -> None:
    """Hand an agent the sessions that are not distilled yet.

    It prints instructions and the sessions. The agent then uses `record` and `done`.
    """
    ctx = click.get_current_context()
    if ctx.invoked_subcommand:
        return
    store = ctx.find_root().obj or Location()
    program = "work-memory" + _options(root=_whole(store.root), home=_whole(store.home))
    wording = for_commands(program, _options(repo_name=origin.repo_name, repo_path=_whole(origin.repo_path)))
    batch = service().distiller.batch(wording, tokens, origin, limit)
    emit_text(batch.to_json(), batch.prompt)


@distil.command()
@click.argument("text")
@click.option("--kind", type=KIND, default="fact", show_default=True)
@several("--evidence", "evidence", "The event that the quote is from.", metavar="ID", required=True)
@click.option("--quote", required=True, metavar="WORDS", help="Words of that event which show it.")
@click.option("--rationale", "--why", help="The reason for it.")
@several("--alt", "alternatives", "An alternative that was rejected.")
@several("--file", "files", "A file or folder that it is about.", metavar="PATH")
@several("--supersedes", "supersedes", "An item that it replaces.", metavar="ID")
@project_options
def record(origin: Origin, **details: Any) -> None:
    """Record one finding, with an agent's trust."""
    stored = service().knowledge.remember(Statement(**details), replace(origin, source="cli"))
    emit(stored.to_json(), lambda: stored_lines(stored))


@distil.command()
@ids_argument
def done(ids: tuple[str, ...]) -> None:
    """Mark sessions as distilled, each up to the given event."""
    marked = service().distiller.mark(ids)
    emit(marked, lambda: [f"Marked {counted(marked['distilled'], 'session')} as distilled."])


def _options(**values: str | None) -> str:
    return "".join(f" --{name.replace('_', '-')} {shlex.quote(value)}" for name, value in values.items() if value)


def _whole(path: str | None) -> str | None:
    """The agent may run the next command in another folder."""
    return path and os.path.abspath(os.path.expanduser(path))
