"""What Codex keeps beside a rollout: the titles of threads, and the rollouts of other threads."""

import re
import sqlite3
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from work_memory.model import Json
from work_memory.sources.parsing.databases import open_database
from work_memory.sources.parsing.files import JsonLines, dig, string

FOLDERS = ("sessions", "archived_sessions")
_MAX_NESTING = 5


def _home_of(rollout: Path) -> Path | None:
    return next((folder.parent for folder in rollout.absolute().parents[:4] if folder.name in FOLDERS), None)


def rollout_id(path: Path) -> str:
    """Empty for a thread's first rollout. Each revert starts another, named by `_` and an id that sorts by time."""
    named = re.search(r"(_[0-9a-f-]{36})\.jsonl", path.name)
    return named[1] if named else ""


def rollouts_of(neighbour: Path, thread: str) -> list[Path]:
    """A thread's rollouts, oldest first, from the Codex home of `neighbour` or else from its folder."""
    if not re.fullmatch(r"[\w-]+", thread):
        return []
    home, name = _home_of(neighbour), f"*{thread}*.jsonl*"
    searches = [(home / folder).rglob(name) for folder in FOLDERS] if home else [neighbour.parent.glob(name)]
    return sorted((path for search in searches for path in search if path != neighbour), key=rollout_id)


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


def first_thread(rollout: Path, header: Json) -> str | None:
    """For a subagent's or a review's rollout: the thread that the user began, which it descends from."""
    found = None
    for _ in range(_MAX_NESTING):
        kind = dig(header, "source", "subagent")
        parent = string(header.get("parent_thread_id")) or string(dig(kind, "thread_spawn", "parent_thread_id"))
        if kind is None or not parent:
            break
        found = parent
        if dig(kind, "thread_spawn", "depth") == 1:
            break
        header = _header_of(rollout, parent)
    return found


def _header_of(rollout: Path, thread: str) -> Json:
    for path in rollouts_of(rollout, thread):
        with suppress(OSError), path.open("rb") as stream:
            if isinstance(header := dig(next(iter(JsonLines(stream)), None), "payload"), dict):
                return header
    return {}
