"""Backups: a zip of the archive and a manifest, and reading one back."""

import os
import re
import socket
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from itertools import chain, count, islice
from pathlib import Path

import orjson

from work_memory.errors import InputError, StoreError
from work_memory.model import Json, Progress, derive_id
from work_memory.store import archive
from work_memory.store.encryption import Key, PassphraseError
from work_memory.store.erasure import sweep
from work_memory.store.old_files import ARCHIVE
from work_memory.store.store import Store
from work_memory.util import files

FORMAT = 1
MANIFEST = "backup_manifest.json"
SEALED_ARCHIVE = "raw_events.sealed"
MAX_BYTES = 32 * 2**30
"""A backup may expand to this much; and past 256 MiB, to no more than 500 times its own size."""
_ANY_RATIO_BYTES, _MAX_RATIO = 256 * 2**20, 500
_MAX_MANIFEST = 100_000
_NAME = re.compile(r"work-memory-backup-\d{8}-\d{6}\.zip")


class _UnknownDamageError(Exception):
    """The archive has damaged lines whose records the index may still hold."""


class Backup:
    """A zip that is open for reading. `opened` turns whatever is wrong with it into an `InputError`."""

    def __init__(self, zipped: zipfile.ZipFile, size: int) -> None:
        self.zip = zipped
        self.key: Key | None = None
        expanded = sum(member.file_size for member in zipped.infolist())
        if expanded > (limit := min(MAX_BYTES, max(_ANY_RATIO_BYTES, _MAX_RATIO * size))):
            raise zipfile.BadZipFile(f"it expands to {expanded:,} bytes, past the limit of {limit:,}")
        if MANIFEST not in zipped.namelist():
            raise zipfile.BadZipFile(f"it has no {MANIFEST}")
        with zipped.open(MANIFEST) as file:
            self.manifest: Json = orjson.loads(file.read(_MAX_MANIFEST).removeprefix(b"\xef\xbb\xbf"))
        if not isinstance(self.manifest, dict) or not isinstance(self.manifest.get("files"), dict):
            raise zipfile.BadZipFile("its manifest lists no files")
        if self.manifest.get("format", FORMAT) != FORMAT:
            raise zipfile.BadZipFile("a newer Work Memory made it, so upgrade first")
        if missing := {name for name, is_in in self.manifest["files"].items() if is_in} - set(zipped.namelist()):
            raise zipfile.BadZipFile(f"it lacks {min(missing)}")

    @property
    def is_legacy(self) -> bool:
        return "format" not in self.manifest

    @property
    def is_encrypted(self) -> bool:
        return SEALED_ARCHIVE in self.manifest["files"]

    def unlock(self, passphrase: str | None) -> None:
        if passphrase is None:
            raise PassphraseError("the backup is encrypted; type its passphrase, or set WORK_MEMORY_PASSPHRASE")
        with self.zip.open(SEALED_ARCHIVE) as file:
            self.key = Key.unlock(passphrase, file.readline(1000))
        if not self.key:
            raise PassphraseError("that is not the passphrase of the backup; nothing was changed")

    def lines(self) -> Iterator[bytes]:
        """The archive's lines. If they are not those that were backed up, the end says so."""
        digest = sha256()
        with self.zip.open(SEALED_ARCHIVE if self.key else ARCHIVE) as file:
            if self.key:
                digest.update(file.readline(1000))
            for line in archive.lines_of(file):
                digest.update(line)
                block = self.key.open(line) if self.key else [line]
                if block is None or len(line) >= archive.MAX_LINE:
                    raise zipfile.BadZipFile("a part of its archive is not made of records")
                yield from block
        if digest.hexdigest() != self.manifest.get("sha256"):
            raise zipfile.BadZipFile("its archive does not match the checksum in its manifest")

    def check(self) -> None:
        for _ in self.lines():
            pass


@contextmanager
def opened(path: Path) -> Iterator[Backup]:
    if not path.is_file():
        raise InputError(f"there is no backup file at {path}")
    try:
        with zipfile.ZipFile(path) as zipped:
            yield Backup(zipped, path.stat().st_size)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError, OSError) as error:
        raise InputError(f"{path} is not a usable backup: {error}. Nothing was changed.") from error


def create(store: Store, folder: Path, *, passphrase: str | None = None, keep: int | None = None) -> Path:
    """Write, read back and only then name a backup. Then delete all but the newest `keep` of this store's."""
    if keep is not None and keep < 1:
        raise InputError("at least one backup must be kept")
    key = None if passphrase is None else Key.derive(passphrase)
    owner = derive_id(socket.gethostname(), store.paths.data)[:13]
    temporary = folder / f".work-memory-backup-{owner}.tmp"
    with store.writing():
        pass
    try:
        with files.Lock(store.paths.data / "backup.lock").held():
            files.make_private_folder(folder)
            try:
                _write_checked(store, temporary, key, owner)
                path = _free_name(folder)
                files.move(temporary, path)
            finally:
                temporary.unlink(missing_ok=True)
            files.sync_folder(folder)
            older = [each for each in sorted(folder.iterdir(), reverse=True) if each != path] if keep else []
            for surplus in [each for each in older if _owner_of(each) == owner][(keep or 1) - 1 :]:
                surplus.unlink()
    except OSError as error:
        raise StoreError(f"cannot write a backup in {folder}: {error.strerror or error}") from error
    return path


def restore(store: Store, backup: Backup, progress: Progress | None = None) -> Json:
    """Check the whole backup, then merge it: newer records stay, and forgotten ones stay forgotten."""
    backup.check()
    done = restored = skipped = 0
    for lines in archive.batched(backup.lines()):
        batch = archive.parse(lines)
        with store.writing() as transaction:
            restored += len(store.merge(transaction, batch.entries)[1])
        skipped += len(batch.damaged) + len(batch.newer)
        done += len(lines)
        if progress:
            progress(done, backup.manifest.get("lines", done))
    sweep.finish(store)
    return {"restored": restored, "skipped": skipped}


def _write_checked(store: Store, path: Path, key: Key | None, owner: str) -> None:
    try:
        _write(store, path, key, owner)
    except _UnknownDamageError:
        store.rebuild()
        _write(store, path, key, owner)
    with opened(path) as written:
        written.key = key
        written.check()


def _write(store: Store, path: Path, key: Key | None, owner: str) -> None:
    member, digest = SEALED_ARCHIVE if key else ARCHIVE, sha256(key.header if key else b"")
    manifest: Json = {"format": FORMAT, "created_at": datetime.now(UTC).isoformat(timespec="seconds"), "store": owner}
    manifest |= {"source_home": None if key else str(store.paths.data), "files": {member: True}, "lines": 0}
    damaged = 0
    sweep.finish(store)
    with files.open_private(path, "wb") as file:
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as zipped:
            with zipped.open(member, "w", force_zip64=True) as copy, store.frozen() as (snapshot, lines):
                copy.write(key.header if key else b"")
                for group in archive.batched(lines):
                    damaged += len(archive.parse(group).damaged)
                    manifest["lines"] += len(group)
                    data = b"".join(key.seal(group) if key else group)
                    digest.update(data)
                    copy.write(data)
                if damaged != snapshot.totals.get("damaged", 0):
                    raise _UnknownDamageError
            zipped.writestr(
                MANIFEST, orjson.dumps(manifest | {"sha256": digest.hexdigest()}, option=orjson.OPT_INDENT_2)
            )
        file.flush()
        os.fsync(file.fileno())


def _free_name(folder: Path) -> Path:
    """Backups of one second take the seconds after it, so that the names stay in order."""
    now, taken = datetime.now(UTC), set(os.listdir(folder))
    names = (f"work-memory-backup-{now + timedelta(seconds=later):%Y%m%d-%H%M%S}.zip" for later in count())
    near = list(islice(names, 60))
    after = max((at + 1 for at, name in enumerate(near) if name in taken), default=0)
    return folder / next(name for name in chain(near[after:], names) if name not in taken)


def _owner_of(path: Path) -> str | None:
    if _NAME.fullmatch(path.name):
        with suppress(InputError), opened(path) as backup:
            return backup.manifest.get("store")
    return None
