"""What JSONL logs that only grow have in common: batches, bookmarks, and calls that await their result."""

import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from work_memory.model import Json
from work_memory.sources.base import Bookmark, Chat, Item, Message, Problem, Unknown
from work_memory.sources.parsing.builder import ChatBuilder, Mark
from work_memory.sources.parsing.files import MALFORMED, JsonLines, malformed, open_utf8
from work_memory.sources.parsing.task_list import Task

_BATCH_MESSAGES = 500
_BATCH_BYTES = 2 * 2**20
_COUNTER = {"user": 0, "system": 0, "assistant": 1, None: 2}
_EXTRAS = 3


class GrowingLog(ChatBuilder):
    """One read of one log. A format implements `take`, and states from there what each line holds.

    A bookmark may hold no text. So it holds the marks of the lines that later ones can depend on: the header, the
    title, the last turn with its edits, the task list, and calls without a result. Resuming takes those lines again,
    silently. A mark is a line's byte offset, then how many prompts, answers, commands and extras came before it.
    """

    skip: re.Pattern[bytes] | None = None
    """How lines begin that hold nothing to keep, and are not worth parsing."""
    may_share: re.Pattern[bytes] | None = None
    """How records begin that are read even if two share a line. No id may count them: older readers skipped them."""

    def __init__(self, path: Path, bookmark: Bookmark) -> None:
        super().__init__(Chat(path.stem, []))
        self.path = path
        self.mark: Mark = (0, 0, 0, 0, 0)
        self.counts = [0, 0, 0, 0]
        self.time: int | None = None
        """Of the line being taken."""
        self.replaying = False
        self.state: Json = {}
        """For the format's own ids and numbers. It is empty while lines are taken again, and restored after."""
        self._bookmark = bookmark
        self._held: dict[str, Mark] = {}
        self._resolved: list[Mark] = []
        self._batch: dict[str, Message] = {}
        self._ready: list[Item] = []
        self._retitled = False

    @abstractmethod
    def take(self, record: Json) -> None:
        """Handle one line. It may raise any of `MALFORMED`."""

    def read(self, stream: IO[bytes] | None = None) -> Iterator[Item]:
        """Everything after the bookmark. A `stream` stands in for the file, and is closed at the end."""
        with stream or open_utf8(self.path) as opened:
            if self._bookmark.offset:
                self._resume(opened, self._bookmark.state)
            newlines = self._bookmark.state.get("newlines", 0)
            lines = JsonLines(opened, self._bookmark.offset, newlines, self.skip, self.may_share)
            due = lines.end + _BATCH_BYTES
            for record in lines:
                if isinstance(record, Problem):
                    yield record
                    continue
                self.mark, self._resolved = (lines.start, *self.counts), []
                try:
                    self.take(record)
                except MALFORMED as error:
                    yield malformed(lines.place, error)
                # An extra has yet to name the message after it, so it waits for that one.
                if (lines.end >= due or len(self._batch) >= _BATCH_MESSAGES) and not self._open_extras:
                    yield from self._flush(lines)
                    due = lines.end + _BATCH_BYTES
            yield from self._flush(lines)

    def begin(self, chat: Chat) -> None:
        """This line opens a session."""
        if self.has_begun:
            self._close_batch()
            self._start_afresh()
            self._held = {}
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
        if folder and folder != self.folder:
            self.folder = folder
            self.hold("folder")

    def retitle(self, title: str) -> None:
        self._retitled |= title != self.chat.title
        self.chat.title = title
        self.hold("title")

    def counter_of(self, message: Message) -> int:
        """The index in `counts` that a message adds to."""
        return _COUNTER[message.role] if message.beside is None else _EXTRAS

    def place(self, message: Message) -> bool:
        counts = self.counts
        message.position = counts[0] + counts[1] + counts[2]  # Extras do not move what an older reader stored.
        counts[_COUNTER[message.role] if message.beside is None else _EXTRAS] += 1
        self._batch[message.native_id] = message
        return True

    def tasks(self, tasks: Mapping[str, Task], *, is_whole: bool = False) -> None:
        # A line that is taken again for another reason must not bring back an earlier list.
        if not self.replaying or self.mark[0] >= self._bookmark.state["tasks_from"]:
            super().tasks(tasks, is_whole=is_whole)

    def resolve(self, call_id: str) -> Any:
        if call := self._calls.get(call_id):
            self._resolved += call.marks
        return super().resolve(call_id)

    def undo(self, native_ids: Iterable[str]) -> None:
        """The user went back to before these messages, which are the latest."""
        self._start_afresh()
        for native_id in native_ids:
            self._batch[native_id] = Message(native_id, "", withdrawn=True)

    def unknown(self, kind: object) -> None:
        self._ready.append(Unknown(str(kind)))

    def _marks(self) -> list[Mark]:
        return [self.mark, *self._held.values(), *self._resolved]

    def _revise(self, message: Message) -> None:
        super()._revise(message)
        self._batch[message.native_id] = message

    def _start_afresh(self) -> None:
        self._turn, self._turn_marks, self._calls = None, [], {}
        self._tasks, self._task_marks, self._open_extras = None, [], []

    def _close_batch(self) -> None:
        if self._batch or self._retitled:
            self._ready.append(replace(self.chat, messages=list(self._batch.values()), updated=self.time))
            self._batch, self._retitled = {}, False

    def _flush(self, lines: JsonLines) -> Iterator[Item]:
        self._close_batch()
        yield from self._ready
        self._ready = []
        marks = {*self._held.values(), *self._turn_marks, *self._task_marks}
        state = {
            "newlines": lines.newlines,
            "counts": list(self.counts),
            "marks": sorted(marks.union(*(call.marks for call in self._calls.values()))),
            "calls": list(self._calls),
            "tasks_from": self._task_marks[0][0] if self._task_marks else lines.end,
            "has_turn": self._turn is not None,
            "latest": self._latest,
            "own": {name: part.copy() for name, part in self.state.items()},
        }
        yield Bookmark(lines.end, state)

    def _resume(self, stream: IO[bytes], state: Json) -> None:
        self.replaying = True
        for mark in state["marks"]:
            self.mark, self.counts, self._resolved = tuple(mark), list(mark[1:]), []
            stream.seek(mark[0])
            try:
                if isinstance(record := next(iter(JsonLines(stream, may_share=self.may_share)), None), dict):
                    self.take(record)
            except MALFORMED:
                continue  # reported when it was first read
        self.replaying = False
        self.counts, self._latest = list(state["counts"]), state["latest"]
        self.state = {name: part.copy() for name, part in state["own"].items()}
        self._calls = {call_id: self._calls[call_id] for call_id in state["calls"] if call_id in self._calls}
        if not state["has_turn"]:
            self._turn, self._turn_marks = None, []
        self._batch, self._ready, self._retitled, self._open_extras = {}, [], False, []
