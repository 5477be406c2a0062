"""The tool calls of the Cline and Roo Code extensions. How one ended shows only in the entries after it."""

import re
from collections.abc import Iterator
from typing import Any

from work_memory import tags
from work_memory.model import Json
from work_memory.sources.base import Edit, Result
from work_memory.sources.parsing.builder import ChatBuilder
from work_memory.sources.parsing.edits import diff_edit, replacement_blocks
from work_memory.sources.parsing.files import dig, json_object, parse_json, string
from work_memory.sources.parsing.task_list import listed_tasks

_EDITS = ("editedExistingFile", "newFileCreated", "fileDeleted", "appliedDiff", "insertContent", "searchAndReplace")
_NEXT_STEPS = ("api_req_started", "command", "tool", "followup", "resume_task", "resume_completed_task")
_FAILURES = ("error", "diff_error", "clineignore_error", "rooignore_error")
_DENIED = re.compile(r"Result:\s*The user denied this operation")
_EXIT_CODE = re.compile(
    r"^Command (?:executed|failed)[^\n]{0,1000}?(?:\n[^\n]{0,200}\n)?[Ee]xit code:? (-?\d{1,10})", re.M
)
_HUNK = re.compile(r"^@@ ", re.MULTILINE)


def aftermath(entries: list[Any], index: int) -> list[Json]:
    """The entries after one, up to and including the next request or call."""
    later = []
    for at in range(index + 1, len(entries)):
        if isinstance(entries[at], dict):
            later.append(entries[at])
            if _kind(entries[at]) in _NEXT_STEPS:
                break
    return later


def take_command(chat: ChatBuilder, entry: Json, later: list[Json]) -> None:
    printed = [string(each.get("text")) or "" for each in later if _kind(each) == "command_output"]
    told = _told_to_model(later)
    if printed or not _DENIED.search(told):
        exit_code = int(stated[1]) if (stated := _EXIT_CODE.search(told)) else None
        result = Result(exit_code, "\n".join(printed) or None, is_cut_short="Command is still running" in told)
        command, finished = (entry.get("text") or "").removesuffix("REQ_APP"), not entry.get("partial")
        chat.command(0, command, result if printed or stated else None, finished=finished)


def take_tool(chat: ChatBuilder, entry: Json, later: list[Json]) -> None:
    tool = parse_json(entry.get("text") or "{}")
    if tool.get("tool") in _EDITS:
        kinds = list(map(_kind, later))
        is_unsettled = not kinds or (entry["type"] == "ask" and kinds[0].startswith("resume"))
        if not (is_unsettled or any(kind in _FAILURES for kind in kinds) or _DENIED.search(_told_to_model(later))):
            chat.edited(edit for each in (tool, *tool.get("batchDiffs", ())) for edit in _edits(each))
    elif tool.get("tool") == "updateTodoList":
        chat.tasks(listed_tasks(tool.get("todos") or (), "content"), is_whole=True)
    elif tool.get("tool") == "summarizeTask":
        chat.summary(string(tool.get("content")) or "", tags.COMPACTION)


def _edits(tool: Json) -> Iterator[Edit]:
    path, text = string(tool.get("path")) or "", string(tool.get("diff")) or string(tool.get("content")) or ""
    if blocks := list(replacement_blocks(text)):
        yield from (Edit(path, before, after) for _, before, after in blocks)
    else:
        yield diff_edit(path, text.split("\n")) if _HUNK.search(text) else Edit(path, "", text)


def _kind(entry: Json) -> str:
    return string(entry.get("say")) or string(entry.get("ask")) or ""


def _told_to_model(later: list[Json]) -> str:
    """The next request, which begins with the tool's result in the versions that log it."""
    is_request = later and _kind(later[-1]) == "api_req_started"
    return (string(dig(json_object(later[-1].get("text")), "request")) if is_request else None) or ""
