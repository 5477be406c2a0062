"""Qwen Code's sessions: one appended JSONL file for each session and each subagent, with Gemini's message parts."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from work_memory import tags
from work_memory.model import Json
from work_memory.sources.base import Bookmark, Chat, Item, Message, Result
from work_memory.sources.parsing.builder import ToolUse
from work_memory.sources.parsing.content_blocks import block_texts
from work_memory.sources.parsing.edits import edits_in, patch_edit
from work_memory.sources.parsing.files import dig, integer, json_object, string, to_ms
from work_memory.sources.parsing.task_list import listed_tasks
from work_memory.sources.parsing.whole_chat import Conversation

_EDITORS = ("edit", "replace", "write_file", "notebook_edit")
_TYPED = (None, "mid_turn_user_message", "realtime_message", "agent_launch_prompt")
_NOTICES = ("slash_command", "chat_compression")
_HOOK_CONTEXT = "<qwen:user-prompt-submit-context>"
_REFERENCED_FILES = "--- Content from referenced files ---"
_AFTERWORD = re.compile(r"Resume the prior task using|<compaction-transcript-hint>")
_REPORT = re.compile(
    r"^(?:Output[^:\n]{0,40}|Stdout): (.*)\n(?:Execution )?Error: [^\n]*\nExit Code: (?:(-?\d{1,10})|\(none\))$",
    re.MULTILINE | re.DOTALL,
)
_BACKGROUND = re.compile(r"\bbg_[0-9a-f]{8}\b")
_NOTIFIED = re.compile(r"<task-id>(\w+)</task-id>.{0,4000}?<exit-code>(-?\d{1,10})</exit-code>", re.DOTALL)
_ANSWER = re.compile(r"^\*\*(.+?)\*\*: (.+)", re.MULTILINE)


def read(path: Path, bookmark: Bookmark) -> Iterator[Item]:
    conversation = Conversation(chat := Chat(path.stem, [], whole=True))
    records = _without_rewound(conversation, conversation.lines(path))
    if records:
        first = records[0][1]
        chat.session_id, chat.cwd = string(first.get("sessionId")) or path.stem, string(first.get("cwd"))
        chat.branch, chat.started = string(first.get("gitBranch")), to_ms(first.get("timestamp"))
        if first.get("isSidechain"):
            chat.parent, chat.session_id = chat.session_id, f"{chat.session_id}:{first.get('agentId')}"
    conversation.take_each(records, _take)
    return conversation.items()


def _without_rewound(conversation: Conversation, lines: Iterable[tuple[str, Json]]) -> list[tuple[str, Json]]:
    """A rewind names as its parent the last record that stays."""
    records: list[tuple[str, Json]] = []
    for place, record in lines:
        subtype = record.get("subtype")
        if subtype == "rewind":
            ids = [None, *(each.get("uuid") for _, each in records)]
            if record.get("parentUuid") in ids:
                del records[ids.index(record.get("parentUuid")) :]
        elif subtype == "custom_title":
            conversation.chat.title = string(dig(record, "systemPayload", "customTitle"))
        elif subtype == "parent_session":
            conversation.chat.parent = string(dig(record, "systemPayload", "parentSessionId"))
        elif record.get("type") == "system" and subtype not in _NOTICES:  # Telemetry and snapshots are large.
            record["systemPayload"] = record["message"] = None
        records.append((place, record))
    return records


def _texts(message: Any) -> list[str]:
    """A record that only counts tokens has no message."""
    return block_texts([part for part in (message["parts"] if message else ()) if not dig(part, "thought")])


def _take(conversation: Conversation, record: Json) -> None:
    kind, message, time = record["type"], record.get("message"), to_ms(record.get("timestamp"))
    native_id = conversation.scoped(string(record.get("uuid")) or str(conversation.count))
    # A fork's copy keeps the uuid, and must not take the message away from the session that it was said in.
    updated = 0 if "forkedFrom" in record else time or 0
    conversation.subagent = bool(conversation.chat.parent)
    conversation.enter(
        Message(native_id, "", None, time, branch=string(record.get("gitBranch")), updated=updated),
        string(record.get("model")),
    )
    conversation.move(string(record.get("cwd")))
    if kind == "user":
        _take_sent(conversation, record)
    elif kind == "assistant":
        conversation.answer("".join(_texts(message)))
    elif kind == "system":
        _take_notice(conversation, record.get("subtype"), record.get("systemPayload"))
        return
    elif kind != "tool_result":
        conversation.unknown(kind)
    for number, part in enumerate(dig(message, "parts") or ()):
        if call := dig(part, "functionCall"):
            _take_call(conversation, number, call)
        elif response := dig(part, "functionResponse"):
            _take_result(conversation, number, response, record.get("toolCallResult"))


def _take_sent(conversation: Conversation, record: Json) -> None:
    sent = "\n".join(text for text in _texts(record.get("message")) if not text.lstrip().startswith(_HOOK_CONTEXT))
    if record.get("subtype") not in _TYPED:
        for task, exit_code in _NOTIFIED.findall(sent):
            conversation.finish(task, Result(int(exit_code)))
    elif conversation.subagent or record.get("provenance") in (None, "real_user"):
        typed = string(dig(record, "systemPayload", "displayText")) or sent.partition(_REFERENCED_FILES)[0]
        conversation.prompt(typed)


def _take_notice(conversation: Conversation, subtype: object, payload: Any) -> None:
    if subtype == "slash_command" and payload.get("phase") == "invocation":
        if " " in (typed := payload["rawCommand"].strip()):
            conversation.slash_command(typed)
    elif subtype == "chat_compression":
        for text in (text for message in payload["compressedHistory"][:3] for text in _texts(message)[:1]):
            if "<state_snapshot>" in text or _AFTERWORD.search(text):
                conversation.summary(re.sub("</?state_snapshot>", "", _AFTERWORD.split(text)[0]), tags.COMPACTION)
                break


def _take_call(conversation: Conversation, number: int, call: Json) -> None:
    name, arguments = call["name"], json_object(call.get("args"))
    call_id = str(call.get("id") or name)
    if name in ("run_shell_command", "monitor"):
        command, cwd = string(arguments.get("command")) or "", string(arguments.get("directory"))
        conversation.command(number, command, call_id=call_id if name != "monitor" else None, cwd=cwd)
    elif name == "exit_plan_mode":
        conversation.plan(call_id, string(arguments.get("plan")) or "", number)
    else:
        conversation.other_tool(name, arguments)
        conversation.expect(call_id, ToolUse(name, arguments))


def _take_result(conversation: Conversation, number: int, response: Json, details: Any) -> None:
    call_id = str(response.get("id") or response.get("name"))
    subject, shown = conversation.expected(call_id), dig(details, "resultDisplay")
    error = string(dig(response, "response", "error")) or ""
    report = error or string(dig(response, "response", "output")) or ""
    is_refused = "User did not allow tool call" in error or dig(details, "executionStatus") == "not_started"
    if isinstance(subject, Message) and not subject.command:
        is_rejected = is_refused or report.startswith("Plan execution was not approved")
        conversation.decide(call_id, approved=False if is_rejected else report.startswith("User approved") or None)
    elif is_refused:
        conversation.refuse(call_id)
    elif isinstance(subject, Message):
        _take_output(conversation, call_id, report, bool(error), shown)
    elif conversation.resolve(call_id) and not error:
        _take_success(conversation, number, subject, report, shown)


def _take_output(conversation: Conversation, call_id: str, report: str, is_error: bool, shown: Any) -> None:
    if isinstance(output := dig(shown, "output"), str) and (exit_code := integer(dig(shown, "exitCode"))) is not None:
        conversation.finish(call_id, Result(exit_code, output, is_partial=bool(shown.get("truncated"))))
    elif (stated := _REPORT.search(report)) and stated[2]:
        conversation.finish(call_id, Result(int(stated[2]), "" if stated[1] == "(empty)" else stated[1]))
    elif task := _BACKGROUND.search(report):
        conversation.finish(call_id, Result(is_cut_short=True), goes_on_as=task[0])
    else:
        is_cut_short = bool(stated) or report.startswith(("Command timed out", "Command was", "[Operation Cancelled]"))
        conversation.finish(call_id, Result(None, report, is_error or None, is_cut_short))


def _take_success(conversation: Conversation, number: int, use: ToolUse, report: str, shown: Any) -> None:
    name, arguments = use
    if name in _EDITORS:
        edits, patch = edits_in(arguments), string(dig(shown, "fileDiff"))
        is_whole = edits and patch and not dig(shown, "truncatedForSession")
        conversation.edited([patch_edit(edits[0].path, patch or "")] if is_whole else edits)
    elif name == "todo_write":
        conversation.tasks(listed_tasks(arguments.get("todos") or (), "content"), is_whole=True)
    elif name == "ask_user_question":
        asked = {each.get("header"): each.get("question") for each in arguments.get("questions") or ()}
        worded = [{"question": asked.get(header), "answer": answer} for header, answer in _ANSWER.findall(report)]
        for index, pair in enumerate(dig(shown, "answers") or worded):
            conversation.reply(f"{number}:{index}", pair["answer"], pair["question"] or "")
