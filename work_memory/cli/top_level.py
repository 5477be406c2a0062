"""The top-level command, with its commands grouped in `--help`."""

from importlib import import_module

import click

from work_memory.cli import COMMANDS
from work_memory.cli.console import Location
from work_memory.cli.options import store_options

_PLACES = {name: place for section in COMMANDS.values() for name, place in section.items()}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_PLACES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _PLACES:
            return None
        module, name = _PLACES[cmd_name].split(".")
        command: click.Command = getattr(import_module(f"work_memory.cli.commands.{module}"), name)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _PLACES and not args[0].startswith("-") and not ctx.resilient_parsing:
            from difflib import get_close_matches

            near = "".join(f" Did you mean {name!r}?" for name in get_close_matches(args[0], _PLACES, 1))
            ctx.fail(f"No such command {args[0]!r}.{near}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections = list(COMMANDS.items())[: None if ctx.meta.get("all_commands") else 1]
        column = max(len(name) for _, names in sections for name in names)
        for title, names in sections:
            commands = {name: command for name in names if (command := self.get_command(ctx, name))}
            with formatter.section(title):
                width = formatter.width - column - 4
                formatter.write_dl(
                    [(name.ljust(column), each.get_short_help_str(width)) for name, each in commands.items()]
                )
        if len(sections) == 1:
            formatter.write(f"\n`work-memory --help-all` lists all {len(_PLACES)} commands.\n")


def _help_all(ctx: click.Context, _: click.Parameter, is_asked: bool) -> None:
    if is_asked:
        ctx.meta["all_commands"] = True
        click.echo(ctx.get_help())
        ctx.exit()


@click.group(
    cls=_LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog="Output is JSON when piped or with --json. `work-memory COMMAND --help` has options and examples.",
)
@store_options
@click.option("--json", "as_json", is_flag=True, hidden=True)
@click.option("--help-all", is_flag=True, expose_value=False, callback=_help_all, help="List every command and exit.")
@click.version_option(package_name="work-memory")
@click.pass_context
def work_memory(ctx: click.Context, root: str | None, home: str | None, as_json: bool) -> None:
    """Keep and recall what was said, run and decided with coding agents, on the whole machine."""
    ctx.obj = Location(root, home)
    ctx.meta["json"] = as_json
