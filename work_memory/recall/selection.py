"""Filters, resolved to the events that they let through."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from operator import and_
from typing import Any

import orjson

from work_memory.errors import InputError
from work_memory.model import EVENT_TYPES, KIND_SYNONYMS, ROLES, Filters
from work_memory.recall import columns
from work_memory.recall.columns import Column
from work_memory.recall.mask import Mask
from work_memory.recall.shown_projects import project_named
from work_memory.store.index import counts, order
from work_memory.store.index.snapshot import Snapshot
from work_memory.text.terms import facet
from work_memory.times import DAY_MS, parse_time
from work_memory.util import mounts
from work_memory.util.path_spelling import is_absolute, relative_to_repo, tidy, working_folder

_FEW = 5_000
_SHORT_HASH = 4
_EARLIEST, _LATEST = -(2**62), 2**62


@dataclass(slots=True, eq=False, repr=False)
class Selection:
    """The events of a snapshot that a call may see."""

    snapshot: Snapshot
    mask: Column | None = None
    """None lets every event through."""
    since: int = _EARLIEST
    until: int = _LATEST

    def narrowed(self, mask: Mask) -> "Selection":
        return Selection(self.snapshot, self.keep(mask.column), self.since, self.until)

    def __contains__(self, number: Any) -> bool:
        return self.mask is None or bool(self.mask[number])

    def keep(self, column: Column) -> Column:
        """The column, with zero for every event that is not selected."""
        return column if self.mask is None else columns.masked(column, self.mask)

    def newest_first(self) -> Iterator[int]:
        if self.mask is not None and columns.count(self.mask) <= _FEW:
            return iter(order.sorted_newest_first(self.snapshot, columns.numbers_in(self.mask)))
        return filter(self.__contains__, order.newest_first(self.snapshot, self.since, self.until))

    def numbers(self) -> list[int]:
        """Every selected event, in no particular order."""
        return list(self.newest_first()) if self.mask is None else columns.numbers_in(self.mask)


def select(
    snapshot: Snapshot, filters: Filters, folder: str | None = None, behind: Mapping[str, list[int]] | None = None
) -> Selection:
    """`folder` is where relative paths were typed. `behind` has, for a commit, the events that led to it."""
    try:
        orjson.dumps(filters, default=list)
    except TypeError:
        raise InputError("a filter is not valid UTF-8 text") from None
    since = parse_time(filters.date_from) if filters.date_from else _EARLIEST
    until = parse_time(filters.date_to, end=True) if filters.date_to else _LATEST
    if since > until:
        raise InputError(f"the dates select nothing: {filters.date_from} is after {filters.date_to}")
    as_of = parse_time(filters.as_of, end=True) if filters.as_of else None
    until = until if as_of is None else min(until, as_of)
    masks = [Mask.with_terms(snapshot, *terms) for terms in _facets(snapshot, filters, folder)]
    for commit in filters.commit_refs:
        naming = Mask.with_terms(snapshot, *_commit_terms(snapshot, commit.strip()))
        masks.append(naming | Mask.of(snapshot, (behind or {}).get(commit, ())))
    if filters.session_ids:
        masks.append(Mask.of(snapshot, order.in_sessions(snapshot, *filters.session_ids)))
    if (since, until) != (_EARLIEST, _LATEST):
        masks.append(during(snapshot, since, until))
    if not filters.include_outdated and (outdated := snapshot.outdated(as_of, repo_places(snapshot, filters))):
        masks.append(Mask.everything(snapshot) - Mask.of(snapshot, outdated))
    return Selection(snapshot, reduce(and_, masks).column if masks else None, since, until)


def during(snapshot: Snapshot, since: int, until: int = _LATEST) -> Mask:
    """A period's events, found from whichever are fewer: those inside it or those outside."""
    if 2 * counts.events_on(snapshot, since // DAY_MS, until // DAY_MS) <= snapshot.totals.get("events", 0):
        return Mask.of(snapshot, order.inside(snapshot, since, until))
    return Mask.everything(snapshot) - Mask.of(snapshot, order.outside(snapshot, since, until))


def repo_places(snapshot: Snapshot, filters: Filters) -> set[str] | None:
    """The places that the filters allow, or None for all."""
    projects = [project_named(snapshot, name) for name in filters.repo_names]
    projects += [project for path in filters.repo_paths for project in snapshot.projects.at(path)]
    places = {place for project in projects if project for place in project.places}
    return places if filters.repo_names or filters.repo_paths else None


def _facets(snapshot: Snapshot, filters: Filters, folder: str | None) -> Iterator[list[str]]:
    """Groups of terms. An event needs one term of every group."""
    if (places := repo_places(snapshot, filters)) is not None:
        yield [facet("repo", place) for place in places]
    any_of = {
        "branch": [filters.branch] if filters.branch else [],
        "source": [filters.source] if filters.source else [],
        "type": _checked("type", filters.types, EVENT_TYPES),
        "role": _checked("role", filters.roles, ROLES),
        "kind": [KIND_SYNONYMS.get(kind.strip().lower(), kind) for kind in filters.kinds],
    }
    yield from ([facet(name, value.strip()) for value in values] for name, values in any_of.items() if values)
    all_of = {"tag": filters.tags, "entity": filters.entities, "topic": filters.topics}
    yield from ([facet(name, value.strip())] for name, values in all_of.items() for value in values)
    for file in filters.files:
        yield [facet("file", spelling) for spelling in file_spellings(snapshot, file, folder)]


def file_spellings(snapshot: Snapshot, file: str, folder: str | None) -> set[str]:
    """The forms in which events may name a file: as typed, and relative to the repository that holds it."""
    typed = tidy(os.path.expanduser(file))
    whole = typed if is_absolute(typed) else tidy(os.path.join(folder or working_folder(), typed))
    spellings = {typed, whole}
    tops = [path for project in snapshot.projects.at(whole, below=True) for path in project.paths]
    above = (whole.rsplit("/", depth)[0] for depth in range(1, whole.count("/")))
    tops += islice((top for top in above if mounts.exists(f"{top}/.git")), 1)
    return spellings | {relative_to_repo(whole, top) for top in tops}


def _commit_terms(snapshot: Snapshot, commit: str) -> Iterator[str]:
    """A short and a long spelling of one hash find each other."""
    wanted = facet("commit", commit)
    yield wanted
    if len(commit) >= _SHORT_HASH and set(commit.lower()) <= set("0123456789abcdef"):
        near = snapshot.postings.starting_with(facet("commit", commit[:_SHORT_HASH]))
        yield from (term for term in near if term.startswith(wanted) or wanted.startswith(term))


def _checked(name: str, values: Iterable[str], allowed: tuple[str, ...]) -> list[str]:
    for value in values:
        if value.lower() not in allowed:
            raise InputError(f"the {name} must be one of {', '.join(allowed)}, not {value!r}")
    return list(values)
