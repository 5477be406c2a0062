"""Commands that list, rename, merge and split projects."""

from collections.abc import Iterator

import click

from work_memory.cli.console import emit, group, plain, service, tell
from work_memory.cli.options import complete_repo
from work_memory.cli.render import table
from work_memory.model import Json
from work_memory.projects import Project


@group(
    "repos",
    "repos rename api billing-api",
    "repos merge old new",
    "repos split ~/src/fork",
    invoke_without_command=True,
)
@click.pass_context
def repos(ctx: click.Context) -> None:
    """List, rename, merge and split projects."""
    if not ctx.invoked_subcommand:
        ctx.invoke(list_)


@repos.command("list")
def list_() -> None:
    """List the projects, the latest active first."""
    projects = service().projects()
    rows = ((*map(each.get, ("name", "key", "events", "last_active")), ", ".join(each["paths"])) for each in projects)
    columns = "Name", "Key", "Events", "Last active", "Paths"
    emit(projects, lambda: [*table(columns, rows), *fork_notes(projects)] if projects else [])
    if not projects:
        tell("There are no projects yet. `work-memory import` brings in this machine's chat histories.")


def fork_notes(projects: list[Json]) -> Iterator[str]:
    families = {
        tuple(sorted(f"{each['name']} ({each['key']})" for each in (project, *project["likely_forks"])))
        for project in projects
        if project["likely_forks"]
    }
    for family in sorted(families):
        yield plain(f"Likely forks, with the same first commit: {', '.join(family)}")
    if families:
        yield "They are kept apart. `work-memory repos merge` joins those that are one project."


@repos.command()
@click.argument("project", shell_complete=complete_repo)
@click.argument("name")
def rename(project: str, name: str) -> None:
    """Give a project, named by its name, key or path, a new NAME."""
    _changed(service().rename_project(project, name))


@repos.command()
@click.argument("project", shell_complete=complete_repo)
@click.argument("into", shell_complete=complete_repo)
def merge(project: str, into: str) -> None:
    """Make PROJECT part of the project INTO."""
    _changed(service().merge_projects(project, into))


@repos.command()
@click.argument("part", shell_complete=complete_repo)
def split(part: str) -> None:
    """Make PART a project of its own: a checkout's path, a remote, or a project that was merged into another."""
    _changed(service().split_project(part))


def _changed(project: Project) -> None:
    data = {"name": project.name, "key": project.key, "paths": project.paths, "remotes": project.remotes}
    emit(data, lambda: [plain(f"{project.name} ({project.key}): {', '.join(project.paths)}")])
