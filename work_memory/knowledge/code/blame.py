"""Blame within a caller's scope: its project, its checkout and its time."""

import os
from collections.abc import Callable

from work_memory.blame.blamer import Blame, Blamer
from work_memory.capture.origin import absolute, typed_file
from work_memory.errors import InputError
from work_memory.git.identity import checkout_around
from work_memory.knowledge.code.worktree import split_place
from work_memory.knowledge.scope import Scope, scope_of
from work_memory.model import Event, Filters, Origin, Repo
from work_memory.store.index.snapshot import Snapshot
from work_memory.util.path_spelling import is_absolute

_MAX_CHECKOUTS = 5


def blamer_of(scope: Scope, event: Event | None = None) -> Blamer | None:
    """For the event's project, or else the scope's. None if this machine has no checkout of it."""
    project = scope.snapshot.projects.of(event.place) if event else scope.project
    places, top = project.places if project else frozenset(), scope.tree(event).top
    visible = scope.selection(scope.having("repo", *places), outdated=True)
    return Blamer(scope.snapshot, top, places, visible) if top else None


def blame_place(scope: Scope, place: str, redact: Callable[[str], str] | None = None) -> Blame:
    """A file that was typed with its path may be in another checkout than the caller."""
    is_file = os.path.isfile(absolute(place, scope.folder))
    typed, start, end = (place, 0, 0) if is_file else split_place(place, is_typed=True)
    if os.path.exists(whole := absolute(typed, scope.folder)):
        typed = os.path.realpath(whole)
        if (checkout := checkout_around(typed)) and str(checkout.top) != scope.tree().top:
            scope = scope_of(scope.snapshot, Origin(folder=str(checkout.top)))
    blamer, top = _needed(scope), scope.tree().top
    path = typed_file(typed, Repo("", "", os.path.realpath(top)), scope.folder)
    if is_absolute(path):
        raise InputError(f"there is no file {typed} in the checkout at {top}")
    return blamer.lines(path, start, end, redact=redact)


def blame_commits(scope: Scope, revisions: str, limit: int | None = None) -> Blame:
    return _needed(scope).commits(revisions, limit=limit)


def events_behind(snapshot: Snapshot, filters: Filters, folder: str) -> dict[str, list[int]]:
    """For each commit of the filters, the events that led to it in their repositories, or else in the folder's."""
    origins = [Origin(folder=folder, repo_name=name) for name in filters.repo_names[:_MAX_CHECKOUTS]]
    scopes = [scope_of(snapshot, origin) for origin in origins or [Origin(folder=folder)]]
    blamers = [blamer for scope in scopes if scope.project and (blamer := blamer_of(scope))]
    return {
        commit: [number for blamer in blamers for number in blamer.events_behind(commit.strip())]
        for commit in filters.commit_refs
    }


def _needed(scope: Scope) -> Blamer:
    if not (blamer := blamer_of(scope)):
        raise InputError("blame needs the project's files: run it in a checkout, or give one with --repo-path")
    return blamer
