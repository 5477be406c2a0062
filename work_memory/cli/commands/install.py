"""Commands that register the server and the hooks with editors and agents."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from work_memory.access import read_token
from work_memory.cli.console import (
    asked_for_json,
    cleaning_up_when_stopped,
    command,
    emit,
    plain,
    run,
    service,
    tell,
)
from work_memory.clients import CLIENTS
from work_memory.clients.config_files.launch import NAME, PORT, Launch, Shared, check_name
from work_memory.install import register
from work_memory.install.register import InstallReport
from work_memory.install.runtime import discard_runtime, has_runtime, lasting_python, remove_unfinished
from work_memory.sources import this_machine

_FOLDER = click.Path(file_okay=False, path_type=Path)
_DIFF_COLOURS = {"+": "green", "-": "red"}

_name_option = click.option(
    "--server-name",
    "name",
    default=NAME,
    show_default=True,
    callback=lambda _ctx, _option, name: check_name(name),
    help="The entry's name.",
)
_user_dir_option = click.option(
    "--user-dir",
    "user_folders",
    type=_FOLDER,
    multiple=True,
    callback=lambda _ctx, _option, folders: [folder.expanduser().absolute() for folder in folders],
    help="VS Code's User folder, in place of those found.",
)
_runtime_option = click.option("--runtime-root", type=_FOLDER, help="Make a dedicated runtime in this folder.")
_dry_run_option = click.option("--dry-run", is_flag=True, help="Show the diff, and change nothing.")
hooks_option = click.option("--hooks/--no-hooks", default=True, help="Add hooks where the client has them (default).")


@dataclass(frozen=True, slots=True)
class InstallRequest:
    """The options of `install`."""

    clients: Sequence[str] = ()
    transport: str = "stdio"
    port: int = PORT
    tools: str | None = None
    hooks: bool | None = True
    skills: bool | None = True
    name: str = NAME
    user_folders: Sequence[Path] = ()
    runtime_root: Path | None = None
    dry_run: bool = False

    def launch(self) -> Launch:
        paths, shared = service().paths, None
        if self.transport != "stdio":
            would_make = self.dry_run and not paths.token.exists()
            shared = Shared(self.port, "new-token" if would_make else read_token(paths))
        with cleaning_up_when_stopped():
            python = lasting_python(self.runtime_root, build=not self.dry_run)
        return Launch(python, paths, self.name, shared, self.tools)

    def carry_out(self, launch: Launch) -> InstallReport:
        return register.install(
            this_machine(),
            launch,
            self.clients,
            user_folders=self.user_folders,
            hooks=self.hooks,
            skills=self.skills,
            dry_run=self.dry_run,
        )


@command("install", "install --client codex --dry-run", "install --transport http", "install --client other")
@click.option(
    "--client",
    "clients",
    type=click.Choice([*CLIENTS, *register.BY_HAND], case_sensitive=False),
    multiple=True,
    help="Only this client, found or not. `aider` and `other` print a snippet.",
)
@click.option(
    "--transport",
    type=click.Choice(["stdio", "http", "streamable-http"], case_sensitive=False),
    default="stdio",
    metavar="stdio|http",
    help="A server for each window (default), or one shared by all.",
)
@click.option("--port", type=click.IntRange(1, 65535), default=PORT, show_default=True, help="The shared server's.")
@click.option("--tools", type=click.Choice(["core", "all"]), help="The server's tools (default: as before, else core).")
@hooks_option
@click.option("--skills/--no-skills", default=True, help="Add the skills that teach agents the commands (default).")
@_name_option
@_user_dir_option
@_runtime_option
@_dry_run_option
def install(**options: Any) -> None:
    """Register with the editors and agents on this machine."""
    request = InstallRequest(**options)
    is_first = not (request.dry_run or has_runtime(request.runtime_root))
    report = request.carry_out(request.launch())
    if is_first and report.failed and not report.snippets and all("error" in file for file in report.files):
        discard_runtime(request.runtime_root)  # nothing was registered, so nothing uses it
    if report.snippets and not report.files and not asked_for_json():
        click.echo("\n\n".join(report.snippets))
        for note in report.notes:
            tell(note)
    else:
        _finish(report)


@command("uninstall", "uninstall --client cursor --dry-run")
@click.option(
    "--client", "names", type=click.Choice(CLIENTS, case_sensitive=False), multiple=True, help="Only this one."
)
@click.option("--server-name", "name", help="Only the entry with this name.")
@_user_dir_option
@_dry_run_option
def uninstall(names: Sequence[str], name: str | None, user_folders: Sequence[Path], dry_run: bool) -> None:
    """Undo `install`. The store stays."""
    if not dry_run:
        remove_unfinished()
    _finish(
        register.uninstall(this_machine(), name and check_name(name), names, user_folders=user_folders, dry_run=dry_run)
    )


@click.command()
@_name_option
@_runtime_option
@_user_dir_option
@click.option("--no-auto-start", is_flag=True, expose_value=False, help="No effect: settings.json is never changed.")
def install_vscode(**options: Any) -> None:
    """Register the server with VS Code. `work-memory install` also adds hooks, and knows other clients."""
    request = InstallRequest(clients=["vscode"], tools="all", hooks=None, skills=None, **options)
    launch = request.launch()
    report = request.carry_out(launch)
    for note in report.notes:
        tell(note)
    _exit_if_failed(report)
    click.echo(f"Registered the MCP server {launch.name!r} with VS Code.")
    click.echo(f"Python: {launch.python}")
    click.echo(f"Settings: {', '.join(file['path'] for file in report.files)}")
    click.echo("VS Code starts it with your next chat message.")


def install_vscode_main() -> None:
    run(install_vscode, "work-memory-install-vscode")


def report_lines(report: InstallReport) -> Iterator[str]:
    width = max((len(file["client"]) for file in report.files), default=0)
    for file in report.files:
        action = f"would be {file['action']}" if "diff" in file else file["action"]
        yield plain(f"{file['client']:<{width}} {action:<10} {file['path']}")
        if "backup" in file:
            yield click.style(plain(f"{'':<{width}} {'backup':<10} {file['backup']}"), dim=True)
        for line in plain(file.get("diff", "")).splitlines():
            yield click.style(line, fg=_DIFF_COLOURS.get(line[:1]))
    if not report.files and not report.snippets:
        yield "Nothing is registered."
    yield from (click.style(plain(note), fg="yellow") for note in report.notes)
    yield from report.snippets
    if report.service:
        yield f"Start the shared server, now and at each login:\n  {report.service['enable']}"


def tell_errors(report: InstallReport) -> None:
    for file in report.files:
        if "error" in file:
            click.echo(f"Error: {plain(file['error'])}", err=True)


def _finish(report: InstallReport) -> None:
    emit(report, lambda: report_lines(report))
    _exit_if_failed(report)


def _exit_if_failed(report: InstallReport) -> None:
    tell_errors(report)
    if report.failed:
        sys.exit(1)
