"""The store: an archive that is the truth, an index derived from it, and the one path that writes both."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from work_memory.errors import StoreError
from work_memory.model import Json, Progress
from work_memory.paths import Paths
from work_memory.store import files, records, schema
from work_memory.store.snapshot import Snapshot
from work_memory.store.transaction import Entry, Transaction

BATCH_BYTES = 6_000_000
"""About how much one transaction takes in, so that other writers never wait long."""


class Store:
    """Safe to share between threads and processes. Reads take no lock."""

    def __init__(self, paths: Paths) -> None:
        self.paths = paths
        self.lock = files.Lock(paths.lock)
        self._idle: list[sqlite3.Connection] = []
        self._cache: dict[str, Any] = {}

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    @contextmanager
    def reading(self) -> Iterator[Snapshot]:
        """A consistent view, caught up with the archive unless a writer is at work on that."""
        with self._connection() as db:
            if Snapshot(db, self._cache).totals.get("offset", 0) != self._archive_size():
                with suppress(files.LockedError), self.lock.held(wait=0):
                    self._catch_up(db)
            db.execute("BEGIN")
            yield Snapshot(db, self._cache)

    @contextmanager
    def writing(self) -> Iterator[Transaction]:
        """The lock and a transaction on an index that has caught up."""
        with self._connection() as db, self.lock.held():
            self._catch_up(db)
            with self._transaction(db) as transaction:
                yield transaction

    def append(self, transaction: Transaction, entries: Iterable[Entry], *, merging: bool = False) -> list[Json]:
        """Archive, then index, those entries that add something, and return their records.

        Every record enters here. Text must already be redacted.
        """
        winners = transaction.winners(entries, merging=merging)
        if winners:
            size = files.append_lines(self.paths.archive, b"".join(entry.line for entry in winners))
            transaction.apply(winners)
            transaction.set_total("offset", size)
        return [entry.record for entry in winners]

    def write(self, make: Callable[[Transaction], Iterable[Json]]) -> list[Json]:
        """Append the records that `make` returns. It runs under the lock, so what it reads still holds."""
        with self.writing() as transaction:
            return self.append(transaction, [Entry(each, records.encode(each)) for each in make(transaction)])

    def rebuild(self, progress: Progress | None = None) -> None:
        """Derive the index again, in place."""
        with self._connection() as db, self.lock.held():
            with self._transaction(db):
                schema.create(db)
            self._catch_up(db, progress)

    def _catch_up(self, db: sqlite3.Connection, progress: Progress | None = None) -> None:
        offset = Snapshot(db, self._cache).totals.get("offset", 0)
        if offset >= self._archive_size():
            return
        size = files.append_lines(self.paths.archive, b"")
        with self.paths.archive.open("rb") as archive:
            archive.seek(offset)
            while lines := archive.readlines(BATCH_BYTES):
                with self._transaction(db) as transaction:
                    transaction.apply(transaction.winners(_readable(lines, transaction), merging=True))
                    transaction.set_total("offset", archive.tell())
                if progress:
                    progress(archive.tell(), size)

    def _archive_size(self) -> int:
        try:
            return self.paths.archive.stat().st_size
        except FileNotFoundError:
            return 0

    @contextmanager
    def _transaction(self, db: sqlite3.Connection) -> Iterator[Transaction]:
        db.execute("BEGIN IMMEDIATE")
        with db:
            yield Transaction(db, self._cache)

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            try:
                db = self._idle.pop()
            except IndexError:
                db = self._open()
            try:
                yield db
            finally:
                db.rollback()
                self._idle.append(db)
        except (sqlite3.DatabaseError, OSError) as error:
            raise StoreError(f"cannot use the store in {self.paths.data}: {error}") from error

    def _open(self) -> sqlite3.Connection:
        if not self.paths.database.exists():
            files.make_private_folder(self.paths.data)
            if self.paths.root:
                (self.paths.data / ".gitignore").write_text("*\n", encoding="utf-8")
            with self.lock.held():
                files.open_private(self.paths.database, "ab").close()
        db = schema.connect(self.paths.database)
        if schema.version_of(db) != schema.VERSION:
            with self.lock.held():
                if schema.version_of(db) != schema.VERSION:
                    db.execute("PRAGMA page_size = 8192")
                    db.execute("PRAGMA journal_mode = WAL")
                    with self._transaction(db):
                        schema.create(db)
        return db


def _readable(lines: Iterable[bytes], transaction: Transaction) -> Iterator[Entry]:
    for line in lines:
        try:
            yield Entry(records.decode(line), line)
        except records.DamagedRecordError:
            transaction.count("damaged", 1)
        except records.NewerRecordError:
            transaction.count("newer", 1)
