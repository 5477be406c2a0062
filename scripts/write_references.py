"""Write docs/commands.md and docs/tools.md from the program itself. With --check, fail if they are out of date."""

import sys
from collections import Counter
from pathlib import Path

import click

from work_memory.cli import COMMANDS, options
from work_memory.cli.top_level import work_memory
from work_memory.mcp_server.tool_sets import ALL, CORE

DOCS = Path(__file__).resolve().parent.parent / "docs"
GENERATED = "<!-- Written by scripts/write_references.py. -->"
EFFECTS = {"reads": "", "erases": " (erases)"}


def bullets(rows):
    return "\n".join(f"- `{name}`: {meaning}".rstrip(": ").replace("`: (", "` (") for name, meaning in rows)


def quoted(names):
    return ", ".join(f"`{name}`" for name in names)


def anchor(heading):
    return "#" + heading.lower().replace(" ", "-")


def option_rows(command):
    context = click.Context(command)
    records = (each.get_help_record(context) for each in command.params if isinstance(each, click.Option))
    return [(flags, " ".join(text.split())) for flags, text in filter(None, records) if flags != "--json"]


def with_subcommands(name, command=None):
    command = command or work_memory.get_command(click.Context(work_memory), name)
    yield name, command
    for own, subcommand in getattr(command, "commands", {}).items():
        yield from with_subcommands(f"{name} {own}", subcommand)


def long_flag(row):
    return next(word for word in row[0].replace(",", " ").split() if word.startswith("--"))


def option_sets(named):
    """The sets of options that several commands take whole."""

    def rows_of(decorator):
        return option_rows(click.command()(decorator(lambda: None)))

    def common(*names):
        return [row for row in option_rows(named[names[0]]) if all(row in option_rows(named[name]) for name in names)]

    filters, origin = rows_of(options.filter_options), rows_of(options.origin_options)
    return {
        "Filters": filters,
        "Search options": [row for row in common("search") if row not in filters],
        "Repository options": rows_of(options.project_options),
        "Origin options": origin,
        "Item options": [row for row in common("decision", "remember") if row not in origin],
        "Event options": [row for row in common("store-note", "store-command") if row not in origin],
    }


def sets_taken(rows, sets):
    """A command may give one option of a large set a meaning of its own."""
    return [title for title, members in sets.items() if len(set(members) - set(rows)) <= (len(members) > 10)]


def commands():
    sections = {
        title: dict(each for name in names for each in with_subcommands(name)) for title, names in COMMANDS.items()
    }
    named = {name: command for section in sections.values() for name, command in section.items()}
    sets, taken, own = option_sets(named), {}, {}
    for name, command in named.items():
        rows = option_rows(command)
        taken[name] = sets_taken(rows, sets)
        own[name] = [row for row in rows if not any(row in sets[title] for title in taken[name])]
    # The commonest meaning of a flag is given once, if three commands have it.
    shared = {}
    for row, count in Counter(row for rows in own.values() for row in rows).most_common():
        if count >= 3:
            shared.setdefault(long_flag(row), row)

    yield "# Commands"
    yield GENERATED
    yield (
        "`work-memory COMMAND --help` has examples. Output is JSON when piped or with `--json`. The exit status is 2 "
        "for bad input and 1 for any other failure. An option that a command only names is explained under "
        "[Shared options](#shared-options). These options go before the command:"
    )
    yield bullets(option_rows(work_memory))
    for title, section in sections.items():
        yield f"## {title}"
        for name, command in section.items():
            yield f"### `{' '.join([name, *command.collect_usage_pieces(click.Context(command))[1:]])}`"
            takes = [f"[{each.lower()}]({anchor(each)})" for each in taken[name]]
            takes += [f"`{long_flag(row)}`" for row in own[name] if row in shared.values()]
            text = " ".join((command.help or "").replace("\b", "").split())
            yield f"{text} Takes {', '.join(takes)}." if takes else text
            yield bullets(row for row in own[name] if row not in shared.values())
    yield "## Shared options"
    yield bullets(sorted(shared.values(), key=long_flag))
    for title, rows in sets.items():
        yield f"### {title}"
        yield bullets(rows)


def argument_rows(tool):
    return [(name, argument_meaning(parameter)) for name, parameter in tool.parameters.items()]


def argument_meaning(parameter):
    """Empty for an optional string without a description."""
    kind = ", ".join(parameter.choices) or {"array": "strings", "string": ""}.get(parameter.kind, parameter.kind)
    if parameter.choices:
        kind = f"{'any' if parameter.kind == 'array' else 'one'} of {kind}"
    need = "required" if parameter.required else f"default {parameter.default}" if parameter.default else ""
    shape = "; ".join(filter(None, [kind, need]))
    return " ".join(filter(None, [parameter.description, shape and f"({shape})"]))


def tools():
    core, extra = {tool.name: tool for tool in CORE}, [tool for tool in ALL if tool not in CORE]
    counts = Counter(row for tool in [*CORE, *extra] for row in argument_rows(tool))
    shared = {}
    for (name, meaning), count in counts.most_common():
        if count >= 3:
            shared.setdefault(name, meaning)

    def section(tool, smaller=None):
        text, rows, takes = tool.listing().description, argument_rows(tool), "Takes"
        if smaller and text == smaller.listing().description and set(argument_rows(smaller)) <= set(rows):
            text, takes = "As in the core set.", "Also takes"
            rows = [row for row in rows if row not in argument_rows(smaller)]
        only_named = [name for name, meaning in rows if meaning in ("", shared.get(name))]
        yield f"### `{tool.name}`{EFFECTS.get(tool.effect, ' (writes)')}"
        yield f"{text} {takes} {quoted(only_named)}." if only_named else text
        yield bullets(row for row in rows if row[0] not in only_named)

    yield "# MCP tools"
    yield GENERATED
    yield (
        "The descriptions are those that an agent reads. A tool only reads unless its heading says otherwise. An "
        "argument is an optional string unless its entry, or [Shared arguments](#shared-arguments), says otherwise. "
        "[The MCP server](mcp.md) describes the results."
    )
    yield "## With `--tools core`"
    for tool in CORE:
        yield from section(tool)
    yield "## With `--tools all`"
    yield "The server has the core tools and the following, which replace those of the same name."
    for tool in extra:
        yield from section(tool, core.get(tool.name))
    yield "## Shared arguments"
    yield bullets(sorted(row for row in shared.items() if row[1]))


def main():
    for name, blocks in (("commands.md", commands()), ("tools.md", tools())):
        text, path = "\n\n".join(filter(None, blocks)) + "\n", DOCS / name
        if "--check" not in sys.argv:
            path.write_bytes(text.encode())
        elif path.read_text(encoding="utf-8") != text:
            sys.exit(f"docs/{name} is out of date: run scripts/write_references.py")


if __name__ == "__main__":
    main()
