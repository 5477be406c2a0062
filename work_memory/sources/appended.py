"""What JSONL logs that only grow have in common: batches, bookmarks, and calls that await their result."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from work_memory.model import Json
from work_memory.sources.base import Bookmark, Chat, Item, Message, Problem, Unknown
from work_memory.sources.noise import plain_output
from work_memory.sources.reading import MALFORMED, JsonLines, folder_within, malformed, parse_json

_BATCH_MESSAGES = 500
_BATCH_BYTES = 2 * 2**20
_MAX_REMEMBERED = 100
_COUNTER = {"user": 0, "system": 0, "assistant": 1, None: 2}

Mark = tuple[int, ...]
"""A line's byte offset, then how many prompts, answers and commands came before it."""


def remember(entries: dict[str, Any], key: str, value: object) -> None:
    """Add an entry to part of a bookmark's state, which stays small by forgetting the oldest."""
    entries[key] = value
    if len(entries) > _MAX_REMEMBERED:
        del entries[next(iter(entries))]


class AppendedLog(ABC):
    """One read of one log. A format implements `take`, and calls the other methods from it.

    A bookmark may hold no text. So it holds the marks of the lines that later ones can depend on: the header,
    the title, the last turn with its edits, and calls without a result. Resuming takes those lines again, silently.
    """

    def __init__(self, path: Path, bookmark: Bookmark) -> None:
        self.path = path
        self.chat = Chat(path.stem, [])
        """The session's details. Its messages are filled in batch by batch."""
        self.mark: Mark = (0, 0, 0, 0)
        self.counts = [0, 0, 0]
        self.time: int | None = None
        """Of the line being taken."""
        self.folder: str | None = None
        """Where the agent is working at the line being taken, if the log has said so."""
        self.replaying = False
        self.state: Json = {}
        """For the format's own ids and numbers. It is empty while lines are taken again, and restored after."""
        self._bookmark = bookmark
        self._held: dict[str, Mark] = {}
        self._turn: Message | None = None
        self._turn_marks: list[Mark] = []
        self._calls: dict[str, tuple[list[Mark], Message]] = {}
        self._batch: dict[str, Message] = {}
        self._ready: list[Item] = []
        self._retitled = False

    @abstractmethod
    def take(self, record: Json) -> None:
        """Handle one line. It may raise any of `MALFORMED`."""

    def read(self, stream: IO[bytes] | None = None) -> Iterator[Item]:
        """Everything after the bookmark. A `stream` stands in for the file, and is closed at the end."""
        with stream or self.path.open("rb") as opened:
            if self._bookmark.offset:
                self._resume(opened, self._bookmark.state)
            lines = JsonLines(opened, self._bookmark.offset, self._bookmark.state.get("newlines", 0))
            due = lines.end + _BATCH_BYTES
            for record in lines:
                if isinstance(record, Problem):
                    yield record
                    continue
                self.mark = (lines.start, *self.counts)
                try:
                    self.take(record)
                except MALFORMED as error:
                    yield malformed(lines.place, error)
                if lines.end >= due or len(self._batch) >= _BATCH_MESSAGES:
                    yield from self._flush(lines)
                    due = lines.end + _BATCH_BYTES
            yield from self._flush(lines)

    def begin(self, chat: Chat) -> None:
        """This line opens a session."""
        if self.has_begun:
            self._close_batch()
            self._turn, self._turn_marks, self._calls, self._held = None, [], {}, {}
        else:
            chat.title = chat.title or self.chat.title
        self.chat, self.folder = chat, chat.cwd
        self.hold("header")

    @property
    def has_begun(self) -> bool:
        return "header" in self._held

    def hold(self, name: str) -> None:
        """Take this line again on resuming, until another is held under the same name."""
        self._held[name] = self.mark

    def move(self, folder: str | None) -> None:
        """The agent works in this folder from this line on."""
        if folder and folder != self.folder:
            self.folder = folder
            self.hold("folder")

    def retitle(self, title: str) -> None:
        self._retitled |= title != self.chat.title
        self.chat.title = title
        self.hold("title")

    def add(self, message: Message, call_id: str | None = None) -> None:
        """Add a turn or a command. A command with a `call_id` is unfinished until `finish`."""
        counts = self.counts
        message.position = counts[0] + counts[1] + counts[2]
        message.time = self.time
        message.cwd = folder_within(self.folder, message.cwd)
        counts[_COUNTER[message.role]] += 1
        self._batch[message.native_id] = message
        marks = [self.mark, *self._held.values()]
        if message.role:
            self._turn, self._turn_marks = message, marks
        elif call_id:
            message.finished = False
            remember(self._calls, call_id, (marks, message))

    def pass_over(self, role: str | None) -> None:
        """Count a message that belongs to another session."""
        self.counts[_COUNTER[role]] += 1

    def awaits(self, call_id: str) -> bool:
        return call_id in self._calls

    def finish(self, call_id: str, exit_code: int | None, failure: str = "") -> None:
        """Give a command its result. `failure` is its whole output if it failed."""
        if call_id in self._calls:
            _, call = self._calls.pop(call_id)
            done = replace(call, exit_code=exit_code, finished=True)
            done.output = failure and plain_output(call.command or "", failure)
            done.moved_to = self.folder if self.folder != call.cwd else None
            self._batch[call.native_id] = done

    def refuse(self, call_id: str) -> None:
        """The command was never run."""
        if call_id in self._calls:
            self._withdraw(self._calls.pop(call_id)[1].native_id)

    def edited(self, files: Iterable[str]) -> None:
        """Add files to the last turn, as a new revision of it."""
        turn = self._turn
        if turn and (new := [file for file in dict.fromkeys(files) if file not in turn.files]):
            self._turn = replace(turn, files=[*turn.files, *new], updated=turn.updated + 1)
            self._batch[turn.native_id] = self._turn
            self._turn_marks.append(self.mark)

    def undo(self, native_ids: Iterable[str]) -> None:
        """The user went back to before these messages, which are the latest."""
        self._turn, self._turn_marks, self._calls = None, [], {}
        for native_id in native_ids:
            self._withdraw(native_id)

    def unknown(self, kind: object) -> None:
        self._ready.append(Unknown(str(kind)))

    def _withdraw(self, native_id: str) -> None:
        self._batch[native_id] = Message(native_id, "", withdrawn=True)

    def _close_batch(self) -> None:
        if self._batch or self._retitled:
            self._ready.append(replace(self.chat, messages=list(self._batch.values()), updated=self.time))
            self._batch, self._retitled = {}, False

    def _flush(self, lines: JsonLines) -> Iterator[Item]:
        self._close_batch()
        yield from self._ready
        self._ready = []
        marks = {*self._held.values(), *self._turn_marks, *(mark for own, _ in self._calls.values() for mark in own)}
        state = {
            "newlines": lines.newlines,
            "counts": list(self.counts),
            "marks": sorted(marks),
            "calls": list(self._calls),
            "has_turn": self._turn is not None,
            "own": {name: part.copy() for name, part in self.state.items()},
        }
        yield Bookmark(lines.end, state)

    def _resume(self, stream: IO[bytes], state: Json) -> None:
        self.replaying = True
        for mark in state["marks"]:
            self.mark, self.counts = tuple(mark), list(mark[1:])
            stream.seek(mark[0])
            try:
                self.take(parse_json(stream.readline()))
            except MALFORMED:
                continue  # reported when it was first read
        self.replaying = False
        self.counts = list(state["counts"])
        self.state = {name: part.copy() for name, part in state["own"].items()}
        self._calls = {call_id: self._calls[call_id] for call_id in state["calls"] if call_id in self._calls}
        if not state["has_turn"]:
            self._turn, self._turn_marks = None, []
        self._batch, self._ready, self._retitled = {}, [], False
