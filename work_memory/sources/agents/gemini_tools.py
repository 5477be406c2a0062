"""Gemini CLI's tool calls, each stored with its result."""

import ntpath
import re
from typing import Any

from work_memory.model import Json
from work_memory.sources.base import Result
from work_memory.sources.parsing.edits import edits_in
from work_memory.sources.parsing.files import dig, json_object, string
from work_memory.sources.parsing.task_list import listed_tasks
from work_memory.sources.parsing.whole_chat import Conversation

_ENDED = ("success", "error", "cancelled", None)
_FEEDBACK = re.compile(r"Plan rejected\. User feedback:(.*?)(?:\n\nThe plan is stored at.*)?\Z", re.DOTALL)
_EXIT_CODE = re.compile(r"^Exit Code: (-?\d{1,10})$", re.MULTILINE)
_NO_EXIT = re.compile(r"^(?:Signal|Error|Exit Code): ", re.MULTILINE)
_OUTPUT = re.compile(r"^(?:Output|Stdout): ", re.MULTILINE)
_FRAME = re.compile(
    r"^(?:(?:Exit Code|Signal|Background PIDs|Process Group PGID): .*|Error: \(none\)|\(empty\)|</untrusted_context>)$",
    re.MULTILINE,
)


def take_call(conversation: Conversation, number: int, call: Json) -> None:
    name, arguments = call["name"], json_object(call.get("args"))
    if name == "run_shell_command":
        _take_command(conversation, number, call)
    elif name == "exit_plan_mode":
        _take_plan(conversation, number, arguments, report_of(call))
    elif call.get("status") not in ("success", None):
        return
    elif name in ("write_file", "replace"):
        conversation.edited(edits := edits_in(arguments))
        for path, before, after in edits:
            if path.endswith(".md"):  # A plan is written as a file, and later shown by its name.
                draft = f"file {ntpath.basename(path)}"
                conversation.expect(
                    draft, (conversation.resolve(draft) or "").replace(before, after) if before else after
                )
    elif name == "write_todos":
        conversation.tasks(listed_tasks(arguments.get("todos") or (), "description"), is_whole=True)
    elif name == "ask_user":
        answers = json_object(report_of(call)).get("answers")
        for index, question in enumerate(arguments.get("questions") or ()):
            said = string(dig(answers, str(index))) or ""
            conversation.reply(f"{number}:{index}", said, string(dig(question, "question")) or "")
    else:
        conversation.other_tool(name, arguments)


def _take_plan(conversation: Conversation, number: int, arguments: Json, report: str) -> None:
    path = string(arguments.get("plan_filename")) or string(arguments.get("plan_path")) or ""
    conversation.plan("plan", conversation.expected(f"file {ntpath.basename(path)}") or "", number)
    conversation.decide("plan", approved=report.startswith("Plan approved") if report.startswith("Plan ") else None)
    if feedback := _FEEDBACK.match(report):
        conversation.rejection(number, feedback[1])


def _take_command(conversation: Conversation, number: int, call: Json) -> None:
    status, report = call.get("status"), report_of(call)
    opening = _OUTPUT.search(report)
    if status == "cancelled" and not opening:
        return
    exit_code = None
    if stated := _EXIT_CODE.findall(report):
        exit_code = int(stated[-1])
    elif status == "success" and opening and not _NO_EXIT.search(report):
        exit_code = 0  # which current versions leave out
    output = _FRAME.sub("", report[opening.end() if opening else 0 :]) if report else None
    result = Result(exit_code, output, status == "error" or None, is_cut_short=status == "cancelled")
    command = string(dig(call, "args", "command")) or ""
    cwd = string(dig(call, "args", "dir_path")) or string(dig(call, "args", "directory"))
    conversation.command(number, command, result, cwd=cwd, finished=status in _ENDED)


def report_of(call: Any) -> str:
    result = dig(call, "result")
    for part in result if isinstance(result, list) else [result]:
        response = dig(part, "functionResponse", "response")
        if report := string(dig(response, "output")) or string(dig(response, "error")):
            return report
    return ""
