"""Whether a folder is answering. A call into a network mount whose server is gone can block for ever."""

import errno
import os
import re
import stat
import threading
import time
from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

from work_memory.errors import WorkMemoryError

PATIENCE_SECONDS = 1.0
"""How long the first folder may take. Each one that hangs halves it, which bounds the wait for all of them."""
_LEAST_SECONDS = 0.05
_REMEMBERED_SECONDS = 3.0
_MOST_REMEMBERED = 4096
_MOST_LINKS = 40
_SLOW_SECONDS = 60
_T = TypeVar("_T")
_DISCONNECTED = {errno.ENOTCONN, errno.ESTALE, errno.EIO, errno.EHOSTDOWN, errno.EHOSTUNREACH, errno.ETIMEDOUT}

_answered: dict[str, float] = {}
_hanging: dict[str, "_Probe"] = {}
"""By the folder that is to blame, the probe that still waits for it."""


class NotAnsweringError(WorkMemoryError):
    """A folder that is needed is on a mount that hangs or has lost its server."""

    def __init__(self, folder: str) -> None:
        super().__init__(f"{folder} is not answering; reconnect or unmount it")
        self.folder = folder


def answers(path: str | os.PathLike[str]) -> bool:
    """Whether the path can be touched without hanging. One that does not exist answers too."""
    return not silent_folder(path)


def is_folder(path: str | os.PathLike[str]) -> bool:
    """As `os.path.isdir`, but false for a folder that is not answering."""
    return answers(path) and os.path.isdir(path)


def exists(path: str | os.PathLike[str]) -> bool:
    """As `os.path.exists`, but false for a path that is not answering."""
    return answers(path) and os.path.exists(path)


def require_answer(path: str | os.PathLike[str]) -> None:
    if folder := silent_folder(path):
        raise NotAnsweringError(folder)


def call(path: str | os.PathLike[str], work: Callable[[], _T]) -> _T:
    """Do work on a folder that may stop answering at any moment. A folder that is only slow gets a minute."""
    if folder := silent_folder(path, 3 * PATIENCE_SECONDS):  # a thread that is stuck in FUSE keeps us from exiting
        raise NotAnsweringError(folder)
    results: list[_T] = []
    errors: list[BaseException] = []

    def run() -> None:
        try:
            results.append(work())
        except BaseException as error:
            errors.append(error)

    thread, deadline = threading.Thread(target=run, name="folder call", daemon=True), time.monotonic() + _SLOW_SECONDS
    thread.start()
    thread.join(2 * PATIENCE_SECONDS)
    while thread.is_alive():
        require_answer(path)
        if time.monotonic() > deadline:
            raise NotAnsweringError(os.fspath(path))
        thread.join(PATIENCE_SECONDS)
    if errors:
        raise errors[0]
    return results[0]


def silent_folder(path: str | os.PathLike[str], patience: float = 0) -> str:
    """The mount, or else the folder, on the way to the path that is not answering. Empty if all of them answer."""
    try:
        whole = os.path.abspath(path)
    except (OSError, ValueError):
        return ""
    if _answered.get(whole, 0) > time.monotonic():
        return ""
    if folder := _known_to_hang(whole):
        return folder
    probe = _Probe(whole)
    probe.start()
    waiting = sum(each.is_alive() for each in list(_hanging.values()))
    probe.join(max(PATIENCE_SECONDS / 2 ** min(waiting, 10), _LEAST_SECONDS, patience))
    if probe.is_alive():
        folder = _mount_of(probe.reached)
        _hanging[folder] = probe
        return folder
    if not probe.silent:
        if len(_answered) >= _MOST_REMEMBERED:
            _answered.clear()
        _answered[whole] = time.monotonic() + _REMEMBERED_SECONDS
    return probe.silent


class _Probe(threading.Thread):
    """Walks to a path one name at a time, following links itself, so that it is known where it got stuck."""

    def __init__(self, path: str) -> None:
        super().__init__(name="mount probe", daemon=True)
        self._path = path
        self.reached = path
        self.silent = ""

    def run(self) -> None:
        try:
            self._walk()
        except OSError as error:
            self.silent = _mount_of(self.reached) if error.errno in _DISCONNECTED else ""
        except ValueError:  # No file can have this name.
            pass

    def _walk(self) -> None:
        folder, names = _parts(self._path)
        links = 0
        while names and links < _MOST_LINKS:
            self.reached = os.path.normpath(os.path.join(folder, names.pop(0)))
            if silent := _known_to_hang(self.reached):
                self.silent = silent
                return
            if _mounts().get(self.reached, "").startswith("fuse"):
                _wait_in_child(self.reached)
            try:
                is_link = stat.S_ISLNK(os.lstat(self.reached).st_mode)
            except (FileNotFoundError, NotADirectoryError):
                break
            if is_link:
                folder, first = _parts(os.path.join(folder, os.readlink(self.reached)))
                names, links = first + names, links + 1
            else:
                folder = self.reached
        # The kernel may have answered so far from its cache, but it asks the server for the free space.
        self.reached = folder
        getattr(os, "statvfs", os.stat)(folder)


def _parts(path: str) -> tuple[str, list[str]]:
    drive, rest = os.path.splitdrive(path)
    return drive + os.sep, [name for name in rest.split(os.sep) if name]


def _known_to_hang(path: str) -> str:
    """A folder counts as hanging for as long as its probe waits, so it is back as soon as the server is."""
    return next((folder for folder, probe in list(_hanging.items()) if _holds(folder, path) and probe.is_alive()), "")


def _holds(folder: str, path: str) -> bool:
    return f"{path}{os.sep}".startswith(folder.rstrip(os.sep) + os.sep)


def _wait_in_child(mount: str) -> None:
    """Wait for a FUSE mount, such as sshfs, in another process.

    A request that its server has accepted cannot be cancelled, so a thread that made it would keep us from exiting.
    """
    if _answered.get(mount, 0) > time.monotonic():
        return
    import atexit
    from subprocess import DEVNULL, Popen

    # The kernel has no answer in its cache for a name that nobody has asked for.
    command = ["/bin/sh", "-c", 'test -e "$0"', os.path.join(mount, f".{os.urandom(8).hex()}")]
    child = Popen(command, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL, cwd="/")
    atexit.register(child.kill)
    child.wait()
    atexit.unregister(child.kill)
    _answered[mount] = time.monotonic() + _REMEMBERED_SECONDS


def _mount_of(path: str) -> str:
    """The mount point above the path, where the system lists them and it is not the root. Otherwise the path."""
    return max((point for point in _mounts() if point != "/" and _holds(point, path)), key=len, default=path)


def _mounts() -> dict[str, str]:
    """The type of each mount by its mount point. Only Linux lists them."""
    return _read_mounts(time.monotonic() // _REMEMBERED_SECONDS)


@lru_cache(maxsize=1)
def _read_mounts(period: float) -> dict[str, str]:
    try:
        with open("/proc/self/mounts", "rb") as table:
            rows = [os.fsdecode(line).split(" ") for line in table]
    except OSError:
        return {}
    return {_unescaped(point) if "\\" in point else point: kind for _, point, kind, *_ in rows}


def _unescaped(point: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), point)
