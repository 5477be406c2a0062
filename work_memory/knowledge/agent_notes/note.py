"""What a reader of an agent's notes provides. It finds files and yields what they say; it never writes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from work_memory.sources.base import Machine


@dataclass(frozen=True, slots=True)
class Note:
    text: str
    kind: str
    name: str = ""
    """What stays the same within its file when its text is edited. Empty if nothing does."""
    folders: Sequence[str] = ()
    """The working folders that it is about. It is stored only if they are all in one project."""


@dataclass(frozen=True, slots=True)
class NoteFormat:
    homes: Callable[[Machine], list[Path]]
    """The folders in which the agent may keep its files."""
    pattern: str
    """Finds the files in one of those."""
    read: Callable[[Path, str], Iterator[Note]]
    """Given a file and its redacted text."""
