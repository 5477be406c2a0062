"""The files of work-memory-mcp 0.1.0, which can have the same names as ours and are never written to."""

import os
import sqlite3
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from urllib.parse import quote

from work_memory.errors import StoreError
from work_memory.paths import Paths
from work_memory.store.index import schema
from work_memory.util import files

DATABASE, ARCHIVE = "work_memory.db", "raw_events.jsonl"
_ASIDE = "work-memory-0.1"
_SAMPLE = 2**20


def is_archive(path: Path) -> bool:
    """Whether the file's lines are 0.1.0's, which have an event id and, unlike ours, no version."""
    with suppress(FileNotFoundError, NotADirectoryError), path.open("rb") as file:
        start = file.read(_SAMPLE)
        return b'"event_id"' in start and b'{"v":' not in start and b',"crc":"' not in start
    return False


def folders(paths: Paths) -> list[Path]:
    """Where 0.1.0 files that belong to this store may be."""
    moved = [paths.data / name for name in sorted(os.listdir(paths.data)) if name.startswith(_ASIDE)]
    return [*moved, *([paths.legacy] if paths.legacy != paths.data else [])]


def move_aside(paths: Paths, *, database: bool) -> None:
    """Free our file names, under the store's lock. With `database`, the file of that name is not a usable index."""
    found = [paths.archive] if is_archive(paths.archive) else []
    if database and paths.database.exists() and _is_foreign(paths.database, if_unreadable=bool(found)):
        journal = Path(f"{paths.database}-journal")
        found = [paths.database, *([journal] if journal.exists() else []), *found]
    if not found:
        return
    names = (paths.data / (f"{_ASIDE}-{number}" if number > 1 else _ASIDE) for number in count(1))
    aside = next(folder for folder in names if not any((folder / path.name).exists() for path in found))
    files.make_private_folder(aside)
    try:
        for path in found:
            files.move(path, aside / path.name)
    except PermissionError as error:
        raise StoreError(f"cannot move {error.filename} aside; stop work-memory-mcp 0.1.0 and try again") from None


def open_read_only(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"file:{quote(os.fsencode(path))}?mode=ro", uri=True)


def _is_foreign(path: Path, if_unreadable: bool) -> bool:
    try:
        with closing(open_read_only(path)) as db:
            return not schema.is_ours(db) and bool(db.execute("SELECT 1 FROM sqlite_master").fetchone())
    except sqlite3.DatabaseError:
        return if_unreadable or Path(f"{path}-journal").exists()
