"""What ChatGPT's and Claude.ai's exports have in common: an array of conversations, alone or in a zip archive."""

import re
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING

from work_memory.model import Json
from work_memory.sources.base import Item, Problem
from work_memory.sources.parsing.files import MALFORMED, Unreadable, malformed, open_utf8
from work_memory.sources.parsing.json_stream import JsonStream

if TYPE_CHECKING:
    from zipfile import ZipFile

_ZIP = b"PK\x03\x04"
_HEAD = 64 * 1024
_MEMBER = re.compile(r"(?:^|/)conversations(?:-\d+)?\.json$")

Reader = Callable[[str, Json], Iterator[Item]]
"""Reads one conversation, given with its place. It may raise any of `MALFORMED`."""


def _open_zip(path: Path) -> "ZipFile":
    from zipfile import BadZipFile, ZipFile

    try:
        return ZipFile(path)
    except BadZipFile:
        raise Unreadable("a damaged or incomplete zip archive: download it again") from None


def _members(archive: "ZipFile", *, is_inner: bool = False) -> Iterator[tuple[str, IO[bytes]]]:
    """The files with conversations, opened. OpenAI's Privacy Portal wraps the export in a second archive."""
    from zipfile import ZipFile

    names = sorted(archive.namelist())
    for name in (direct := list(filter(_MEMBER.search, names))):
        with archive.open(name) as member:
            yield name, member
    archives = [] if direct or is_inner else [name for name in names if name.lower().endswith(".zip")]
    for name in [name for name in archives if "conversation" in name.lower()] or archives:
        with archive.open(name) as member, ZipFile(member) as inner:
            yield from _members(inner, is_inner=True)


def _archive_errors() -> tuple[type[Exception], ...]:
    """What is raised for an archive or member that is damaged, encrypted or compressed by an unknown method."""
    from zipfile import BadZipFile

    return Unreadable, BadZipFile, zlib.error, EOFError, RuntimeError


def is_zip(head: bytes) -> bool:
    return head.startswith(_ZIP)


def export_head(path: Path, head: bytes) -> bytes | None:
    """The start of the conversations: empty if the file has none, None if it is an archive that cannot be read."""
    if not is_zip(head):
        return head if re.match(rb"\s*[\[{]", head) else b""
    try:
        with _open_zip(path) as archive:
            for _, member in _members(archive):
                return member.read(_HEAD)
    except _archive_errors():
        return None
    return b""


def read_export(path: Path, read_conversation: Reader) -> Iterator[Item]:
    """Stream the conversations, holding one at a time."""
    with open_utf8(path) as stream:
        if not is_zip(stream.read(len(_ZIP))):
            stream.seek(0)
            yield from _read_stream(stream, "", read_conversation)
            return
    try:
        with _open_zip(path) as archive:
            name = None
            for name, member in _members(archive):
                yield from _read_stream(member, f"{name}, ", read_conversation)
            if not name:
                yield Problem("", "the archive holds no conversations.json")
    except Unreadable as error:
        yield error.problem
    except _archive_errors():
        yield Problem("", "the archive is damaged or encrypted: download it again, or unpack it first")


def _read_stream(stream: IO[bytes], prefix: str, read_conversation: Reader) -> Iterator[Item]:
    number = 0
    try:
        for number, conversation in enumerate(JsonStream(stream).records(), 1):
            place = f"{prefix}conversation {number}"
            try:
                yield from read_conversation(place, conversation)
            except MALFORMED as error:
                yield malformed(place, error)
    except Unreadable as error:
        yield Problem(f"{prefix}{error.problem.place or f'conversation {number + 1}'}", error.problem.reason)
