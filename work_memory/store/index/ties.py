"""Ties: what a forget has to know of the archive's lines beyond those that recall shows.

A tie leads from a name to an event. The names are the ids in any revision's `forgotten_with`, and marks for the
session of each revision that recall does not show: an earlier one, or that of a withdrawn, displaced or hidden event.
"""

from collections.abc import Iterable, Iterator

from work_memory.model import Json, session_mark
from work_memory.store.index.snapshot import Snapshot
from work_memory.store.index.sql import EACH_LISTED, as_list

_HIDDEN, _HIDDEN_COPY = "hidden", "hidden copy"


def add(transaction: Snapshot, revisions: Iterable[Json], *, are_listed: bool) -> None:
    """These lines are in the archive, and their events have a row."""
    rows = [(name, each["event_id"]) for each in revisions for name in _names(each, are_listed)]
    transaction.db.executemany("INSERT OR IGNORE INTO ties SELECT ?, number FROM events WHERE id = ?", rows)


def going_with(snapshot: Snapshot, ids: Iterable[str]) -> list[str]:
    """The stored events that have one of the ids in their `forgotten_with`."""
    sql = (
        f"SELECT DISTINCT events.id FROM {EACH_LISTED} ties ON name = value JOIN events USING (number) ORDER BY number"
    )
    return snapshot.values(sql, as_list(ids))


def may_hide(snapshot: Snapshot, sessions: Iterable[str], *, only_copies: bool = False) -> bool:
    """False if no event that is out of recall has a revision in one of the sessions."""
    marks = (session_mark(_HIDDEN_COPY if only_copies else _HIDDEN, each) for each in sessions)
    sql = f"SELECT 1 FROM {EACH_LISTED} ties ON name = value JOIN events USING (number) WHERE +time IS NULL LIMIT 1"
    return bool(snapshot.value(sql, as_list(marks)))


def _names(record: Json, is_listed: bool) -> Iterator[str]:
    yield from record.get("forgotten_with", ())
    if not is_listed and "timestamp" in record:
        yield session_mark(_HIDDEN, record.get("session_id", ""))
        if "copy" in record:
            yield session_mark(_HIDDEN_COPY, record.get("session_id", ""))
