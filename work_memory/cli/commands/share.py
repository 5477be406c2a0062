"""The command that shares items with a team through the repository."""

from collections.abc import Iterator

import click

from work_memory.cli.console import command, emit, plain, service, tell
from work_memory.cli.options import project_options
from work_memory.cli.render import counted
from work_memory.model import Json, Origin


@command("share 3f2a9c 81d0be", "share --to AGENTS.md")
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--to", metavar="FILE", help="Keep a short section with all shared items in this instruction file.")
@click.option("--distrust", is_flag=True, help="Have the team's new and changed files wait for review again.")
@project_options
def share(ids: tuple[str, ...], to: str | None, distrust: bool, origin: Origin) -> None:
    """Write items into the repository, for the team."""
    if bool(ids or to) == distrust:
        raise click.UsageError("Give the ids to share or --to FILE, or else only --distrust.")
    if distrust:
        service().team.distrust(origin)
        emit({"trusted": False}, lambda: ["New and changed shared files wait for `work-memory review` again."])
        return
    report = service().team.share(ids, to, origin)
    emit(report, lambda: _shared_lines(report))
    for problem in report.get("section", {}).get("problems", ()):
        tell(problem)


def _shared_lines(report: Json) -> Iterator[str]:
    files = [*report["files"], *filter(None, [report.get("section")])]
    for each in files:
        items = f" ({counted(each['items'], 'item')})" if "items" in each else ""
        yield plain(f"{each['state'].capitalize():<9} {each['file']}{items}")
    if any(each["state"] != "unchanged" for each in files):
        yield "Commit and push to share it. Teammates get it with `git pull` and `work-memory review`."
