"""Commands that record and change knowledge."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import click

from work_memory.cli.console import command, emit, group, plain, progress_bar, service, tell, text_or_stdin
from work_memory.cli.options import origin_options, project_options, several, stacked
from work_memory.cli.render import SHORT_ID, counted
from work_memory.cli.render_knowledge import item_lines, section
from work_memory.knowledge.item import KINDS
from work_memory.knowledge.statement import Remembered, Statement
from work_memory.model import Json, Origin

KIND = click.Choice([*KINDS, "preference"], case_sensitive=False)

_rationale_option = click.option("--rationale", "--why", help="The reason for it.")
_detail_options = stacked(
    several("--alt", "alternatives", "An alternative that was rejected."),
    several("--file", "files", "A file, folder or PATH:LINE that it is about.", metavar="PATH"),
    several("--symbol", "symbols", "A function or type that it is about.", metavar="NAME"),
    several("--entity", "entities", "An entity that it is about.", metavar="NAME"),
    several("--tag", "tags", "A tag."),
    several("--constraint", "constraints", "A constraint that goes with it."),
    several("--evidence", "evidence", "An event, commit or file of this project that shows it.", metavar="ID"),
    several("--supersedes", "supersedes", "An item that it replaces.", metavar="ID"),
    click.option("--confidence", type=float, metavar="0..1", help="How sure it is. By default, 1."),
    click.option("--priority", type=int, metavar="0..10", help="Higher comes first in a brief. By default, 1."),
    click.option("--global", "is_global", is_flag=True, help="It holds in every repository."),
    origin_options,
)
_reason_option = click.option("--reason", default="", help="Why, for the record.")
ids_argument = click.argument("ids", nargs=-1, required=True, metavar="ID...")


@command(
    'remember "Money is stored in cents" --kind convention',
    'remember "Retry five times" --kind decision --symbol send_webhook --supersedes 3f2a9c',
)
@click.argument("text", required=False)
@click.option("--kind", type=KIND, default="fact", show_default=True)
@_rationale_option
@_detail_options
def remember(text: str | None, origin: Origin, **details: Any) -> None:
    """Record a fact, convention or other knowledge."""
    _remember(Statement(text_or_stdin(text), **details), origin)


@command('decision "Use SQLite" "There is no server to run" --alt Postgres')
@click.argument("what")
@click.argument("why")
@_detail_options
def decision(what: str, why: str, origin: Origin, **details: Any) -> None:
    """Record a decision and its reason."""
    _remember(Statement(what, "decision", why, **details), origin)


@command('warn src/billing/tax.py "Rounding must match the ledger"')
@click.argument("path")
@click.argument("text")
@_rationale_option
@_detail_options
def warn(path: str, text: str, origin: Origin, files: tuple[str, ...], **details: Any) -> None:
    """Record a warning about a file or folder."""
    _remember(Statement(text, "warning", files=[path, *files], **details), origin)


@command('goal "Ship CSV export" --priority 3 --constraint "No new dependency"')
@click.argument("text")
@_rationale_option
@_detail_options
def goal(text: str, origin: Origin, **details: Any) -> None:
    """Record a goal."""
    _remember(Statement(text, "goal", **details), origin)


def _status_command(action: str, summary: str) -> click.Command:
    @command(f"{action} 3f2a9c", name=action, help=summary)
    @ids_argument
    @_reason_option
    def change_status(ids: tuple[str, ...], reason: str) -> None:
        change(action, *ids, reason=reason)

    return change_status


confirm = _status_command("confirm", "Say that an item still holds.")
refute = _status_command("refute", "Say that an item is wrong.")
close = _status_command("close", "Close a goal.")
reinstate = _status_command("reinstate", "Undo a supersede, refute or close.")


@command("supersede 3f2a9c 81d0be", 'remember "Retry five times" --supersedes 3f2a9c')
@click.argument("old")
@click.argument("new")
@_reason_option
def supersede(old: str, new: str, reason: str) -> None:
    """Replace the item OLD by the item NEW."""
    change("supersede", old, by=new, reason=reason)


@group('session start "CSV export"', 'session end "Export works; quoting is still to do"')
def session() -> None:
    """Start a named work session, or end it with a note."""


@session.command()
@click.argument("name")
@project_options
def start(name: str, origin: Origin) -> None:
    """Open a session that this repository's writes join."""
    opened = service().knowledge.start_session(name, origin)
    emit(opened, lambda: [plain(f"Started {opened['name']} in {opened['repo_name']}.")])


@session.command()
@click.argument("summary", required=False)
@project_options
def end(summary: str | None, origin: Origin) -> None:
    """End the session. The next brief offers the summary."""
    stored = service().knowledge.end_session(text_or_stdin(summary, "summary"), origin)
    emit(stored.to_json() | {"session_id": stored.item.event.session_id}, lambda: stored_lines(stored))


@command("mine", "mine ~/src/billing")
@click.argument("path", required=False, type=click.Path(exists=True, file_okay=False))
@project_options
def mine(path: str | None, origin: Origin) -> None:
    """Record the decisions and rules in commits and docs."""
    with progress_bar("Mining") as progress:
        report = service().knowledge.mine(replace(origin, repo_path=path or origin.repo_path), progress)
    emit(report, lambda: report_lines(report))


@command("import-knowledge visp-export.json", "import-knowledge build/junit.xml")
@click.argument("file", type=click.Path(exists=True, dir_okay=False))
@project_options
def import_knowledge(file: str, origin: Origin) -> None:
    """Import from Visp, NervaPack or JUnit XML."""
    report = service().knowledge.import_file(file, origin)
    emit(report, lambda: report_lines(report))


def report_lines(report: Json) -> Iterator[str]:
    """What `mine` or `import-knowledge` did."""
    kinds = ", ".join(counted(number, kind) for kind, number in report["kinds"].items())
    read = f"Read {counted(report['commits'], 'commit')}. " if "commits" in report else ""
    yield plain(f"{read}Added {kinds or 'nothing new'} to {report['repo_name']}.")
    if report["skipped"]:
        yield f"Skipped: {', '.join(f'{number:,} {reason}' for reason, number in report['skipped'].items())}."
    if report["held_for_review"]:
        yield f"{counted(report['held_for_review'], 'item')} from files stay out of briefs until `work-memory review`."
    yield from map(plain, report["problems"])


def change(action: str, *ids: str, by: str | None = None, reason: str = "", as_list: bool = False) -> None:
    changed = service().knowledge.change(action, *ids, by=by, reason=reason)
    listed = [each.to_json() for each in changed]
    items = [each.item for each in changed]
    emit(listed if as_list or len(ids) > 1 else listed[0], lambda: item_lines(items, whole=action == "accept"))
    if action == "reinstate":
        for item in items:
            for rival in sorted(item.rivals):
                pair = f"{rival[:SHORT_ID]} {item.id[:SHORT_ID]}"
                tell(
                    f"{rival[:SHORT_ID]} is current too, so the two are shown as a conflict. To replace it: "
                    f"`work-memory supersede {pair}`. If both hold: `work-memory review keep {pair}`."
                )


def _remember(statement: Statement, origin: Origin) -> None:
    stored = service().knowledge.remember(statement, origin)
    emit(stored.to_json(), lambda: stored_lines(stored))


def stored_lines(stored: Remembered) -> Iterator[str]:
    item, short = stored.item, stored.item.id[:SHORT_ID]
    yield plain(f"{'Reinforced' if stored.reinforced else 'Stored'} {item.kind} {short} in {item.event.repo_name}.")
    yield from (f"It replaces {old[:SHORT_ID]}." for old in stored.superseded)
    yield from section("It may conflict with", item_lines(stored.conflicts))
    if stored.conflicts:
        old = stored.conflicts[0].id[:SHORT_ID]
        yield f"\nTo replace that: work-memory supersede {old} {short}"
        yield f"If both hold: work-memory review keep {old} {short}"
    for note in stored.notes:
        tell(note)
