"""The `forget` command."""

import sys
from collections.abc import Iterator

import click

from work_memory.cli.console import command, emit, plain, service, tell, text_or_stdin
from work_memory.cli.options import filter_options
from work_memory.cli.render import SHORT_ID, counted, local_time
from work_memory.model import Filters, Json

_MOST_NAMED = 20


@command(
    "forget 3f2a9c1e",
    "forget --session 0b6f3c52-7a1e-4d90-9c55-2f8e1d4a6b70",
    "forget --repo billing --date-to 2026-03 --dry-run",
    "forget --text - --yes < leaked.txt",
    "forget --secrets",
)
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--text", metavar="TEXT", help="Erase this text wherever it occurs. With -, read it from standard input.")
@click.option("--secrets", is_flag=True, help="Erase the stored secrets that today's rules and your patterns find.")
@click.option("--excluded", is_flag=True, help="Erase what was stored before you excluded it.")
@filter_options
@click.option("--with-items", is_flag=True, help="Also erase the knowledge that cites or repeats the events.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@click.option("--dry-run", is_flag=True, help="Only show what would go.")
def forget(ids: tuple[str, ...], text: str | None, filters: Filters, yes: bool, dry_run: bool, **choices: bool) -> None:
    """Erase events, a leaked text or stored secrets, here and on every synced machine."""
    plan = service().preview_forget(ids, filters, text and text_or_stdin(text), None, **choices)
    preview = plan.to_json()
    verb = "Erase the text from" if text else "Erase the secrets from" if choices["secrets"] else "Forget"
    lines = list(map(plain, _preview_lines(preview, verb)))
    if dry_run:
        return emit({"forgotten": 0, "dry_run": True} | preview, lambda: lines)
    if not yes:
        click.echo("\n".join(lines), err=True)
        try:
            click.confirm("This erases it on every synced machine, and cannot be undone. Go on?", abort=True, err=True)
        except click.Abort:
            raise click.ClickException("nothing was forgotten; answer y, or pass --yes") from None
    result = service().forget(plan)
    emit(result, lambda: [*(lines if yes else []), "Forgotten." if result["complete"] else "Not finished yet."])
    for problem in result["problems"]:
        tell(problem)
    if not result["complete"]:
        sys.exit(1)


def _preview_lines(preview: Json, verb: str) -> Iterator[str]:
    what = f"{counted(preview['events'], 'event')} in {counted(preview['sessions'], 'session')}"
    what += f" and {counted(preview['hidden'], 'related record')}" if preview["hidden"] else ""
    yield f"{verb} {what}:"
    yield from map(_example_line, preview["examples"])
    if preview["events"] > len(preview["examples"]):
        yield "  … in all: " + ", ".join(f"{name} ({count:,})" for name, count in preview["repos"].items())
    yield from _listed("Titles that go with it:", [f"  {title}" for title in preview["titles"]])
    is_kept = not all(each["erased"] for each in preview["items"])
    fate = "stays, unless you add --with-items" if is_kept else "goes too"
    yield from _listed(f"Knowledge that cites or repeats it {fate}:", list(map(_example_line, preview["items"])))
    yield from (f"Later messages of {session} will not be imported." for session in preview["closed_sessions"])
    if preview["hidden"]:
        yield "Related records are titles, copies, withdrawn messages and changes to items."
    yield from _listed("Out of reach:", [f"  {each}" for each in preview["out_of_reach"]])


def _listed(heading: str, lines: list[str]) -> list[str]:
    rest = [f"  … and {len(lines) - _MOST_NAMED:,} more; --json lists all"] if len(lines) > _MOST_NAMED else []
    return [heading, *lines[:_MOST_NAMED], *rest] if lines else []


def _example_line(each: Json) -> str:
    return f"  {each['event_id'][:SHORT_ID]}  {each['repo_name']}  {local_time(each['timestamp'])}  {each['excerpt']}"
