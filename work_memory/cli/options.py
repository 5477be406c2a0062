"""Sets of options that several commands take."""

from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from typing import Any

import click

from work_memory.cli.console import Handler, Location, service, tell
from work_memory.errors import NotFoundError
from work_memory.model import FILTER_OPTIONS, Filters, Option, Origin
from work_memory.service import MemoryService

Decorator = Callable[[Handler], Handler]


def complete_repo(ctx: click.Context, _: click.Parameter, typed: str) -> list[str]:
    chosen = Location(*map(ctx.find_root().params.get, Location._fields))
    with MemoryService(chosen.root, home=chosen.home) as memory:
        return sorted({each["name"] for each in memory.projects() if each["name"].startswith(typed)})


def _told_if_unknown(ctx: click.Context, _: click.Parameter, name: str | None) -> str | None:
    """The command goes on, since global knowledge holds there too."""
    if name and not ctx.resilient_parsing:
        try:
            service().project(name)
        except NotFoundError:
            tell(f"No repository is named {name!r}. `work-memory repos` lists the names.")
    return name


def several(flags: str, name: str, help_text: str, **more: Any) -> Decorator:
    """An option that can be repeated."""
    more.setdefault("metavar", None if "type" in more else "TEXT")
    return click.option(*flags.split(), name, multiple=True, help=help_text, **more)


def stacked(*options: Decorator) -> Decorator:
    def decorate(command: Handler) -> Handler:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def gathered(name: str, shape: Any, *options: Decorator) -> Decorator:
    """Options whose values reach the command as one dataclass."""

    def decorate(command: Handler) -> Handler:
        @wraps(command)
        def gathering(**values: Any) -> Any:
            own = {each.name: values.pop(each.name) for each in fields(shape) if each.name in values}
            return command(**values, **{name: shape(**own)})

        return stacked(*options)(gathering)

    return decorate


def _count(typed: str | int) -> int:
    """Any whole number from zero. One beyond what a store could hold means all."""
    if int(typed) < 0:
        raise ValueError("it cannot be negative")
    return min(int(typed), 2**48)


def limit_option(default: int | None, help_text: str = "At most this many results.") -> Decorator:
    return click.option("--limit", "-n", type=_count, default=default, show_default=True, metavar="N", help=help_text)


project_options = gathered(
    "origin",
    Origin,
    click.option(
        "--repo-name",
        "--repo",
        metavar="NAME",
        shell_complete=complete_repo,
        callback=_told_if_unknown,
        help="In this repository.",
    ),
    click.option("--repo-path", metavar="PATH", help="In the repository at this path. By default, the current one."),
)
store_options = stacked(
    click.option("--root", metavar="DIR", help="Use a separate store, kept in DIR/data."),
    click.option("--home", metavar="DIR", help="Use the store that syncs through DIR, as WORK_MEMORY_HOME does."),
)
offset_option = click.option("--offset", type=_count, default=0, metavar="N", help="Skip the first N.")


def _filter_option(name: str, option: Option) -> Decorator:
    return click.option(
        *(f"--{spelling}" for spelling in option.spellings.split()),
        name,
        help=option.meaning,
        metavar=option.placeholder,
        multiple=option.default == (),
        is_flag=option.default is False or None,
        type=click.Choice(option.choices, case_sensitive=False) if option.choices else None,
        shell_complete=complete_repo if name == "repo_names" else None,
    )


_FILTERS = {name: _filter_option(name, option) for name, option in FILTER_OPTIONS.items()}
filter_options = gathered("filters", Filters, *_FILTERS.values())
filter_options_but_topic = gathered("filters", Filters, *(_FILTERS[name] for name in _FILTERS if name != "topics"))

origin_options = gathered(
    "origin",
    Origin,
    click.option(
        "--repo-name", "--repo", metavar="NAME", shell_complete=complete_repo, help="File it under this repository."
    ),
    click.option("--repo-path", metavar="PATH", help="That repository's folder. By default, the current one."),
    click.option("--branch", help="By default, the one that is checked out."),
    click.option("--session-id", "--session", metavar="ID", help="The session that it belongs to."),
    click.option("--source", help="A name for where it comes from."),
)
