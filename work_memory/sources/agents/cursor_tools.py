"""Cursor's tool calls. Its database has them with their results, and its transcripts without."""

from work_memory.model import Json
from work_memory.sources.base import Edit, Result
from work_memory.sources.parsing.builder import ChatBuilder
from work_memory.sources.parsing.edits import diff_edit, edits_in
from work_memory.sources.parsing.files import dig, integer, json_object, string
from work_memory.sources.parsing.task_list import Task, status_of

_SHELLS = ("run_terminal_cmd", "run_terminal_command", "run_terminal_command_v2")
_EDITORS = ("edit_file", "edit_file_v2", "search_replace", "apply_patch", "write", "delete_file", "MultiEdit")


def take_stored_call(chat: ChatBuilder, tool: Json) -> None:
    name, status, decision = tool.get("name"), tool.get("status"), tool.get("userDecision")
    arguments = json_object(tool.get("rawArgs")) | json_object(tool.get("params"))
    result = json_object(tool.get("result"))
    is_refused = decision == "rejected" or result.get("rejected") not in (None, False)
    if name in _SHELLS and not is_refused:
        exit_code = integer(result.get("exitCodeV2", result.get("exitCode")))
        is_cut_short = exit_code is None and bool(status == "cancelled" or result.get("poppedOutIntoBackground"))
        ended = Result(exit_code, string(result.get("output")), status == "error" or None, is_cut_short)
        command, cwd = string(arguments.get("command")) or "", string(arguments.get("cwd"))
        chat.command(0, command, ended, cwd=cwd, finished=status != "loading")
    elif name in _EDITORS and status in ("completed", None) and not (is_refused or result.get("applyFailed")):
        chat.edited(_edits(arguments, result))
    elif name == "ask_question":
        _take_answers(chat, arguments, result)
    elif name not in _SHELLS + _EDITORS:
        take_other_call(chat, 0, name, arguments)
        chat.decide("plan", approved=False if is_refused else decision == "accepted" or None)
    if reason := string(dig(result, "rejected", "reason")):
        chat.rejection(0, reason)


def take_other_call(chat: ChatBuilder, number: int, name: object, arguments: Json) -> None:
    """Plans and task lists, which are all in the call."""
    if name in ("create_plan", "CreatePlan"):
        chat.plan("plan", string(arguments.get("plan")) or "", number)
    elif name not in ("todo_write", "TodoWrite"):
        chat.other_tool(name, arguments)
    elif isinstance(listed := arguments.get("todos"), list):
        tasks = {
            str(each.get("id") or each.get("content")): Task(string(each.get("content")), status_of(each))
            for each in listed
        }
        chat.tasks(tasks, is_whole=not arguments.get("merge"))


def _edits(arguments: Json, result: Json) -> list[Edit]:
    path = string(arguments.get("relativeWorkspacePath"))
    edits = edits_in(arguments | {"file_path": path} if path else arguments)
    if len(edits) == 1 and (chunks := dig(result, "diff", "chunks")):
        return [
            diff_edit(edits[0].path, (line for chunk in chunks for line in chunk.get("diffString", "").split("\n")))
        ]
    return edits


def _take_answers(chat: ChatBuilder, arguments: Json, result: Json) -> None:
    questions = {each.get("id"): each for each in arguments.get("questions") or ()}
    for number, answer in enumerate(result.get("answers") or ()):
        question = questions.get(answer.get("questionId"), {})
        labels = {option.get("id"): option.get("label") for option in question.get("options") or ()}
        said = [*map(labels.get, answer.get("selectedOptionIds") or ()), answer.get("freeformText")]
        chat.reply(number, "\n".join(filter(None, map(string, said))), string(question.get("prompt")) or "")
