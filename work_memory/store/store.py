"""The store in ordinary use, which keeps up with the archive, the sync folder and unfinished erasures."""

from __future__ import annotations

import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import TYPE_CHECKING

from work_memory.errors import InputError, StoreError
from work_memory.model import Json
from work_memory.paths import Paths
from work_memory.store import archive, records
from work_memory.store.index import views
from work_memory.store.index.connections import RepairedError
from work_memory.store.index.snapshot import Snapshot
from work_memory.store.index.views import Moment, Row, View
from work_memory.store.sync.background import Background
from work_memory.store.write_path import WritePath
from work_memory.util.files import LockedError

if TYPE_CHECKING:
    from work_memory.store.index.transaction import Transaction
    from work_memory.store.index.visibility import PrivacyRules

_RETRY_SECONDS = 60


class Store(WritePath):
    """`on_first_use` runs before the first read or write, and may use the store itself."""

    def __init__(
        self, paths: Paths, privacy: Callable[[], PrivacyRules], on_first_use: Callable[[], None] | None = None
    ) -> None:
        super().__init__(paths, privacy)
        self.background = Background(self)
        self._on_first_use = on_first_use
        self._starting = threading.RLock()
        self._is_starting = False
        self._next_erasure = 0.0

    def close(self) -> None:
        self.background.stop()
        super().close()

    def limit_waits(self, seconds: float) -> None:
        """For a caller with a deadline: wait no longer for the lock or the folder, and leave long upkeep to others."""
        self.wait, self.has_deadline = seconds, True
        self._on_first_use = None

    @contextmanager
    def reading(self) -> Iterator[Snapshot]:
        """A consistent view, caught up with the archive unless a writer is at work on that."""
        if not self.lock.is_mine:
            self._start()
            self._keep_up()
        while True:
            with self.snapshot() as snapshot:
                if is_shown := self.lock.is_mine or self._may_be_shown(snapshot):
                    yield snapshot
                    derived = [
                        (view, new, views.moment_of(snapshot, view, new))
                        for view, new in snapshot.unsaved.items()
                        if new
                    ]
            if is_shown:
                return self._save(derived)
            try:
                self.update_visibility()
            except StoreError as error:
                if self.has_deadline or isinstance(error, LockedError | RepairedError):
                    raise
                break
        with self._updated_in_memory() as snapshot:
            yield snapshot

    @contextmanager
    def writing(self) -> Iterator[Transaction]:
        """The lock and a transaction on an index that has caught up. What it appends is then published."""
        self._start()
        with self._current_transaction() as transaction:
            yield transaction
        if transaction.archive_size is not None and not self.lock.is_mine:
            with suppress(StoreError):  # the write has succeeded
                self._keep_up()

    def write(self, make: Callable[[Transaction], Iterable[Json]]) -> list[Json]:
        """Append the records that `make` returns. It runs under the lock, so what it reads still holds."""
        with self.writing() as transaction:
            return self.append(transaction, [records.entry_of(each) for each in make(transaction)])

    @contextmanager
    def frozen(self) -> Iterator[tuple[Snapshot, Iterator[bytes]]]:
        """The index and the archive's lines at one moment. Writers wait only until both are open."""
        self._start()
        self._keep_up()
        with ExitStack() as stack:
            with self.locked():
                with self._current_transaction() as transaction:
                    size = transaction.totals.get("offset", 0)
                snapshot = stack.enter_context(self.snapshot())
                snapshot.value("SELECT 1 FROM totals")  # a snapshot begins with its first read
                lines = archive.lines_of(stack.enter_context(self.paths.archive.open("rb")), size) if size else iter(())
            yield snapshot, lines

    @contextmanager
    def _current_transaction(self) -> Iterator[Transaction]:
        with self.locked():
            with self.transaction() as transaction:
                if self._may_be_shown(transaction):
                    yield transaction
                    return
            self.update_visibility()
            with self.transaction() as transaction:
                yield transaction

    def _save(self, derived: list[tuple[View, dict[int, list[Row]], Moment]]) -> None:
        """Keep what a reader derived, unless the store is busy or full. Then the next reader derives it again."""
        if derived and not self.lock.is_mine:
            with suppress(StoreError), self.locked(wait=0), self.transaction() as transaction:
                for view, rows, then in derived:
                    views.save(transaction, view, rows, then)

    def _may_be_shown(self, snapshot: Snapshot) -> bool:
        """While the settings cannot be read, the last ones hold for a user who can be told so."""
        try:
            return snapshot.is_checked_against(self.privacy().key)
        except InputError as error:
            if self.has_deadline or snapshot.totals.get("unchecked"):
                raise
            self.tell(str(error))
            return True

    @contextmanager
    def _updated_in_memory(self) -> Iterator[Snapshot]:
        """For a disk that is full or read-only: a copy of the index that hides what the file cannot yet."""
        from work_memory.store.index import visibility
        from work_memory.store.index.transaction import Transaction

        with closing(sqlite3.connect(":memory:", check_same_thread=False)) as copy:
            with self.connection() as db:
                db.backup(copy)
            visibility.update(Transaction(copy, {}), self.privacy())
            yield Snapshot(copy, {})

    def _start(self) -> None:
        if self._on_first_use:
            with self._starting:
                if self._on_first_use is not None and not self._is_starting:
                    self._is_starting = True
                    try:
                        self._on_first_use()
                        self._on_first_use = None
                    finally:
                        self._is_starting = False

    def _keep_up(self) -> None:
        with suppress(RepairedError):
            with self.snapshot() as snapshot:
                totals = snapshot.totals
            if not archive.is_read(self.paths.archive, totals):
                # A store that is busy, full or read-only is read as it is.
                with suppress(StoreError), self.locked(wait=0), self.transaction() as transaction:
                    totals = transaction.totals
            if totals.get("erasing") and not self.has_deadline and time.monotonic() >= self._next_erasure:
                self._erase()
        self.background.keep_up()

    def _erase(self) -> None:
        from work_memory.store.erasure import sweep

        try:
            with suppress(LockedError), self.locked(wait=0):
                sweep.finish(self)
        except StoreError as error:
            self._next_erasure = time.monotonic() + _RETRY_SECONDS
            self.tell(f"Forgotten text is still on disk: {error}")
