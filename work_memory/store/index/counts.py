"""How many events and sessions there are, by place and by day. Days count from the epoch, in UTC."""

from collections.abc import Iterable

from work_memory.store.index.snapshot import Snapshot
from work_memory.store.index.sql import IN_LIST, as_list


def sessions(snapshot: Snapshot) -> int:
    return int(snapshot.value("SELECT count(*) FROM sessions WHERE ended NOT NULL"))


def events_on(snapshot: Snapshot, first_day: int, last_day: int) -> int:
    return int(snapshot.value("SELECT total(events) FROM activity WHERE day BETWEEN ? AND ?", first_day, last_day))


def by_session(snapshot: Snapshot, session_ids: Iterable[str]) -> dict[str, int]:
    sql = f"""SELECT sessions.id, count(*) FROM sessions JOIN events ON session = sessions.number
              WHERE sessions.id {IN_LIST} GROUP BY 1"""
    return dict(snapshot.db.execute(sql, [as_list(session_ids)]))


def by_place(snapshot: Snapshot) -> dict[str, tuple[int, int]]:
    """Each place's events and its last day, the latest first."""
    sql = "SELECT repo, sum(events), max(day) FROM activity WHERE events GROUP BY repo ORDER BY 3 DESC, 1"
    return {place: (events, day) for place, events, day in snapshot.db.execute(sql)}
