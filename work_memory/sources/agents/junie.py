"""Junie's sessions: a log of what its screen showed. A block is written again, under one id, each time it changes."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from work_memory.model import Json, derive_id
from work_memory.sources.base import Bookmark, Chat, Edit, Item, Result
from work_memory.sources.parsing.files import (
    JsonLines,
    Unreadable,
    dig,
    folder_within,
    integer,
    load_side_file,
    open_utf8,
    string,
    to_ms,
)
from work_memory.sources.parsing.task_list import Task
from work_memory.sources.parsing.whole_chat import UUID, Conversation

_QUIET = re.compile(
    r"(?:Tool|ViewFiles|Mcp|TestRun|CustomAgent|AgentThought)BlockUpdatedEvent|(?:Ask|AskAsync|Choice)RequestUpdatedEvent"
    r"|(?:Agent(?:CurrentStatus|State)Updated|Agent(?:PatchCreated|Started|Failure|TaskFailed)|EnvironmentVariablesUpdated"
    r"|ContextWindowReport|TipSuggestionCreated|ShowPlanProgress|NextPromptSuggestion|AvailablePullRequests|SkillsStatus"
    r"|AuthorizationAvailability|SubagentSpawned|TaskStarted|SystemMessage|SendToAgent|CancelAgent"
    r"|SessionCostTrajectorySnapshot|LlmResponseMetadata)Event|TaskState|TaskContinueStopped|UserMessagesCommittedToHistory"
)
_BUTTON = re.compile(r"(?:Yes|No|Allow|Deny|Reject|Skip|(?:Always allow|Allow always).*)\Z", re.IGNORECASE)
_STATUSES = {"DONE": "completed", "COMPLETED": "completed", "IN_PROGRESS": "in_progress", "CANCELLED": "cancelled"}


def read(path: Path, bookmark: Bookmark) -> Iterator[Item]:
    folder = path.absolute().parent
    about = load_side_file(folder / "summary.json") or _indexed(folder)
    chat = Chat(folder.name, [], string(about.get("projectDir")), title=string(about.get("taskName")))
    chat.started = to_ms(about.get("createdAt"))
    conversation = Conversation(chat)
    conversation.move(chat.cwd)
    conversation.take_each(_settled(conversation.lines(path)), _take)
    return conversation.items()


def _indexed(folder: Path) -> Json:
    found: Json = {}
    with suppress(OSError, Unreadable), open_utf8(folder.parent / "index.jsonl") as stream:
        for line in JsonLines(stream):
            found |= line if isinstance(line, dict) and line.get("sessionId") == folder.name else {}
    return found


def _settled(lines: Iterable[tuple[str, Json]]) -> Iterable[tuple[str, Json]]:
    """Each event once, in its last state and at its first place. The user's response gets the block that it is to."""
    events: dict[object, tuple[str, Json]] = {}
    waiting = None
    for place, record in lines:
        block = dig(record, "event", "agentEvent")
        event = block if isinstance(block, dict) else record
        if dig(record, "event", "state") == "INPUT_REQUIRED" and event.get("stepId"):
            waiting = event
        elif record.get("kind") == "UserResponseEvent":
            event["to"], waiting = waiting, None
        if not _QUIET.fullmatch(kind := str(event.get("kind"))):
            first, known = events.get(key := (kind, string(event.get("stepId")) or place), (place, {}))
            events[key] = (first, {"timestampMs": record.get("timestampMs"), "number": len(events)} | known | event)
    return events.values()


def _take(conversation: Conversation, event: Json) -> None:
    chat, kind, time = conversation.chat, event["kind"], to_ms(event["timestampMs"])
    name = string(event.get("stepId")) or string(event.get("requestId")) or str(event["number"])
    native_id = derive_id(kind, name, *(() if UUID.fullmatch(name) else (chat.session_id, event.get("prompt"), time)))
    conversation.subagent = dig(event, "agent", "kind") not in (None, "MainAgent")
    conversation.enter_shared(native_id, time)
    if kind == "UserPromptEvent":
        conversation.prompt(event.get("presentablePrompt") or event["prompt"])
    elif kind == "UserResponseEvent":
        _take_response(conversation, event["prompt"], event["to"])
    elif kind == "UserAsyncResponseEvent":
        for number, entry in enumerate(event.get("entries") or ()):
            conversation.reply(number, entry.get("answer") or "", entry.get("question") or "")
    elif kind in ("ResultBlockUpdatedEvent", "MarkdownBlockUpdatedEvent"):
        conversation.answer((event.get("result") or event.get("text") or "").removeprefix("<!-- ANSWER -->"))
    elif kind in ("AgentTaskNameUpdatedEvent", "SessionTitleSetEvent"):
        chat.title = string(event.get("name")) or chat.title
    elif kind == "CurrentDirectoryUpdatedEvent":
        conversation.move(string(event.get("currentDirectory")))
        chat.cwd = chat.cwd or conversation.folder
    else:
        _take_work(conversation, kind, event)


def _take_response(conversation: Conversation, text: str, block: Any) -> None:
    if not dig(block, "approvalRequest"):
        conversation.reply(0, text, string(dig(block, "askRequest", "question")) or string(dig(block, "title")) or "")
    elif not _BUTTON.match(text.strip()):
        conversation.rejection(0, text)


def _take_work(conversation: Conversation, kind: str, event: Json) -> None:
    status = event.get("status")
    if kind == "TerminalBlockUpdatedEvent":
        output = string(event.get("output")) or string(event.get("presentableOutput")) or string(event.get("details"))
        is_over = status in ("COMPLETED", "FAILED")
        result = Result(integer(event.get("exitCode")), output, status == "FAILED" or None, is_cut_short=not is_over)
        if status != "REJECTED":
            conversation.command(0, event.get("command") or "", result, finished=status != "IN_PROGRESS")
    elif kind == "FileChangesBlockUpdatedEvent":
        for change in (event.get("changes") or ()) if status == "COMPLETED" else ():
            before, after = (dig(change, key, "text") or "" for key in ("beforeContent", "afterContent"))
            path = change.get("afterRelativePath") or change.get("beforeRelativePath")
            conversation.edited([Edit(folder_within(conversation.chat.cwd, path) or "", before, after)])
    elif kind == "AgentPlanUpdatedEvent":
        tasks = (Task(item["description"], _STATUSES.get(item.get("status"))) for item in event.get("items") or ())
        conversation.tasks({task.text: task for task in tasks if task.text}, is_whole=True)
    elif kind == "SuggestPlanEvent":
        sections = (f"## {each['name']}\n\n{each['content']}" for each in event.get("sections") or ())
        conversation.plan("plan", "\n\n".join(sections), 0)
    else:
        conversation.unknown(kind)
