"""Claude Code's tool calls and their results: commands, edits, plans, questions and tasks."""

import re
from typing import Any

from work_memory.model import Json
from work_memory.sources.base import Edit, Message, Result
from work_memory.sources.parsing.builder import ChatBuilder, ToolUse
from work_memory.sources.parsing.content_blocks import block_text
from work_memory.sources.parsing.edits import diff_edit, edits_in
from work_memory.sources.parsing.files import dig, integer, string
from work_memory.sources.parsing.task_list import Task, listed_tasks

_SHELLS = ("Bash", "PowerShell", "mcp__workspace__bash")  # The last is Cowork's.
_EDITORS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_TASK_TOOLS = ("TodoWrite", "TaskCreate", "TaskUpdate")
_NOT_SHELLS = ("SlashCommand", "Skill")
REFUSALS = ("The user doesn't want to", "Permission to use", "Permission for this", "<tool_use_error>")
_REASON = re.compile(r"(?:the user said|following reason for the rejection):\s*", re.IGNORECASE)
_REASON_END = re.compile(r"\n+Note: The user's next message may contain")
_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (-?\d{1,10})\s*")
_CUT_SHORT = re.compile(r"Command timed out|Command was aborted|\[Request interrupted by user")
_BACKGROUND = re.compile(r"Command (?:running in|[^\n]{0,80}?) ?background(?:ed by user)? (?:with |\()ID: (\w+)")
_NOTIFIED = re.compile(r"<task-id>(\w+)</task-id>.{0,2000}?exit code:? (-?\d{1,10})\)?</summary>", re.DOTALL)
_ANSWERED = re.compile(r'"([^\n]+?)"="(.*?)"(?=, "|\. You can now| user notes:|\.?\s*\Z)', re.DOTALL)
_PARTLY_ANSWERED = re.compile(r'^- "(.+)"\n +Answer: (.+)', re.MULTILINE)
_NUMBERED = re.compile(r"^\d+\. ", re.MULTILINE)
_CREATED = re.compile(r"Task #(\w+) created")
_MAX_ANSWERS = 20_000  # Searching a longer text for pairs could take quadratic time.


def take_call(chat: ChatBuilder, number: int, call: Json) -> None:
    name, arguments, call_id = call["name"], call.get("input"), string(call.get("id"))
    command = string(dig(arguments, "command")) or string(dig(arguments, "cmd"))
    if name in _SHELLS:
        chat.command(number, command or "", call_id=call_id)
    elif name == "Monitor":
        chat.command(number, command or "", is_extra=True)
    elif name == "ExitPlanMode" and (plan := string(dig(arguments, "plan"))):
        chat.plan(call_id or "", plan, number)
    elif name in _EDITORS or name in _TASK_TOOLS or name.endswith(("AskUserQuestion", "ExitPlanMode")):
        if call_id and isinstance(arguments, dict):
            chat.expect(call_id, ToolUse(name, arguments))
    elif name not in _NOT_SHELLS:
        chat.other_tool(name, arguments)


def take_result(chat: ChatBuilder, number: int, result: Json, details: Any) -> None:
    """`details` is the record's `toolUseResult`, which subagents' records and older ones lack."""
    call_id, is_error = result.get("tool_use_id", ""), bool(result.get("is_error"))
    subject = chat.expected(call_id)
    if subject is None and not is_error:
        _take_background_result(chat, dig(details, "task"))
        return
    text = block_text(result.get("content"))
    reason = rejection_reason(text) if is_error else ""
    if isinstance(subject, Message) and subject.command:
        _take_output(chat, call_id, text, is_error, details)
    elif isinstance(subject, Message):
        # Approving a plan in a new session refuses the call too, so only a reason shows that it was rejected.
        verdict = (False if reason else None) if is_error else True
        chat.decide(call_id, approved=verdict, text=string(dig(details, "plan")))
    elif chat.resolve(call_id) and not is_error:
        _take_success(chat, number, subject, text, details)
    if reason.startswith("The user wants to clarify these questions"):
        for index, (question, answer) in enumerate(_PARTLY_ANSWERED.findall(reason)):
            chat.reply(f"{number}:{index}", answer, question)
    elif reason:
        chat.rejection(number, reason)


def take_notification(chat: ChatBuilder, text: str) -> None:
    """The end of a background command is told in a message to the model."""
    for task, exit_code in _NOTIFIED.findall(text):
        chat.finish(f"task {task}", Result(int(exit_code)))


def rejection_reason(text: str) -> str:
    found = _REASON.search(text, 0, 400) if text.startswith(REFUSALS[:3]) else None
    return _REASON_END.split(text[found.end() :])[0].strip() if found else ""


def _take_output(chat: ChatBuilder, call_id: str, text: str, is_error: bool, details: Any) -> None:
    if is_error and text.startswith(REFUSALS):
        chat.refuse(call_id)
    elif is_error:
        stated = _EXIT_CODE.match(text)
        exit_code, output = (int(stated[1]), text[stated.end() :]) if stated else (None, text)
        is_cut_short = bool(_CUT_SHORT.search(output, 0, 200) or _CUT_SHORT.search(output[-200:]))
        chat.finish(call_id, Result(exit_code, output, is_error=True, is_cut_short=is_cut_short))
    elif task := string(dig(details, "backgroundTaskId")) or ((found := _BACKGROUND.match(text)) and found[1]):
        chat.finish(call_id, Result(is_cut_short=True), goes_on_as=f"task {task}")
    else:
        is_partial = text.startswith("<persisted-output>")
        if isinstance(stdout := dig(details, "stdout"), str) and (is_partial or not stdout):
            text = f"{stdout}\n{string(details.get('stderr')) or ''}"
        elif text == "(Bash completed with no output)":
            text = ""
        # An exit code that has an interpretation, such as grep's 1, is neither zero nor an error.
        verdict = None if dig(details, "returnCodeInterpretation") else False
        chat.finish(call_id, Result(None, text, verdict, bool(dig(details, "interrupted")), is_partial))


def _take_background_result(chat: ChatBuilder, task: Any) -> None:
    if task and (exit_code := integer(dig(task, "exitCode"))) is not None:
        chat.finish(f"task {task.get('task_id')}", Result(exit_code, string(task.get("output"))))


def _take_success(chat: ChatBuilder, number: int, use: ToolUse, text: str, details: Any) -> None:
    name, arguments = use
    if name in _EDITORS:
        chat.edited(_edits(arguments, details))
    elif name == "TodoWrite":
        chat.tasks(listed_tasks(arguments["todos"], "content"), is_whole=True)
    elif name == "TaskCreate":
        if task_id := dig(details, "task", "id") or ((found := _CREATED.match(text)) and found[1]):
            chat.tasks({str(task_id): Task(string(arguments.get("subject")), "pending")})
    elif name == "TaskUpdate":
        if dig(details, "success") is not False:
            change = Task(string(arguments.get("subject")), string(arguments.get("status")))
            chat.tasks({str(arguments.get("taskId")): change})
    elif name.endswith("ExitPlanMode"):
        chat.plan("approved", string(dig(details, "plan")) or text.partition("## Approved Plan:")[2], number)
        chat.decide("approved", approved=True)
    else:
        for index, (question, answer) in enumerate(_answers(arguments, text, details)):
            chat.reply(f"{number}:{index}", answer, question)


def _edits(arguments: Json, details: Any) -> list[Edit]:
    """The result's patch has whole lines, where the call may name only part of one."""
    edits, hunks = edits_in(arguments), dig(details, "structuredPatch")
    if edits and hunks and isinstance(hunks, list):
        return [diff_edit(edits[0].path, (line for hunk in hunks for line in hunk["lines"]))]
    return edits


def _answers(arguments: Json, text: str, details: Any) -> list[tuple[str, str]]:
    if isinstance(stated := dig(details, "answers"), dict):
        pairs = []
        for question, answer in stated.items():
            chosen = ", ".join(map(str, answer)) if isinstance(answer, list) else str(answer).strip()
            notes = (string(dig(details, "annotations", question, "notes")) or "").strip()
            pairs.append((question, chosen if notes in chosen else f"{chosen}\n{notes}"))
        return pairs
    if text.startswith("User responses:"):  # as Conductor's tool words it
        questions = (string(dig(each, "question")) or "" for each in arguments.get("questions", ()))
        return list(zip(questions, _NUMBERED.split(text)[1:], strict=False))
    return worded_answers(text)


def worded_answers(text: str) -> list[tuple[str, str]]:
    """The questions and answers in the text that the model is given."""
    return _ANSWERED.findall(text) if len(text) <= _MAX_ANSWERS else []
