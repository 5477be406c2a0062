"""Which sources this machine follows, and how each one's last import went."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import orjson

from work_memory.model import Json
from work_memory.paths import Paths
from work_memory.store.index.snapshot import Snapshot
from work_memory.store.index.transaction import Transaction
from work_memory.times import now_ms, to_timestamp
from work_memory.util.files import write_atomically

if TYPE_CHECKING:
    from work_memory.capture.importing.cursors import Cursor

CURSORS = "cursor"
"""The local area that holds each history file's cursor, by the digest of its path."""
_HEALTH = "source health"


def followed(paths: Paths) -> dict[str, str]:
    """Each followed source with the time of its last complete import.

    This is kept beside the index, so that capture goes on after the index is lost.
    """
    try:
        times: dict[str, str] = orjson.loads(_file(paths).read_bytes())
    except (FileNotFoundError, orjson.JSONDecodeError):
        return {}
    return times


def last_import(paths: Paths) -> float:
    """When the followed sources were last read, in epoch seconds. There must be some."""
    return _file(paths).stat().st_mtime


def follow(paths: Paths, names: Iterable[str]) -> None:
    times = followed(paths) | dict.fromkeys(names, to_timestamp(now_ms()))
    write_atomically(_file(paths), orjson.dumps(times, option=orjson.OPT_INDENT_2))


def note_health(transaction: Transaction, source: str, before: Json | None, cursor: Cursor) -> None:
    """Keep a source's totals in step with one file's cursor, so that reading them costs nothing."""
    old = before or {"problems": 0, "unknown": {}}
    if before and (cursor.problems, cursor.unknown) == (old["problems"], old["unknown"]):
        return
    health = transaction.local(_HEALTH, source) or {"files": 0, "problems": 0, "unknown": {}}
    health["files"] += not before
    health["problems"] = max(0, health["problems"] + cursor.problems - old["problems"])
    if cursor.unknown != old["unknown"]:
        health["unknown"] = Counter(health["unknown"]) + Counter(cursor.unknown) - Counter(old["unknown"])
    transaction.set_local(_HEALTH, source, health)


def source_health(paths: Paths, snapshot: Snapshot) -> list[Json]:
    """For each source that has files: how many, when they were last read, and what had to be skipped."""
    times, sources = followed(paths), dict(snapshot.locals(_HEALTH))
    return [{"source": name, "last_success": times.get(name)} | sources[name] for name in sorted(sources)]


def _file(paths: Paths) -> Path:
    return paths.data / "sources.json"
