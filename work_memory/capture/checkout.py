"""What a checkout's own files say about it. Reading them is far quicker than starting git."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from work_memory.locations import normalise_remote

_MAX_FILE = 1 << 20
_INDEX_HEADER = b"\xfftOc\0\0\0\2"


@dataclass(frozen=True, slots=True)
class Checkout:
    top: Path
    git_dir: Path
    common_dir: Path
    """The git folder that all worktrees of the repository share."""

    @classmethod
    def around(cls, path: str) -> Self | None:
        """The nearest checkout at or above an absolute path, which need not exist.

        A repository of dotfiles at the home directory does not claim the folders below it.
        """
        start = Path(os.path.realpath(path))
        home = Path(os.path.realpath(os.path.expanduser("~")))
        for top in (start, *start.parents):
            if top == home != start:
                break
            if found := cls._at(top):
                return found
        return None

    @classmethod
    def _at(cls, top: Path) -> Self | None:
        git_dir = top / ".git"
        if link := _read(git_dir):
            git_dir = Path(os.path.normpath(top / link.removeprefix("gitdir:").strip()))
        if not os.path.isfile(git_dir / "HEAD"):
            return None
        return cls(top, git_dir, Path(os.path.normpath(git_dir / _read(git_dir / "commondir"))))

    @property
    def main(self) -> Path:
        """The top of the main worktree, or the repository's own folder if that is bare."""
        if self.common_dir == self.git_dir:
            return self.top
        return self.common_dir.parent if self.common_dir.name.startswith(".") else self.common_dir

    @property
    def is_shallow(self) -> bool:
        return os.path.exists(self.common_dir / "shallow")

    def head(self) -> str:
        """The reference that is checked out or being rebased, or else a commit."""
        for name in ("rebase-merge/head-name", "rebase-apply/head-name"):
            if reference := _read(self.git_dir / name):
                return reference
        return _read(self.git_dir / "HEAD").removeprefix("ref: ")

    def remote(self) -> str:
        """`origin` normalised, or else the first remote on another host."""
        remotes: dict[str, str] = {}
        name = None
        for line in map(str.strip, _read(self.common_dir / "config").splitlines()):
            if line.startswith("["):
                name = re.match(r'(?i)\[remote\s+"(.*)"', line)
            elif name and (url := re.match(r'(?i)url\s*=\s*"?([^"\s]+)', line)):
                remotes.setdefault(name[1], normalise_remote(url[1]))
        return remotes.get("origin") or next(filter(None, remotes.values()), "")

    def holds(self, commit: str) -> bool:
        """Whether the commit is among the repository's own objects, loose or packed."""
        if not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", commit):
            return False
        objects = self.common_dir / "objects"
        if os.path.isfile(objects / commit[:2] / commit[2:]):
            return True
        try:
            return any(_lists(index, bytes.fromhex(commit)) for index in (objects / "pack").glob("*.idx"))
        except OSError:
            return False


def _lists(index: Path, name: bytes) -> bool:
    """Look an object up in a version 2 pack index: a header, 256 running counts by first byte, the sorted names."""
    with index.open("rb") as file:
        if file.read(8) != _INDEX_HEADER:
            return False
        counts = bytes(4) + file.read(1024)
        first, last = (int.from_bytes(counts[4 * slot : 4 * slot + 4]) for slot in (name[0], name[0] + 1))
        file.seek(first * len(name), os.SEEK_CUR)
        return name in file.read(min(max(last - first, 0) * len(name), 16 * _MAX_FILE))


def _read(path: Path) -> str:
    """The text of a small file, or "" if there is none."""
    if not os.path.isfile(path):
        return ""
    try:
        with path.open("rb") as file:
            return file.read(_MAX_FILE).decode("utf-8-sig", errors="replace").strip()
    except OSError:
        return ""
