"""The ids of what each session has been shown, so that nothing is shown twice."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from work_memory.model import derive_id
from work_memory.paths import Paths
from work_memory.util.files import make_private_folder, open_private

KEPT_DAYS = 30
_WAIT_SECONDS = 3


@contextmanager
def already_shown(paths: Paths, session_id: str) -> Iterator[set[str]]:
    """The session's ids, to be changed. Its other hooks wait meanwhile, as those of parallel tool calls must.

    Each session has a small database, since SQLite's lock is portable and costs a hook no further import.
    """
    if not session_id:
        yield set()
        return
    file = paths.data / "hook-sessions" / f"{derive_id(session_id)}.db"
    if not file.exists():
        make_private_folder(file.parent)
        _prune(file.parent)
        open_private(file, "ab").close()
    try:
        with closing(sqlite3.connect(file, timeout=_WAIT_SECONDS, isolation_level=None)) as db:
            db.executescript("PRAGMA synchronous = OFF; BEGIN IMMEDIATE; CREATE TABLE IF NOT EXISTS shown (id TEXT)")
            before = {each for (each,) in db.execute("SELECT id FROM shown")}
            ids = set(before)
            yield ids
            db.executemany("INSERT INTO shown VALUES (?)", [(each,) for each in ids - before])
            db.executemany("DELETE FROM shown WHERE id = ?", [(each,) for each in before - ids])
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
