"""Sets of options that several commands take."""

from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from typing import Any

import click

from work_memory.cli.console import Handler, Location
from work_memory.model import EVENT_TYPES, ROLES, Filters, Origin
from work_memory.service import MemoryService

Decorator = Callable[[Handler], Handler]


def complete_repo(ctx: click.Context, _: click.Parameter, typed: str) -> list[str]:
    chosen = Location(*map(ctx.find_root().params.get, Location._fields))
    with MemoryService(chosen.root, home=chosen.home) as memory:
        return sorted({each["name"] for each in memory.projects() if each["name"].startswith(typed)})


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


offset_option = click.option("--offset", type=_count, default=0, metavar="N", help="Skip the first N.")

_REPO_FILTERS = (
    several("--repo-name --repo", "repo_names", "In this repository.", metavar="NAME", shell_complete=complete_repo),
    several("--repo-path", "repo_paths", "In the repository at this path.", metavar="PATH"),
    several("--session-id --session", "session_ids", "In this session.", metavar="ID"),
    click.option("--branch", help="On this branch."),
    click.option("--source", help="From this source, such as claude-code."),
    several("--type", "types", "Of this type.", type=click.Choice(EVENT_TYPES, case_sensitive=False)),
    several("--role", "roles", "Said by this role.", type=click.Choice(ROLES, case_sensitive=False)),
    several("--kind", "kinds", "Knowledge of this kind, such as decision."),
    several("--tag", "tags", "With this tag."),
    several("--entity", "entities", "That names this entity."),
)
_TOPIC_FILTER = several("--topic", "topics", "About this topic.")
_OTHER_FILTERS = (
    several("--file", "files", "That names or edited this file.", metavar="PATH"),
    several("--commit-ref --commit", "commit_refs", "That names this commit.", metavar="HASH"),
    click.option("--date-from", metavar="DATE", help="From this time: 2026-03-06, yesterday, 7d."),
    click.option("--date-to", metavar="DATE", help="Up to this time. A day is included."),
    click.option("--as-of", metavar="DATE|COMMIT", help="As the store stood then."),
    click.option("--include-outdated", is_flag=True, help="Keep knowledge that was superseded, refuted or closed."),
)
filter_options = gathered("filters", Filters, *_REPO_FILTERS, _TOPIC_FILTER, *_OTHER_FILTERS)
filter_options_but_topic = gathered("filters", Filters, *_REPO_FILTERS, *_OTHER_FILTERS)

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
