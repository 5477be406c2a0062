"""The command that takes a new user from nothing to an agent that remembers."""

import sys
from collections import Counter
from collections.abc import Iterator

import click

from work_memory.capture.importing.importer import agent_sources
from work_memory.cli.commands.doctor import check_lines, examine
from work_memory.cli.commands.imports import learned_lines, show_report
from work_memory.cli.commands.install import InstallRequest, hooks_option, report_lines, tell_errors
from work_memory.cli.console import command, emit, plain, progress_bar, service, wants_json
from work_memory.cli.render import counted
from work_memory.cli.render_sessions import command_lines, digest_lines
from work_memory.clients.known import known_clients
from work_memory.errors import InputError, NotFoundError
from work_memory.install.register import skills_for
from work_memory.model import Origin
from work_memory.sessions.digest import Digest
from work_memory.sessions.working_commands import WorkingCommand
from work_memory.sources import this_machine


@command("setup", "setup --yes --no-hooks")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@hooks_option
@click.option(
    "--mine/--no-mine", default=True, help="Learn from the git history of the repositories, and keep doing so."
)
def setup(yes: bool, hooks: bool, mine: bool) -> None:
    """Import your histories, register with your clients, and check both."""
    for line in _plan(hooks, mine):
        click.echo(plain(line), err=wants_json())
    if not (yes or _agreed()):
        click.echo("Nothing was imported or registered.", err=True)
        sys.exit(1)
    with progress_bar("Importing") as progress:
        imported = service().importer.run(progress=progress)
    if mine:
        service().follower.follow_git()
    with progress_bar("Mining") as progress:
        knowledge = service().follower.catch_up(progress)
    rules = len(service().knowledge.suggested_rules(None))
    if not wants_json():
        show_report(imported)
        for line in learned_lines(knowledge):
            click.echo(line)
    request = InstallRequest(hooks=hooks)
    installed = request.carry_out(request.launch())
    findings = examine()
    ok = findings["ok"] and not installed.failed

    learned = _learned()

    def readable() -> Iterator[str]:
        yield from ["", *report_lines(installed), "", *check_lines(findings["checks"])]
        if learned:
            yield from _learned_lines(*learned)
        if rules:
            yield f"\nFound {counted(rules, 'rule')} that you repeat. `work-memory review --all-repos` shows each."
        if ok:
            yield '\nReady. Restart your editors and agents, or try `work-memory search "your question"`.'

    latest = learned and learned[0].to_json() | {"commands": [each.to_json() for each in learned[1]]}
    found = {"latest": latest, "knowledge": knowledge, "suggested_rules": rules}
    emit({"ok": ok, "import": imported, "install": installed, "doctor": findings} | found, readable)
    tell_errors(installed)
    sys.exit(not ok)


def _learned() -> tuple[Digest, list[WorkingCommand]] | None:
    """The user's latest session, and the usual checks of its project."""
    digests = service().digests
    try:
        digest = digests.handoff(origin=None)
    except NotFoundError:
        return None
    return digest, digests.usual_checks(Origin(repo_name=digest.opening.place))


def _learned_lines(digest: Digest, checks: list[WorkingCommand]) -> Iterator[str]:
    yield plain(f"\nYour latest work, which the next session in {digest.opening.repo_name} will be told of:\n")
    yield from digest_lines(digest)
    if checks:
        yield ""
        yield from command_lines(checks)


def _plan(hooks: bool, mine: bool) -> Iterator[str]:
    files = Counter(file["source"] for file in service().importer.discover())
    histories = [f"  {name}: {counted(files[name], 'file')}" for name in agent_sources() if files[name]]
    yield f"Histories to import into {service().paths.data}:"
    yield from histories or ["  none found"]
    yield "Knowledge to take in: the agents' own notes" + (", and the git history of their projects" if mine else "")
    clients, found = [], {name: client for name, client in known_clients(this_machine()).items() if client.is_default}
    for name, client in found.items():
        parts = [*client.servers, *client.hooks] if hooks else client.servers
        clients.append(f"  {name}: {', '.join(dict.fromkeys(str(part.path) for part in parts))}")
    yield f"Clients to register with{', hooks included' if hooks else ''}:"
    yield from clients or ["  none found"]
    if skills := skills_for(this_machine(), found, every_agent=True):
        yield f"Skills to add: {', '.join(str(each.path.parent) for each in skills)}"


def _agreed() -> bool:
    try:
        return click.confirm("Go ahead?", default=True, err=True)
    except click.Abort:
        if sys.stdin.isatty():
            raise
        raise InputError("there was no answer on standard input; run `work-memory setup --yes`") from None
