"""Sessions: listing them, and reading around one of their events."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from work_memory.errors import InputError, NotFoundError
from work_memory.model import Event, Json
from work_memory.recall import columns
from work_memory.recall.excerpts import excerpt
from work_memory.recall.search import name_projects
from work_memory.recall.selection import Selection
from work_memory.store.index import order
from work_memory.store.index.snapshot import Snapshot
from work_memory.tags import AGENT_NOTE
from work_memory.times import to_timestamp

MIN_PREFIX = 6
_CHUNK = 500
_OPENING = 100


@dataclass(slots=True)
class Surroundings:
    """An event with the events around it in its session."""

    event: Event
    before: list[Event]
    after: list[Event]
    session_title: str | None


def find_number(snapshot: Snapshot, event_id: str) -> int:
    """The event with this id, or with an id that starts so."""
    wanted = event_id.strip().encode(errors="replace").decode()
    number = snapshot.number_of(wanted)
    numbers = [] if number is None else [number]
    if not numbers and len(wanted) >= MIN_PREFIX:
        numbers = snapshot.numbers_starting(wanted.lower(), 2)
    if len(numbers) > 1:
        raise InputError(f"several events have an id that starts with {wanted}; give more of it")
    if not any(event.timestamp for event in snapshot.events(numbers).values()):
        raise NotFoundError(f"no event has the id {wanted!r}; take an id from the results of a search")
    return numbers[0]


def whole_session_id(snapshot: Snapshot, typed: str) -> str:
    """The id of the one session that starts so. A whole id stays as it is, and so does one that nothing has."""
    if len(typed) < MIN_PREFIX or not typed.isprintable() or order.session_numbers(snapshot, [typed]):
        return typed
    found = order.sessions_starting(snapshot, typed, 2)
    if len(found) > 1:
        raise InputError(f"several sessions have an id that starts with {typed}; give more of it")
    return found[0] if found else typed


def surroundings(snapshot: Snapshot, event_id: str, before: int, after: int) -> Surroundings:
    number = find_number(snapshot, event_id)
    event = snapshot.events([number])[number]
    sides = []
    for count, is_after in ((before, False), (after, True)):
        neighbours = snapshot.events(order.beside(snapshot, number, count, after=is_after)).values()
        sides.append([each for each in neighbours if _same_project(snapshot, each, event)])
    name_projects(snapshot, [event, *sides[0], *sides[1]])
    return Surroundings(event, sides[0][::-1], sides[1], snapshot.titles([event.session_id]).get(event.session_id))


def list_sessions(selection: Selection, limit: int, offset: int) -> list[Json]:
    """The sessions that have a selected event, the one with the latest such event first."""
    snapshot = selection.snapshot
    real = (each for each in latest_sessions(selection) if not _only_files_items(snapshot, each))
    return [_describe(snapshot, each) for each in islice(real, offset, offset + limit)]


def _only_files_items(snapshot: Snapshot, session: int) -> bool:
    """A day's items, and those from git, files and an agent's notes, are filed under sessions that never took place."""
    first = snapshot.events(order.events_of(snapshot, [session], 1)[session]).values()
    return any(
        each.channel in ("git", "import")
        or AGENT_NOTE in each.tags
        or all("knowledge" in record for record in snapshot.each_record(order.in_sessions(snapshot, each.session_id)))
        for each in first
        if each.knowledge
    )


def latest_sessions(selection: Selection) -> Iterator[int]:
    """Their numbers."""
    if selection.mask is None:
        yield from order.latest_sessions(selection.snapshot)
    elif columns.count(selection.mask):
        numbers, seen = selection.newest_first(), set()
        while chunk := list(islice(numbers, _CHUNK)):
            sessions = order.sessions_of(selection.snapshot, chunk)
            fresh = [each for each in dict.fromkeys(map(sessions.__getitem__, chunk)) if each not in seen]
            seen.update(fresh)
            yield from fresh


def _describe(snapshot: Snapshot, session: int) -> Json:
    started, ended, events = order.span_of(snapshot, session)
    first = list(snapshot.events(order.events_of(snapshot, [session], 3)[session]).values())
    session_id = first[0].session_id
    name_projects(snapshot, first)
    lead = next((event for event in first if event.role == "user"), first[0])
    return {
        "session_id": session_id,
        "title": snapshot.titles([session_id]).get(session_id) or lead.title or excerpt(lead.text, [], _OPENING),
        "repo_name": lead.repo_name,
        "repo_path": lead.repo_path,
        "branch": lead.branch,
        "source": lead.source,
        "started_at": to_timestamp(started),
        "ended_at": to_timestamp(ended),
        "events": events,
        "first_event_id": first[0].event_id,
    }


def _same_project(snapshot: Snapshot, one: Event, other: Event) -> bool:
    """A session id that a user typed can recur in another repository."""
    return one.place == other.place or snapshot.projects.of(one.place) is snapshot.projects.of(other.place)
