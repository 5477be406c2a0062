"""The projects that a caller may be told of. The store still knows an excluded one, so that `forget` can erase it."""

from collections.abc import Callable
from dataclasses import replace

from work_memory.model import Repo
from work_memory.projects import Project
from work_memory.store.index import counts
from work_memory.store.index.snapshot import Snapshot


def is_shown(snapshot: Snapshot, project: Project) -> bool:
    """Whether recall has any of its events."""
    return not project.places.isdisjoint(_shown_places(snapshot))


def project_named(snapshot: Snapshot, name: str) -> Project | None:
    """As `Projects.named`, where a project that is not shown is no rival of one that is."""
    return shown_project_named(snapshot, name) or snapshot.projects.named(name)


def shown_project_named(snapshot: Snapshot, name: str) -> Project | None:
    return snapshot.projects.named(name, among=lambda project: is_shown(snapshot, project))


def without_excluded(snapshot: Snapshot, project: Project, is_excluded: Callable[[Repo], bool]) -> Project:
    """Without the paths and remotes that only its excluded checkouts have."""
    shown = _shown_places(snapshot)
    if project.places <= shown:
        return project
    left = [
        each for each in snapshot.projects.sightings(project).values() if each.place in shown or not is_excluded(each)
    ]
    paths, remotes = {each.path for each in left}, {each.remote for each in left}
    return replace(project, paths=sorted(paths & set(project.paths)), remotes=sorted(remotes & set(project.remotes)))


def _shown_places(snapshot: Snapshot) -> frozenset[str]:
    return snapshot.kept("shown places", lambda: frozenset(counts.by_place(snapshot)))
