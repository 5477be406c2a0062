"""What a checkout's own files say about it. Reading them is far quicker than starting git."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from work_memory.util import mounts
from work_memory.util.path_spelling import normalise_remote, tidy

_MAX_FILE = 1 << 20
_MAX_HOPS = 4
_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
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
        Raises `NotAnsweringError` if the path, or the git folder that it leads to, is on a mount that hangs.
        """
        mounts.require_answer(path)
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
        if os.path.islink(git_dir):
            mounts.require_answer(git_dir)
        if link := _read(git_dir):
            git_dir = Path(os.path.normpath(top / link.removeprefix("gitdir:").strip()))
            mounts.require_answer(git_dir)
        if not os.path.isfile(git_dir / "HEAD"):
            return None
        for borrowed in _read(git_dir / "objects/info/alternates").splitlines():
            mounts.require_answer(git_dir / "objects" / borrowed)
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

    def worktrees(self) -> list[Path]:
        """The tops of the repository's linked worktrees."""
        links = filter(None, map(_read, self.common_dir.glob("worktrees/*/gitdir")))
        return [Path(link).parent for link in links if os.path.isabs(link)]

    def head(self) -> str:
        """The reference that is checked out or being rebased, or else a commit."""
        for name in ("rebase-merge/head-name", "rebase-apply/head-name"):
            if reference := _read(self.git_dir / name):
                return reference
        return _read(self.git_dir / "HEAD").removeprefix("ref: ")

    def default_branch(self) -> str:
        """The branch that `origin` names as its own, or "" if that is not recorded."""
        return _read(self.common_dir / "refs/remotes/origin/HEAD").partition("refs/remotes/origin/")[2]

    def commit_of(self, reference: str) -> str:
        """The commit that a reference such as `refs/heads/main` names, or "" if the files do not tell."""
        value = _read(self.common_dir / reference)
        if value.startswith("ref: refs/"):
            reference = value.removeprefix("ref: ")
            value = _read(self.common_dir / reference)
        packed = (line.split() for line in _read(self.common_dir / "packed-refs").splitlines())
        value = value or next((words[0] for words in packed if words[1:] == [reference]), "")
        return value if _COMMIT.fullmatch(value) else ""

    def remote(self, hops: int = _MAX_HOPS) -> str:
        """`origin` normalised, or else the first remote on another host, with `upstream` last.

        A clone of a folder on this machine has the remote of that folder.
        """
        urls = self.remote_urls()
        remotes = (normalise_remote(url.split()[0]) for url in urls.values() if url)
        return next(filter(None, remotes), "") or (self._remote_of(urls.get("origin", ""), hops) if hops else "")

    def remote_urls(self) -> dict[str, str]:
        """By the name of each remote, with `origin` first and `upstream` last."""
        urls: dict[str, str] = {}
        name = None
        for line in map(str.strip, _read(self.common_dir / "config").splitlines()):
            if line.startswith("["):
                name = re.match(r'(?i)\[remote\s+"(.*)"', line)
            elif name and (url := re.match(r'(?i)url\s*=\s*"?([^"]+)', line)):
                urls.setdefault(name[1], url[1].strip())
        names = sorted(urls, key=lambda name: (name != "origin", name == "upstream"))
        return {name: urls[name] for name in names}

    def _remote_of(self, origin: str, hops: int) -> str:
        folder = Path(os.path.normpath(self.main / tidy(os.path.expanduser(origin)).removesuffix("/.git")))
        with suppress(mounts.NotAnsweringError):
            if origin and mounts.is_folder(folder) and (source := self._at(folder)):
                return source.remote(hops - 1)
        return ""

    def holds(self, commit: str) -> bool:
        """Whether the commit is among the repository's objects: loose, packed or borrowed from another."""
        if not _COMMIT.fullmatch(commit):
            return False
        own = self.common_dir / "objects"
        folders = [own, *(own / borrowed for borrowed in _read(own / "info/alternates").splitlines())]
        if any(os.path.isfile(objects / commit[:2] / commit[2:]) for objects in folders):
            return True
        try:
            indexes = (index for objects in folders for index in (objects / "pack").glob("*.idx"))
            return any(_lists(index, bytes.fromhex(commit)) for index in indexes)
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
