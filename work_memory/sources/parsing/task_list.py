"""An agent's list of tasks, as it stands after each change."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from work_memory.model import Json
from work_memory.sources.base import Message
from work_memory.sources.parsing.files import string

_BOXES = {"completed": "[x]", "in_progress": "[~]", "cancelled": "[-]"}
_STATUSES = {"x": "completed", "X": "completed", " ": "pending"}
_CHECKBOX = re.compile(r"^[ \t]*(?:[-*]|\d+\.) \[(.)\] +(\S.*)", re.MULTILINE)
_ENDED = ("completed", "cancelled", "deleted")


class Task(NamedTuple):
    """In a change, a field that is None stays as it was."""

    text: str | None
    status: str | None
    """`pending`, `in_progress`, `completed`, `cancelled` or `deleted`."""


def listed_tasks(entries: Iterable[Json], text_key: str) -> dict[str, Task]:
    """The tasks of a tool that sends the whole list each time."""
    tasks = (Task(string(entry.get(text_key)), status_of(entry)) for entry in entries)
    return {task.text: task for task in tasks if task.text}


def status_of(entry: Json) -> str | None:
    return status.replace("-", "_") if (status := string(entry.get("status"))) else None


def checklist(markdown: str) -> dict[str, Task]:
    """The tasks of a list with check boxes."""
    return {text: Task(text, _STATUSES.get(mark, "in_progress")) for mark, text in _CHECKBOX.findall(markdown)}


class TaskList:
    def __init__(self, message: Message) -> None:
        self.message = message
        self._tasks: dict[str, Task] = {}

    def is_followed_by(self, tasks: Mapping[str, Task], *, is_whole: bool) -> bool:
        """Whether these begin another list: they share no task with this one, which is finished or replaced."""
        is_over = is_whole or all(task.status in _ENDED for task in self._tasks.values())
        return is_over and self._tasks.keys().isdisjoint(tasks)

    def change(self, tasks: Mapping[str, Task], *, is_whole: bool) -> Message:
        """Apply a change, and return the message with the list in Markdown."""
        if is_whole:
            self._tasks = {}
        for name, task in tasks.items():
            old = self._tasks.get(name, task)
            if text := task.text or old.text:
                self._tasks[name] = Task(text, task.status or old.status)
        shown = (task for task in self._tasks.values() if task.status != "deleted")
        lines = (f"- {_BOXES.get(task.status or '', '[ ]')} {task.text}" for task in shown)
        self.message.text = "\n".join(lines) or "No tasks are left."
        return self.message
