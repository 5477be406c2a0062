"""An archive that is the truth, an index derived from it, and the one path that writes both.

The code that writes is loaded on use, since most commands only read.
"""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from zstandard import ZstdError

from work_memory.errors import StoreError, WorkMemoryError
from work_memory.model import Json, Progress
from work_memory.paths import Paths
from work_memory.store import archive, old_files
from work_memory.store.index import schema
from work_memory.store.index.connections import Connection, Index, RepairedError, is_damage
from work_memory.store.index.snapshot import Snapshot
from work_memory.util import files

if TYPE_CHECKING:
    from work_memory.store.index.transaction import Transaction
    from work_memory.store.index.visibility import PrivacyRules
    from work_memory.store.records import Entry

_FAILURES = (sqlite3.DatabaseError, ZstdError)
_QUICK_BYTES = 40_000_000
"""A caller with a deadline goes through a whole archive only if it is smaller than this."""
_REMEDIES = {
    ("is full", "space", "quota", "too large", "disk i/o"): "free some disk space and try again",
    ("read-only", "readonly", "permission", "unable to open"): "make the folder writable and try again",
}


def make_data_folder(paths: Paths) -> None:
    """A store under `--root` may lie in a repository, whose git must not see it."""
    files.make_private_folder(paths.data)
    if paths.root and not (ignore := paths.data / ".gitignore").exists():
        files.write_atomically(ignore, b"*\n")


class WritePath:
    """Safe to share between threads and processes. Reads take no lock. It mends either file from the other."""

    def __init__(self, paths: Paths, privacy: Callable[[], PrivacyRules]) -> None:
        self.paths = paths
        self.privacy = privacy
        """Gives this machine's exclusions and redaction rules as they are now."""
        self.lock = files.Lock(paths.lock)
        self.wait = files.LOCK_WAIT_SECONDS
        self.has_deadline = False
        self.notices: list[str] = []
        """What the user should be told, beside the result of whatever they asked for."""
        self._index = Index(paths.database)
        self._cache: dict[str, Any] = {}

    def close(self) -> None:
        self._index.close()

    def tell(self, notice: str) -> None:
        if notice not in self.notices:
            self.notices.append(notice)

    @contextmanager
    def snapshot(self) -> Iterator[Snapshot]:
        """The index as it is now, which may be behind the archive."""
        with self.connection() as db:
            db.execute("BEGIN")
            yield Snapshot(db, self._cache)

    @contextmanager
    def transaction(self, *, catch_up: bool = True) -> Iterator[Transaction]:
        """The lock and a transaction on an index that has caught up."""
        with self.locked(), self.connection() as db:
            if catch_up:
                self._catch_up(db)
            with self._begin(db) as transaction:
                yield transaction

    def append(self, transaction: Transaction, entries: Iterable[Entry], *, merging: bool = False) -> list[Json]:
        """Archive and index those entries that add something, and return their records.

        Every record enters here, after exclusions and redaction. The archive is on disk before the index commits.
        """
        winners = transaction.take(entries, merging=merging, is_checked=True)
        if winners:
            if transaction.archive_size is None:
                transaction.archive_size = transaction.totals.get("offset", 0)
            files.append_lines(self.paths.archive, b"".join(entry.line for entry in winners), is_durable=False)
            transaction.mark_read(self.paths.archive)
        return [entry.record for entry in winners]

    def merge(self, transaction: Transaction, entries: list[Entry]) -> tuple[list[Entry], list[Json]]:
        """Append what another store made, under this machine's exclusions and redaction rules.

        Returns the entries as this machine would store them, and the records that added something.
        """
        from work_memory.store.index import visibility

        tombstones = [entry for entry in entries if entry.record["record"] == "tombstone"]
        added = self.append(transaction, tombstones, merging=True)
        rest = transaction.unforgotten([entry for entry in entries if entry.record["record"] != "tombstone"])
        rest = visibility.admitted(transaction, self.privacy(), rest)
        return tombstones + rest, added + self.append(transaction, rest, merging=True)

    def update_visibility(self) -> None:
        """Hide what may no longer be shown, and show again what may."""
        from work_memory.store.index import visibility

        with self.locked():
            privacy = self.privacy()
            with self.transaction() as transaction:
                if not transaction.is_checked_against(privacy.key):
                    if visibility.checks_everything(transaction, privacy):
                        self._refuse_if_slow("checked against new exclusions, redaction rules or a forgotten text")
                    visibility.update(transaction, privacy)

    def rebuild(self, progress: Progress | None = None) -> None:
        """Derive the index again, in place. Records that only the index held go back into the archive."""
        with self.locked():
            self._index.give_back(self._built(progress, is_forced=True))

    @contextmanager
    def locked(self, wait: float | None = None) -> Iterator[None]:
        """The store's lock, in a folder that exists."""
        with self._explained():
            make_data_folder(self.paths)
            with self.lock.held(self.wait if wait is None else wait):
                yield

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        """A connection to an index of this version. One that proves damaged is rebuilt, and `RepairedError` says so."""
        with self._explained():
            db = self._index.take()
            if not db or not db.is_current:
                self._index.give_back(db)
                with self.locked():
                    db = self._built()
            try:
                yield db
            except _FAILURES as error:
                if not is_damage(error):
                    raise
                with self.locked():
                    self._give_up(db)
                    self._index.give_back(self._built())
                raise RepairedError("the index was damaged and has been rebuilt; try again") from error
            finally:
                self._index.give_back(db)

    def _catch_up(self, db: Connection) -> None:
        totals = Snapshot(db, self._cache).totals
        if archive.is_read(self.paths.archive, totals):
            return
        if archive.continues(self.paths.archive, totals):
            from work_memory.store.index import rebuild

            with self._begin(db) as transaction:
                rebuild.replay(transaction, self.paths.archive)
        else:
            self._rebuild(db)

    def _built(self, progress: Progress | None = None, *, is_forced: bool = False, tries: int = 2) -> Connection:
        """Under the lock: a connection to a whole index of this version, whatever was there before."""
        db = self._index.take()
        if not db:
            old_files.move_aside(self.paths, database=True)
            self._index.blank()
            db = self._index.take_surely()
        try:
            if db.version > schema.VERSION and not is_forced:
                raise StoreError(
                    f"a newer Work Memory made the index in {self.paths.data}. Upgrade or restart this one;"
                    " to go back for good, run `work-memory rebuild`"
                )
            if is_forced or not db.is_current:
                self._rebuild(db, progress)
        except BaseException as error:
            if not is_damage(error) or tries == 1:
                self._index.give_back(db)
                raise
            self._give_up(db)
            return self._built(progress, tries=tries - 1)
        return db

    def _give_up(self, damaged: Connection) -> None:
        from work_memory.store.index import rebuild

        is_current = damaged.inode == self._index.inode()  # else another process has replaced it already
        if is_current:
            rebuild.rescue(Snapshot(damaged, {}), self.paths.archive)
        damaged.close()
        if is_current:
            self._index.blank()
            self.tell("The index was damaged, and is rebuilt from the archive.")

    def _rebuild(self, db: Connection, progress: Progress | None = None) -> None:
        from work_memory.store.index import rebuild

        self._refuse_if_slow("rebuilt")
        old_files.move_aside(self.paths, database=False)
        privacy = None
        with suppress(WorkMemoryError):  # a mistake in the settings is reported by the next read
            privacy = self.privacy()
        old = self._index.take_surely()
        try:
            with self._begin(db) as transaction:
                recovered = rebuild.rebuild(transaction, Snapshot(old, {}), self.paths.archive, progress, privacy)
        finally:
            self._index.give_back(old)
        if recovered:
            self.tell(f"The archive lacked {recovered:,} of the index's records. They have been written back to it.")

    def _refuse_if_slow(self, what: str) -> None:
        if self.has_deadline and self.paths.archive.exists() and self.paths.archive.stat().st_size > _QUICK_BYTES:
            raise StoreError(f"the index has to be {what}, which takes too long here; `work-memory status` does it")

    @contextmanager
    def _begin(self, db: Connection) -> Iterator[Transaction]:
        from work_memory.store.index.transaction import Transaction

        if db.is_disk_full:
            raise OSError("the disk is full")
        db.execute("BEGIN IMMEDIATE")
        transaction = Transaction(db, self._cache)
        try:
            with db:
                yield transaction
                if not transaction.is_flushed:
                    transaction.flush()
                if transaction.archive_size is not None:
                    files.append_lines(self.paths.archive, b"")  # which makes it durable
        except Exception:
            if transaction.archive_size is not None:  # a write that was refused must not turn up later
                with suppress(OSError):
                    os.truncate(self.paths.archive, transaction.archive_size)
            raise

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise
        except (*_FAILURES, OSError) as error:
            said = str(error).lower()
            remedy = next((f"; {each}" for words, each in _REMEDIES.items() if any(map(said.__contains__, words))), "")
            raise StoreError(f"cannot use the store in {self.paths.data}: {error}{remedy}") from error
