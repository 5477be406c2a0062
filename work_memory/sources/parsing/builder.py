"""The one way in which a reader states what a chat holds, whether its file grows or is rewritten.

A reader calls `enter` for each record, and then says what the record holds. It judges nothing and cuts nothing.

Prompts, answers and commands are what the first readers kept. Everything else is an extra, which names the older
events beside it: a tombstone written before the extra was ever read cannot name the extra itself.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from work_memory import tags
from work_memory.sources.base import Chat, Edit, Message, Result
from work_memory.sources.parsing.cleaning import strip_injected, strip_own, typed_text
from work_memory.sources.parsing.files import dig, folder_within
from work_memory.sources.parsing.task_list import Task, TaskList

Mark = tuple[int, ...]
"""Where a record is in a growing log, so that a resumed read can take it again."""

_MAX_REMEMBERED = 100
_NOBODY_THERE = "The user is not available to respond"  # as Copilot's autopilot answers questions
_FILE_ACTIONS = ("view", "create", "str_replace", "insert", "delete", "rename")


def remember(entries: dict[str, Any], key: str, value: object) -> None:
    """Add an entry to a table that stays small by forgetting the oldest."""
    entries[key] = value
    if len(entries) > _MAX_REMEMBERED:
        del entries[next(iter(entries))]


class ToolUse(NamedTuple):
    """What a reader gives to `expect` where a call counts only by its result."""

    name: str
    arguments: Any


@dataclass(slots=True)
class PendingCall:
    """A tool call that awaits its result."""

    subject: Any
    """The `Message` of a command or a plan, or whatever the reader gave to `expect`."""
    marks: list[Mark]
    printed: list[str] = field(default_factory=list)


class ChatBuilder(ABC):
    def __init__(self, chat: Chat) -> None:
        self.chat = chat
        self.subagent = False
        """Whether the current record is a subagent's, whose prompts are not the user's."""
        self.folder: str | None = None
        """Where the agent is working, if the history has said so."""
        self._record = Message("", "")
        self._model: str | None = None
        self._calls: dict[str, PendingCall] = {}
        self._turn: Message | None = None
        self._turn_marks: list[Mark] = []
        self._latest: str | None = None
        self._withdrawn: str | None = None
        self._open_extras: list[Message] = []
        self._tasks: TaskList | None = None
        self._task_marks: list[Mark] = []

    @abstractmethod
    def place(self, message: Message) -> bool:
        """Give a new message its position and keep it. False if it belongs to another session."""

    @abstractmethod
    def unknown(self, kind: object) -> None:
        """Count a record of an unknown kind, or an unknown tool call that hides commands."""

    def enter(self, record: Message, model: str | None = None) -> None:
        """Begin a record. Its messages take their id, times, branch, tags and state from `record`."""
        self._record, self._model = record, model

    def move(self, folder: str | None) -> None:
        """The agent works in this folder from here on."""
        self.folder = folder or self.folder

    def prompt(self, text: str, *labels: str, is_extra: bool = False) -> None:
        """What was sent as the user's. If none of it was typed, what an older reader stored of it is withdrawn."""
        if sent := strip_injected(text):
            typed = typed_text(text) if "<" in text else sent
            message = self._new(None, typed or sent, "system" if self.subagent else "user", *labels)
            message.withdrawn = not typed
            if typed != sent:
                message.earlier_text = sent
            (self._add_extra if is_extra else self._add)(message)

    def was_stored_as(self, sent: str) -> None:
        """The first readers took all of this for the turn that was just stated."""
        if self._turn and self._turn.native_id == self._record.native_id:
            self._turn.earlier_text = strip_injected(sent)

    def injected(self) -> None:
        """The record is no message, although an older reader took it for one."""
        self._add(Message(self._record.native_id, "", "user", withdrawn=True))

    def slash_command(self, typed: str, *, is_extra: bool = False) -> None:
        message = self._new("slash" if is_extra else None, typed, "system", tags.SLASH_COMMAND)
        (self._add_extra if is_extra else self._add)(message)

    def answer(self, text: str, *labels: str) -> None:
        if text := strip_own(text):
            self._add(self._new(None, text, "assistant", *labels))

    def final_answer(self, key: object, text: str) -> None:
        """The summary with which the agent ended its task, where it gave that to a tool."""
        if text := strip_own(text):
            self._add_extra(self._new(f"final:{key}", text, "assistant"))

    def reply(self, key: object, text: str, question: str = "") -> None:
        """The user's answer to a question that the agent asked through a tool."""
        if (text := typed_text(text)) and not text.startswith(_NOBODY_THERE):
            quoted = "".join(f"> {line}\n" for line in strip_own(question).splitlines())
            self._add_extra(self._new(f"reply:{key}", f"{quoted}\n{text}".lstrip(), "user", tags.REPLY))

    def rejection(self, key: object, reason: str) -> None:
        """What the user said in refusing a tool call or a plan."""
        if reason := typed_text(reason):
            self._add_extra(self._new(f"rejection:{key}", reason, "user", tags.REJECTION))

    def attachment(self, key: object, text: str) -> None:
        """Text that the user pasted or attached, where the history keeps it apart from the prompt."""
        if text := strip_own(text):
            self._add_extra(self._new(f"attachment:{key}", text, "user", tags.ATTACHMENT))

    def summary(self, text: str, kind: str) -> None:
        """A retelling of the chat so far. `kind` is `tags.COMPACTION` or `tags.AWAY`."""
        if text := strip_own(text):
            self._add_extra(self._new("summary", text, "assistant", tags.SUMMARY, kind))

    def plan(self, call_id: str, text: str, key: object = None) -> None:
        """A plan that awaits `decide`. Without a `key`, it is the record's own answer."""
        if text := strip_own(text):
            message = self._new(None if key is None else f"plan:{key}", text, "assistant", tags.PLAN)
            if self._add(message) if key is None else self._add_extra(message):
                self.expect(call_id, message)

    def decide(self, call_id: str, *, approved: bool | None, text: str | None = None) -> None:
        """The user's verdict on a plan, if the record shows one. `text` is the plan as they edited it."""
        if isinstance(plan := self.resolve(call_id), Message) and approved is not None:
            plan.tags = (*plan.tags, tags.APPROVED if approved else tags.REJECTED)
            plan.text = strip_own(text or "") or plan.text
            if plan is self._turn:
                self._turn_marks += self._marks()
            self._revise(plan)

    def tasks(self, tasks: Mapping[str, Task], *, is_whole: bool = False) -> None:
        """The agent's task list by id, or changes to it. One message holds the last state of each list."""
        if self._tasks is None or self._tasks.is_followed_by(tasks, is_whole=is_whole):
            message = self._new("tasks", "", "assistant", tags.TASK_LIST)
            if not any(task.text for task in tasks.values()) or not self._add_extra(message):
                return
            self._tasks, self._task_marks = TaskList(message), []
        elif not any(extra is self._tasks.message for extra in self._open_extras):
            self._name_neighbours(self._tasks.message)
        message = self._tasks.change(tasks, is_whole=is_whole)
        message.time, message.cwd = self._record.time, self.folder
        self._task_marks += self._marks()
        self._revise(message)

    def command(
        self,
        key: object,
        command: str,
        result: Result | None = None,
        *,
        call_id: str | None = None,
        cwd: str | None = None,
        finished: bool = True,
        is_extra: bool = False,
    ) -> None:
        """`key` tells the commands of one record apart. With a `call_id`, the result comes later through `finish`."""
        if not command.strip():
            return
        message = self._new(key, "", None)
        message.command, message.result, message.finished = command.strip(), result, finished and not call_id
        if cwd:
            message.cwd = folder_within(self.folder or self.chat.cwd, cwd)
        if (self._add_extra(message) if is_extra else self._add(message)) and call_id:
            self.expect(call_id, message)

    def printed(self, call_id: str, output: str = "") -> None:
        """A command is still running, and this record adds to its output or is needed to find the rest."""
        if call := self._calls.get(call_id):
            call.printed.append(output)
            call.marks += self._marks()

    def finish(
        self, call_id: str, result: Result, *, goes_on_as: str | None = None, repeats_printed: bool = False
    ) -> None:
        """A command's result. One that goes on in the background gets its real result under another id."""
        call = self._calls.get(call_id)
        if call and isinstance(message := self.resolve(call_id), Message):
            if call.printed and result.output is not None and not repeats_printed:
                result = replace(result, output="".join([*call.printed, result.output]))
            message.result, message.finished = result, True
            message.moved_to = self.folder if self.folder != message.cwd else None
            self._revise(message)
            if goes_on_as:
                self.expect(goes_on_as, message)

    def refuse(self, call_id: str) -> None:
        """The call was never carried out."""
        if isinstance(message := self.resolve(call_id), Message):
            message.withdrawn = True
            self._revise(message)

    def edited(self, edits: Iterable[Edit]) -> None:
        """Edits that went through. They belong to the last prompt or answer, as a new revision of it."""
        made = [Edit(folder_within(self.folder, path) or path, before, after) for path, before, after in edits if path]
        if self._turn and made:
            self._turn.edits = [*self._turn.edits, *made]
            self._turn_marks += self._marks()
            self._revise(self._turn)

    def other_tool(self, name: object, arguments: Any) -> None:
        """A call of a tool that the reader does not know. It is counted if it seems to run a command."""
        command = dig(arguments, "command") or dig(arguments, "cmd") or dig(arguments, "commands")
        if command and command not in _FILE_ACTIONS:
            self.unknown(f"tool {name}")

    def expect(self, call_id: str, subject: object) -> None:
        """Keep something about a call, such as its edits or questions, until `resolve` is asked for it."""
        remember(self._calls, call_id, PendingCall(subject, self._marks()))

    def expected(self, call_id: str) -> Any:
        """What is kept about a call, or None."""
        return call.subject if (call := self._calls.get(call_id)) else None

    def resolve(self, call_id: str) -> Any:
        """Like `expected`, for the record that ends the call."""
        return call.subject if (call := self._calls.pop(call_id, None)) else None

    def _marks(self) -> list[Mark]:
        """The records that have to be taken again to repeat what is being stated."""
        return []

    def _revise(self, message: Message) -> None:
        message.updated += 1

    def _new(self, key: object, text: str, role: str | None, *labels: str) -> Message:
        record = self._record
        if role == "assistant" and self._model:
            labels = (self._model, *labels)
        if record.tags:
            labels = (*record.tags, *labels)
        return Message(
            record.native_id if key is None else f"{record.native_id}:{key}",
            text,
            role,
            record.time,
            cwd=self.folder,
            branch=record.branch,
            tags=(*labels, tags.SUBAGENT) if self.subagent else labels,
            finished=record.finished,
            updated=record.updated,
            ref=record.ref,
        )

    def _add(self, message: Message) -> bool:
        if not self.place(message):
            return False
        for extra in self._open_extras:
            extra.beside = (*(extra.beside or ()), message.native_id)
        if message.withdrawn:  # An older reader stored it, so it may have been forgotten.
            self._withdrawn = message.native_id
        else:
            self._latest, self._withdrawn, self._open_extras = message.native_id, None, []
            if message.role:
                self._turn, self._turn_marks = message, self._marks()
        return True

    def _add_extra(self, message: Message) -> bool:
        message.beside = ()
        if not self.place(message):
            return False
        self._name_neighbours(message)
        return True

    def _name_neighbours(self, extra: Message) -> None:
        """The last turn is named too, since the last command may have been refused and so never stored."""
        before = (
            *(extra.beside or ())[:2],
            self._turn.native_id if self._turn else None,
            self._latest,
            self._withdrawn,
        )
        extra.beside = tuple(dict.fromkeys(filter(None, before)))
        self._open_extras.append(extra)
