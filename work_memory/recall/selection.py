"""Filters, resolved to the events that they let through."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import orjson

from work_memory.errors import InputError
from work_memory.model import EVENT_TYPES, ROLES, Filters
from work_memory.recall import columns
from work_memory.recall.columns import Column
from work_memory.store.index.snapshot import Snapshot
from work_memory.store.index.sql import IN_LIST, as_list
from work_memory.text.terms import facet
from work_memory.times import DAY_MS, parse_time
from work_memory.util import mounts
from work_memory.util.path_spelling import is_absolute, relative_to_repo, tidy, working_folder

_FEW = 5_000
_SHORT_HASH = 4
_EARLIEST, _LATEST = -(2**62), 2**62


@dataclass(frozen=True, slots=True)
class Selection:
    snapshot: Snapshot
    mask: Column | None = None
    """None lets every event through."""
    since: int = _EARLIEST
    until: int = _LATEST

    def narrowed(self, mask: Column) -> "Selection":
        both = mask if self.mask is None else columns.masked(mask, self.mask)
        return Selection(self.snapshot, both, self.since, self.until)

    def keep(self, column: Column) -> Column:
        """The column, with zero for every event that is not selected."""
        return column if self.mask is None else columns.masked(column, self.mask)

    def newest_first(self) -> Iterator[int]:
        order = "ORDER BY time DESC, position DESC, number DESC"
        if self.mask is not None and columns.count(self.mask) <= _FEW:
            sql = f"SELECT number FROM events WHERE number {IN_LIST} AND +time NOT NULL {order}"
            yield from (number for (number,) in self.snapshot.db.execute(sql, [as_list(columns.numbers_in(self.mask))]))
            return
        sql = f"SELECT number FROM events WHERE time BETWEEN ? AND ? {order}"
        rows = self.snapshot.db.execute(sql, [self.since, self.until])
        yield from (number for (number,) in rows if self.mask is None or self.mask[number])

    def numbers(self) -> list[int]:
        """Every selected event, in no particular order."""
        return list(self.newest_first()) if self.mask is None else columns.numbers_in(self.mask)


def select(snapshot: Snapshot, filters: Filters, folder: str | None = None) -> Selection:
    """`folder` is where relative paths in the filters were typed."""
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
    masks: list[Column] = [snapshot.postings.column(terms) for terms in _facets(snapshot, filters, folder)]
    if filters.session_ids:
        sql = f"SELECT events.number FROM sessions JOIN events ON session = sessions.number WHERE sessions.id {IN_LIST}"
        masks.append(columns.mask_of(snapshot.numbers(sql, as_list(filters.session_ids)), snapshot.size))
    if (since, until) != (_EARLIEST, _LATEST):
        masks.append(during(snapshot, since, until))
    if not filters.include_outdated and (outdated := snapshot.outdated(as_of, repo_places(snapshot, filters))):
        masks.append(columns.cleared(visible(snapshot), outdated))
    mask = columns.masked(*masks) if len(masks) > 1 else masks[0] if masks else None
    return Selection(snapshot, mask, since, until)


def during(snapshot: Snapshot, since: int, until: int) -> bytearray:
    """A mask of a period's events, made from whichever are fewer: those inside it or those outside."""
    sql = "SELECT total(events) FROM activity WHERE day BETWEEN ? AND ?"
    if 2 * snapshot.value(sql, since // DAY_MS, until // DAY_MS) <= snapshot.totals.get("events", 0):
        inside = snapshot.numbers("SELECT number FROM events WHERE time BETWEEN ? AND ?", since, until)
        return columns.mask_of(inside, snapshot.size)
    sql = "SELECT number FROM events WHERE time < ? UNION ALL SELECT number FROM events WHERE time > ?"
    return columns.cleared(visible(snapshot), snapshot.numbers(sql, since, until))


def repo_places(snapshot: Snapshot, filters: Filters) -> set[str] | None:
    """The places that the filters allow, or None for all."""
    projects = [snapshot.projects.named(name) for name in filters.repo_names]
    projects += [project for path in filters.repo_paths for project in snapshot.projects.at(path)]
    places = {place for project in projects if project for place in project.places}
    return places if filters.repo_names or filters.repo_paths else None


def visible(snapshot: Snapshot) -> bytearray:
    """A mask of every event that recall may see."""
    hidden = snapshot.numbers("SELECT number FROM events WHERE time IS NULL")
    return columns.cleared(bytearray(b"\xff" * snapshot.size), [0, *hidden])


def _facets(snapshot: Snapshot, filters: Filters, folder: str | None) -> Iterator[list[str]]:
    """Groups of terms. An event needs one term of every group."""
    if (places := repo_places(snapshot, filters)) is not None:
        yield [facet("repo", place) for place in places]
    any_of = {
        "branch": [filters.branch] if filters.branch else [],
        "source": [filters.source] if filters.source else [],
        "type": _checked("type", filters.types, EVENT_TYPES),
        "role": _checked("role", filters.roles, ROLES),
        "kind": filters.kinds,
    }
    yield from ([facet(name, value.strip()) for value in values] for name, values in any_of.items() if values)
    all_of = {"tag": filters.tags, "entity": filters.entities, "topic": filters.topics}
    yield from ([facet(name, value.strip())] for name, values in all_of.items() for value in values)
    for file in filters.files:
        yield [facet("file", spelling) for spelling in file_spellings(snapshot, file, folder)]
    for commit in filters.commit_refs:
        yield list(_commit_terms(snapshot, commit.strip()))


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
