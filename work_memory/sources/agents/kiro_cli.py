"""The sessions of Kiro's CLI before version 3, as logs or in its database, and the tools of all of Kiro's versions.

The database also holds the user's sign-in. Only its tables of conversations are read.
"""

import re
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from work_memory import tags
from work_memory.model import Json, derive_id
from work_memory.sources.base import Bookmark, Chat, Item, Message, Result
from work_memory.sources.parsing.builder import ToolUse
from work_memory.sources.parsing.content_blocks import block_text
from work_memory.sources.parsing.databases import read_changed, table_names
from work_memory.sources.parsing.edits import edits_in
from work_memory.sources.parsing.files import (
    MALFORMED,
    dig,
    json_object,
    load_side_file,
    malformed,
    parse_json,
    string,
    to_ms,
)
from work_memory.sources.parsing.task_list import Task
from work_memory.sources.parsing.whole_chat import Conversation, numbered

_SHELLS = ("shell", "execute_bash", "execute_cmd", "execute_pwsh", "executeBash", "executePwsh")
_EDITORS = ("write", "fs_write", "fs_append", "str_replace", "fsWrite", "fsAppend", "strReplace")
_REFUSAL = re.compile(
    r"Tool use was cancelled by the user|.{0,80}(?:[Uu]ser (?:denied|rejected)|(?:denied|rejected) by)"
)
_STATUS = re.compile(r"(?:exit (?:status|code): )?(-?\d{1,10})")
_EXIT_CODE = re.compile(r"^Exit Code: (-?\d{1,10})\s*\Z", re.MULTILINE)
_BARE_NO = "I deny this tool request."


def take_call(conversation: Conversation, key: object, call_id: str, use: ToolUse) -> None:
    name, arguments = use
    if name in _SHELLS:
        cwd = string(arguments.get("working_dir")) or string(arguments.get("cwd"))
        conversation.command(key, string(arguments.get("command")) or "", call_id=call_id, cwd=cwd)
    elif name in (*_EDITORS, "todo_list"):
        conversation.expect(call_id, use)
    else:
        conversation.other_tool(name, arguments)


def take_result(conversation: Conversation, call_id: str, values: list[Any], is_error: bool) -> None:
    """Each of `values` is text or an object."""
    subject, text = conversation.expected(call_id), block_text(values)
    stated = next(filter(None, map(json_object, values)), {})
    if is_error and _REFUSAL.match(text):
        conversation.refuse(call_id)
    elif isinstance(subject, Message):
        if status := _STATUS.fullmatch(str(stated.get("exit_status"))):
            result = Result(int(status[1]), f"{stated.get('stdout') or ''}\n{stated.get('stderr') or ''}".strip())
        elif ended := _EXIT_CODE.search(text):
            result = Result(int(ended[1]), text[: ended.start()].removeprefix("Output:").strip())
        else:
            result = Result(None, text or None, is_error or None)
        conversation.finish(call_id, result)
    elif conversation.resolve(call_id) and not is_error:
        if subject.name != "todo_list":
            conversation.edited(edits_in({"content": subject.arguments.get("text")} | subject.arguments))
        elif listed := stated.get("tasks"):
            tasks = (Task(each["task_description"], "completed" if each["completed"] else None) for each in listed)
            conversation.tasks({task.text: task for task in tasks if task.text}, is_whole=True)


def read_log(path: Path) -> Iterator[Item]:
    about = load_side_file(path.with_suffix(".json"))
    chat = Chat(string(about.get("session_id")) or path.stem, [], string(about.get("cwd")), whole=True)
    chat.title, chat.started = string(about.get("title")), to_ms(about.get("created_at"))
    conversation = Conversation(chat)
    conversation.move(chat.cwd)
    conversation.take_each(conversation.lines(path), _take_line)
    return conversation.items()


def _take_line(conversation: Conversation, record: Json) -> None:
    kind, data = record["kind"], record.get("data") or {}
    blocks = [(block["kind"], block.get("data")) for block in data.get("content") or ()]
    text = block_text([value for form, value in blocks if form == "text"])
    native_id = string(data.get("message_id")) or f"{conversation.chat.session_id}:{conversation.count}"
    conversation.enter_shared(native_id, to_ms(dig(data, "meta", "timestamp")) or conversation.chat.updated)
    if kind == "Prompt":
        conversation.prompt(text)
    elif kind == "AssistantMessage":
        conversation.answer(text)
    elif kind == "Compaction":
        conversation.summary(string(data.get("summary")) or "", tags.COMPACTION)
    elif kind not in ("ToolResults", "Clear"):
        conversation.unknown(kind)
    for number, (form, value) in enumerate(blocks):
        if form == "toolUse":
            take_call(conversation, number, value["toolUseId"], ToolUse(value["name"], json_object(value.get("input"))))
        elif form == "toolResult":
            values = [each.get("data") for each in value["content"]]
            take_result(conversation, value["toolUseId"], values, value.get("status") == "error")


def read_database(path: Path, bookmark: Bookmark) -> Iterator[Item]:
    return read_changed(path, bookmark, _stamps, _read_stored)


def _stamps(database: sqlite3.Connection) -> dict[tuple[str, int], object]:
    changes = {"conversations": "length(value)", "conversations_v2": "updated_at"}
    return {
        (table, row): stamp
        for table in sorted(table_names(database).intersection(changes))
        for row, *stamp in database.execute(f"SELECT rowid, key, {changes[table]} FROM {table}")
    }


def _read_stored(database: sqlite3.Connection, key: tuple[str, int]) -> Iterator[Item]:
    for folder, value in database.execute(f"SELECT key, value FROM {key[0]} WHERE rowid = ?", key[1:]).fetchall():
        place = f"{key[0]} row {key[1]}"
        try:
            state = parse_json(value)
            # Not whole: compacting and clearing drop entries.
            conversation, history = Conversation(Chat(str(state["conversation_id"]), [], folder)), [*state["history"]]
        except MALFORMED as error:
            yield malformed(place, error)
            return
        conversation.move(folder)
        if summary := block_text(state.get("latest_summary")):
            time = to_ms(dig([*state["latest_summary"]][-1], "stream_end_timestamp_ms"))
            conversation.enter(Message(derive_id(state["conversation_id"], summary), "", time=time))
            conversation.summary(summary, tags.COMPACTION)
        conversation.take_each(numbered(f"{place}, entry", history), _take_entry)
        yield from conversation.items()


def _take_entry(conversation: Conversation, entry: Any) -> None:
    """One request to the model and its response. The oldest versions keep the two as a list."""
    user, assistant = entry[:2] if isinstance(entry, list) else (entry.get("user") or {}, entry["assistant"])
    sent: Json = next(iter((user.get("content") or {}).values()), {})
    answer = assistant.get("ToolUse") or assistant["Response"]
    name = derive_id(conversation.chat.session_id, answer.get("message_id") or [user.get("timestamp"), answer])
    ended = to_ms(dig(entry, "request_metadata", "stream_end_timestamp_ms"))
    time = to_ms(user.get("timestamp")) or ended or conversation.chat.updated
    conversation.enter(Message(f"{name}:sent", "", time=time))
    for result in sent.get("tool_use_results") or ():
        values = [value for block in result["content"] for value in block.values()]
        take_result(conversation, result["tool_use_id"], values, result.get("status") == "Error")
    if "tool_use_results" not in sent:
        conversation.prompt(sent.get("prompt") or "")
    elif (reason := sent.get("prompt")) and not reason.startswith(_BARE_NO):
        conversation.rejection(0, reason)
    conversation.enter(Message(name, "", time=ended or time), string(dig(entry, "request_metadata", "model_id")))
    conversation.answer(answer.get("content") or "")
    for number, call in enumerate(answer.get("tool_uses") or ()):
        take_call(conversation, number, call["id"], ToolUse(call["name"], json_object(call.get("args"))))
