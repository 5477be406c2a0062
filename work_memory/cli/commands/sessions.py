"""Commands that tell what sessions did: their list, a hand-off, a stand-up and the commands that work."""

import shutil
from collections.abc import Iterator

import click

from work_memory.cli.console import asked_for_json, command, emit, plain, print_json, service, tell
from work_memory.cli.options import filter_options, limit_option, offset_option, project_options
from work_memory.cli.render import local_time
from work_memory.cli.render_sessions import command_lines, digest_lines, recap_lines
from work_memory.clients import CLIENTS
from work_memory.model import Filters, Json, Origin
from work_memory.sessions.quoting import shortened
from work_memory.sources import label_of


@command("sessions", "sessions --repo-name billing --date-from 7d")
@filter_options
@limit_option(20)
@offset_option
def sessions(filters: Filters, limit: int, offset: int) -> None:
    """List sessions, the latest first."""
    found = service().sessions(filters, limit=limit, offset=offset)
    emit(found, lambda: (line for each in found for line in _session_lines(each)))
    if not found:
        tell("No sessions. Try fewer filters, or `work-memory import`.")


@command("handoff", "handoff 3f9c2a71", "handoff --to codex")
@click.argument("session", required=False)
@click.option(
    "--to",
    "agent",
    type=click.Choice([*(name for name, client in CLIENTS.items() if client.start), "claude"], case_sensitive=False),
    help="Print the command that starts this agent on it.",
)
@project_options
def handoff(session: str | None, agent: str | None, origin: Origin) -> None:
    """Show where a session ended, and how to go on with it.

    By default it is the last one on this branch, or else in this worktree or repository. SESSION is its id, the start
    of that, or the id of one of its events.
    """
    digests = service().digests
    digest = digests.handoff(session, origin)
    if agent is None:
        emit(digest.to_json(), lambda: digest_lines(digest))
        return
    start = digests.hand_over(digest, CLIENTS.get(agent, CLIENTS["claude-code"]).start.split())
    if asked_for_json():
        print_json(digest.to_json() | {"command": start})
    else:
        click.echo(start)


@command("recap", "recap --since yesterday --repo billing")
@click.option("--since", metavar="DATE", help="A date, or an age such as 12h or 2w. By default, the last week of work.")
@click.option("--until", metavar="DATE", help="The last day. By default, today.")
@click.option("--repo-name", "--repo", metavar="NAME", help="Only this repository.")
@click.option("--repo-path", metavar="PATH", help="Only the repository at this path.")
def recap(since: str | None, until: str | None, repo_name: str | None, repo_path: str | None) -> None:
    """Print a stand-up: each task and its result, by day.

    It is Markdown, also when piped.
    """
    origin = Origin(repo_name=repo_name, repo_path=repo_path) if repo_name or repo_path else None
    days = service().digests.recap(since, until, origin)
    if asked_for_json():
        print_json(days)
    elif days:
        click.echo("\n".join(recap_lines(days)), nl=False)
    if not days:
        tell("No task ended in that time. Try an earlier `--since`, or `work-memory import`.")


@command("how", "how integration tests")
@click.argument("words", nargs=-1)
@project_options
@limit_option(20)
def how(words: tuple[str, ...], origin: Origin, limit: int) -> None:
    """List the commands that are known to work here.

    None destroys anything or holds a secret. One that deploys is listed only if the words ask for that.
    """
    found = service().digests.how(" ".join(words), origin)[:limit]
    emit([each.to_json() for each in found], lambda: command_lines(found) if found else [])
    if not found:
        tell(f"No such command has passed here. Try {'other words' if words else '`work-memory import`'}.")


def _session_lines(session: Json) -> Iterator[str]:
    width = max(40, min(shutil.get_terminal_size().columns, 160) - 2)
    about = [local_time(session["ended_at"]), label_of(session["source"]), session["branch"]]
    yield "  ".join(
        [
            click.style(plain(session["session_id"]), fg="yellow"),
            click.style(plain(session["repo_name"]), fg="cyan", bold=True),
            click.style(plain("  ".join(filter(None, about))), dim=True),
        ]
    )
    yield "  " + click.style(shortened(" ".join(plain(session["title"]).split()), width), bold=True)
    if session["last_task"]:
        yield "  " + shortened(plain(f"Last task: {session['last_task']}"), width)
    if session["outcome"]:
        yield "  " + shortened(plain(session["outcome"]), width)
    yield ""
