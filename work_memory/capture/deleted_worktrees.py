"""Joining folders that are gone, such as deleted worktrees, to the project whose work was done in them.

A folder joins only if exactly one project has the evidence, since a merge mends a split and nothing mends a leak.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import orjson

from work_memory.capture.excluded_checkouts import ExcludedCheckouts
from work_memory.capture.exclusions import Exclusions
from work_memory.capture.origin import repo_at
from work_memory.capture.prepare import Preparer
from work_memory.config import Config
from work_memory.git.identity import checkout_around, is_missing, is_present, silent_mount
from work_memory.model import Json, Repo, derive_id
from work_memory.projects import Projects
from work_memory.projects.worktree_layouts import WorktreeFamily, family_of
from work_memory.recall.mask import Mask
from work_memory.store import records
from work_memory.store.index import counts
from work_memory.store.index.snapshot import Snapshot
from work_memory.store.store import Store
from work_memory.times import DAY_MS, now_ms
from work_memory.util.path_spelling import normalise

_TRIED = "worktree join"
"""The local area that has, for each folder, a digest of what was known when it was last tried."""
_MAX_EVENTS = 1_000
_RETRIED_DAYS = 30
"""For so long a folder is tried again each day, since its work may yet be merged and pulled."""


class _Candidate(NamedTuple):
    """A repository on this machine."""

    repo: Repo
    project: str
    """The key of its project. It is empty for an excluded one, which can contest a folder but never take it."""


def join_deleted_worktrees(store: Store, config: Config, checkouts: Iterable[Path]) -> int:
    """Join what can be joined to the repositories at these folders, and return how many folders that is."""
    with store.reading() as snapshot:
        folders = [
            (identity, repo)
            for identity, repo in snapshot.projects.loose_folders().items()
            if is_missing(repo.path) and not silent_mount(repo.path)
        ]
        if not folders:
            return 0
        tops = sorted(str(top) for top in checkouts if (top / ".git").exists())
        activity, today = counts.by_place(snapshot), now_ms() // DAY_MS
        # A sibling that is new or has joined can settle a folder too.
        known = derive_id(*tops, *sorted(identity for identity, repo in folders if family_of(repo.path)))
        states = {
            place: derive_id(known, events, min(today, day + _RETRIED_DAYS))
            for place, (events, day) in activity.items()
        }
        tried = dict(snapshot.locals(_TRIED))
        due = {
            identity: repo for identity, repo in folders if states.get(repo.place) not in (None, tried.get(repo.place))
        }
        if not due:
            return 0
        preparer = Preparer(config)
        candidates = _candidates(snapshot, config, preparer.exclusions, tops)
        found = _decide(snapshot, {each.place: each for each in due.values()}, candidates) if candidates else {}
    joins = [
        record
        for identity, folder in due.items()
        if folder.place in found
        for record in _join_records(identity, folder, preparer.repo(found[folder.place][0]), found[folder.place][1])
    ]

    with store.writing() as transaction:
        store.append(transaction, list(map(records.entry_of, {each["id"]: each for each in joins}.values())))
        for folder in due.values():
            transaction.set_local(_TRIED, folder.place, None if folder.place in found else states[folder.place])
    return len(found)


def _join_records(sighting: str, folder: Repo, into: Repo, evidence: str) -> list[Json]:
    """Every machine that finds a join writes the same record. It has no clock, so any change by the user wins."""
    seen = records.repo_record(into)
    data = {"sighting": sighting, "into_sighting": seen["id"], "evidence": evidence}
    return [seen, records.change_record(derive_id("join", *data.values()), "join", folder.key, 0, "git", data)]


def _candidates(snapshot: Snapshot, config: Config, exclusions: Exclusions, tops: list[str]) -> list[_Candidate]:
    """One checkout for each git folder."""
    excluded = [facts.folders[0] for facts in ExcludedCheckouts(config.excluded_checkouts)]
    by_git_folder: dict[Path, Repo] = {}
    for top in [*tops, *filter(is_present, excluded)]:
        if (checkout := checkout_around(top)) and (
            checkout.common_dir not in by_git_folder or checkout.top == checkout.main
        ):
            by_git_folder[checkout.common_dir] = repo_at(snapshot, top)
    repos = [repo for repo in by_git_folder.values() if repo.is_git]
    allowed = {repo: snapshot.projects.as_stored(repo) for repo in repos if not exclusions.repo(repo)}
    projects = snapshot.projects.including(*allowed.values())
    keys = {repo: project.key for repo, stored in allowed.items() if (project := projects.of(stored.place))}
    return [_Candidate(repo, keys.get(repo, "")) for repo in repos]


def _decide(snapshot: Snapshot, folders: dict[str, Repo], candidates: list[_Candidate]) -> dict[str, tuple[Repo, str]]:
    """For the place of each folder that joins, the checkout and the kind of evidence."""
    from work_memory.capture.worktree_evidence import MIN_FILES, FolderWork, committed_in

    works = {place: FolderWork.of(_records_of(snapshot, folder)) for place, folder in folders.items()}
    claims: defaultdict[str, list[tuple[_Candidate, str]]] = defaultdict(list)
    for candidate in candidates:
        top = candidate.repo.path
        checkout = checkout_around(top)
        listed = {normalise(str(each)) for each in checkout.worktrees()} if checkout else set()
        for (place, work), has_commit in zip(works.items(), committed_in(top, list(works.values())), strict=True):
            is_listed = normalise(folders[place].path) in listed
            if evidence := "worktree" if is_listed else "commit" if has_commit else work.has_lines_in(top) and "lines":
                claims[place].append((candidate, evidence))
    for place, own in claims.items():  # Git's own list of worktrees is beyond doubt.
        claims[place] = [claim for claim in own if claim[1] == "worktree"] or own
    owners = _owners(snapshot.projects, {folders[place].path: own for place, own in claims.items()})
    for place in folders.keys() - claims.keys():
        if family := family_of(folders[place].path):
            work = works[place]
            for candidate in candidates:
                shared = work.files_in(candidate.repo.path)
                if owners[family]:
                    fits = owners[family] == {candidate.project} and bool(shared or len(work.files) < MIN_FILES)
                else:
                    fits = family.repo == candidate.repo.name.casefold() and shared >= max(
                        MIN_FILES, len(work.files) / 2
                    )
                claims[place] += [(candidate, "layout")] if fits else []
    return {
        place: (own[0][0].repo, own[0][1])
        for place, own in claims.items()
        if len({candidate.project for candidate, _ in own}) == 1 and own[0][0].project
    }


def _owners(
    projects: Projects, claims: dict[str, list[tuple[_Candidate, str]]]
) -> defaultdict[WorktreeFamily | None, set[str]]:
    """The keys of the projects to which some worktree of each family is known to belong."""
    owners = defaultdict(set)
    for project in projects:
        if any(repo.is_git for repo in projects.sightings(project).values()):
            for path in project.paths:
                owners[family_of(path)].add(project.key)
    for path, own in claims.items():
        owners[family_of(path)].update(candidate.project for candidate, _ in own)
    return owners


def _records_of(snapshot: Snapshot, folder: Repo) -> Iterator[Json]:
    """Those of its last events that can be evidence. Most cannot, and parsing them would slow a first import."""
    numbers = Mask.having(snapshot, "repo", folder.place).numbers()[-_MAX_EVENTS:]
    named = b'"files":' if family_of(folder.path) else b'"fingerprints":'
    return (
        orjson.loads(line) for line in snapshot.lines(numbers).values() if named in line or b'"commit_refs":' in line
    )
