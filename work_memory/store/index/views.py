"""Derived views: what is worked out from each event or each session, and kept in the index until that changes.

A view is a name, a version and a function. When an event is revised, withdrawn, excluded, redacted or erased, the rows
that any view derived from it or from its session are deleted in the same transaction. So a view cannot show what
recall may not, as long as it derives a subject's rows from that subject alone: an event, or a session's events and
its title. Nothing is derived during a write. A reader derives what is missing, and the store saves that afterwards.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from work_memory.store.index.sql import IN_LIST, as_list

if TYPE_CHECKING:
    from work_memory.store.index.snapshot import Snapshot

Unit = Literal["event", "session"]
Row = tuple[Any, Any]
"""A key by which the subject can be found, and a value. Each is None, a number, a string or bytes."""
_SUBJECTS = {"event": "events WHERE time NOT NULL", "session": "sessions WHERE ended NOT NULL"}
_AT_ONCE = 500


@dataclass(slots=True, eq=False, repr=False)
class View:
    """Rows that are derived from each event or session."""

    name: str
    """A plain identifier."""
    version: str
    """Change it whenever `derive` would give something else. All rows are then derived again."""
    unit: Unit
    """A subject is the number of an event, or of a session."""
    derive: Callable[[Snapshot, int], Iterable[Row]] | None = None
    """None for a view that is too costly to derive while someone waits. Its owner fills it through `save`."""
    index: str = "key, subject"

    @property
    def table(self) -> str:
        return f"view_{self.name}"


def rows(snapshot: Snapshot, view: View, subjects: Iterable[int]) -> dict[int, list[Row]]:
    """Each subject's rows, in the order in which they were derived."""
    found: dict[int, list[Row]] = {subject: [] for subject in subjects}
    if version_of(snapshot, view.name) == view.version:
        sql = f"SELECT subject, key, value FROM {view.table} WHERE subject {IN_LIST} ORDER BY sequence"
        for subject, key, value in snapshot.db.execute(sql, [as_list(found)]):
            found[subject].append((key, value))
    return found | _derived_now(snapshot, view, found.keys())


def find(snapshot: Snapshot, view: View, keys: Iterable[Any], among: Collection[int]) -> list[tuple[int, Any, Any]]:
    """The subject, key and value of each row that has one of the keys and one of the subjects."""
    wanted, fresh = set(keys), _derived_now(snapshot, view, among)
    found = find_saved(snapshot, view, wanted, among)
    return found + [(subject, *row) for subject, own in fresh.items() for row in own if row[0] in wanted]


def find_saved(
    snapshot: Snapshot, view: View, keys: Iterable[Any], among: Collection[int]
) -> list[tuple[int, Any, Any]]:
    """As `find`, without the time that it takes to see which of the subjects still have to be derived."""
    if version_of(snapshot, view.name) != view.version:
        return []
    sql = f"SELECT subject, key, value FROM {view.table} WHERE key {IN_LIST}"
    return [row for row in snapshot.db.execute(sql, [as_list(keys)]) if row[0] in among]


def version_of(snapshot: Snapshot, name: str) -> str | None:
    version: str | None = snapshot.value("SELECT version FROM views WHERE name = ?", name)
    return version


def waiting(snapshot: Snapshot, name: str, most: int = -1) -> dict[int, int]:
    """The subjects that have not been derived, each with a stamp that changes whenever the subject does."""
    return dict(snapshot.db.execute("SELECT subject, stamp FROM underived WHERE view = ? LIMIT ?", [name, most]))


def start(transaction: Snapshot, view: View) -> None:
    """Drop the view's rows, and have every subject wait."""
    db = transaction.db
    db.execute(
        f"""CREATE TABLE IF NOT EXISTS {view.table} (
                sequence INTEGER PRIMARY KEY AUTOINCREMENT, subject INTEGER NOT NULL, key, value)"""
    )
    for name, columns in (("subjects", "subject"), ("keys", view.index)):
        db.execute(f"CREATE INDEX IF NOT EXISTS {view.table}_{name} ON {view.table} ({columns})")
    stop(transaction, view.name)
    db.execute("INSERT INTO views VALUES (?, ?, ?)", [view.name, view.version, view.unit])
    db.execute(f"INSERT INTO underived (view, subject) SELECT ?, number FROM {_SUBJECTS[view.unit]}", [view.name])


def stop(transaction: Snapshot, name: str) -> None:
    db = transaction.db
    if db.execute("DELETE FROM views WHERE name = ?", [name]).rowcount:
        db.execute(f"DELETE FROM view_{name}")
        db.execute("DELETE FROM underived WHERE view = ?", [name])


def invalidate(db: sqlite3.Connection, unit: Unit, subjects: Iterable[int]) -> None:
    """These events or sessions have changed or gone."""
    names = db.execute("SELECT name FROM views WHERE unit = ?", [unit]).fetchall()
    listed = as_list(subjects) if names else ""
    for (name,) in names:
        db.execute(f"DELETE FROM view_{name} WHERE subject {IN_LIST}", [listed])
        db.execute(f"DELETE FROM underived WHERE view = ? AND subject {IN_LIST}", [name, listed])
        left = f"SELECT ?, number FROM {_SUBJECTS[unit].replace('WHERE ', 'WHERE +')} AND number {IN_LIST}"
        db.execute(f"INSERT INTO underived (view, subject) {left}", [name, listed])


def save(now: Snapshot, view: View, derived: Mapping[int, list[Row]], then: Moment) -> None:
    """In a transaction: keep the rows that were derived `then`, for the subjects that have not changed since."""
    stamps = then.stamps
    if stamps is None and then.totals == now.totals:
        if version_of(now, view.name) != view.version:
            start(now, view)
        stamps = waiting(now, view.name)
    elif stamps is None or then.totals.get("generation") != now.totals.get("generation"):
        return
    for subject, own in derived.items():
        if now.db.execute("DELETE FROM underived WHERE stamp = ?", [stamps.get(subject)]).rowcount:
            sql = f"INSERT INTO {view.table} (subject, key, value) VALUES (?, ?, ?)"
            now.db.executemany(sql, [(subject, *row) for row in own])


class Moment(NamedTuple):
    """The state of the index from which something was derived."""

    totals: dict[str, Any]
    stamps: dict[int, int] | None
    """Those of the waiting subjects. None if the index did not have this version of the view."""


def moment_of(snapshot: Snapshot, view: View, subjects: Iterable[int]) -> Moment:
    if version_of(snapshot, view.name) != view.version:
        return Moment(snapshot.totals, None)
    sql = f"SELECT subject, stamp FROM underived WHERE view = ? AND subject {IN_LIST}"
    return Moment(snapshot.totals, dict(snapshot.db.execute(sql, [view.name, as_list(subjects)])))


def carry_over(new: Snapshot, old: Snapshot, view: View, sql: str) -> None:
    """Give a rebuilt index a costly view's rows, for the events that are as they were.

    `sql` reads each event's number, id, key and value from the old index.
    """
    start(new, view)
    kept = old.db.execute(sql)
    while some := kept.fetchmany(_AT_ONCE):
        before, now = old.lines(row[0] for row in some), new.shown(row[1] for row in some)
        same = {row[1]: [(row[2], row[3])] for row in some if before.get(row[0], b"") == now.get(row[1])}
        derived = {number: same[event_id] for event_id, number in new.numbers_of(same).items()}
        save(new, view, derived, moment_of(new, view, derived))


def _derived_now(snapshot: Snapshot, view: View, subjects: Collection[int]) -> dict[int, list[Row]]:
    if not view.derive:
        return {}
    stamps = moment_of(snapshot, view, subjects).stamps
    missing, unsaved = subjects if stamps is None else stamps, snapshot.unsaved.setdefault(view, {})
    for subject in missing:
        if subject not in unsaved:
            unsaved[subject] = list(view.derive(snapshot, subject))
    return {subject: unsaved[subject] for subject in missing}
