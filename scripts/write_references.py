"""Write docs/commands.md and docs/tools.md from the program itself. With --check, fail if they are out of date."""

import sys
from pathlib import Path

import click

from work_memory.cli import COMMANDS
from work_memory.cli.options import filter_options
from work_memory.cli.top_level import work_memory
from work_memory.mcp_server.tool_sets import ALL, CORE

DOCS = Path(__file__).resolve().parent.parent / "docs"
GENERATED = "<!-- Written by scripts/write_references.py. -->"
FILTERS = click.command()(filter_options(lambda filters: None))
EFFECTS = {"reads": "Only reads.", "erases": "Destructive."}


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def option_rows(command):
    context = click.Context(command)
    records = (each.get_help_record(context) for each in command.params if isinstance(each, click.Option))
    return [(f"`{flags}`", " ".join(text.split())) for flags, text in filter(None, records)]


def command_sections(name, command):
    rows, filters = option_rows(command), option_rows(FILTERS)
    is_filtered = len(set(rows) & set(filters)) >= len(filters) - 1
    rows = [row for row in rows if row[0] != "`--json`" and not (is_filtered and row in filters)]
    usage = " ".join([name, *command.collect_usage_pieces(click.Context(command))[1:]])
    yield f"### `{usage}`"
    yield from (" ".join(each.replace("\b", "").split()) for each in (command.help or "").split("\n\n"))
    if is_filtered:
        yield "Takes the [filters](#filters)."
    if rows:
        yield table(["Option", "Meaning"], rows)
    for own, subcommand in getattr(command, "commands", {}).items():
        yield from command_sections(f"{name} {own}", subcommand)


def commands():
    yield "# Commands"
    yield GENERATED
    yield "`work-memory COMMAND --help` has examples. Output is JSON when piped or with `--json`."
    yield "The exit status is 2 for bad input and 1 for any other failure. These options go before the command:"
    yield table(["Option", "Meaning"], option_rows(work_memory))
    yield "## Filters"
    yield table(["Option", "Selects events"], option_rows(FILTERS))
    for section, names in COMMANDS.items():
        yield f"## {section}"
        for name in names:
            yield from command_sections(name, work_memory.get_command(click.Context(work_memory), name))


def tools():
    yield "# MCP tools"
    yield GENERATED
    yield "[The MCP server](mcp.md) describes results, errors and how a call finds its repository."
    yield "## With `--tools core`"
    for tool in CORE:
        yield from tool_section(tool)
    yield "## With `--tools all`"
    yield "The core tools, with these added or in place of those of the same name."
    for tool in ALL:
        yield from () if tool in CORE else tool_section(tool)


def tool_section(tool):
    yield f"### `{tool.name}`"
    yield f"{tool.listing().description} {EFFECTS.get(tool.effect, 'Writes.')}"
    if tool.parameters:
        yield table(["Argument", "Type", "Meaning"], [argument_row(*each) for each in tool.parameters.items()])


def argument_row(name, parameter):
    kind = ", ".join(parameter.choices) or {"array": "strings"}.get(parameter.kind, parameter.kind)
    if parameter.choices and parameter.kind == "array":
        kind = f"any of {kind}"
    need = " (required)" if parameter.required else f" (default {parameter.default})" if parameter.default else ""
    return f"`{name}`", kind + need, parameter.description


def main():
    for name, blocks in (("commands.md", commands()), ("tools.md", tools())):
        text, path = "\n\n".join(blocks) + "\n", DOCS / name
        if "--check" not in sys.argv:
            path.write_bytes(text.encode())
        elif path.read_text(encoding="utf-8") != text:
            sys.exit(f"docs/{name} is out of date: run scripts/write_references.py")


if __name__ == "__main__":
    main()
