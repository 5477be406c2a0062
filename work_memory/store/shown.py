"""The ids of what agents have been shown: for each session, so that nothing is shown twice, and as a log for the user.

Both are small databases beside the index, since SQLite's lock is portable and costs a hook no further import.
"""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from work_memory.model import derive_id
from work_memory.paths import Paths
from work_memory.times import DAY_MS, now_ms
from work_memory.util.files import make_private_folder, open_private

KEPT_DAYS = 30
MOST_LOGGED = 2_000
_WAIT_SECONDS, _LOG_WAIT_SECONDS = 3, 0.2
_FOLDER, _LOG = "hook-sessions", "given.db"
_LOG_TABLE = "given (time, agent, via, session, project, pieces)"


class LogRow(NamedTuple):
    time: int
    agent: str
    via: str
    session: str
    """A digest of the receiving session's id, or empty."""
    project: str
    pieces: bytes


@contextmanager
def already_shown(paths: Paths, session_id: str) -> Iterator[set[str]]:
    """The session's ids, to be changed. Its other hooks wait meanwhile, as those of parallel tool calls must."""
    if not session_id:
        yield set()
        return
    with _opened(paths.data / _FOLDER / f"{derive_id(session_id)}.db", "shown (id TEXT)", _WAIT_SECONDS) as db:
        before = {each for (each,) in db.execute("SELECT id FROM shown")}
        ids = set(before)
        yield ids
        db.executemany("INSERT INTO shown VALUES (?)", [(each,) for each in ids - before])
        db.executemany("DELETE FROM shown WHERE id = ?", [(each,) for each in before - ids])


def add_to_log(paths: Paths, row: LogRow) -> None:
    """The row is dropped if the log is busy or cannot be written, since no brief may fail for its sake."""
    with suppress(OSError, sqlite3.Error), _opened(paths.data / _FOLDER / _LOG, _LOG_TABLE, _LOG_WAIT_SECONDS) as db:
        latest = db.execute("INSERT INTO given VALUES (?, ?, ?, ?, ?, ?)", row).lastrowid or 0
        db.execute("DELETE FROM given WHERE rowid <= ?", [latest - MOST_LOGGED])


def read_log(paths: Paths) -> list[LogRow]:
    """Newest first. A log that is missing or damaged is empty."""
    file = paths.data / _FOLDER / _LOG
    if file.exists():
        with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(file, timeout=_WAIT_SECONDS)) as db:
            rows = db.execute("SELECT * FROM given WHERE time > ? ORDER BY rowid DESC", [now_ms() - KEPT_DAYS * DAY_MS])
            return list(map(LogRow._make, rows))
    return []


@contextmanager
def _opened(file: Path, table: str, wait: float) -> Iterator[sqlite3.Connection]:
    if not file.exists():
        make_private_folder(file.parent)
        _prune(file.parent)
        open_private(file, "ab").close()
    try:
        with closing(sqlite3.connect(file, timeout=wait, isolation_level=None)) as db:
            db.executescript(f"PRAGMA synchronous = OFF; BEGIN IMMEDIATE; CREATE TABLE IF NOT EXISTS {table}")
            yield db
            db.commit()
    except sqlite3.DatabaseError as error:
        if not isinstance(error, sqlite3.OperationalError):  # damaged, not busy: the next hook starts afresh
            file.unlink(missing_ok=True)
        raise


def _prune(folder: Path) -> None:
    oldest = time.time() - KEPT_DAYS * 86_400
    for file in folder.iterdir():
        with suppress(OSError):  # another hook may have removed it
            if file.stat().st_mtime < oldest:
                file.unlink()
