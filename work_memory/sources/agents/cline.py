"""The tasks of the Cline and Roo Code extensions, from the messages that their panel showed."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from work_memory import tags
from work_memory.model import derive_id
from work_memory.sources.agents import cline_sdk
from work_memory.sources.agents.cline_tools import aftermath, take_command, take_tool
from work_memory.sources.base import Bookmark, Chat, Item, Machine, Message, Problem, Source
from work_memory.sources.editor_folders import EXTENSION_HOSTS, user_folders
from work_memory.sources.parsing.files import dig, load_json, load_side_file, parse_json, string, to_ms
from work_memory.sources.parsing.task_list import checklist
from work_memory.sources.parsing.whole_chat import Conversation, numbered

_CLINE = ("saoudrizwan.claude-dev",)
_ROO = ("rooveterinaryinc.roo-cline", "rooveterinaryinc.roo-code-nightly", "zoocodeorganization.zoo-code")
_ANSWERS = ("text", "completion_result", "plan_completion_result")
_QUESTIONS = ("followup", "plan_mode_respond", "act_mode_respond")
_QUIET = re.compile(
    r"(?:api_req|browser|mcp|checkpoint|resume|hook|condense|shell_integration|subagent|auto_approval|error|use)"
    r"(?:_\w+)?|\w+_error|reasoning|image|info|command_output|command_permission_denied|user_feedback_diff"
    r"|user_edit_todos|new_task|subtask_result|summarize_task|compaction|sliding_window_truncation"
    r"|deleted_api_reqs|mistake_limit_reached|report_bug|load_mcp_documentation|conditional_rules_applied"
    r"|codebase_search_result|too_many_tools_warning|generate_explanation"
)
_FOLDER = re.compile(r"# Current (?:Working|Workspace) Directory \((.{1,1000}?)\) Files")


class _Task:
    """Takes one task's entries in order. They are known by their time, within the task that began alike."""

    def __init__(self, entries: list[Any]) -> None:
        first = entries[0]
        self._entries = entries
        self.opening = derive_id(dig(first, "ts"), dig(first, "text"))
        self._first = first
        self._times: Counter[int] = Counter()

    def take(self, conversation: Conversation, index: int) -> None:
        entry = self._entries[index]
        kind, text, time = entry[entry["type"]], entry.get("text") or "", int(entry["ts"])
        self._times[time] += 1
        record = Message(f"{self.opening}:{time}:{self._times[time]}", "", time=to_ms(time))
        record.finished = not entry.get("partial")
        conversation.enter(record, string(dig(entry, "modelInfo", "modelId")))
        if kind in ("task", "user_feedback") or (entry is self._first and kind == "text"):
            conversation.prompt(text)
        elif kind in _ANSWERS:
            conversation.answer(text.removesuffix("HAS_CHANGES"))
        elif kind in _QUESTIONS:
            asked = parse_json(text) if text.startswith('{"') else {"question": text}
            conversation.answer(asked.get("question") or asked.get("response") or "")
            if not any(later.get("say") == "user_feedback" for later in aftermath(self._entries, index)):
                conversation.reply(0, string(asked.get("selected")) or "", string(asked.get("question")) or "")
        elif kind == "command":
            take_command(conversation, entry, aftermath(self._entries, index))
        elif kind == "tool":
            if record.finished:
                take_tool(conversation, entry, aftermath(self._entries, index))
        elif kind == "task_progress":
            if tasks := checklist(text):
                conversation.tasks(tasks, is_whole=True)
        elif kind in ("condense", "condense_context"):
            conversation.summary(string(dig(entry, "contextCondense", "summary")) or text, tags.COMPACTION)
        elif kind == "api_req_started":
            if found := _FOLDER.search(text):
                folder = found[1].replace("\\\\", "\\")
                conversation.chat.cwd = conversation.chat.cwd or folder
                conversation.move(folder, since_prompt=True)
        elif not _QUIET.fullmatch(kind):
            conversation.unknown(kind)


def _history_item(task: Path) -> Any:
    """What the extension's list of tasks says about this one: Roo keeps it in the task, Cline in one file."""
    if item := load_side_file(task / "history_item.json"):
        return item
    try:
        items = load_json(task.parent.parent / "state/taskHistory.json")
    except OSError:
        return None
    return next((item for item in items if dig(item, "id") == task.name), None) if isinstance(items, list) else None


def read(path: Path, bookmark: Bookmark) -> Iterator[Item]:
    entries = load_json(path)
    if isinstance(entries, dict):
        yield from cline_sdk.read_session(path, entries)
    elif not isinstance(entries, list):
        yield entries if isinstance(entries, Problem) else Problem("", "not a list of messages")
    elif entries:
        folder, task = path.absolute().parent, _Task(entries)
        item = _history_item(folder)
        chat = Chat(folder.name if folder.parent.name == "tasks" else task.opening, [], whole=True)
        chat.started, chat.updated = to_ms(dig(entries[0], "ts")), to_ms(dig(item, "ts"))
        chat.cwd = string(dig(item, "cwdOnTaskInitialization")) or string(dig(item, "workspace"))
        chat.parent = string(dig(item, "parentTaskId"))
        conversation = Conversation(chat, subagent=bool(chat.parent))
        conversation.take_each(numbered("message", range(len(entries))), task.take)
        yield from conversation.items()


def _find_tasks(extensions: tuple[str, ...], machine: Machine) -> Iterator[Path]:
    for folder in user_folders(machine, EXTENSION_HOSTS):
        for extension in extensions:
            yield from (folder / "globalStorage" / extension).glob("tasks/*/ui_messages.json")


def _find_cline(machine: Machine) -> Iterator[Path]:
    yield from _find_tasks(_CLINE, machine)
    moved = [Path(chosen)] if (chosen := machine.env.get("CLINE_DATA_DIR")) else []
    for data in dict.fromkeys([*moved, *(home / "data" for home in machine.tool_folders(".cline", "CLINE_DIR"))]):
        yield from data.glob("tasks/*/ui_messages.json")
        yield from data.glob("sessions/*/*.messages.json")
    if sessions := machine.env.get("CLINE_SESSION_DATA_DIR"):
        yield from Path(sessions).glob("*/*.messages.json")


def _is_task(path: Path, head: bytes) -> bool:
    opens_alike = re.match(rb'\s*\[\s*\{\s*"(ts|type)"', head) and re.search(rb'"type"\s*:\s*"(say|ask)"', head)
    return path.name == "ui_messages.json" or bool(opens_alike)


def _is_roo(path: Path, head: bytes) -> bool:
    in_place = any(part.lower() in _ROO for part in path.absolute().parts)
    return _is_task(path, head) and (in_place or path.with_name("history_item.json").exists())


def _is_cline(path: Path, head: bytes) -> bool:
    return _is_task(path, head) or cline_sdk.recognises(path, head)


ROO = Source("roo", "cline", partial(_find_tasks, _ROO), _is_roo, read, label="Roo", version=2)
CLINE = Source("cline", "cline", _find_cline, _is_cline, read, label="Cline", version=2)
