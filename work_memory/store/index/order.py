"""Events in the order of time, and of their sessions. Only those that recall may show are in either."""

import re
from collections.abc import Iterable, Iterator

import orjson

from work_memory.store.index.snapshot import Snapshot
from work_memory.store.index.sql import IN_LIST, as_list
from work_memory.text.terms import facet

_SCAN_SHARE = 8
"""For more than one event in so many, reading all is quicker than looking each up."""
_NEWEST_FIRST = "ORDER BY time DESC, position DESC, number DESC"


def newest_first(snapshot: Snapshot, since: int, until: int) -> Iterator[int]:
    rows = snapshot.db.execute(f"SELECT number FROM events WHERE time BETWEEN ? AND ? {_NEWEST_FIRST}", [since, until])
    return (number for (number,) in rows)


def sorted_newest_first(snapshot: Snapshot, numbers: Iterable[int]) -> list[int]:
    sql = f"SELECT number FROM events WHERE number {IN_LIST} AND +time NOT NULL {_NEWEST_FIRST}"
    return snapshot.values(sql, as_list(numbers))


def inside(snapshot: Snapshot, since: int, until: int) -> list[int]:
    return snapshot.numbers("SELECT number FROM events WHERE time BETWEEN ? AND ?", since, until)


def outside(snapshot: Snapshot, since: int, until: int) -> list[int]:
    sql = "SELECT number FROM events WHERE time < ? UNION ALL SELECT number FROM events WHERE time > ?"
    return snapshot.numbers(sql, since, until)


def left_out(snapshot: Snapshot) -> list[int]:
    """The events that are in no order: withdrawn, displaced, hidden or erased."""
    return snapshot.numbers("SELECT number FROM events WHERE time IS NULL")


def beside(snapshot: Snapshot, number: int, count: int, *, after: bool) -> list[int]:
    """The events on one side of this one in its session, the nearest first."""
    comparison, direction = (">", "ASC") if after else ("<", "DESC")
    sql = f"""SELECT events.number FROM events AS this JOIN events ON events.session = this.session
              WHERE this.number = ?
              AND (events.time, events.position, events.number) {comparison} (this.time, this.position, this.number)
              ORDER BY events.time {direction}, events.position {direction}, events.number {direction} LIMIT ?"""
    return snapshot.values(sql, number, min(max(0, count), snapshot.size))


def sessions_of(snapshot: Snapshot, numbers: Iterable[int]) -> dict[int, int]:
    """The number of each event's session."""
    return dict(snapshot.db.execute(f"SELECT number, session FROM events WHERE number {IN_LIST}", [as_list(numbers)]))


def session_numbers(snapshot: Snapshot, session_ids: Iterable[str]) -> dict[str, int]:
    return dict(snapshot.db.execute(f"SELECT id, number FROM sessions WHERE id {IN_LIST}", [as_list(session_ids)]))


def sessions_starting(snapshot: Snapshot, prefix: str, limit: int) -> list[str]:
    sql = "SELECT id FROM sessions WHERE id >= ?1 AND id < ?1 || char(0x10ffff) AND ended NOT NULL LIMIT ?2"
    return snapshot.values(sql, prefix, limit)


def session_ids(snapshot: Snapshot, sessions: Iterable[int]) -> dict[int, str]:
    return dict(snapshot.db.execute(f"SELECT number, id FROM sessions WHERE number {IN_LIST}", [as_list(sessions)]))


def events_of(snapshot: Snapshot, sessions: Iterable[int], limit: int = -1) -> dict[int, list[int]]:
    """Each session's events, in the order of its conversation."""
    rows = snapshot.db.execute(
        """SELECT value, (
               SELECT json_group_array(number) FROM (
                   SELECT number FROM events WHERE session = found.value ORDER BY time, position LIMIT ?2))
           FROM json_each(?1) AS found""",
        [as_list(sessions), limit],
    )
    return {session: orjson.loads(listed) for session, listed in rows}


def in_sessions(snapshot: Snapshot, *ids: str) -> list[int]:
    """The events of the sessions with these ids, each session's in order."""
    return [number for own in events_of(snapshot, session_numbers(snapshot, ids).values()).values() for number in own]


def latest_sessions(snapshot: Snapshot) -> Iterator[int]:
    rows = snapshot.db.execute("SELECT number FROM sessions WHERE ended NOT NULL ORDER BY ended DESC")
    return (number for (number,) in rows)


def span_of(snapshot: Snapshot, session: int) -> tuple[int, int, int]:
    """When a session started and ended, and how many events it has."""
    sql = "SELECT min(time), max(time), count(*) FROM events WHERE session = ?"
    started, ended, size = snapshot.db.execute(sql, [session]).fetchone()
    return started, ended, size


def last_time(snapshot: Snapshot, session: int, until: int) -> int:
    """When a session's last event up to that time was. It must have one."""
    return int(snapshot.value("SELECT max(time) FROM events WHERE session = ? AND time <= ?", session, until))


def openers(snapshot: Snapshot, since: int, until: int) -> list[tuple[int, str]]:
    """The number and the place of each session's first event in a period."""
    sql = "SELECT number, repo, min(time) FROM events WHERE time BETWEEN ? AND ? GROUP BY +session"
    return [(number, place) for number, place, _ in snapshot.db.execute(sql, [since, until])]


def titled_with(snapshot: Snapshot, term: str, limit: int) -> dict[int, int]:
    """The latest sessions with a term in their title, each with its first event."""
    sql = """SELECT number, (SELECT number FROM events WHERE session = sessions.number ORDER BY time, position LIMIT 1)
             FROM title_terms JOIN sessions ON id = session_id
             WHERE term = ? AND ended NOT NULL ORDER BY ended DESC LIMIT ?"""
    return dict(snapshot.db.execute(sql, [term, limit]))


def sessions_at(snapshot: Snapshot, places: Iterable[str]) -> list[int]:
    """The sessions that have an event in one of the places."""
    places = list(places)
    column = snapshot.postings.column(facet("repo", place) for place in places)
    sql = f"SELECT DISTINCT +session FROM events WHERE repo {IN_LIST} AND +time NOT NULL"
    if len(column) - column.count(0) > snapshot.size // _SCAN_SHARE:
        return snapshot.values(sql, as_list(places))
    numbers = (found.start() for found in re.finditer(rb"[^\0]", column))
    return snapshot.values(f"{sql} AND number {IN_LIST}", as_list(places), as_list(numbers))
