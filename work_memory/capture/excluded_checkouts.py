"""What is remembered of excluded checkouts. Once one is deleted, nothing else says whose chats its folder's were."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import orjson

from work_memory.model import derive_id
from work_memory.util.files import make_private_folder, write_atomically
from work_memory.util.path_spelling import normalise


class Facts(NamedTuple):
    """All that an exclusion can name a checkout by."""

    name: str
    remote: str
    root_commit: str
    folders: list[str]
    """Its own, then its main checkout's."""


class ExcludedCheckouts:
    """One small file for each folder, so that any process can add one without a lock. Its time is the last sight."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder

    def remember(self, facts: Facts, *, is_present: bool) -> None:
        """A checkout that is gone is only noted if it is new, so that its time stays that of the last sight."""
        if not self._folder:
            return
        file = self._folder / derive_id(normalise(facts.folders[0]))
        with suppress(OSError, orjson.JSONEncodeError):  # a store on a read-only disk still excludes what it can see
            known = self._read(file)
            if known and is_present:
                facts = facts._replace(root_commit=facts.root_commit or known.root_commit)
            if not known or (is_present and facts != known):
                make_private_folder(self._folder)
                write_atomically(file, orjson.dumps(list(facts)))
            if is_present or not known:
                os.utime(file, None if is_present else (0, 0))

    def at(self, folder: str) -> tuple[Facts, float] | None:
        """The checkout that was at a normalised path, and when it was last seen, in epoch seconds."""
        if self._folder and (facts := self._read(file := self._folder / derive_id(folder))):
            return facts, file.stat().st_mtime
        return None

    def __iter__(self) -> Iterator[Facts]:
        return filter(None, map(self._read, self._folder.glob("[0-9a-f]*") if self._folder else ()))

    def _read(self, file: Path) -> Facts | None:
        with suppress(OSError, ValueError, TypeError):
            return Facts(*orjson.loads(file.read_bytes()))
        return None
