"""Locking, private files and durable writes."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from work_memory.errors import StoreError

LOCK_WAIT_SECONDS = 600.0
_POLL_SECONDS = 0.003
_RING_SECONDS = 0.1  # long enough for the holder to leave a gap after it
_IN_USE_SECONDS = 10.0


class LockedError(StoreError):
    """Another process held a lock for as long as the caller would wait."""


class Lock:
    """Excludes other processes and other threads. The thread that holds it may take it again."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._bell = path.with_suffix(".wanted")  # whoever has to wait makes this file
        self._threads = threading.Lock()
        self._holder: int | None = None

    @property
    def is_mine(self) -> bool:
        return self._holder == threading.get_ident()

    @property
    def is_wanted(self) -> bool:
        """Whether someone is waiting for it. A holder that is free to let go should then do so."""
        return self._bell.exists()

    @contextmanager
    def held(self, wait: float = LOCK_WAIT_SECONDS) -> Iterator[None]:
        if self.is_mine:
            yield
            return
        deadline = time.monotonic() + wait
        self._acquire(lambda seconds: self._threads.acquire(timeout=seconds), deadline)
        try:
            with self._file_lock(deadline):
                self._holder = threading.get_ident()
                yield
        finally:
            self._holder = None
            self._threads.release()

    @contextmanager
    def _file_lock(self, deadline: float) -> Iterator[None]:
        import filelock

        lock = filelock.FileLock(self._path, mode=0o600)

        def attempt(seconds: float) -> bool:
            with suppress(filelock.Timeout):
                lock.acquire(timeout=seconds, poll_interval=_POLL_SECONDS)
            return lock.is_locked

        self._acquire(attempt, deadline)
        taken = time.monotonic()
        try:
            with suppress(OSError):
                self._bell.unlink()
            yield
        finally:
            lock.release()
            if time.monotonic() - taken > 20 * _POLL_SECONDS:
                time.sleep(2 * _POLL_SECONDS)  # waiters poll, so after a long turn leave them a gap

    def _acquire(self, attempt: Callable[[float], bool], deadline: float) -> None:
        seconds = 0.0
        while not attempt(seconds):
            if (seconds := min(_RING_SECONDS, deadline - time.monotonic())) <= 0:
                raise LockedError(
                    f"another work-memory process is still holding {self._path}; try again when it is done"
                )
            with suppress(OSError):
                self._bell.touch(0o600)


def make_private_folder(folder: Path) -> None:
    """Create the folder and its missing parents for the owner alone."""
    if not folder.is_dir():
        make_private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def open_private(path: Path, mode: str) -> BinaryIO:
    """Open a binary file that, if new, only its owner can read."""
    return open(path, mode, opener=lambda name, flags: os.open(name, flags, 0o600))  # type: ignore[return-value]


def append_lines(path: Path, data: bytes, *, is_durable: bool = True) -> int:
    """Append whole lines, after closing a torn last line, and return the file's new size.

    If the write fails, the file is left as it was. A durable write also makes those before it durable.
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
            if is_durable:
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
        if mode != 0o600:  # a memory stick or a cloud drive may refuse chmod
            temporary.chmod(mode)
        move(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)
    sync_folder(path.parent)


def move(source: Path, target: Path) -> None:
    """Rename over the target. Windows refuses while anyone has either file open, so there it is tried for a while."""
    deadline = time.monotonic() + _IN_USE_SECONDS
    while os.name == "nt" and time.monotonic() < deadline:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(0.05)
    source.replace(target)


def remove_leftovers(path: Path) -> None:
    """Delete what `replacing` left when its process was killed. Nobody may be replacing `path` now."""
    import glob

    for leftover in path.parent.glob(f".{glob.escape(path.name)}.*.tmp"):
        leftover.unlink(missing_ok=True)


def write_atomically(path: Path, data: bytes, mode: int = 0o600) -> None:
    with replacing(path, mode) as file:
        file.write(data)


def sync_folder(folder: Path) -> None:
    """Make a new or renamed entry durable. Windows has no such call and needs none."""
    if os.name != "nt":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            with suppress(OSError):  # some network file systems cannot
                os.fsync(descriptor)
        finally:
            os.close(descriptor)
