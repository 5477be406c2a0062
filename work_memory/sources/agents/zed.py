"""The threads of Zed's own agent: one compressed document each, whose messages have no times."""

import ntpath
import re
import sqlite3
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from work_memory import tags
from work_memory.model import Json, derive_id
from work_memory.sources.base import Bookmark, Chat, Edit, Item, Message, Result
from work_memory.sources.parsing.databases import named_rows, read_changed, unpacked
from work_memory.sources.parsing.edits import edits_in
from work_memory.sources.parsing.files import (
    MALFORMED,
    dig,
    folder_within,
    json_object,
    malformed,
    parse_json,
    string,
    to_ms,
)
from work_memory.sources.parsing.task_list import listed_tasks
from work_memory.sources.parsing.whole_chat import Conversation, numbered

_EDITORS = ("edit_file", "streaming_edit_file", "write_file", "create_file")
_REFUSALS = ("Permission to run tool denied", "Command blocked by", "Blocked by ")
_FAILED = re.compile(r'Command ".*?" failed with exit code (-?\d{1,10})\.', re.DOTALL)
_FENCED = re.compile(r"^```\n(.*)\n```\s*\Z", re.DOTALL | re.MULTILINE)


def read(path: Path, bookmark: Bookmark) -> Iterator[Item]:
    return read_changed(path, bookmark, _stamps, _read_thread)


def _stamps(database: sqlite3.Connection) -> dict[str, object]:
    return {key: stamp for key, *stamp in database.execute("SELECT id, updated_at, summary, length(data) FROM threads")}


def _read_thread(database: sqlite3.Connection, thread_id: str) -> Iterator[Item]:
    for row in named_rows(database, "SELECT * FROM threads WHERE id = ?", thread_id):
        try:
            thread = parse_json(unpacked(row["data"]) if row["data_type"] == "zstd" else row["data"])
            snapshot, messages = thread.get("initial_project_snapshot"), [*thread["messages"]]
            folders = (row.get("folder_paths") or "").splitlines()
            folders = folders or [each["worktree_path"] for each in dig(snapshot, "worktree_snapshots") or ()]
        except MALFORMED as error:
            yield malformed(f"thread {thread_id}", error)
            return
        chat = Chat(thread_id, [], next(iter(folders), None), title=string(row["summary"]), whole=True)
        chat.other_folders = folders[1:]
        chat.parent, chat.updated = string(row.get("parent_id")), to_ms(row["updated_at"])
        chat.started = to_ms(row.get("created_at")) or to_ms(dig(snapshot, "timestamp")) or chat.updated
        conversation = Conversation(chat, subagent=bool(chat.parent))
        take = partial(_take, folders, string(dig(thread, "model", "model")))
        conversation.take_each(numbered(f"thread {thread_id}, message", messages), take)
        yield from conversation.items()


def _take(folders: list[str], model: str | None, conversation: Conversation, message: Any) -> None:
    if message == "Resume" or dig(message, "is_hidden") or dig(message, "role") == "system":
        return
    ((kind, body),) = _as_current(message if isinstance(message, dict) else {message: {}}).items()
    content = body.get("content") or ()
    text = ("" if kind == "User" else "\n\n").join(filter(None, map(_text, content)))
    calls = [part["ToolUse"] for part in content if "ToolUse" in part]
    # Zed gives new ids when it upgrades a thread, and an edited prompt takes the place of the old one.
    name = [call["id"] for call in calls[:1]] or text or body.get("Summary")
    conversation.enter(Message(derive_id(conversation.chat.session_id, conversation.count, name), ""), model)
    if kind == "User":
        conversation.prompt(text)
    elif kind == "Agent":
        conversation.answer(text)
        for number, call in enumerate(calls):
            _take_call(conversation, folders, number, call, dig(body, "tool_results", call["id"]))
    elif kind == "Compaction":
        conversation.summary(body.get("Summary") or "", tags.COMPACTION)
    else:
        conversation.unknown(kind)


def _as_current(message: Json) -> Json:
    """Threads before version 0.3.0 have `role` and `segments`."""
    if "role" not in message:
        return message
    content = [{"Text": each["text"]} for each in message.get("segments", ()) if each["type"] == "text"]
    content += [{"ToolUse": call} for call in message.get("tool_uses", ())]
    results = {result["tool_use_id"]: result for result in message.get("tool_results", ())}
    return {"User" if message["role"] == "user" else "Agent": {"content": content, "tool_results": results}}


def _text(part: Any) -> str:
    """A mention counts by its name, without the content that came with it."""
    if isinstance(uri := dig(part, "Mention", "uri"), dict):
        target = next(iter(uri.values()))
        return f"@{dig(target, 'abs_path') or dig(target, 'url') or dig(target, 'name') or ''}"
    return string(part) or string(dig(part, "Text")) or ""


def _in_project(folders: list[str], path: str | None) -> str | None:
    """Tools begin a relative path with the name of one of the project's folders."""
    root, _, rest = (path or "").replace("\\", "/").partition("/")
    named = next((folder for folder in folders if root and ntpath.basename(folder) == root), None)
    return folder_within(named, rest) if named else folder_within(next(iter(folders), None), path)


def _take_call(conversation: Conversation, folders: list[str], number: int, call: Json, result: Any) -> None:
    name, arguments = call["name"], json_object(call.get("raw_input")) or json_object(call.get("input"))
    content, is_error = dig(result, "content"), dig(result, "is_error")
    text = "\n".join(map(_text, content if isinstance(content, list) else [content]))
    if is_error and text.startswith(_REFUSALS):
        return
    if name == "terminal":
        command, cwd = string(arguments.get("command")) or "", _in_project(folders, string(arguments.get("cd")))
        conversation.command(number, command, result and _result(text), cwd=cwd, finished=bool(result))
    elif not result or is_error:
        return
    elif name in _EDITORS:
        edits, output = edits_in(arguments), result.get("output")
        if edits and isinstance(after := dig(output, "new_text"), str):  # The call may only describe the edit.
            edits = [Edit(edits[0].path, output.get("old_text") or "", after)]
        conversation.edited(edit._replace(path=_in_project(folders, edit.path) or "") for edit in edits)
    elif name == "update_plan":
        conversation.tasks(listed_tasks(arguments.get("plan") or (), "step"), is_whole=True)
    else:
        conversation.other_tool(name, arguments)


def _result(text: str) -> Result:
    """Only a success is given as its bare output."""
    output = fenced[1] if (fenced := _FENCED.search(text)) else ""
    is_partial = "Command output too long" in text[:2000]
    if failed := _FAILED.match(text):
        return Result(int(failed[1]), output or text[failed.end() :], is_partial=is_partial)
    if text.startswith(("```", "Command executed successfully", "Command output too long")):
        return Result(0, output, is_partial=is_partial)
    return Result(None, output or None, is_cut_short=True)
