"""The files in a sync folder. Nothing here runs under the store's lock, since any call may hang."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from work_memory.store import archive
from work_memory.store.sync.pace import Pace
from work_memory.util import files, mounts

SEGMENTS = "segments"
PLAIN, SEALED = ".jsonl", ".sealed"
MAX_FILE = 2 * archive.MAX_LINE
_TEMPORARY = (".tmp", ".temp", ".part", ".partial", ".download", ".crdownload", ".!sync", ".swp", "~")
_P = ParamSpec("_P")
_T = TypeVar("_T")


def _may_hang(method: Callable[Concatenate["Folder", _P], _T]) -> Callable[Concatenate["Folder", _P], _T]:
    def call(folder: "Folder", /, *args: _P.args, **kwargs: _P.kwargs) -> _T:
        with folder.pace.waiting(for_folder=True):
            return mounts.call(folder.path, lambda: method(folder, *args, **kwargs))

    return call


class Folder:
    """A file's name is its path from the top, such as `segments/1a2b3c4d5e6f-000001.jsonl`."""

    def __init__(self, path: Path, pace: Pace) -> None:
        self.path = path
        self.pace = pace

    @_may_hang
    def listing(self) -> dict[str, str] | None:
        """Each file with a stamp that changes when it does, or None if the folder is not there."""
        try:
            tops = [name for name in os.listdir(self.path) if name.startswith(SEGMENTS)]  # and its conflict copies
        except FileNotFoundError:
            return None
        stamps = {}
        for top in tops:
            with suppress(FileNotFoundError, NotADirectoryError), os.scandir(self.path / top) as entries:
                for entry in entries:
                    if (PLAIN in entry.name or SEALED in entry.name) and _is_text(entry.name) and entry.is_file():
                        with suppress(FileNotFoundError):
                            stamps[f"{top}/{entry.name}"] = _stamp(os.stat(entry.path))
        return stamps

    @_may_hang
    def create(self) -> None:
        files.make_private_folder(self.path / SEGMENTS)

    @_may_hang
    def read(self, name: str) -> tuple[bytes, str]:
        """The content, and a stamp that is no newer than it."""
        status = os.stat(self.path / name)
        if status.st_size > MAX_FILE:
            raise OSError(f"it has more than {MAX_FILE:,} bytes, so it is no segment")
        return (self.path / name).read_bytes(), _stamp(status)

    @_may_hang
    def first_line(self, name: str) -> bytes:
        with (self.path / name).open("rb") as file:
            return file.readline(1000)

    @_may_hang
    def append(self, name: str, data: bytes) -> None:
        """There is no fsync: what the folder loses is published again."""
        with files.open_private(self.path / name, "ab") as file:
            file.write(data)

    @_may_hang
    def replace(self, name: str, data: bytes | None, stamp: str) -> None:
        """Rewrite a file or, with None, delete it, unless it has changed since it had the stamp."""
        path = self.path / name
        with suppress(FileNotFoundError):
            if _stamp(os.stat(path)) != stamp:
                return
            if data is None:
                path.unlink()
            else:
                files.remove_leftovers(path)
                files.write_atomically(path, data)


def is_temporary(name: str) -> bool:
    base = name.rpartition("/")[2]
    return base.startswith((".", "~")) or base.lower().endswith(_TEMPORARY)


def is_sealed(name: str) -> bool:
    return SEALED in name


def segment_name(writer: str, sequence: int, *, sealed: bool) -> str:
    return f"{SEGMENTS}/{writer}-{sequence:06}{SEALED if sealed else PLAIN}"


def writer_of(name: str) -> str:
    return name.rpartition("/")[2].partition("-")[0]


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _is_text(name: str) -> bool:
    return name.isascii() or name.encode(errors="replace").decode() == name
