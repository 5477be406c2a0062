"""From what a caller says about where it is to a repository."""

import os
from dataclasses import replace

from work_memory.capture.identity import identify
from work_memory.locations import relative_to_repo, working_folder
from work_memory.model import Filters, Origin, Repo, derive_id
from work_memory.projects import Projects
from work_memory.store.snapshot import Snapshot

NOWHERE = "\0"
"""A path that no project has."""


def repo_of(snapshot: Snapshot, origin: Origin) -> Repo:
    """The repository at the origin's path; or the one of that name; or the one that its folder is in."""
    folder = origin.folder or working_folder()
    if origin.repo_path:
        return repo_at(snapshot, absolute(origin.repo_path, folder), origin.repo_name)
    here = repo_at(snapshot, folder)
    if not origin.repo_name or origin.repo_name.casefold() == here.name.casefold():
        return here
    project = snapshot.projects.named(origin.repo_name)
    if project is None:
        return named_repo(origin.repo_name)
    if here.key in project.keys:
        return replace(here, name=project.name)
    sightings = [Repo(**record["repo"]) for record in snapshot.records("repo", targets=project.keys)]
    return max(sightings, key=lambda repo: (os.path.isdir(repo.path), repo.name == project.name))


def repo_at(snapshot: Snapshot, path: str, name: str | None = None) -> Repo:
    def known(checkout: str) -> Repo | None:
        sql = "SELECT target FROM records WHERE kind = 'repo' AND json_extract(CAST(line AS TEXT), '$.repo.path') = ?"
        keys = {key for (key,) in snapshot.db.execute(sql, [checkout.encode(errors="replace").decode()])}
        sightings = [Repo(**record["repo"]) for record in snapshot.records("repo", targets=keys)]
        return next((repo for repo in sightings if repo.root_commit), None)

    return identify(path, name=name, known=known)


def with_project_keys(snapshot: Snapshot, filters: Filters, folder: str) -> Filters:
    """The filters with their repository paths replaced by the keys of the projects there.

    Git decides for a checkout, so a new clone or worktree finds its project. A name given too narrows them.
    """
    keys: list[str] = []
    for typed in filters.repo_paths:
        path = absolute(typed, folder)
        repo = repo_at(snapshot, path)
        if repo.root_commit or repo.remote:
            keys += [repo.key] if snapshot.projects.of(repo.key) else _joined_keys(snapshot, repo)
        else:
            keys += [project.key for project in snapshot.projects.at(repo.path)]
    projects = [project for key in keys if (project := snapshot.projects.of(key))]
    if filters.repo_names:
        names = {name.casefold() for name in filters.repo_names}
        seen = {repo["target"] for repo in snapshot.records("repo") if repo["repo"]["name"].casefold() in names}
        projects = [each for each in projects if seen & each.keys or names & {each.name.casefold(), each.key}]
    return replace(filters, repo_names=[project.key for project in projects], repo_paths=() if projects else [NOWHERE])


def _joined_keys(snapshot: Snapshot, repo: Repo) -> frozenset[str]:
    """The keys that a checkout which has no events yet would be joined with."""
    project = Projects([repo, *(Repo(**record["repo"]) for record in snapshot.records("repo"))]).of(repo.key)
    return project.keys if project else frozenset()


def named_repo(name: str) -> Repo:
    """A project that has only a name."""
    return Repo(derive_id("name", name.casefold())[:13], name, "")


def absolute(path: str, folder: str) -> str:
    """A path that was typed in `folder`. One in another system's spelling is left as it is."""
    path = os.path.expanduser(path)
    is_foreign = path.startswith(("/", "\\")) or ":" in path
    return path if is_foreign else os.path.normpath(os.path.join(folder, path))


def typed_file(file: str, repo: Repo, folder: str) -> str:
    """A path that was typed in `folder`, relative to the repository. It may have been meant from either."""
    from_top = os.path.exists(os.path.join(repo.path, file)) and not os.path.exists(os.path.join(folder, file))
    is_near = os.path.exists(os.path.join(folder, file)) or file.startswith(("./", "../", ".\\", "..\\"))
    return relative_to_repo(file, repo.path, folder if is_near and not from_top else None)
