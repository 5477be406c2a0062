"""Commands that show and change the settings."""

import os
from collections.abc import Iterator, MutableMapping, Sequence
from contextlib import contextmanager
from typing import Any

import click

from work_memory.cli.console import emit, emit_text, group, plain, service, tell
from work_memory.cli.render import counted
from work_memory.config import LIST_KEYS, TEXT_KEYS, Config, parse_config, read_config, setting_key
from work_memory.errors import InputError, NotFoundError
from work_memory.util.files import write_atomically

TEMPLATE = """\
# Work Memory settings. Put Windows paths and patterns in 'single quotes'.

[exclude]
# Never captured or recalled. Entries may use * and **, and letter case is ignored.
# sources = ["cursor"]
# repos = ["payroll", "github.com/client", "~/work/private"]
# paths = ["*.env", "secrets/**"]

[redact]
# Regular expressions for secrets that the built-in rules do not know.
# patterns = ['ACME-[0-9]{6}']

[topics]
# billing = ["invoice", "credit note"]
"""

_key_argument = click.argument(
    "key", shell_complete=lambda _, __, typed: [key for key in LIST_KEYS + TEXT_KEYS if key.startswith(typed)]
)


@group(
    "config",
    "config add exclude.repos payroll",
    "config add exclude.paths '*.env' ~/clients",
    "config add redact.patterns 'ACME-[0-9]{6}'",
    "config add topics.billing invoice refund",
    invoke_without_command=True,
)
@click.pass_context
def config(ctx: click.Context) -> None:
    """Show or change exclusions, redaction patterns and topics.

    The keys are exclude.sources, exclude.repos, exclude.paths, redact.patterns, topics.NAME, embedding.model,
    embedding.endpoint, embedding.api_key_env and hooks.prompt.
    """
    if not ctx.invoked_subcommand:
        _show()


@config.command()
def path() -> None:
    """Print where the file is."""
    emit_text({"path": service().paths.config}, service().paths.config)


@config.command()
def edit() -> None:
    """Open the file in $VISUAL or $EDITOR, then check it."""
    with service().editing_config() as file:
        if not file.exists():
            write_atomically(file, TEMPLATE.encode())
    click.edit(filename=str(file))
    _show()
    _offer_to_forget()


@config.command()
@_key_argument
@click.argument("values", nargs=-1, required=True)
def add(key: str, values: Sequence[str]) -> None:
    """Add VALUES to the list KEY."""
    if setting_key(key) in TEXT_KEYS:
        raise InputError(f"{key} holds one value; use `work-memory config set`")
    with _changing(key) as (table, name):
        entries = _list_in(table, name)
        for value in _anchored(key, values):
            if value not in entries:
                entries.append(value)


@config.command()
@_key_argument
@click.argument("values", nargs=-1)
def remove(key: str, values: Sequence[str]) -> None:
    """Remove VALUES from the list KEY. A topic or an embedding key can be removed whole, by naming no value."""
    if not values and setting_key(key) in LIST_KEYS:
        raise InputError(f"name the entries to remove from {key}; `work-memory config` lists them")
    with _changing(key) as (table, name):
        entries = _list_in(table, name)
        for typed, anchored in zip(values, _anchored(key, values), strict=True):
            if typed not in entries and anchored not in entries:
                raise NotFoundError(f"{key} has no entry {typed!r}; `work-memory config` lists them")
            entries.remove(typed if typed in entries else anchored)
        if not (values and entries):
            del table[name]


@config.command("set")
@_key_argument
@click.argument("values", nargs=-1, required=True)
def set_(key: str, values: Sequence[str]) -> None:
    """Replace what KEY holds."""
    is_text = setting_key(key) in TEXT_KEYS and len(values) == 1
    with _changing(key) as (table, name):
        table[name] = values[0] if is_text else _anchored(key, values)


@contextmanager
def _changing(key: str) -> Iterator[tuple[MutableMapping[str, Any], str]]:
    """The table that holds the key, and its name there. The file is written only if the result is valid."""
    import tomlkit

    section, _, name = setting_key(key).partition(".")
    with service().editing_config() as file:
        text = read_config(file) or TEMPLATE
        try:
            document = tomlkit.parse(text)
        except tomlkit.exceptions.TOMLKitError as error:
            raise InputError(f"{file} is not valid TOML: {error}. Correct it with `work-memory config edit`.") from None
        table = document.setdefault(_as_written(document, section), tomlkit.table())
        if not isinstance(table, MutableMapping):
            raise InputError(f"{file}: {section} must be a [section]. Correct it with `work-memory config edit`.")
        yield table, _as_written(table, name)
        text = tomlkit.dumps(document)
        parse_config(text, file)
        write_atomically(file, text.encode())
    _show()
    _offer_to_forget()


def _offer_to_forget() -> None:
    """Reading the status is what takes stored records out of recall."""
    status = service().status()
    for name, state, option in (
        ("excluded_records", "excluded, and out of recall on this machine", "--excluded"),
        ("records_with_secrets", "shown redacted, but stored with a secret", "--secrets"),
    ):
        if count := status[name]:
            tell(
                f"{counted(count, 'stored record')} {'is' if count == 1 else 'are'} {state}. "
                f"`work-memory forget {option}` erases that for good, here and on your synced machines."
            )


def _as_written(table: MutableMapping[str, Any], name: str) -> str:
    return next((key for key in table if key.lower() in (name, name.replace("_", "-"))), name)


def _list_in(table: MutableMapping[str, Any], name: str) -> list[str]:
    if not isinstance(table.get(name), list):
        table[name] = [table[name]] if name in table else []
    entries: list[str] = table[name]
    return entries


def _anchored(key: str, values: Sequence[str]) -> list[str]:
    """The values with `.` and `./folder` made absolute, since the file is read from other folders."""
    is_path = setting_key(key) in ("exclude.repos", "exclude.paths")
    starts = ("./", "../", ".\\", "..\\")
    return [os.path.abspath(value) if is_path and f"{value}/".startswith(starts) else value for value in values]


def _show() -> None:
    settings, file = service().config, service().paths.config
    data = {
        "exclude": {
            "sources": settings.exclude_sources,
            "repos": settings.exclude_repos,
            "paths": settings.exclude_paths,
        },
        "redact": {"patterns": settings.redact_patterns},
        "topics": settings.topics,
        "embedding": settings.embedding,
        "hooks": {"prompt": settings.prompt_hook},
    }

    def readable() -> Iterator[str]:
        yield f"{file}{'' if file.exists() else ' (not created yet)'}"
        for section, table in data.items():
            for name, value in table.items():
                yield plain(f"  {section}.{name}: {value if isinstance(value, str) else ', '.join(value) or '(none)'}")

    emit({"path": file, "exists": file.exists(), **data}, readable)
    _warn_of_unknown_sources(settings)


def _warn_of_unknown_sources(settings: Config) -> None:
    """A source may be any label that a caller chose, so one that is unknown is not an error."""
    from work_memory.capture.exclusions import Exclusions
    from work_memory.sources import SOURCES

    for name in settings.exclude_sources:
        if not any(map(Exclusions(Config(exclude_sources=[name])).source, [*SOURCES, "cli", "mcp", "git"])):
            tell(f"exclude.sources has {name!r}, which is none of the built-in sources: {', '.join(SOURCES)}.")
