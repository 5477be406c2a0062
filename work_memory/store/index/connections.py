"""The database file: connections to it, telling that it is damaged, and putting a blank one in its place."""

import os
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from functools import wraps
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar

from zstandard import ZstdError

from work_memory.errors import StoreError
from work_memory.store.index import schema
from work_memory.util import files

BUSY_SECONDS = 60
_T = TypeVar("_T")


class RepairedError(StoreError):
    """A call met a damaged index, which has been rebuilt. The call changed nothing and can be made again."""


class DamageError(sqlite3.DatabaseError):
    """Damage that SQLite reported without raising."""


class Connection(sqlite3.Connection):
    inode: int | None = None
    """That of the file it opened. None if it reads a file that cannot be locked, and so must not be kept."""
    version = 0
    """That of the schema, when the connection was lent."""
    is_current = False
    is_disk_full = False
    is_closed = False

    def close(self) -> None:
        self.is_closed = True
        super().close()


class Index:
    """Lends connections. One whose file was deleted or replaced meanwhile is never lent again."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._idle: list[Connection] = []

    def take(self) -> Connection | None:
        """A connection, or None if the file is missing, damaged or not an index of ours."""
        while (inode := self.inode()) is not None:
            db = None
            try:
                with suppress(IndexError):
                    db = self._idle.pop()
                db = db or _connect(self.path, inode)
                if db.inode not in (self.inode(), None):
                    db.close()
                    continue
                if schema.is_ours(db):
                    db.version, db.is_current = schema.version_of(db), schema.is_current(db)
                    return db
            except sqlite3.DatabaseError as error:
                if not is_damage(error):
                    raise
            if db:
                db.close()
            break
        return None

    def take_surely(self) -> Connection:
        if not (db := self.take()):
            raise StoreError(f"{self.path} vanished while it was being rebuilt; try again")
        return db

    def give_back(self, db: Connection | None) -> None:
        if not db or db.is_closed:
            return
        try:
            db.rollback()
        except sqlite3.DatabaseError:
            db.inode = None
        if db.inode is None:
            db.close()
        else:
            self._idle.append(db)

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def inode(self) -> int | None:
        try:
            return os.stat(self.path).st_ino
        except (FileNotFoundError, NotADirectoryError):
            return None

    def blank(self) -> None:
        """Put an empty database in the file's place, under the store's lock. This is for a file beyond mending.

        The log goes first, or it would serve the old pages. Other processes notice the new file before their next use.
        """
        self.close()
        with closing(sqlite3.connect(":memory:")) as empty:
            empty.executescript(f"PRAGMA page_size = 8192; PRAGMA application_id = {schema.APPLICATION_ID}")
            image = bytearray(empty.serialize())
            image[18:20] = b"\2\2"  # WAL mode from the start: switching to it fails while anyone else reads
            try:
                for suffix in ("-wal", "-shm"):
                    Path(f"{self.path}{suffix}").unlink(missing_ok=True)
            except PermissionError:  # Windows, while another process has them open
                with self.path.open("r+b") as file:
                    file.write(image)
                with closing(sqlite3.connect(self.path, timeout=BUSY_SECONDS)) as old:
                    empty.backup(old)
            else:
                files.write_atomically(self.path, bytes(image))


def is_damage(error: BaseException) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return (
        isinstance(error, ZstdError | DamageError)
        or code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
        or str(error).startswith(("no such table", "unsupported file format", "Could not decode to UTF-8"))
    )


def retried_after_repair(cls: type[_T]) -> type[_T]:
    """Make each public method of the class run again if it met a damaged index."""

    def retried(method: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(method)
        def call(*args: Any, **kwargs: Any) -> Any:
            with suppress(RepairedError):
                return method(*args, **kwargs)
            return method(*args, **kwargs)

        return call

    for name, method in list(vars(cls).items()):
        if isinstance(method, FunctionType) and not name.startswith("_"):
            setattr(cls, name, retried(method))
    return cls


def _connect(path: Path, inode: int) -> Connection:
    """One thread at a time may use the connection, with explicit transactions."""
    try:
        return _open(str(path), inode)
    except sqlite3.DatabaseError as error:
        code, log = error.sqlite_errorcode, Path(f"{path}-wal")
        is_full = code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE, sqlite3.SQLITE_IOERR_SHMOPEN)
        is_refused = code & 0xFF in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN)
        is_read_only = is_refused and not os.access(path.parent, os.W_OK)
        if not (is_full or is_read_only) or (log.exists() and log.stat().st_size):
            raise
    db = _open(f"{path.as_uri()}?immutable=1", None)  # WAL mode needs to create files, even for a reader
    db.is_disk_full = is_full
    return db


def _open(name: str, inode: int | None) -> Connection:
    if sqlite3.sqlite_version_info < (3, 36):  # the first that has both RETURNING and `serialize` by default
        raise StoreError(
            f"Work Memory needs SQLite 3.36 or later, and this Python has {sqlite3.sqlite_version}; "
            "install it with a newer Python, such as one from `uv python install`"
        )
    db = sqlite3.connect(
        name, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False, factory=Connection, uri=inode is None
    )
    try:
        db.execute("PRAGMA synchronous = NORMAL")  # the archive is what has to survive a power cut
        db.execute("PRAGMA cache_size = -8000")
        db.execute("PRAGMA journal_size_limit = 4000000")
        db.execute("PRAGMA secure_delete = OFF")  # erasure rewrites the whole file instead
    except sqlite3.DatabaseError:
        db.close()
        raise
    db.inode = inode
    return db
