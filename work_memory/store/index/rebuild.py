"""From the archive to the index, and back if the archive is what was lost. All of it runs under the store's lock."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from zstandard import ZstdError

from work_memory.model import Json, Progress
from work_memory.store import archive, records
from work_memory.store.erasure.tombstones import Stage
from work_memory.store.index import schema, vectors, visibility
from work_memory.store.index.compression import bodies_of
from work_memory.store.index.snapshot import Snapshot
from work_memory.store.index.sql import IN_LIST, as_list
from work_memory.store.index.transaction import Transaction, Unchecked
from work_memory.store.index.visibility import PrivacyRules
from work_memory.util import files

_Screen = Callable[[Json], bool] | None


class _ReadAhead(NamedTuple):
    bodies: dict[bytes, bytes]
    """By sound line."""
    damaged: int
    newer: int
    end: int
    flagged: list[str]


def replay(transaction: Transaction, path: Path, progress: Progress | None = None, screen: _Screen = None) -> list[str]:
    """Index the part of the archive that the index has not read. Returns the ids of the records that `screen` flags."""
    offset = transaction.totals.get("offset", 0)
    flagged: list[str] = []
    if path.exists() and path.stat().st_size > offset:
        size = files.append_lines(path, b"")
        transaction.is_bulk = size - offset > archive.BULK_BYTES
        if transaction.is_bulk:
            transaction.recheck()
        for chunk in (_chunks_from_worker if transaction.is_bulk else _chunks)(path, offset, screen):
            flagged += chunk.flagged
            transaction.bodies = chunk.bodies
            transaction.take_archived(list(map(records.entry_from, chunk.bodies)))
            transaction.count("damaged", chunk.damaged)
            transaction.count("newer", chunk.newer)
            if progress:
                progress(chunk.end, size)
        transaction.is_bulk = False
        transaction.flush()
    if transaction.forgotten_seen:
        _sweep(transaction, "tombstone", "strike")
    transaction.mark_read(path)
    return flagged


def _chunks(path: Path, offset: int, screen: _Screen) -> Iterator[_ReadAhead]:
    with path.open("rb") as file:
        file.seek(offset)
        for lines in archive.batched(archive.lines_of(file), archive.CHUNK_BYTES):
            batch = archive.parse(lines)
            bodies = bodies_of(entry.line for entry in batch.entries)
            flagged = [records.record_id(record) for record, _ in batch.entries if screen and screen(record)]
            yield _ReadAhead(bodies, len(batch.damaged), len(batch.newer), file.tell(), flagged)


def _chunks_from_worker(path: Path, offset: int, screen: _Screen) -> Iterator[_ReadAhead]:
    from work_memory.util.child_process import from_worker

    return filter(None, from_worker(partial(_chunks, path, offset, screen)))


def rebuild(
    transaction: Transaction, old: Snapshot, path: Path, progress: Progress | None, privacy: PrivacyRules | None
) -> int:
    """Index the whole archive afresh, put back into it what only the `old` index held, and return how many those are.

    Until the transaction commits, readers go on seeing the old index. The process that reads ahead has time to spare,
    so it looks for what `privacy` would hide, and only that has to be checked afterwards.
    """
    version = schema.version_of(old.db)
    was_read = version > 0 and archive.is_read(path, old.totals)
    was_checked = privacy and was_read and version == schema.VERSION and old.is_checked_against(privacy.key)
    screen = privacy.screen if privacy and not was_checked else None
    schema.create(transaction.db)
    if 0 < version < 5:
        schema.digest_local_names(transaction.db)
    transaction.recheck()
    transaction.is_swept = was_read and not old.totals.get("erasing") and not old.totals.get("newer")
    flagged = replay(transaction, path, progress, screen)
    transaction.is_swept = False
    recovered = 0
    # An undamaged archive that is as the index last saw it holds all that the index does.
    for lines in archive.batched(() if was_read and not transaction.totals.get("damaged") else _readable_lines(old)):
        if missing := transaction.take(archive.parse(lines).entries, merging=True):
            files.append_lines(path, b"".join(entry.line for entry in missing))
            recovered += len(missing)
    transaction.mark_read(path)
    with suppress(sqlite3.DatabaseError, ZstdError):  # what cannot be read is embedded again
        vectors.carry_over(transaction, old)
    if transaction.forgotten_seen:
        _sweep(transaction, "tombstone", "strike")
    elif version != schema.VERSION and transaction.totals.get("tombstones"):
        _sweep(transaction, "tombstone")  # an older release may not have known all that they name
    elif privacy and screen and not (recovered or transaction.totals.get("erasing")):
        visibility.mark_checked(transaction, privacy)
        transaction.recheck(flagged)
    elif was_read and version == schema.VERSION and not (recovered or old.totals.get("unchecked")):
        with suppress(sqlite3.DatabaseError, KeyError):  # only what the old index hid has to be looked at again
            hidden, key = old.values("SELECT id FROM originals"), old.totals["privacy"]
            if not old.totals.get("erasing"):
                transaction.set_total("unchecked", Unchecked.NONE)
                transaction.set_total("privacy", key)
                transaction.recheck(hidden)
    return recovered


def _sweep(transaction: Transaction, *kinds: str) -> None:
    """Have the tombstones of these kinds carried out again, since the archive may hold something that they name."""
    transaction.db.execute(f"REPLACE INTO unswept SELECT id FROM records WHERE kind {IN_LIST}", [as_list(kinds)])
    transaction.set_total("erasing", Stage.SWEEP)


def rescue(damaged: Snapshot, path: Path) -> None:
    """Before a damaged index is given up: if the archive is not whole either, add what can still be read."""
    with suppress(sqlite3.DatabaseError):
        if damaged.totals.get("offset") and not archive.continues(path, damaged.totals):
            for lines in archive.batched(_readable_lines(damaged)):
                files.append_lines(path, b"".join(entry.line for entry in archive.parse(lines).entries))


def _readable_lines(snapshot: Snapshot) -> Iterator[bytes]:
    with suppress(sqlite3.DatabaseError, ZstdError):
        yield from snapshot.every_line()
