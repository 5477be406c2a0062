"""One exchange with the sync folder: merge what changed, erase what was forgotten, publish what the folder lacks."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from zlib import crc32

from work_memory.errors import StoreError
from work_memory.model import Json, Progress, derive_id
from work_memory.store import archive
from work_memory.store.erasure.tombstones import Stage, TombstoneFilter
from work_memory.store.index.snapshot import Snapshot
from work_memory.store.index.transaction import Transaction
from work_memory.store.records import Entry
from work_memory.store.sync import positions, segments, settings
from work_memory.store.sync.folder import Folder, is_sealed, is_temporary, segment_name
from work_memory.store.sync.pace import Pace
from work_memory.store.sync.positions import Position
from work_memory.store.write_path import WritePath
from work_memory.util import files

if TYPE_CHECKING:
    from work_memory.store.encryption import Key

SEGMENT_BYTES = 2_000_000
"""A segment is closed at this size, so that one new record never makes a service upload much."""
WRITER = "sync", "writer"
"""The local value that holds this store's writer `id`, its host and key, and the segment as it left it."""
NEEDS_PASSPHRASE = "run `work-memory sync --encrypt` and give its passphrase"


@dataclass
class Outcome:
    merged: int = 0
    published: int = 0
    problems: list[str] = field(default_factory=list)


class SyncExchange:
    def __init__(self, write_path: WritePath, chosen: settings.Settings, pace: Pace) -> None:
        self.outcome = Outcome()
        self.folder = Folder(chosen.folder, pace)
        self._write_path = write_path
        self._settings = chosen
        self._pace = pace
        self._keys: list[Key] = []

    def run(self, progress: Progress | None = None) -> None:
        """Raises `StoreError` or `OSError` if the folder cannot be used at all."""
        self._update_visibility()
        if self._has_work(self._listing()):
            with self._exclusive():
                listing = self._listing()
                self._load_keys()
                self._pull(listing, progress)
                self._publish(set(listing))
                with self._snapshot() as snapshot:
                    stale = positions.stale(snapshot)
                self._pace.tidying_since = time.monotonic()
                for name in stale:
                    self._read_or_report(name)

    def encrypt_plain_files(self, progress: Progress | None = None) -> None:
        """Merge what an encrypted folder holds as plaintext, publish it sealed, and only then delete it."""
        with self._exclusive():
            listing = self._listing()
            self._load_keys()
            plain = {name: stamp for name, stamp in listing.items() if not is_sealed(name)}
            for name in plain:
                with self._transaction() as transaction:
                    positions.drop(transaction, name)
                self._read(name, adopt=not is_temporary(name))
            if not any(self._is_segment(name) for name in listing):
                self._append([], set(listing))  # even an empty store tells the others that the folder is encrypted
        self.run(progress)
        with self._snapshot() as snapshot:
            kept = {name for name, cursor in positions.every(snapshot).items() if cursor.newer}
        for name in plain.keys() - kept:
            self.folder.replace(name, None, plain[name])
        self.outcome.problems.clear()
        self.run()

    def _listing(self) -> dict[str, str]:
        listing = self.folder.listing()
        if listing is None:
            with self._snapshot() as snapshot:
                if positions.stamps(snapshot) or snapshot.local(*WRITER):  # it may be a drive that is not mounted
                    raise StoreError(f"{self.folder.path} is missing; bring it back, or run `work-memory sync`")
        listing = listing or {}
        if not self._settings.encrypted and any(map(is_sealed, listing)):
            self._settings = self._settings._replace(encrypted=True)
            with self._pace.working():
                settings.save(self._write_path.paths, self._settings)
        if self._settings.encrypted and not settings.key_file(self._write_path.paths).exists():
            raise StoreError(f"{self.folder.path} is encrypted; {NEEDS_PASSPHRASE}")
        if self._settings.encrypted and not all(is_sealed(name) or is_temporary(name) for name in listing):
            self._report(
                "the encrypted folder has plaintext files, which are ignored since anyone could have put them there;"
                " if a machine of yours wrote them, `work-memory sync --encrypt` takes them in"
            )
        return listing

    def _load_keys(self) -> None:
        if self._settings.encrypted:
            from work_memory.store.sync import keys

            self._keys = keys.load(self._write_path.paths)
            if not self._keys:
                raise StoreError(f"this machine's key to {self.folder.path} is damaged; {NEEDS_PASSPHRASE}")

    def _has_work(self, listing: dict[str, str]) -> bool:
        with self._snapshot() as snapshot:
            return bool(
                listing != positions.stamps(snapshot)
                or positions.stale(snapshot)
                or positions.count_unpublished(snapshot, 1)
            )

    def _pull(self, listing: dict[str, str], progress: Progress | None) -> None:
        with self._snapshot() as snapshot:
            known = positions.stamps(snapshot)
        if lost := known.keys() - listing.keys():
            with self._transaction() as transaction:
                for name in lost:
                    positions.drop(transaction, name)
        changed = sorted(name for name, stamp in listing.items() if known.get(name) != stamp)
        for done, name in enumerate(changed, 1):
            self._read_or_report(name)
            if progress:
                progress(done, len(changed))

    def _read_or_report(self, name: str) -> None:
        try:
            if self._read(name):
                self._read(name)
        except FileNotFoundError:
            pass  # the next listing tells
        except OSError as error:
            self._report(f"cannot use {self.folder.path / name}: {error.strerror or error}")

    def _read(self, name: str, *, adopt: bool = False) -> bool:
        """Merge what the file has gained. If it holds anything forgotten, rewrite it and return True.

        A temporary file, or plaintext in an encrypted folder, is only held against the tombstones.
        """
        data, stamp = self.folder.read(name)
        key, is_segment = segments.key_of(data, self._keys), self._is_segment(name)
        if is_sealed(name) and not key:
            if is_segment and b"\n" in data:
                self._report(f"no key here opens {self.folder.path / name}; {NEEDS_PASSPHRASE}")
                return False
            data = b""
        with self._transaction() as transaction:
            cursor = positions.current(transaction, name)
            if not cursor.offset or not cursor.fits(data):
                positions.drop(transaction, name)
                cursor = Position()
            batch, cursor = segments.gained(data, cursor, key)
            held: list[Entry] = []
            if is_segment or adopt:
                held, added = self._write_path.merge(transaction, batch.entries)
                self.outcome.merged += len(added)
            else:
                transaction.unforgotten(batch.entries)
            tombstone_filter = TombstoneFilter(transaction)
            is_dirty = transaction.forgotten_seen > 0 or not all(
                map(tombstone_filter.passes, segments.unreadable(data, batch, key))
            )
            if is_dirty:  # so that it is read again after a crash or a failed rewrite
                cursor.offset = 0
            positions.save(transaction, name, "" if is_dirty else stamp, cursor, held if is_segment else ())
            clean = segments.cleaned(data, key, tombstone_filter) if is_dirty and not is_temporary(name) else None
        if is_dirty:
            self.folder.replace(name, clean, stamp)
        return is_dirty

    def _publish(self, names: set[str]) -> None:
        before: list[bytes] = []
        while self._erase():
            self._update_visibility()
            with self._snapshot() as snapshot:
                lines = next(archive.batched(positions.unpublished(snapshot), SEGMENT_BYTES // 2), [])
            if not lines:
                return
            if lines == before:
                raise StoreError(f"{self.folder.path} does not keep what is written to it")
            self._append(lines, names)
            self.outcome.published += len(lines)
            before = lines

    def _append(self, lines: list[bytes], names: set[str]) -> None:
        """Reading the segment back is what marks the lines as published."""
        with self._snapshot() as snapshot:
            writer = self._writer(snapshot, names)
        name = segment_name(writer["id"], writer["sequence"], sealed=bool(self._keys))
        if self._keys:
            lines = [*([] if writer["size"] else [self._keys[0].header]), *self._keys[0].seal(lines)]
        data = b"".join(lines)
        self.folder.create()
        self.folder.append(name, data)
        names.add(name)
        writer |= {"name": name, "size": writer["size"] + len(data), "checksum": crc32(data, writer["checksum"])}
        with self._transaction() as transaction:
            transaction.set_local(*WRITER, writer)
        if self._read(name):
            self._read(name)

    def _writer(self, snapshot: Snapshot, names: set[str]) -> Json:
        """Who writes next, and where. Any sign of a second hand in the segment means a new id."""
        import socket

        writer: Json | None = snapshot.local(*WRITER)
        setting = [derive_id(socket.gethostname()), self._keys[0].salt.hex() if self._keys else None]
        fresh = {"id": os.urandom(6).hex(), "setting": setting, "sequence": 1, "size": 0, "checksum": 0}
        if not writer or writer["setting"] != setting:
            return fresh
        seen = positions.every(snapshot, writer["name"]).get(writer["name"])
        following = segment_name(writer["id"], writer["sequence"] + 1, sealed=bool(self._keys))
        if not seen or (seen.size, seen.checksum) != (writer["size"], writer["checksum"]) or following in names:
            return fresh
        return (
            fresh | {"id": writer["id"], "sequence": writer["sequence"] + 1} if seen.size >= SEGMENT_BYTES else writer
        )

    def _erase(self) -> bool:
        """Carry out the tombstones that have arrived. False if that is left to others, and so is publishing."""
        with self._snapshot() as snapshot:
            if snapshot.totals.get("erasing") != Stage.SWEEP:
                return True
        if self._write_path.has_deadline:
            return False
        from work_memory.store.erasure import sweep

        with self._locked():
            sweep.finish(self._write_path)
        return True

    def _update_visibility(self) -> None:
        """Only what the index may show is published."""
        with self._snapshot() as snapshot:
            if snapshot.is_checked_against(self._write_path.privacy().key):
                return
        with self._locked():
            self._write_path.update_visibility()

    def _is_segment(self, name: str) -> bool:
        return not is_temporary(name) and is_sealed(name) == self._settings.encrypted

    def _report(self, problem: str) -> None:
        if problem not in self.outcome.problems:
            self.outcome.problems.append(problem)

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        with ExitStack() as stack:
            with self._pace.waiting():
                stack.enter_context(files.Lock(settings.lock_file(self._write_path.paths)).held(self._write_path.wait))
            yield

    @contextmanager
    def _snapshot(self) -> Iterator[Snapshot]:
        with self._pace.working(), self._write_path.snapshot() as snapshot:
            yield snapshot

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with ExitStack() as stack:
            with self._pace.waiting():
                stack.enter_context(self._write_path.locked())
            with self._pace.working():
                yield

    @contextmanager
    def _transaction(self) -> Iterator[Transaction]:
        with self._locked(), self._write_path.transaction() as transaction:
            yield transaction
