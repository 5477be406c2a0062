"""From what a caller says about where it is to a repository."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace

from work_memory.git.identity import checkout_around, identify, is_missing, is_present, silent_mount
from work_memory.model import Filters, Origin, Repo, derive_id
from work_memory.projects import Project
from work_memory.store.index.snapshot import Snapshot
from work_memory.util import mounts
from work_memory.util.path_spelling import relative_to_repo, working_folder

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
    if here.place in project.places:
        return replace(here, name=project.name)
    sightings = snapshot.projects.sightings(project).values()
    return max(sightings, key=lambda repo: (is_present(repo.path), repo.name == project.name))


def repo_at(snapshot: Snapshot, path: str, name: str | None = None) -> Repo:
    """The repository at a path. If that is not answering, the store must know it: a guess would be kept for good."""

    def known(checkout: str) -> Repo | None:
        return next((repo for repo in snapshot.projects.seen_at(checkout) if repo.root_commit), None)

    if mount := silent_mount(path):
        if len(snapshot.projects.at(path)) != 1:
            raise mounts.NotAnsweringError(mount)
        return max(snapshot.projects.seen_at(path), key=lambda repo: (repo.root_commit, repo.remote))
    return identify(path, name=name, known=known)


def project_of(snapshot: Snapshot, repo: Repo) -> Project | None:
    """The project of a repository as it is now, or None if the store has no other sighting of it.

    The snapshot's projects take the sighting in, so that a remote which has just changed counts before any write.
    """
    before = snapshot.projects
    repo = before.as_stored(repo)
    snapshot.projects = before.including(repo)
    if (project := snapshot.projects.of(repo.place)) and not snapshot.projects.is_uniform(project):
        _look_again(snapshot, project)
    project = snapshot.projects.of(repo.place)
    return project if project and any(map(before.of, project.places)) else None


def projects_at(snapshot: Snapshot, path: str, *, is_typed: bool = False) -> list[Project]:
    """The projects at a path. Git decides for a checkout, so a new clone or worktree finds its project.

    A typed path that is not there may be a slip, so it matches only what was seen at that very path.
    """
    if (is_typed and is_missing(path)) or silent_mount(path):
        return snapshot.projects.at(path, below=not is_typed)
    repo = repo_at(snapshot, path)
    if not repo.is_git and (found := snapshot.projects.at(repo.path, below=is_missing(path))):
        return found
    return [project] if (project := project_of(snapshot, repo)) else []


def with_project_keys(snapshot: Snapshot, filters: Filters, folder: str) -> Filters:
    """The filters with their repository paths replaced by the keys of the projects there. A name narrows them."""
    if not filters.repo_paths:
        for name in filters.repo_names:
            if project := snapshot.projects.named(name):
                _look_again(snapshot, project)
        return filters
    paths = [absolute(typed, folder) for typed in filters.repo_paths]
    for path in paths[1:]:  # A checkout can change the projects, so all are taken in before any key is.
        projects_at(snapshot, path, is_typed=path != folder)
    projects = [project for path in paths for project in projects_at(snapshot, path, is_typed=path != folder)]
    if filters.repo_names:
        names = {name.casefold() for name in filters.repo_names}
        projects = [each for each in projects if names & _names_of(snapshot, each)]
    return replace(filters, repo_names=[project.key for project in projects], repo_paths=() if projects else [NOWHERE])


def _names_of(snapshot: Snapshot, project: Project) -> set[str]:
    seen = {repo.name.casefold() for repo in snapshot.projects.sightings(project).values()}
    return seen | project.places | {project.name.casefold(), project.key}


def _look_again(snapshot: Snapshot, project: Project) -> None:
    """Take in that a checkout has been given a remote of its own since it was last used."""
    snapshot.projects = snapshot.projects.including(*with_new_remotes(snapshot, project.paths))


def with_new_remotes(snapshot: Snapshot, paths: Iterable[str]) -> Iterator[Repo]:
    """Those of the checkouts that the store has seen, but not with the remote that they have now."""
    projects = snapshot.projects
    for path in paths:
        checkout = None if is_missing(path) else checkout_around(path)
        if checkout and checkout.remote() not in {"", *(repo.remote for repo in projects.seen_at(path))}:
            repo = projects.as_stored(repo_at(snapshot, path))
            if projects.of(repo.place) and not projects.knows(repo):
                yield repo


def session_key(snapshot: Snapshot, repo: Repo) -> str:
    """What tells the repository's made-up session ids from those of its namesakes, forks included."""
    project_of(snapshot, repo)
    project = snapshot.projects.of(repo.place)
    return repo.key if not project or snapshot.projects.of(repo.key) else project.key.rpartition("-")[2]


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
    from_top = mounts.exists(os.path.join(repo.path, file)) and not mounts.exists(os.path.join(folder, file))
    is_near = mounts.exists(os.path.join(folder, file)) or file.startswith(("./", "../", ".\\", "..\\"))
    return relative_to_repo(file, repo.path, folder if is_near and not from_top else None)
