"""What Codex keeps beside a rollout: the titles of threads, and the rollouts of other threads."""

import re
import sqlite3
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from work_memory.sources.reading import JsonLines, dig, open_database, string

FOLDERS = ("sessions", "archived_sessions")


def _home_of(rollout: Path) -> Path | None:
    return next((folder.parent for folder in rollout.absolute().parents[:4] if folder.name in FOLDERS), None)


def rollout_of(neighbour: Path, thread: str) -> Path | None:
    """Another thread's rollout, from the same folder or the same Codex home as `neighbour`."""
    if not re.fullmatch(r"[\w-]+", thread):
        return None
    home = _home_of(neighbour)
    name = f"*{thread}.jsonl*"
    searches = [neighbour.parent.glob(name), *((home / folder).rglob(name) for folder in FOLDERS if home)]
    return next((path for search in searches for path in search), None)


def thread_title(rollout: Path, thread: str) -> str | None:
    home = _home_of(rollout)
    if not home:
        return None
    index = home / "session_index.jsonl"
    with suppress(OSError):
        if title := _indexed_titles(index, index.stat().st_size).get(thread):
            return title
    for path in sorted(home.glob("state_*.sqlite"), reverse=True):
        with suppress(OSError, sqlite3.Error), open_database(path) as database:
            database.row_factory = sqlite3.Row
            for row in map(dict, database.execute("SELECT * FROM threads WHERE id = ?", (thread,))):
                # Until a thread is named, its title repeats the first prompt.
                is_named = row.get("title") != row.get("first_user_message")
                return string(row.get("name")) or (string(row.get("title")) if is_named else None)
    return None


@lru_cache(maxsize=2)
def _indexed_titles(index: Path, size: int) -> dict[str | None, str | None]:
    """The file only grows, so `size` tells the cache when to read it again."""
    with index.open("rb") as stream:
        return {string(dig(entry, "id")): string(dig(entry, "thread_name")) for entry in JsonLines(stream)}
