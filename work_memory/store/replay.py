"""From the archive to the index, and back if the archive is what was lost. All of it runs under the store's lock."""

import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from zstandard import ZstdError

from work_memory.model import Progress
from work_memory.store import archive, files, schema
from work_memory.store.snapshot import Snapshot
from work_memory.store.tombstones import Stage
from work_memory.store.transaction import Transaction


def replay(transaction: Transaction, path: Path, progress: Progress | None = None) -> None:
    """Index the part of the archive that the index has not read."""
    offset = transaction.totals.get("offset", 0)
    if path.exists() and path.stat().st_size > offset:
        size = files.append_lines(path, b"")
        with path.open("rb") as file:
            file.seek(offset)
            transaction.is_bulk = True
            for lines in archive.batched(archive.lines_of(file)):
                batch = archive.parse(lines)
                transaction.take(batch.entries, merging=True)
                transaction.count("damaged", len(batch.damaged))
                transaction.count("newer", len(batch.newer))
                if progress:
                    progress(file.tell(), size)
        transaction.is_bulk = False
        transaction.flush()
    if transaction.screened:
        transaction.set_total("erasing", Stage.SWEEP)
    mark_read(transaction, path)


def mark_read(transaction: Transaction, path: Path) -> None:
    for name, value in archive.stamp(path).items():
        transaction.set_total(name, value)


def rebuild(transaction: Transaction, old: Snapshot, path: Path, progress: Progress | None) -> int:
    """Index the whole archive afresh, put back into it what only the `old` index held, and return how many those are.

    Until the transaction commits, readers go on seeing the old index.
    """
    was_read = schema.version_of(old.db) > 0 and archive.is_read(path, old.totals)
    was_settled = was_read and not old.totals.get("erasing")
    schema.create(transaction.db)
    replay(transaction, path, progress)
    recovered = 0
    # An undamaged archive that is as the index last saw it holds all that the index does.
    for lines in archive.batched(() if was_read and not transaction.totals.get("damaged") else _readable_lines(old)):
        if missing := transaction.take(archive.parse(lines).entries, merging=True):
            files.append_lines(path, b"".join(entry.line for entry in missing))
            recovered += len(missing)
    mark_read(transaction, path)
    if transaction.totals.get("tombstones"):
        transaction.set_total("erasing", Stage.DONE if was_settled and not transaction.screened else Stage.SWEEP)
    return recovered


def rescue(damaged: Snapshot, path: Path) -> None:
    """Before a damaged index is given up: if the archive is not whole either, add what can still be read."""
    with suppress(sqlite3.DatabaseError):
        if damaged.totals.get("offset") and not archive.continues(path, damaged.totals):
            for lines in archive.batched(_readable_lines(damaged)):
                files.append_lines(path, b"".join(entry.line for entry in archive.parse(lines).entries))


def _readable_lines(snapshot: Snapshot) -> Iterator[bytes]:
    with suppress(sqlite3.DatabaseError, ZstdError):
        yield from snapshot.every_line()
