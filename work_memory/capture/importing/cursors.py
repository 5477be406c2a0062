"""How far each history file has been read, and whether that still holds."""

import os
from dataclasses import dataclass, field, replace
from typing import Self
from zlib import crc32

from work_memory.model import Json
from work_memory.sources.base import Bookmark

_DATABASES = (".db", ".vscdb", ".sqlite", ".sqlite3")
_SAMPLE = 4096
_START = Bookmark()  # shared, since an import holds a cursor for every file


@dataclass(frozen=True, slots=True)
class Cursor:
    size: int
    modified: int
    """Nanoseconds. For a database, both figures take in its write-ahead log."""
    setting: str
    """Stands for the source, its version and the exclusions that the file was read under."""
    bookmark: Bookmark = _START
    sample: int = 0
    """A checksum of the file's start and of what lies just before the bookmark."""
    is_done: bool = False
    unknown: dict[str, int] = field(default_factory=dict)
    problems: int = 0
    allows_title: bool | None = None
    """What `Titles.is_allowed` was at the bookmark."""

    @classmethod
    def from_json(cls, saved: Json) -> Self:
        return replace(cls(**saved), bookmark=Bookmark(**saved["bookmark"]))

    def reached(self, path: str, *, is_done: bool) -> Self:
        try:
            return replace(self, sample=_sample(path, self.bookmark.offset), is_done=is_done)
        except OSError:
            return replace(self, is_done=False)


def next_read(path: str, setting: str, saved: Json | None) -> Cursor | None:
    """Where to read the file from, or None if it is unchanged. Raises OSError."""
    status = os.stat(path)
    size, modified = status.st_size, status.st_mtime_ns
    if path.endswith(_DATABASES) and os.path.exists(log := f"{path}-wal") and (status := os.stat(log)).st_size:
        size, modified = size + status.st_size, max(modified, status.st_mtime_ns)
    if saved and saved["setting"] == setting:
        if saved["is_done"] and saved["size"] == size and saved["modified"] == modified:
            return None
        old = Cursor.from_json(saved)
        is_appended = size > old.size or not old.is_done
        if not old.bookmark.offset:
            return Cursor(size, modified, setting, old.bookmark)
        if is_appended and old.sample == _sample(path, old.bookmark.offset):
            return replace(old, size=size, modified=modified)
    return Cursor(size, modified, setting)


def _sample(path: str, offset: int) -> int:
    with open(path, "rb", buffering=0) as file:
        start = file.read(min(offset, _SAMPLE))
        file.seek(max(0, offset - _SAMPLE))
        return crc32(start + file.read(min(offset, _SAMPLE)))
