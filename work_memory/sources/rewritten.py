"""What histories that change in place have in common: each conversation is read whole."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from work_memory.sources.base import Chat, Item, Message, Problem, Unknown
from work_memory.sources.noise import SUBAGENT, plain_output, strip_injected, strip_own
from work_memory.sources.reading import MALFORMED, Unreadable, folder_within, malformed, read_whole

UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")

_POSITIONS_PER_RECORD = 1000
_ABSOLUTE_PATH = re.compile(r"(?<![\w/.])(?:/|[A-Za-z]:\\)[^\n\"'`]{1,400}")
_SEPARATOR = re.compile(r"[/\\]|$")


class Conversation:
    """One chat in the making. A format calls `enter` for each record, then says what the record holds."""

    def __init__(self, chat: Chat, *, subagent: bool = False) -> None:
        self.chat = chat
        self.subagent = subagent
        self._reports: list[Problem | Unknown] = []
        self._record = Message("", "")
        self._model: str | None = None
        self._records = 0
        self._position = 0
        self._turn: Message | None = None
        self._folder: str | None = None

    def take_each(self, records: Iterable[tuple[str, Any]], take: Callable[["Conversation", Any], None]) -> None:
        """Hand over each record, given with its place. One of an unexpected shape is reported and passed over."""
        for place, record in records:
            try:
                take(self, record)
            except MALFORMED as error:
                self.report(malformed(place, error))

    def enter(self, record: Message, model: str | None = None) -> None:
        """Begin a record. Its messages take their id, times and state from `record`."""
        self._record, self._model = record, model
        record.cwd = self._folder
        self._position = self._records * _POSITIONS_PER_RECORD
        self._records += 1
        if record.time and record.time > (self.chat.updated or 0):
            self.chat.updated = record.time

    def move(self, folder: str | None, *, since_prompt: bool = False) -> None:
        """The agent works in this folder from here on. Some formats say so only in the answer to a prompt."""
        if folder:
            self._folder = self._record.cwd = folder
            if since_prompt and self._turn and self._turn.role != "assistant":
                self._turn.cwd = folder

    def scoped(self, native_id: str) -> str:
        """An id that no other conversation has: a UUID, which forks share, or any other with the session's."""
        return native_id if UUID.fullmatch(native_id) else f"{self.chat.session_id}:{self.chat.started}:{native_id}"

    def prompt(self, text: str) -> None:
        self._add_turn(strip_injected(text), "system" if self.subagent else "user", self._tags)

    def answer(self, text: str) -> None:
        self._add_turn(strip_own(text), "assistant", (self._model, *self._tags) if self._model else self._tags)

    def command(
        self,
        key: object,
        command: str,
        exit_code: int | None = None,
        failure: str = "",
        *,
        cwd: str | None = None,
        finished: bool = True,
    ) -> None:
        """`key` tells the commands of one record apart. `failure` is the whole output of one that failed."""
        if command := command.strip():
            self._position += 1
            cwd = folder_within(self._folder or self.chat.cwd, cwd) if cwd else self._folder
            message = replace(self._record, command=command, exit_code=exit_code, cwd=cwd, finished=finished)
            message.native_id += f":{key}"
            message.output = failure and plain_output(command, failure)
            message.position, message.tags = self._position, self._tags
            self.chat.messages.append(message)

    def edited(self, files: Iterable[str]) -> None:
        """Add files to the last turn, as a new revision of it."""
        turn = self._turn
        if turn and (new := [file for file in dict.fromkeys(files) if file not in turn.files]):
            turn.files = [*turn.files, *new]
            turn.updated += len(new)

    def report(self, item: Problem | Unknown) -> None:
        self._reports.append(item)

    def unknown(self, kind: object) -> None:
        self.report(Unknown(str(kind)))

    def withdraw(self, undone: Chat) -> None:
        """Mark the messages of `undone` that this conversation no longer has."""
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

    @property
    def _tags(self) -> tuple[str, ...]:
        return (SUBAGENT,) if self.subagent else ()

    def _add_turn(self, text: str, role: str, tags: tuple[str, ...]) -> None:
        if text:
            self._turn = replace(self._record, text=text, role=role, tags=tags, position=self._position)
            self.chat.messages.append(self._turn)


def decode(data: bytes) -> str:
    """Text with LF line ends. It came from a terminal, so a stray byte costs only itself. Raises `Unreadable`."""
    if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        raise Unreadable("not UTF-8 text: save it as UTF-8")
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
