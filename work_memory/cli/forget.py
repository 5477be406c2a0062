"""The `forget` command."""

from collections.abc import Iterator

import click

from work_memory.cli.common import emit, examples, json_option, plain, service, tell, text_or_stdin
from work_memory.cli.options import filter_options
from work_memory.cli.render import SHORT_ID, counted, local_time
from work_memory.model import Filters, Json


@click.command(
    epilog=examples(
        "forget 3f2a9c1e",
        "forget --session 0b6f3c52-7a1e-4d90-9c55-2f8e1d4a6b70",
        "forget --repo billing --date-to 2026-03 --dry-run",
        "forget --text - --yes < leaked.txt",
    )
)
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option(
    "--text", metavar="TEXT", help="Strike this string wherever it occurs. With -, read it from standard input."
)
@filter_options
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@click.option("--dry-run", is_flag=True, help="Only show what would go.")
@json_option
def forget(ids: tuple[str, ...], text: str | None, filters: Filters, yes: bool, dry_run: bool) -> None:
    """Erase events, or a leaked string, here and on every synced machine."""
    plan = service().preview_forget(ids, filters, text and text_or_stdin(text))
    preview = plan.to_json()
    lines = list(_preview_lines(preview, is_strike=text is not None))
    if dry_run:
        return emit({"forgotten": 0, "dry_run": True} | preview, lambda: lines)
    if not yes:
        click.echo("\n".join(lines), err=True)
        try:
            click.confirm("This cannot be undone. Go on?", abort=True, err=True)
        except click.Abort:
            raise click.ClickException("nothing was forgotten; answer y, or pass --yes") from None
    result = service().forget(plan)
    emit(result, lambda: [*(lines if yes else []), "Forgotten." if result["complete"] else "Not finished yet."])
    for problem in result["problems"]:
        tell(problem)


def _preview_lines(preview: Json, *, is_strike: bool) -> Iterator[str]:
    what = f"{counted(preview['events'], 'event')} in {counted(preview['sessions'], 'session')}"
    what += f" and {counted(preview['hidden'], 'related record')}" if preview["hidden"] else ""
    yield f"Strike the text from {what}:" if is_strike else f"Forget {what}:"
    for each in preview["examples"]:
        yield plain(
            f"  {each['event_id'][:SHORT_ID]}  {each['repo_name']}  {local_time(each['timestamp'])}  {each['excerpt']}"
        )
    if preview["events"] > len(preview["examples"]):
        yield plain("  … in all: " + ", ".join(f"{name} ({count:,})" for name, count in preview["repos"].items()))
    for session in preview["closed_sessions"]:
        yield plain(f"Later messages of {session} will not be imported.")
    yield "Out of reach:"
    yield from (plain(f"  {each}") for each in preview["out_of_reach"])
