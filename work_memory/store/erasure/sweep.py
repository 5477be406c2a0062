"""Carrying out tombstones on this machine's files. Every stage can be done twice, so a crash only delays it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import orjson

from work_memory.store import archive
from work_memory.store.erasure.tombstones import Stage, TombstoneFilter
from work_memory.store.index.connections import BUSY_SECONDS
from work_memory.store.index.sql import IN_LIST, as_list
from work_memory.store.index.transaction import Transaction, Unchecked
from work_memory.store.records import Entry, record_id
from work_memory.store.write_path import WritePath
from work_memory.util import files

_READERS_SECONDS = 10


class _DamageFoundError(Exception):
    """The archive has damaged lines that the index does not know of, so the index may hold what it does not."""


@dataclass
class _Swept:
    ids: set[str] = field(default_factory=set)
    """Of the records that lost a revision or a string."""
    sessions: set[str] = field(default_factory=set)
    sightings: list[Entry] = field(default_factory=list)
    damaged: int = 0
    newer: int = 0


def finish(store: WritePath) -> bool:
    """Do what is left to do. False if a reader keeps old pages alive for now."""
    with store.locked():
        return _finish(store)


def _finish(store: WritePath) -> bool:
    with store.transaction() as transaction:
        stage = transaction.totals.get("erasing", Stage.DONE)
    if stage == Stage.SWEEP:
        try:
            _sweep(store)
        except _DamageFoundError:
            store.rebuild()
            return _finish(store)
    if stage >= Stage.VACUUM:
        with store.connection() as db:
            db.execute("VACUUM")
        _advance(store, Stage.CHECKPOINT)
    if stage:
        with store.connection() as db:
            db.execute(f"PRAGMA busy_timeout = {_READERS_SECONDS * 1000 if stage >= Stage.VACUUM else 100}")
            try:
                is_blocked = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
            finally:
                db.execute(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000}")
        if is_blocked:
            return False
        _advance(store, Stage.DONE)
    return True


def _advance(store: WritePath, stage: Stage) -> None:
    with store.transaction() as transaction:
        transaction.set_total("erasing", stage)


def _sweep(store: WritePath) -> None:
    """The index is cleaned before the archive is replaced: the old archive is what tells a second try what to erase."""
    path = store.paths.archive
    files.remove_leftovers(path)
    with files.replacing(path) as copy, store.transaction() as transaction:
        swept = _copy_clean(transaction, path, copy)
        copy.flush()
        transaction.erase(swept.ids)
        if survivors := swept.ids - transaction.forgotten(swept.ids):
            with open(copy.name, "rb") as clean:
                for lines in archive.batched(archive.lines_of(clean)):
                    entries = archive.parse(lines).entries
                    transaction.take_archived([each for each in entries if record_id(each.record) in survivors])
        transaction.set_total("erasing", Stage.VACUUM)  # from here on, only events that stay count
        copy.writelines(entry.line for entry in transaction.take(swept.sightings, merging=True))
        transaction.set_total("erasing", Stage.SWEEP)
        transaction.db.execute("UPDATE segments SET is_stale = 1")
        _drop_local_mentions(transaction, swept)
    with store.transaction(catch_up=False) as transaction:
        transaction.mark_read(path)
        transaction.db.execute("DELETE FROM unswept")
        if transaction.totals.get("unchecked") == Unchecked.UNTIL_SWEPT:
            transaction.set_total("unchecked", Unchecked.LISTED)
        for name, value in (("damaged", swept.damaged), ("newer", swept.newer), ("erasing", Stage.VACUUM)):
            transaction.set_total(name, value)


def _copy_clean(transaction: Transaction, path: Path, copy: IO[bytes]) -> _Swept:
    tombstone_filter, swept, damaged = TombstoneFilter(transaction, is_unswept_only=True), _Swept(), 0
    with path.open("rb") as file:
        for lines in archive.batched(archive.lines_of(file)):
            batch = archive.parse(lines)
            for entry, verdict in zip(batch.entries, tombstone_filter.verdicts(batch.entries), strict=True):
                if verdict:
                    copy.write(verdict.line)
                if verdict is not entry:
                    swept.ids.add(record_id(entry.record))
                    swept.sessions.add(entry.record.get("session_id", ""))
                    swept.sightings += [entry] if not verdict and "repo" in entry.record else []
            kept, newer = (
                list(filter(tombstone_filter.passes, batch.damaged)),
                list(filter(tombstone_filter.passes, batch.newer)),
            )
            copy.writelines(kept + newer)
            damaged += len(batch.damaged)
            swept.damaged += len(kept)
            swept.newer += len(newer)
    if damaged != transaction.totals.get("damaged", 0):
        raise _DamageFoundError
    return swept


def _drop_local_mentions(transaction: Transaction, swept: _Swept) -> None:
    """An open session that is gone must not be joined by the next write."""
    left = transaction.values(f"SELECT id FROM sessions WHERE id {IN_LIST}", as_list(swept.sessions))
    gone = [(orjson.dumps(each),) for each in swept.sessions.difference(left)]
    transaction.db.executemany("DELETE FROM local WHERE value = ?", gone)
    transaction.db.execute(f"DELETE FROM excluded WHERE id {IN_LIST}", [as_list(swept.sessions.difference(left))])
