"""Commands that list, rename and merge projects."""

import click

from work_memory.cli.common import emit, examples, json_option, plain, service, tell
from work_memory.cli.options import complete_repo
from work_memory.cli.render import table
from work_memory.projects import Project


@click.group(
    invoke_without_command=True, epilog=examples("repos", "repos rename api billing-api", "repos merge old new")
)
@json_option
@click.pass_context
def repos(ctx: click.Context) -> None:
    """List, rename and merge projects."""
    if not ctx.invoked_subcommand:
        ctx.invoke(list_)


@repos.command("list")
@json_option
def list_() -> None:
    """List the projects, the latest active first."""
    projects = service().projects()
    rows = ((*map(each.get, ("name", "key", "events", "last_active")), ", ".join(each["paths"])) for each in projects)
    emit(projects, lambda: table(("Name", "Key", "Events", "Last active", "Paths"), rows) if projects else [])
    if not projects:
        tell("There are no projects yet. `work-memory import` brings in this machine's chat histories.")


@repos.command()
@click.argument("project", shell_complete=complete_repo)
@click.argument("name")
@json_option
def rename(project: str, name: str) -> None:
    """Give a project, named by its name, key or path, a new NAME."""
    _changed(service().rename_project(project, name))


@repos.command()
@click.argument("project", shell_complete=complete_repo)
@click.argument("into", shell_complete=complete_repo)
@json_option
def merge(project: str, into: str) -> None:
    """Make PROJECT part of the project INTO."""
    _changed(service().merge_projects(project, into))


def _changed(project: Project) -> None:
    data = {"name": project.name, "key": project.key, "paths": project.paths, "remotes": project.remotes}
    emit(data, lambda: [plain(f"{project.name} ({project.key}): {', '.join(project.paths)}")])
