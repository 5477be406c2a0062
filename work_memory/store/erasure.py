"""Carrying out tombstones on this machine's files. Every stage can be done twice, so a crash only delays it."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from work_memory.store import archive, files, replay
from work_memory.store.index import BUSY_SECONDS
from work_memory.store.lists import IN_LIST, as_list
from work_memory.store.records import Entry, record_id
from work_memory.store.storage import Storage
from work_memory.store.tombstones import Screen, Stage
from work_memory.store.transaction import Transaction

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


def finish(store: Storage) -> bool:
    """Do what is left to do. False if a reader keeps old pages alive for now."""
    with store.locked():
        return _finish(store)


def _finish(store: Storage) -> bool:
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


def _advance(store: Storage, stage: Stage) -> None:
    with store.transaction() as transaction:
        transaction.set_total("erasing", stage)


def _sweep(store: Storage) -> None:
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
                    transaction.take([each for each in entries if record_id(each.record) in survivors], merging=True)
        transaction.set_total("erasing", Stage.VACUUM)  # from here on, only events that stay count
        copy.writelines(entry.line for entry in transaction.take(swept.sightings, merging=True))
        transaction.set_total("erasing", Stage.SWEEP)
        transaction.db.execute("UPDATE segments SET is_stale = 1")
        _drop_local_mentions(transaction, swept)
    with store.transaction(catch_up=False) as transaction:
        replay.mark_read(transaction, path)
        for name, value in (("damaged", swept.damaged), ("newer", swept.newer), ("erasing", Stage.VACUUM)):
            transaction.set_total(name, value)


def _copy_clean(transaction: Transaction, path: Path, copy: IO[bytes]) -> _Swept:
    screen, swept, damaged = Screen(transaction), _Swept(), 0
    with path.open("rb") as file:
        for lines in archive.batched(archive.lines_of(file)):
            batch = archive.parse(lines)
            for entry, verdict in zip(batch.entries, screen.verdicts(batch.entries), strict=True):
                if verdict:
                    copy.write(verdict.line)
                if verdict is not entry:
                    swept.ids.add(record_id(entry.record))
                    swept.sessions.add(entry.record.get("session_id", ""))
                    swept.sightings += [entry] if not verdict and "repo" in entry.record else []
            kept, newer = list(filter(screen.passes, batch.damaged)), list(filter(screen.passes, batch.newer))
            copy.writelines(kept + newer)
            damaged += len(batch.damaged)
            swept.damaged += len(kept)
            swept.newer += len(newer)
    if damaged != transaction.totals.get("damaged", 0):
        raise _DamageFoundError
    return swept


def _drop_local_mentions(transaction: Transaction, swept: _Swept) -> None:
    """Import cursors and the like name sessions and folders. Losing one only costs reading a file again."""
    left = transaction.db.execute(f"SELECT id FROM sessions WHERE id {IN_LIST}", [as_list(swept.sessions)])
    sessions = swept.sessions - {each for (each,) in left}
    gone = [record for record, _ in swept.sightings if not transaction.records("repo", targets=[record["target"]])]
    folders = {_letters(record["repo"]["path"]) for record in gone} - {""}
    screen = Screen(transaction)
    for area, key, value in transaction.db.execute("SELECT area, key, value FROM local").fetchall():
        text = f"{key} {value.decode()}"
        letters = _letters(text) if folders else ""
        names_session = not sessions.isdisjoint(re.findall(r"[\w-]+", text))
        if names_session or any(each in letters for each in folders) or screen.strikes_any(text.encode()):
            transaction.set_local(area, key, None)


def _letters(text: str) -> str:
    """Tools spell a folder in their own file names with other separators."""
    return re.sub(r"[\W_]+", "", text.lower())
