"""Commands that import histories."""

import time
from collections.abc import Iterator
from contextlib import suppress

import click

from work_memory.capture.importing.importer import agent_sources
from work_memory.capture.importing.report import ImportReport
from work_memory.cli.console import command, emit, plain, progress_bar, service, tell, wants_json
from work_memory.cli.options import limit_option, origin_options, several
from work_memory.cli.render import counted, table
from work_memory.knowledge.following import LearningReport
from work_memory.model import Origin
from work_memory.sources import SOURCES

_WATCH_SECONDS = 5
_LISTED_REPOS = 12
_dry_run_option = click.option("--dry-run", is_flag=True, help="Show what would go in, and store nothing.")
_files_option = limit_option(None, "Read at most this many new or changed files.")


@command("import", "import --dry-run", "import --shell", "import --source codex --watch", name="import")
@several("--source", "names", "Only this source.", type=click.Choice(list(SOURCES)), metavar="NAME")
@click.option("--shell", is_flag=True, help="Also import shell history.")
@click.option("--watch", is_flag=True, help="Keep importing until interrupted.")
@_dry_run_option
def import_(names: tuple[str, ...], shell: bool, watch: bool, dry_run: bool) -> None:
    """Import every agent history on this machine.

    From then on, running MCP servers keep these sources up to date.
    """
    if watch and dry_run:
        raise click.UsageError("--watch stores what it finds, so it cannot be a --dry-run.")
    shells = [name for name, source in SOURCES.items() if shell and source.kind == "shell"]
    report = _import([*(names or agent_sources()), *shells], dry_run=dry_run)
    if not dry_run:
        _learn()
    if not report.sources + report.skipped:
        tell("No history was found. `work-memory import-path` takes an export or a file from elsewhere.")
    elif report.imported and not dry_run:
        service().digests.prepare()
    with suppress(KeyboardInterrupt):
        while watch:
            time.sleep(_WATCH_SECONDS)
            if (fresh := service().importer.refresh(every=_WATCH_SECONDS / 2)) and (fresh.sources or fresh.problems):
                show_report(fresh)
            _learn()


@command("import-path ~/Downloads/chatgpt-export.zip", "import-path --path notes/ --repo-name billing")
@click.argument("argument", required=False, metavar="[PATH]")
@click.option("--path", metavar="PATH", help="The file, or a folder to walk.")
@click.option(
    "--format",
    "name",
    type=click.Choice(["auto", *SOURCES]),
    default="auto",
    metavar="NAME",
    help="A source's name, if the format is not recognised.",
)
@origin_options
@_dry_run_option
def import_path(argument: str | None, path: str | None, name: str, origin: Origin, dry_run: bool) -> None:
    """Import a history file, an export or a folder."""
    if bool(argument) == bool(path):
        raise click.UsageError("Give one path.")
    with progress_bar("Importing") as progress:
        report = service().importer.import_path(
            argument or path or "", format=name, labels=origin, dry_run=dry_run, progress=progress
        )
    show_report(report)


@command("import-vscode-sessions")
@_files_option
def import_vscode_sessions(limit: int | None) -> None:
    """Import VS Code's chats only."""
    _import(["vscode-chat-session"], limit=limit)


@command("import-vscode-copilot")
@_files_option
def import_vscode_copilot(limit: int | None) -> None:
    """Import Copilot Chat's large tool results."""
    _import(["vscode-copilot-chat"], limit=limit)


@command("discover-sources --limit 500")
@limit_option(50)
def discover_sources(limit: int) -> None:
    """List the history files on this machine."""
    found = service().history_files(limit + 1)
    rows = ((each["source"], each["repo_name"], each["path"]) for each in found[:limit])
    emit(found[:limit], lambda: table(("Source", "Repository", "File"), rows) if found else [])
    if not found:
        tell("No history was found. `work-memory import-path` takes an export or a file from elsewhere.")
    elif len(found) > limit:
        tell("There are more. Raise --limit to see them.")


def learned_lines(learned: LearningReport) -> Iterator[str]:
    if learned.agent_notes:
        yield f"Took in {counted(learned.agent_notes, 'note')} that agents keep for themselves."
    if mined := [each for each in learned.mined if each["added"]]:
        held, names = sum(each["held_for_review"] for each in mined), [each["repo_name"] for each in mined]
        where = ", ".join(names[:_LISTED_REPOS]) + (" and others" if names[_LISTED_REPOS:] else "")
        waiting = f"; {held:,} from their files wait for `work-memory review`" if held else ""
        yield plain(f"Mined {counted(sum(each['added'] for each in mined), 'item')} in {where}{waiting}.")
    yield from (plain(f"Skipped {problem}") for problem in learned.problems)


def _learn() -> None:
    for line in learned_lines(service().follower.catch_up()):
        click.echo(line, err=wants_json())


def show_report(report: ImportReport) -> None:
    def readable() -> Iterator[str]:
        verb = "Would import" if report.dry_run else "Imported"
        files = f"{counted(report.sources, 'file')}; {report.skipped:,} had nothing new"
        yield f"{verb} {counted(report.imported, 'event')} from {files}."
        yield from (f"  {count:>9,}  from {name}" for name, count in report.by_source.items())
        repos = sorted(report.by_repo.items(), key=lambda each: -each[1])[: None if report.dry_run else _LISTED_REPOS]
        yield from (plain(f"  {count:>9,}  in {name}") for name, count in repos)

    emit(report, readable)
    for problem in report.problems:
        tell(f"Skipped {', '.join(filter(None, [problem['path'], problem['place']]))}: {problem['reason']}")
    for reason, count in report.left_out.items():
        tell(f"Left out {counted(count, 'session')} {reason}.")
    for name, kinds in () if wants_json() else report.unknown.items():
        tell(f"{name} has records of unknown kinds: {', '.join(f'{kind} ({count})' for kind, count in kinds.items())}")
    if not report.dry_run:
        with progress_bar("Embedding") as progress:
            service().meaning.follow(progress)


def _import(names: list[str], *, limit: int | None = None, dry_run: bool = False) -> ImportReport:
    with progress_bar("Importing") as progress:
        report = service().importer.run(names, limit=limit, dry_run=dry_run, progress=progress)
    show_report(report)
    return report
