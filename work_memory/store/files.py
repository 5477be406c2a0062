"""Locking, private files and durable writes."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from work_memory.errors import StoreError

LOCK_WAIT_SECONDS = 600.0
_POLL_SECONDS = 0.003


class LockedError(StoreError):
    """Another process held a lock for as long as the caller would wait."""


class Lock:
    """Excludes other processes and other threads. The thread that holds it may take it again."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._threads = threading.RLock()
        self._depth = 0

    @contextmanager
    def held(self, wait: float = LOCK_WAIT_SECONDS) -> Iterator[None]:
        if not self._threads.acquire(timeout=wait):
            raise self._busy()
        self._depth += 1
        try:
            if self._depth > 1:
                yield
            else:
                with self._file_lock(wait):
                    yield
        finally:
            self._depth -= 1
            self._threads.release()

    @contextmanager
    def _file_lock(self, wait: float) -> Iterator[None]:
        import filelock

        lock = filelock.FileLock(self._path, mode=0o600)
        try:
            lock.acquire(timeout=wait, poll_interval=_POLL_SECONDS)
        except filelock.Timeout:
            raise self._busy() from None
        taken = time.monotonic()
        try:
            yield
        finally:
            lock.release()
            if time.monotonic() - taken > 20 * _POLL_SECONDS:
                time.sleep(2 * _POLL_SECONDS)  # waiters poll, so after a long turn leave them a gap

    def _busy(self) -> LockedError:
        return LockedError(f"another work-memory process is still holding {self._path}; try again when it is done")


def make_private_folder(folder: Path) -> None:
    """Create the folder and its missing parents for the owner alone."""
    if not folder.is_dir():
        make_private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def open_private(path: Path, mode: str) -> BinaryIO:
    """Open a binary file that, if new, only its owner can read."""
    return open(path, mode, opener=lambda name, flags: os.open(name, flags, 0o600))  # type: ignore[return-value]


def append_lines(path: Path, data: bytes) -> int:
    """Append whole lines durably, after closing a torn last line, and return the file's new size.

    If the write fails, the file is left as it was.
    """
    with open_private(path, "a+b") as buffered, open(buffered.fileno(), "a+b", 0, closefd=False) as file:
        size = file.seek(0, os.SEEK_END)
        if size:
            file.seek(size - 1)
            if file.read(1) != b"\n":
                data = b"\n" + data
        try:
            rest = memoryview(data)
            while rest:
                rest = rest[file.write(rest) :]
            os.fsync(file.fileno())
        except OSError:
            file.truncate(size)
            raise
    if not size:
        sync_folder(path.parent)
    return size + len(data)


@contextmanager
def replacing(path: Path, mode: int = 0o600) -> Iterator[BinaryIO]:
    """Write a file that appears whole or not at all."""
    temporary = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with open_private(temporary, "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.chmod(mode)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
    sync_folder(path.parent)


def write_atomically(path: Path, data: bytes, mode: int = 0o600) -> None:
    with replacing(path, mode) as file:
        file.write(data)


def sync_folder(folder: Path) -> None:
    """Make a new or renamed entry durable. Windows has no such call and needs none."""
    if os.name != "nt":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
