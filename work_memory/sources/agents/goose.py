"""Goose's sessions: in its database, or in the JSONL files of versions before 1.10."""

import re
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from work_memory import tags
from work_memory.model import Json, derive_id
from work_memory.sources.base import Bookmark, Chat, Item, LeftOut, Listing, Message, Result
from work_memory.sources.parsing.builder import ToolUse
from work_memory.sources.parsing.content_blocks import block_texts, blocks_of
from work_memory.sources.parsing.databases import is_database, named_rows, read_changed
from work_memory.sources.parsing.edits import edits_in, patch_edit
from work_memory.sources.parsing.files import dig, integer, json_object, parse_json, string, to_ms
from work_memory.sources.parsing.task_list import checklist
from work_memory.sources.parsing.whole_chat import Conversation

_STAMPS = """SELECT sessions.*, count(messages.id) AS count, max(messages.id) AS last FROM sessions
             LEFT JOIN messages ON messages.session_id = sessions.id GROUP BY sessions.id"""
_QUIET_BLOCKS = {
    *("text", "image", "toolRequest", "toolResponse", "toolConfirmationRequest", "actionRequired", "thinking"),
    *("frontendToolRequest", "redactedThinking", "reasoning", "systemNotification", "conversationCompacted"),
    *("contextLengthExceeded", "summarizationRequested"),
}
_INJECTED = re.compile(r"<(info-msg|turn-context)>.*?</\1>", re.DOTALL)
_REFUSALS = ("The user has declined to run this tool", "Let the user know the tool call was skipped")
_EXIT_CODE = re.compile(r"Command exited with code (-?\d{1,10})")


def read(path: Path, bookmark: Bookmark) -> Iterator[Item]:
    if is_database(path):
        return read_changed(
            path, bookmark, lambda database: {r["id"]: r for r in named_rows(database, _STAMPS)}, _stored
        )
    conversation = Conversation(Chat(path.stem, [], whole=True))
    lines = [*conversation.lines(path)]
    about = lines.pop(0)[1] if lines and "role" not in lines[0][1] else {}
    return _read_session(conversation, about, lines)


def _session_id(row: Json) -> str:
    """Goose counts the sessions of each day, so its ids repeat on other machines."""
    return f"{row['id']}@{derive_id(row.get('created_at'))[:8]}"


def _stored(database: sqlite3.Connection, key: str) -> Iterator[Item]:
    for row in named_rows(database, "SELECT * FROM sessions WHERE id = ?", key):
        if (kind := row.get("session_type")) == "gateway":
            yield LeftOut("of Goose, as private: a messenger took part")
        if kind in ("hidden", "gateway"):  # The hidden ones are its own errands.
            return
        parents = named_rows(database, "SELECT * FROM sessions WHERE id = ?", row.get("parent_session_id"))
        parent = _session_id(parents[0]) if parents and kind == "sub_agent" else None
        chat = Chat(_session_id(row), [], parent=parent, whole=True)
        rows = named_rows(database, "SELECT * FROM messages WHERE session_id = ? ORDER BY id", key)
        messages = ((f"session {key}, message {each['id']}", each) for each in rows)
        yield from _read_session(Conversation(chat, subagent=kind in ("sub_agent", "scheduled")), row, messages)


def _read_session(conversation: Conversation, about: Json, messages: Iterable[tuple[str, Json]]) -> Iterator[Item]:
    chat = conversation.chat
    chat.cwd, chat.title = (
        string(about.get("working_dir")),
        string(about.get("name")) or string(about.get("description")),
    )
    conversation.move(chat.cwd)
    conversation.take_each(messages, _Messages().take)
    items = list(conversation.items())
    is_complete, chat.whole = chat.whole, False
    yield from items
    # Editing a prompt cuts the session there. Clearing it undoes nothing, and gives it another first message.
    ids = [message.native_id for message in chat.messages if not message.withdrawn]
    if ids and is_complete:
        yield Listing(f"{chat.session_id}:{ids[0]}", ids, chat.parent or chat.session_id, chat.updated or 0)


class _Messages:
    """Takes one session's messages. Its rows are written anew at times, so a message is known by time and words."""

    def __init__(self) -> None:
        self._seen: Counter[str] = Counter()
        self._summarised = ""
        self._last_prompt = ""

    def take(self, conversation: Conversation, message: Json) -> None:
        role, time = message["role"], to_ms(message.get("created_timestamp") or message.get("created"))
        content = parse_json(message["content_json"]) if "content_json" in message else message["content"]
        seen_by = json_object(message.get("metadata_json") or message.get("metadata"))
        text = _INJECTED.sub("", "\n\n".join(block_texts(content))).strip()
        name = derive_id(time, role, text, [call.get("id") for call in blocks_of(content, "toolRequest")])
        self._seen[name] += 1
        conversation.enter(Message(f"{name}:{self._seen[name]}", "", time=time))
        if seen_by.get("userVisible") is False:
            self._take_unseen(conversation, role, text)
        elif role == "assistant":
            conversation.answer(text)
        elif text and role == "user":
            if text != self._summarised:  # After a compaction, the last prompt is sent again.
                conversation.prompt(text)
            self._last_prompt, self._summarised = text, ""
        for number, block in enumerate(content):
            if block["type"] == "toolRequest":
                _take_call(conversation, number, str(block.get("id")), _value(block["toolCall"]))
            elif block["type"] == "toolResponse":
                _take_result(conversation, str(block.get("id")), block["toolResult"])
            elif block["type"] not in _QUIET_BLOCKS:
                conversation.unknown(f"block {block['type']}")

    def _take_unseen(self, conversation: Conversation, role: str, text: str) -> None:
        """A summary is told from other notes to the model by the answer that follows it."""
        if role == "user":
            conversation.expect("note", text)
        elif "summary" in text[:200] and (summary := conversation.resolve("note")):
            conversation.summary(summary, tags.COMPACTION)
            self._summarised = self._last_prompt


def _value(wrapped: Any) -> Any:
    return wrapped.get("value", wrapped)


def _take_call(conversation: Conversation, number: int, call_id: str, call: Json) -> None:
    name, arguments = call.get("name", "").removeprefix("developer__"), json_object(call.get("arguments"))
    if name == "shell":
        conversation.command(number, string(arguments.get("command")) or "", call_id=call_id)
    elif name in ("write", "edit", "text_editor") or name.endswith("todo_write"):
        if arguments.get("command") not in ("view", "undo_edit"):
            conversation.expect(call_id, ToolUse(name, arguments))
    else:
        conversation.other_tool(name, arguments)


def _take_result(conversation: Conversation, call_id: str, wrapped: Json) -> None:
    subject, value = conversation.expected(call_id), _value(wrapped)
    blocks = value if isinstance(value, list) else value.get("content")
    # Older versions give the output twice, for the model and for the user.
    text = next(iter(block_texts(blocks or wrapped.get("error"))), "")
    is_error = wrapped.get("status") == "error" or bool(dig(value, "isError"))
    if text.startswith(_REFUSALS):
        conversation.refuse(call_id)
    elif isinstance(subject, Message):
        details = dig(value, "structuredContent")
        exit_code = integer(dig(details, "exit_code"))
        if is_error and (stated := _EXIT_CODE.search(text, max(0, len(text) - 100))):
            exit_code, text = int(stated[1]), text[: stated.start()]
        # Older versions call every run a success.
        output = "" if text == "(no output)" else text
        conversation.finish(call_id, Result(exit_code, output, is_error or None, bool(dig(details, "timed_out"))))
    elif conversation.resolve(call_id) and not is_error:
        name, arguments = subject
        if name.endswith("todo_write"):
            conversation.tasks(checklist(string(arguments.get("content")) or ""), is_whole=True)
        elif diff := string(arguments.get("diff")):
            conversation.edited([patch_edit(string(arguments.get("path")) or "", diff)])
        else:
            conversation.edited(edits_in(arguments))
