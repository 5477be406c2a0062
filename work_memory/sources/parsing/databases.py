"""What histories in SQLite have in common. They change all day, so only their changed parts are read again."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from work_memory.model import derive_id
from work_memory.sources.base import Bookmark, Item, Problem
from work_memory.sources.parsing.files import open_database

_PARTS_PER_BOOKMARK = 100


def table_names(database: sqlite3.Connection) -> set[str]:
    return {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}


def accepts_query(path: Path, head: bytes, query: str) -> bool:
    """Whether the file is a database with the tables and columns that the query names."""
    if not head.startswith(b"SQLite format 3\0"):
        return False
    try:
        with open_database(path) as database:
            database.execute(f"EXPLAIN {query}")
    except sqlite3.Error:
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
        yield Problem("", f"cannot read the database: {error}")
    else:
        yield Bookmark(0, {"seen": sorted(seen)})
