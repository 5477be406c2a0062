"""What the index knows of the sync folder: how far each file was read, and which records it holds.

A record is published when no file is known to hold its winning revision. That one rule covers a new write, a record
from a backup, and whatever the folder lost, whoever wrote it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from zlib import crc32

import orjson

from work_memory.model import Json
from work_memory.store.index.snapshot import Snapshot
from work_memory.store.index.sql import IN_LIST, as_list
from work_memory.store.index.transaction import Transaction
from work_memory.store.records import Entry, record_id

_TABLES = ("records", "events")
_CHUNK = 50


@dataclass(slots=True)
class Position:
    offset: int = 0
    """The end of the last whole line."""
    checksum: int = 0
    """Of everything before the offset."""
    size: int = 0
    records: int = 0
    damaged: int = 0
    newer: int = 0
    last: Json | None = None
    """The `id` of the last record, and the `timestamp` of the last event."""

    def fits(self, data: bytes) -> bool:
        """Whether the file has only grown since."""
        return len(data) >= self.offset and crc32(memoryview(data)[: self.offset]) == self.checksum


def stamps(snapshot: Snapshot) -> dict[str, str]:
    return dict(snapshot.db.execute("SELECT name, stamp FROM segments"))


def stale(snapshot: Snapshot) -> list[str]:
    """The files that have not been held against the latest tombstones."""
    return [name for (name,) in snapshot.db.execute("SELECT name FROM segments WHERE is_stale")]


def every(snapshot: Snapshot, only: str | None = None) -> dict[str, Position]:
    rows = snapshot.db.execute("SELECT name, cursor FROM segments WHERE name = coalesce(?, name) ORDER BY 1", [only])
    return {name: Position(**orjson.loads(cursor)) for name, cursor in rows}


def current(snapshot: Snapshot, name: str) -> Position:
    """Where to go on reading the file: at its start, if it is new or stale."""
    saved = snapshot.value("SELECT cursor FROM segments WHERE name = ? AND NOT is_stale", name)
    return Position(**orjson.loads(saved)) if saved else Position()


def save(transaction: Transaction, name: str, stamp: str, cursor: Position, held: Sequence[Entry]) -> None:
    """`held` is what the file has gained."""
    (number,) = transaction.db.execute(
        """INSERT INTO segments (name, stamp, is_stale, cursor) VALUES (?1, ?2, 0, ?3)
           ON CONFLICT DO UPDATE SET stamp = ?2, is_stale = 0, cursor = ?3 RETURNING number""",
        [name, stamp, orjson.dumps(cursor)],
    ).fetchone()
    stored = transaction.shown(record_id(entry.record) for entry in held)
    ids = as_list(record_id(record) for record, line in held if stored.get(record_id(record)) == line)
    for table in _TABLES:
        transaction.db.execute(f"UPDATE {table} SET segment = ? WHERE id {IN_LIST} AND +segment IS NULL", [number, ids])


def drop(transaction: Transaction, name: str) -> None:
    """The file is gone, or is not what it was."""
    for (number,) in transaction.db.execute("DELETE FROM segments WHERE name = ? RETURNING number", [name]).fetchall():
        for table in _TABLES:
            transaction.db.execute(f"UPDATE {table} SET segment = NULL WHERE segment = ?", [number])


def count_unpublished(snapshot: Snapshot, most: int = -1) -> int:
    sql = "SELECT count(*) FROM (SELECT 1 FROM {} WHERE segment IS NULL LIMIT ?)"
    return sum(snapshot.value(sql.format(table), most) for table in _TABLES)


def unpublished(snapshot: Snapshot) -> Iterator[bytes]:
    """Tombstones and repositories come before the events that need them, and titles and changes after theirs."""
    others = "SELECT line FROM records WHERE segment IS NULL AND (kind IN ('tombstone', 'strike', 'repo')) = ?"
    yield from (line for (line,) in snapshot.db.execute(others, [True]))
    rows = snapshot.db.execute("SELECT number FROM events WHERE segment IS NULL ORDER BY number")
    while chunk := rows.fetchmany(_CHUNK):
        yield from snapshot.lines(number for (number,) in chunk).values()
    yield from (line for (line,) in snapshot.db.execute(others, [False]))
