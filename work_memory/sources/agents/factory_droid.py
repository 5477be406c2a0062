"""Factory Droid's sessions: a header, then messages with Anthropic's content blocks. The header is rewritten."""

import re
from collections.abc import Iterator
from pathlib import Path

from work_memory import tags
from work_memory.model import Json
from work_memory.sources.base import Bookmark, Chat, Item, Message, Result
from work_memory.sources.parsing.builder import ToolUse
from work_memory.sources.parsing.content_blocks import block_text, block_texts, blocks_of
from work_memory.sources.parsing.edits import edits_in
from work_memory.sources.parsing.files import json_object, string, to_ms
from work_memory.sources.parsing.task_list import Task, listed_tasks
from work_memory.sources.parsing.whole_chat import Conversation

_EDITORS = ("Create", "Edit", "MultiEdit", "ApplyPatch")
_BOOKKEEPING = ("todo_state", "agent_turn_outcome", "session_end")
_NOT_TYPED = re.compile(r"Contents of .{1,1000} \(lines \d+|Request (?:interrupted|cancelled) by user\Z")
_REFUSAL = re.compile(r"(?:Error: )?(?:Tool execution (?:cancelled|was denied)|Plan not approved)")
_EXIT_CODE = re.compile(r"\[Process exited with code (-?\d{1,10})\]")
_FAILED = re.compile(r"(?:Error: )?Command failed \(exit code: (-?\d{1,10})\)\n?")
_TASK = re.compile(r"^[ \t]*(?:\d+\.|[-*])? *\[(pending|in_progress|completed)\] +(\S.*)", re.MULTILINE)
_ANSWERED = re.compile(r"\[question\] (.+)\n\[answer\] (.*(?:\n(?!\d+\. \[question\]).*)*)")


def read(path: Path, bookmark: Bookmark) -> Iterator[Item]:
    conversation = Conversation(Chat(path.stem, []))
    conversation.take_each(conversation.lines(path), _take)
    return conversation.items()


def _take(conversation: Conversation, record: Json) -> None:
    kind, chat, message = record["type"], conversation.chat, record.get("message") or {}
    time = to_ms(record.get("timestamp"))
    if kind == "session_start":
        chat.session_id, chat.cwd = str(record["id"]), string(record.get("cwd"))
        titles = (string(record.get(key)) for key in ("sessionTitle", "title"))
        chat.title = next((title for title in titles if title not in (None, "New Session")), None)
        chat.parent = string(record.get("callingSessionId"))
        conversation.subagent = bool(chat.parent)
        conversation.move(chat.cwd)
    elif kind in ("message", "compaction_state"):
        native_id = conversation.scoped(string(record.get("id")) or str(conversation.count))
        conversation.enter(Message(native_id, "", time=time), string(message.get("modelId")))
        conversation.summary(record.get("summaryText") or "", tags.COMPACTION)
        if kind == "message":
            _take_message(conversation, message)
    elif kind not in _BOOKKEEPING:
        conversation.unknown(kind)


def _take_message(conversation: Conversation, message: Json) -> None:
    role, content = message["role"], message["content"]
    for number, result in enumerate(blocks_of(content, "tool_result")):
        _take_result(conversation, number, result)
    if message.get("visibility") in ("llm_only", "user_only"):  # context for the model, or a notice for the user
        return
    if role == "user":
        conversation.prompt("\n\n".join(text for text in block_texts(content) if not _NOT_TYPED.match(text)))
    elif role == "assistant":
        conversation.answer(block_text(content))
        for number, call in enumerate(blocks_of(content, "tool_use")):
            _take_call(conversation, number, str(call["id"]), ToolUse(call["name"], json_object(call.get("input"))))
    elif role not in ("tool", "system"):
        conversation.unknown(f"role {role}")


def _take_call(conversation: Conversation, number: int, call_id: str, use: ToolUse) -> None:
    if use.name == "Execute":
        conversation.command(number, string(use.arguments.get("command")) or "", call_id=call_id)
    elif use.name == "ExitSpecMode":
        conversation.plan(call_id, string(use.arguments.get("plan")) or "", number)
    else:
        conversation.other_tool(*use)
        conversation.expect(call_id, use)


def _take_result(conversation: Conversation, number: int, result: Json) -> None:
    call_id, text = str(result["tool_use_id"]), block_text(result.get("content"))
    subject, stated = conversation.expected(call_id), json_object(text)
    is_error = bool(result.get("is_error")) or text.startswith("Error: ") or stated.get("success") is False
    if isinstance(subject, Message) and not subject.command:
        conversation.decide(call_id, approved=False if _REFUSAL.match(text) else stated.get("approved"))
        conversation.reply(number, string(stated.get("userComment")) or "")
    elif _REFUSAL.match(text):
        conversation.refuse(call_id)
    elif isinstance(subject, Message):
        conversation.finish(call_id, _result(text, is_error))
    elif conversation.resolve(call_id) and not is_error:
        _take_success(conversation, number, subject, text)


def _result(text: str, is_error: bool) -> Result:
    failed = _FAILED.match(text)
    codes = _EXIT_CODE.findall(text) or ([failed[1]] if failed else [])
    output = _EXIT_CODE.sub("", text[failed.end() if failed else 0 :]).strip()
    if not codes:
        return Result(None, output, is_error or None, is_cut_short="Command timed out" in text[:40] or not is_error)
    return Result(int(codes[-1]), "" if output == "Command completed successfully" else output)


def _take_success(conversation: Conversation, number: int, use: ToolUse, text: str) -> None:
    name, arguments = use
    if name in _EDITORS:
        conversation.edited(edits_in(arguments | {"edits": arguments.get("edits") or arguments.get("changes")}))
    elif name == "TodoWrite":
        todos = arguments.get("todos") or ()
        if isinstance(todos, str):
            conversation.tasks({task: Task(task, status) for status, task in _TASK.findall(todos)}, is_whole=True)
        else:
            conversation.tasks(listed_tasks(todos, "content"), is_whole=True)
    elif name == "AskUser":
        for index, (question, answer) in enumerate(_ANSWERED.findall(text)):
            conversation.reply(f"{number}:{index}", answer, question)
