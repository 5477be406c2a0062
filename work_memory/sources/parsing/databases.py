"""What histories in SQLite have in common. They change all day, so only their changed parts are read again."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from work_memory.model import Json, derive_id
from work_memory.sources.base import Bookmark, Item, Problem
from work_memory.sources.parsing.files import CHUNK, MAX_RECORD, TOO_LARGE, Unreadable

_PARTS_PER_BOOKMARK = 100


def is_database(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(6) == b"SQLite"


def unpacked(blob: bytes) -> bytes:
    """A value that was compressed with Zstandard. Raises `Unreadable`."""
    import zstandard

    try:
        reader = zstandard.ZstdDecompressor().stream_reader(blob)
        data = b"".join(islice(iter(lambda: reader.read(CHUNK), b""), MAX_RECORD // CHUNK))
        if reader.read(1):
            raise Unreadable(TOO_LARGE)
    except zstandard.ZstdError:
        raise Unreadable("not valid Zstandard data") from None
    return data


def open_database(path: Path) -> closing[sqlite3.Connection]:
    """Another program's database, read-only and with the rows in its WAL. Use it in `with`."""
    with path.open("rb") as stream:
        uses_wal = stream.read(20)[18:] == b"\2\2"
    # Even a read-only connection would create the missing WAL files, and leave them behind.
    is_at_rest = uses_wal and not Path(f"{path.resolve()}-wal").exists()
    database = sqlite3.connect(f"file://{_uri_path(path)}?mode=ro&immutable={is_at_rest:d}", uri=True)
    database.text_factory = lambda data: data.decode(errors="replace")
    return closing(database)


def _uri_path(path: Path) -> str:
    """SQLite wants the host of a UNC path in the URI's path, not in its authority."""
    rest = path.absolute().as_uri().removeprefix("file://")
    return rest if rest.startswith("/") else f"//{rest}"


def named_rows(database: sqlite3.Connection, query: str, *parameters: object) -> list[Json]:
    """Rows by column name, since the columns differ between versions."""
    cursor = database.execute(query, parameters)
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, row, strict=True)) for row in cursor]


def table_names(database: sqlite3.Connection) -> set[str]:
    return {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}


def accepts_query(path: Path, head: bytes, query: str) -> bool:
    """Whether the file is a database with the tables and columns that the query names.

    Raises OSError if it is locked or damaged, since then no format can tell.
    """
    if not head.startswith(b"SQLite format 3\0"):
        return False
    try:
        with open_database(path) as database:
            database.execute(f"EXPLAIN {query}")
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorcode", 0) != sqlite3.SQLITE_ERROR:
            raise OSError(f"cannot read the database: {error}") from None
        return False
    return True


def read_changed(
    path: Path,
    bookmark: Bookmark,
    stamps: Callable[[sqlite3.Connection], Mapping[Any, object]],
    read_part: Callable[[sqlite3.Connection, Any], Iterable[Item]],
) -> Iterator[Item]:
    """Read each part, such as a conversation, whose stamp is not the one that the bookmark saw.

    `read_part` must not leave a query open across a yield, since its lock could hold up the database's owner.
    """
    try:
        with open_database(path) as database:
            marks = {key: derive_id(key, stamp)[-12:] for key, stamp in stamps(database).items()}
            seen = set(marks.values()).intersection(bookmark.state.get("seen", ()))
            for number, key in enumerate([key for key, mark in marks.items() if mark not in seen], 1):
                yield from read_part(database, key)
                seen.add(marks[key])
                if number % _PARTS_PER_BOOKMARK == 0:
                    yield Bookmark(0, {"seen": sorted(seen)})
    except sqlite3.Error as error:
        is_locked = getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)
        yield Problem("", f"cannot read the database: {error}", is_temporary=is_locked)
    else:
        yield Bookmark(0, {"seen": sorted(seen)})
