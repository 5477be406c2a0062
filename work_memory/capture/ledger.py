"""Which sources this machine follows, and how each one's last import went."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import orjson

from work_memory.model import Json
from work_memory.paths import Paths
from work_memory.store.files import write_atomically
from work_memory.store.snapshot import Snapshot
from work_memory.times import now_ms, to_timestamp

CURSORS = "cursor"
"""The local area that holds each history file's cursor, by path."""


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


def source_health(paths: Paths, snapshot: Snapshot) -> list[Json]:
    """For each source that has files: how many, when they were last read, and what had to be skipped."""
    times = followed(paths)
    sources: dict[str, Json] = {}
    for _, cursor in snapshot.locals(CURSORS):
        name = cursor["setting"].partition(" ")[0]
        if name not in sources:
            sources[name] = {"source": name, "last_success": times.get(name), "files": 0, "problems": 0}
            sources[name]["unknown"] = Counter()
        sources[name]["files"] += 1
        sources[name]["problems"] += cursor["problems"]
        if cursor["unknown"]:
            sources[name]["unknown"].update(cursor["unknown"])
    return [sources[name] | {"unknown": dict(sources[name]["unknown"])} for name in sorted(sources)]


def _file(paths: Paths) -> Path:
    return paths.data / "sources.json"
