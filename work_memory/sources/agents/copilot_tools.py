"""Copilot's tool calls and their results: commands, edits, plans, questions and tasks."""

import re
from typing import Any
from zlib import crc32

from work_memory.model import Json
from work_memory.sources.base import Message, Result
from work_memory.sources.parsing.builder import ChatBuilder, ToolUse
from work_memory.sources.parsing.content_blocks import block_text, blocks_of
from work_memory.sources.parsing.edits import edits_in
from work_memory.sources.parsing.files import dig, integer, json_object, string
from work_memory.sources.parsing.growing_log import GrowingLog
from work_memory.sources.parsing.task_list import checklist, listed_tasks

_SHELLS = ("bash", "powershell", "local_shell", "run_in_terminal")
_POLLS = ("read_bash", "read_powershell", "write_bash", "write_powershell")
_EDITORS = {
    *("create", "edit", "apply_patch", "create_file", "insert_edit_into_file", "edit_notebook_file"),
    *("replace_string_in_file", "multi_replace_string_in_file", "str_replace_editor"),
}
_AWAITED = {*_POLLS, *_EDITORS, "ask_user", "update_todo", "manage_todo_list"}
_EXIT_CODE = re.compile(r"<[^<>]{0,60}(?:exited|completed) with exit code (-?\d{1,10})>\s*\Z")
_RUNNING = re.compile(r"<command [^<>]{0,60}?(?:shell|session)Id: ([^\s<>]{1,100}?)\.?(?: [^<>]{0,2000})?>\s*\Z")
_REFUSAL = "The user rejected this tool call"
_FEEDBACK = re.compile(r"User feedback:(.*?)(?:Please update the plan based on this feedback.*)?\Z", re.DOTALL)
_ANSWER = re.compile(r"User (?:selected|responded):")


def take_call(log: ChatBuilder, data: Json) -> None:
    name, call_id, given = data["toolName"], str(data["toolCallId"]), data.get("arguments")
    arguments = json_object(given)
    if name in _SHELLS:
        if not log.expected(call_id):
            log.resolve(_shell(arguments))  # What that shell prints from now on is this command's.
            log.command(None, string(arguments.get("command")) or "", call_id=call_id)
    elif name == "exit_plan_mode":
        log.plan(call_id, string(arguments.get("summary")) or "", 0)
    elif name not in _AWAITED:
        log.other_tool(name, arguments)
    elif arguments.get("command") != "view":
        log.expect(call_id, ToolUse(name, arguments or given))


def take_final_answer(log: GrowingLog, data: Json) -> None:
    """It is logged as a call, as an event of the session, or as both."""
    summary = string(data.get("summary")) or ""
    if (stated := {"checksum": crc32(summary.encode())}) != log.state.get("final"):
        log.state["final"] = stated
        log.final_answer(0, summary)


def take_result(log: ChatBuilder, data: Json) -> None:
    call_id, result = str(data["toolCallId"]), data.get("result")
    subject, error = log.expected(call_id), string(dig(data, "error", "message")) or ""
    text = block_text(dig(result, "content") or dig(result, "text_result_for_llm") or error)
    is_refused = dig(data, "error", "code") in ("denied", "rejected") or error.startswith(_REFUSAL)
    if isinstance(subject, Message) and not subject.command:
        is_refused = is_refused or text.startswith("Plan not approved")
        log.decide(call_id, approved=False if is_refused else text.startswith("Plan approved") or None)
    elif is_refused:
        log.refuse(call_id)
    elif isinstance(subject, Message):
        _take_output(log, call_id, data, text)
    elif log.resolve(call_id) and data.get("success") is not False and not error:
        _take_success(log, subject, data, text)
    if is_refused and (feedback := _FEEDBACK.search(text)):
        log.rejection(0, feedback[1])


def take_notification(log: ChatBuilder, kind: Any) -> None:
    """A background command has ended. The agent may still read the rest of its output."""
    shell, exit_code = _shell(kind), integer(dig(kind, "exitCode"))
    if exit_code is not None and (command := log.expected(shell)):
        log.finish(shell, Result(exit_code, command.result.output or None, is_partial=True), goes_on_as=shell)


def _take_success(log: ChatBuilder, call: ToolUse, data: Json, text: str) -> None:
    name, arguments = call
    if name in _EDITORS:
        log.edited(edit for each in dig(arguments, "replacements") or [arguments] for edit in edits_in(each))
    elif name in _POLLS:
        if command := log.expected(shell := _shell(arguments)):
            _take_output(log, shell, data, f"{command.result.output or ''}\n{text}", goes_on_as=shell)
    elif name == "ask_user":
        if answer := _ANSWER.match(text):
            log.reply(0, text[answer.end() :], block_text(dig(arguments, "question") or dig(arguments, "message")))
    elif tasks := checklist(block_text(dig(arguments, "todos"))) or listed_tasks(
        dig(arguments, "todoList") or (), "title"
    ):
        log.tasks(tasks, is_whole=True)


def _take_output(log: ChatBuilder, call_id: str, data: Json, output: str, goes_on_as: str | None = None) -> None:
    codes = [dig(data, "shellExecution", "exitCode")]
    codes += [block.get("exitCode") for block in blocks_of(dig(data, "result", "contents"), "shell_exit")]
    if stated := _EXIT_CODE.search(output):
        codes.append(int(stated[1]))
        output = output[: stated.start()]
    elif running := _RUNNING.search(output):
        output, goes_on_as = output[: running.start()], f"shell {running[1]}"
    exit_code = next((code for code in map(integer, codes) if code is not None), None)
    if exit_code is None and goes_on_as:
        log.finish(call_id, Result(None, output, is_cut_short=True), goes_on_as=goes_on_as)
    else:  # VS Code's transcripts leave the output out, which is not silence.
        recorded = output if output or stated else None
        log.finish(call_id, Result(exit_code, recorded, data.get("success") is False or None))


def _shell(arguments: Any) -> str:
    return f"shell {arguments.get('shellId', arguments.get('sessionId'))}" if isinstance(arguments, dict) else ""
