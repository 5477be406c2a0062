"""pi's sessions: a JSONL file of entries that form a tree. Oh My Pi and OpenClaw write the same."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from work_memory import tags
from work_memory.model import Json
from work_memory.sources.base import Bookmark, Chat, Item, Message, Result
from work_memory.sources.parsing.builder import ToolUse
from work_memory.sources.parsing.content_blocks import block_text, blocks_of
from work_memory.sources.parsing.edits import edits_in, patch_edit
from work_memory.sources.parsing.files import dig, integer, json_object, string, to_ms
from work_memory.sources.parsing.task_list import listed_tasks
from work_memory.sources.parsing.whole_chat import Conversation

Entries = list[tuple[str, Json]]

_SHELLS = ("bash", "powershell", "exec")
_EDITORS = ("edit", "write", "apply_patch")
_BOOKKEEPING = {
    *("session", "session_info", "title", "title_change", "model_change", "thinking_level_change", "usage", "label"),
    *("context_edit", "custom", "custom_message", "reset", "mode_change", "service_tier_change", "session_init"),
}
_NOT_SAID = ("system", "developer", "custom", "hookMessage", "fileMention")
_SKILL = re.compile(r'<skill name="([^"]+)" location="[^"]+">\n.*?\n</skill>', re.DOTALL)
_FILE = re.compile(r'<file name="[^"\n]+">.*?</file>\n', re.DOTALL)
_EXIT_CODE = re.compile(r"\(?Command exited with code (-?\d{1,10})\)?\s*\Z")
_CUT_SHORT = re.compile(r"^Command (?:aborted|timed out|still running)", re.MULTILINE)


def read(path: Path, bookmark: Bookmark) -> Iterator[Item]:
    conversation = Conversation(Chat(path.stem, [], whole=True))
    take_session(conversation, [(place, slimmed(entry)) for place, entry in conversation.lines(path)])
    return conversation.items()


def slimmed(entry: Json) -> Json:
    """A session is held whole, and most of it is what the agent read."""
    if dig(entry, "message", "toolName") not in (None, *_SHELLS):
        entry["message"]["content"] = None
    return entry


def take_session(conversation: Conversation, entries: Entries, typed: Callable[[Json], str] | None = None) -> None:
    """`typed` gives what the user typed of a message, for a host that adds to it."""
    chat = conversation.chat
    for _, entry in entries:
        if entry.get("type") == "session":
            chat.session_id, chat.cwd = string(entry.get("id")) or chat.session_id, string(entry.get("cwd"))
            chat.started = to_ms(entry.get("timestamp"))
        if entry.get("type") in ("session", "session_info", "title", "title_change"):
            chat.title = string(entry.get("name")) or string(entry.get("title")) or chat.title
    conversation.move(chat.cwd)
    conversation.take_each(_current_branch(entries), lambda _, entry: _take(conversation, entry, typed))


def _current_branch(entries: Entries) -> Iterable[tuple[str, Json]]:
    """The entries that lead to the last one. Where a parent is unnamed or lost, the entry before stands in."""
    numbers: dict[str | None, int] = {None: -1}
    parents, leaf = [], -1
    for number, (_, entry) in enumerate(entries):
        parents.append(numbers.get(string(entry["parentId"]), leaf) if "parentId" in entry else leaf)
        if entry.get("type") == "leaf":  # OpenClaw's way of going back
            number = leaf = numbers.get(string(entry.get("targetId")), leaf)
        elif entry.get("appendMode") != "side":
            leaf = number
        numbers[string(entry.get("id")) or ""] = number
    branch = []
    while leaf >= 0:
        branch.append(entries[leaf])
        leaf = parents[leaf]
    return reversed(branch)


def _take(conversation: Conversation, entry: Json, typed: Callable[[Json], str] | None) -> None:
    kind, message, time = entry["type"], entry.get("message"), to_ms(entry.get("timestamp"))
    # An entry's id is too short to be unique by itself. The oldest sessions have none.
    native_id = f"{entry.get('id') or (conversation.chat.session_id, conversation.count)}:{time}"
    conversation.enter_shared(native_id, time, string(dig(message, "model")))
    if kind in ("compaction", "branch_summary"):
        conversation.summary(entry["summary"], tags.COMPACTION)
    elif kind == "message":
        _take_message(conversation, entry["message"], typed)
    elif kind not in _BOOKKEEPING:
        conversation.unknown(kind)


def _take_message(conversation: Conversation, message: Json, typed: Callable[[Json], str] | None) -> None:
    role, content = message["role"], message.get("content")
    if role == "user":
        _take_prompt(conversation, typed(message) if typed else block_text(content))
    elif role == "assistant":
        conversation.answer(block_text(content))
        for number, call in enumerate(blocks_of(content, "toolCall")):
            _take_call(conversation, number, str(call["id"]), ToolUse(call["name"], json_object(call.get("arguments"))))
    elif role == "toolResult":
        _take_result(conversation, str(message["toolCallId"]), message)
    elif role == "bashExecution":
        result = Result(integer(message.get("exitCode")), block_text(message.get("output")))
        conversation.command(0, message["command"], Result(is_cut_short=True) if message.get("cancelled") else result)
    elif role not in _NOT_SAID:
        conversation.unknown(f"role {role}")


def _take_prompt(conversation: Conversation, text: str) -> None:
    """A skill's text, and files that were named on the command line, come before what was typed."""
    if skill := _SKILL.match(text):
        conversation.slash_command(f"/skill:{skill[1]} {text[skill.end() :].strip()}".strip())
        return
    while file := _FILE.match(text):
        text = text[file.end() :]
    conversation.prompt(text)


def _take_call(conversation: Conversation, key: object, call_id: str, use: ToolUse) -> None:
    if use.name in _SHELLS:
        cwd = string(use.arguments.get("workdir")) or string(use.arguments.get("cwd"))
        conversation.command(key, string(use.arguments.get("command")) or "", call_id=call_id, cwd=cwd)
    else:
        conversation.other_tool(*use)
        conversation.expect(call_id, use)


def _take_result(conversation: Conversation, call_id: str, message: Json) -> None:
    subject, details = conversation.expected(call_id), message.get("details")
    if isinstance(subject, Message):
        # OpenClaw's tool reports no error for a command that failed or is still running.
        is_error = bool(message.get("isError")) or (None if message.get("toolName") == "exec" else False)
        conversation.finish(call_id, _result(block_text(message.get("content")), is_error, details))
    elif conversation.resolve(call_id) and not message.get("isError"):
        _take_success(conversation, subject, details)
    # In code mode a script calls the tools. Their arguments and verdicts are recorded, but not their output.
    for number, call in enumerate(dig(message, "nestedCalls", "calls") or ()):
        _take_call(conversation, number, "nested", ToolUse(call["name"], json_object(call.get("arguments"))))
        if call["status"] != "unfinished":
            _take_result(conversation, "nested", {"isError": call["status"] == "error", "content": call.get("error")})


def _result(output: str, is_error: bool | None, details: Any) -> Result:
    exit_code = integer(dig(details, "exitCode"))
    may_have_failed = bool(is_error or exit_code) or (is_error is None and exit_code is None)
    if may_have_failed and (stated := _EXIT_CODE.search(output, max(0, len(output) - 100))):
        exit_code, output = int(stated[1]), output[: stated.start()].rstrip() or "(no output)"
    if dig(details, "status") not in (None, "completed", "failed") or (may_have_failed and _CUT_SHORT.search(output)):
        return Result(None, output, is_cut_short=True)
    if not output:  # A script's call. Whether it failed may not show in its verdict.
        return Result(exit_code, is_error=is_error or None)
    return Result(exit_code, "" if output == "(no output)" else output, is_error)


def _take_success(conversation: Conversation, use: ToolUse, details: Any) -> None:
    name, arguments = use
    if name in _EDITORS:
        edits, patch = edits_in(arguments), string(dig(details, "patch"))
        conversation.edited([patch_edit(edits[0].path, patch)] if edits and patch and name == "edit" else edits)
    elif name in ("update_plan", "progress_card") and arguments.get("plan"):
        conversation.tasks(listed_tasks(arguments["plan"], "step"), is_whole=True)
    elif name == "ask_user":
        for number, question in enumerate(arguments.get("questions") or ()):
            chosen = dig(details, "answers", "answers", str(question.get("id"))) or ()
            conversation.reply(number, ", ".join(chosen), string(question.get("question")) or "")
