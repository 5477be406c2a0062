"""The sessions of Continue's extensions and its CLI: one JSON file each, with no times and often no ids."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from work_memory import tags
from work_memory.model import Json, derive_id
from work_memory.sources.base import Bookmark, Chat, Item, Message, Problem, Result
from work_memory.sources.editor_folders import uri_to_path
from work_memory.sources.parsing.content_blocks import block_text
from work_memory.sources.parsing.edits import edits_in
from work_memory.sources.parsing.files import dig, json_object, load_json, string, to_ms
from work_memory.sources.parsing.task_list import checklist
from work_memory.sources.parsing.whole_chat import UUID, Conversation, numbered, time_as_first_seen

_EDITORS = {
    *("Edit", "MultiEdit", "Write"),
    *("edit_existing_file", "single_find_and_replace", "multi_edit", "create_new_file"),
}
_UNTITLED = ("Untitled Session", "New Session")
_EXIT_CODE = re.compile(r"(?:Error executing tool Bash: Error \(|Command failed with )exit code (-?\d{1,10})(?:\): )?")
_CUT_SHORT = re.compile(r"Command (?:timed out|moved to background|is running in the background)")
_ANSWER = re.compile(r'User (?:selected option \d+|answered): "(.*)"', re.DOTALL)


def read(
    path: Path, bookmark: Bookmark, take_answer: Callable[[Conversation, Json], None] | None = None
) -> Iterator[Item]:
    """`take_answer` is for a fork of Continue that keeps its answers elsewhere."""
    session = load_json(path)
    if not isinstance(history := dig(session, "history"), list):
        yield session if isinstance(session, Problem) else Problem("", "not a session: it lacks `history`")
        return
    folder, title = string(session.get("workspaceDirectory")), string(session.get("title"))
    chat = Chat(string(session.get("sessionId")) or path.stem, [], uri_to_path(folder) or folder)
    chat.title, chat.started = None if title in _UNTITLED else title, _created(path, chat.session_id)
    # The CLI replaces the history by its summary. What that drops was not undone.
    chat.whole = not any(map(_is_only_summary, history[:2]))
    conversation = Conversation(chat)
    conversation.move(chat.cwd)

    def take(_: Conversation, named: tuple[str, Json]) -> None:
        conversation.enter(Message(named[0], ""), string(session.get("chatModelTitle")))
        _take(conversation, named[1], take_answer or _take_answer)

    conversation.take_each(numbered("message", _with_ids(chat.session_id, history)), take)
    bookmark = time_as_first_seen(chat, path, bookmark)
    yield from conversation.items()
    yield bookmark


def _with_ids(session_id: str, history: list[Any]) -> Iterator[tuple[str, Any]]:
    """A fork copies the history, so a message without an id is known by all that was said up to it.

    Many sessions open with the same prompt. So the first answer counts too, and such a prompt waits for it.
    """
    answer = next((item for item in history if dig(item, "message", "role") == "assistant"), None)
    so_far = _content(answer)
    seen: Counter[str] = Counter()
    for item in history:
        so_far = derive_id(so_far, _content(item))
        if own := string(dig(item, "message", "id")):
            seen[own] += 1
            yield f"{'' if UUID.fullmatch(own) else session_id}:{own}:{seen[own]}", item
        elif answer:
            yield so_far, item


def _content(item: Any) -> str:
    message, calls = dig(item, "message"), dig(item, "message", "toolCalls")
    said = [dig(call, "id") for call in calls] if calls and isinstance(calls, list) else dig(message, "content")
    return derive_id(dig(message, "role"), said, dig(item, "executionId"))


def _created(path: Path, session_id: str) -> int | None:
    with suppress(OSError):
        if isinstance(listed := load_json(path.with_name("sessions.json")), list):
            return next(
                (to_ms(each.get("dateCreated")) for each in listed if dig(each, "sessionId") == session_id), None
            )
    return None


def _is_only_summary(item: Any) -> bool:
    return bool(summary := dig(item, "conversationSummary")) and summary == dig(item, "message", "content")


def _take(conversation: Conversation, item: Json, take_answer: Callable[[Conversation, Json], None]) -> None:
    role = item["message"]["role"]
    if role == "user":
        conversation.prompt(block_text(item["message"]["content"]))
    elif role == "assistant" and not _is_only_summary(item):
        take_answer(conversation, item)
    elif role not in ("assistant", "tool", "thinking", "system"):
        conversation.unknown(role)
    conversation.summary(item.get("conversationSummary") or "", tags.COMPACTION)


def _take_answer(conversation: Conversation, item: Json) -> None:
    conversation.answer(block_text(item["message"].get("content")))
    for number, state in enumerate(filter(None, item.get("toolCallStates") or [item.get("toolCallState")])):
        function, status = state["toolCall"]["function"], state.get("status")
        name, arguments = function["name"].removeprefix("builtin_"), json_object(function.get("arguments"))
        shown = state.get("output") or [{}]
        output = string(shown[0].get("content")) or ""
        if status == "canceled":
            continue
        if name in ("Bash", "run_terminal_command"):
            result = _result(output, string(shown[0].get("status")) or "", status == "errored")
            is_over = status in ("done", "errored")
            command = string(arguments.get("command")) or ""
            conversation.command(number, command, result if is_over else None, finished=is_over)
        elif status == "done":
            _take_success(conversation, number, name, arguments, output)


def _result(output: str, verdict: str, is_error: bool) -> Result:
    if stated := _EXIT_CODE.match(verdict):
        return Result(int(stated[1]), output)
    if is_error and (stated := _EXIT_CODE.match(output)):
        return Result(int(stated[1]), output[stated.end() :])
    if _CUT_SHORT.search(f"{verdict}\n{output[:100]}\n{output[-200:]}"):
        return Result(None, output, is_cut_short=True)
    # The CLI reports a failure only if it wrote to standard error, so its success shows nothing.
    is_error = is_error or verdict.startswith("Command failed")
    return Result(None, output, is_error or (False if verdict == "Command completed" else None))


def _take_success(conversation: Conversation, number: int, name: str, arguments: Json, output: str) -> None:
    if name in _EDITORS:
        conversation.edited(edits_in(arguments))
    elif name == "Checklist":
        conversation.tasks(checklist(block_text(arguments.get("checklist"))), is_whole=True)
    elif name == "AskQuestion" and (answer := _ANSWER.fullmatch(output)):
        conversation.reply(number, answer[1], string(arguments.get("question")) or "")
    else:
        conversation.other_tool(name, arguments)
