"""What histories that change in place have in common: each conversation is read whole."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from zlib import crc32

from work_memory.model import Json
from work_memory.sources.base import Bookmark, Chat, Item, Message, Problem, Unknown
from work_memory.sources.parsing.builder import ChatBuilder
from work_memory.sources.parsing.files import MALFORMED, JsonLines, Unreadable, malformed, open_utf8, read_whole

UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")

_POSITIONS_PER_RECORD = 1000
_ABSOLUTE_PATH = re.compile(r"(?<![\w/.])(?:/|[A-Za-z]:\\)[^\n\"'`]{1,400}")
_SEPARATOR = re.compile(r"[/\\]|$")


class Conversation(ChatBuilder):
    """One chat in the making, which is read whole."""

    def __init__(self, chat: Chat, *, subagent: bool = False) -> None:
        super().__init__(chat)
        self.subagent = subagent
        self._reports: list[Problem | Unknown] = []
        self._records = 0
        self._position = 0
        self.count = 0
        """Of the messages so far, without extras. Where a format has no ids, this stands in for them."""
        self.looked_at: list[str] = []
        """Files that were read or open, and folders with a final slash, for `infer_folder`."""

    def take_each(self, records: Iterable[tuple[str, Any]], take: Callable[["Conversation", Any], None]) -> None:
        """Hand over each record, given with its place. One of an unexpected shape is reported and passed over."""
        for place, record in records:
            try:
                take(self, record)
            except MALFORMED as error:
                self.report(malformed(place, error))

    def lines(self, path: Path, skip: re.Pattern[bytes] | None = None, lead: str = "") -> Iterator[tuple[str, Json]]:
        """The records of a JSONL file, with their places after `lead`. Damaged lines are reported."""
        is_empty = True
        with open_utf8(path) as stream:
            lines = JsonLines(stream, skip=skip)
            for record in lines:
                is_empty = False
                if isinstance(record, Problem):
                    self.report(replace(record, place=lead + record.place))
                else:
                    yield lead + lines.place, record
        self.chat.whole &= not (lines.torn or is_empty)  # Its writer is busy, or crashed.

    def enter_shared(self, native_id: str, time: int | None, model: str | None = None) -> None:
        """Begin a record that forks copy. A copy is older than its session, and loses to the original."""
        updated = time if time and time >= (self.chat.started or 0) else 0
        self.enter(Message(native_id, "", time=time, updated=updated), model)

    def enter(self, record: Message, model: str | None = None) -> None:
        super().enter(record, model)
        self._position = self._records * _POSITIONS_PER_RECORD
        self._records += 1
        if record.time and record.time > (self.chat.updated or 0):
            self.chat.updated = record.time

    def move(self, folder: str | None, *, since_prompt: bool = False) -> None:
        """Some formats state the folder of a prompt only in the answer to it."""
        super().move(folder)
        if folder and since_prompt and self._turn and self._turn.role != "assistant":
            self._turn.cwd = folder

    def scoped(self, native_id: str) -> str:
        """An id that no other conversation has: a UUID, which forks share, or any other with the session's."""
        return native_id if UUID.fullmatch(native_id) else f"{self.chat.session_id}:{self.chat.started}:{native_id}"

    def place(self, message: Message) -> bool:
        self._position += bool(message.command) or message.beside is not None
        message.position = self._position
        self.count += message.beside is None
        self.chat.messages.append(message)
        return True

    def report(self, item: Problem | Unknown) -> None:
        self._reports.append(item)

    def unknown(self, kind: object) -> None:
        self.report(Unknown(str(kind)))

    def withdraw_each(self, records: Iterable[tuple[str, Any]], take: Callable[["Conversation", Any], None]) -> None:
        """Mark the messages of records that were undone, unless this conversation still has them."""
        undone = replace(self.chat, messages=[])
        Conversation(undone).take_each(records, take)
        self.chat.updated = undone.updated
        kept = {message.native_id for message in self.chat.messages}
        gone = dict.fromkeys(message.native_id for message in undone.messages if message.native_id not in kept)
        self.chat.messages += [Message(native_id, "", withdrawn=True) for native_id in gone]

    def items(self) -> Iterator[Item]:
        """The reports, then the chat. A message that could not be read must not pass for undone."""
        yield from self._reports
        if any(isinstance(item, Problem) for item in self._reports):
            self.chat.whole = False
        if self.chat.messages or self.chat.whole:
            yield self.chat


def time_as_first_seen(chat: Chat, path: Path, bookmark: Bookmark) -> Bookmark:
    """Where a format has no times, a message keeps the one that its file had when the message was first read.

    The bookmark holds the last message of each read, by a checksum of its id, with that read's time.
    """
    seen = bookmark.state.get("seen", {})
    kept: dict[str, int] = {}
    time = chat.updated = path.stat().st_mtime_ns // 1_000_000
    time = time if seen else chat.started or time
    for message in reversed(chat.messages):
        mark = str(crc32(message.native_id.encode()))
        if mark in seen or not kept:
            time = kept[mark] = seen.get(mark, time)
        message.time = time
    return Bookmark(0, {"seen": kept})


def decode(data: bytes) -> str:
    """Text with LF line ends. It came from a terminal, so a stray byte costs only itself."""
    return data.decode(errors="replace").replace("\0", "").replace("\r\n", "\n")


def load_text(path: Path) -> str | Problem:
    try:
        return decode(read_whole(path))
    except Unreadable as error:
        return error.problem


def numbered(name: str, records: Iterable[Any]) -> Iterator[tuple[str, Any]]:
    """Records with places such as `message 3`."""
    return ((f"{name} {number}", record) for number, record in enumerate(records, 1))


def folders_named(texts: Iterable[object]) -> Iterator[str]:
    """Each absolute path in the texts and each folder above it, once: candidates for a folder known by a digest."""
    seen = set()
    for text in texts:
        for path in _ABSOLUTE_PATH.findall(text) if isinstance(text, str) else ():
            for separator in _SEPARATOR.finditer(path, 1):
                if (folder := path[: separator.start()]) not in seen:
                    seen.add(folder)
                    yield folder
