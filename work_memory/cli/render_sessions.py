"""Digests and working commands on a terminal, and a recap as Markdown."""

import shutil
import textwrap
from collections.abc import Iterable, Iterator

import click

from work_memory.cli.console import plain
from work_memory.cli.markdown import as_line
from work_memory.cli.render import local_time
from work_memory.model import Json
from work_memory.sessions.digest import CITED, Digest
from work_memory.sessions.resume import resume_command
from work_memory.sessions.working_commands import WorkingCommand
from work_memory.sources import label_of
from work_memory.times import to_timestamp

_FILES, _COMMITS, _CORRECTIONS = 6, 4, 3


def digest_lines(digest: Digest) -> Iterator[str]:
    opening = digest.opening
    about = [opening.repo_name, digest.branch, label_of(opening.source), local_time(to_timestamp(digest.ended))]
    yield click.style(plain(digest.title), bold=True)
    yield click.style(plain("  ".join(filter(None, about))), dim=True) + "\n"
    story = digest.lines()
    said = digest.corrections_beside(story)
    for each in (*story, *said[-_CORRECTIONS:], *digest.facts(_FILES, _COMMITS)):
        yield from _labelled(each.label, each.text, each.event_id)
    if resume := resume_command(opening):
        yield "\nResume it with:"
        yield click.style(resume, fg="green")


def command_lines(commands: Iterable[WorkingCommand]) -> Iterator[str]:
    """Not a `table`, which would cut a command to the terminal's width."""
    yield click.style(f"{'Kind':<9}  Passes  Last passed  Command", bold=True)
    for each in commands:
        day = local_time(to_timestamp(each.last_passed))[:10]
        failed = click.style("  # has failed since", fg="red") if each.has_failed_since else ""
        yield f"{each.kind:<9}  {each.passes:>6}  {day:<11}  {plain(each.command)}{failed}"


def recap_lines(days: list[Json]) -> Iterator[str]:
    for day in days:
        yield f"## {day['day']}\n"
        for repo in day["repos"]:
            yield f"### {as_line(repo['repo_name'] or 'No repository')}\n"
            yield from map(_task_line, repo["tasks"])
            yield ""


def _task_line(task: Json) -> str:
    result = f" — {task['outcome']}" if task["outcome"] else ""
    # An address was matched whole when it was captured, and has no character that could end the link.
    links = [f"[#{url.rstrip('/').rpartition('/')[2]}]({url})" for url in task["pull_requests"]]
    shipped = links or [f"`{commit}`" for commit in task["commits"][-3:]]
    return f"- {as_line(task['title'] + result)}" + (f" ({', '.join(shipped)})" if shipped else "")


def _labelled(label: str, text: str, event_id: str) -> Iterator[str]:
    width = min(shutil.get_terminal_size().columns, 120) - CITED - 4
    lines = textwrap.wrap(plain(f"{label}: {text}"), max(width, 20), break_on_hyphens=False, break_long_words=False)
    cited = click.style(plain(f"[{event_id[:CITED]}]").ljust(CITED + 2), fg="yellow")
    yield f"{cited} {lines[0].replace(f'{label}:', click.style(f'{label}:', bold=True), 1)}"
    yield from (" " * (CITED + 3) + line for line in lines[1:])
