"""Codex's tool calls and their results: commands, patches, questions and tasks, also from inside scripts."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson

from work_memory.model import Json
from work_memory.sources.agents.codex_script import tool_calls
from work_memory.sources.base import Edit, Message, Result
from work_memory.sources.editor_folders import uri_to_path
from work_memory.sources.parsing.builder import remember
from work_memory.sources.parsing.content_blocks import block_text, block_texts
from work_memory.sources.parsing.edits import diff_edit, edits_in
from work_memory.sources.parsing.files import Unreadable, dig, integer, parse_json, string
from work_memory.sources.parsing.growing_log import GrowingLog
from work_memory.sources.parsing.task_list import listed_tasks

_SHELLS = ("shell", "shell_command", "exec_command", "container.exec", "local_shell_call")
_READ = (*_SHELLS, "apply_patch", "write_stdin", "wait", "update_plan", "request_user_input")
_HIDES_COMMAND = re.compile(r"""["'](?:cmd|command)["']\s*:|\b(?:exec_command|shell_command|apply_patch)\b""")
_EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d{1,10})$", re.MULTILINE)
_RUNNING = re.compile(r"^Process running with session ID (\d+)$", re.MULTILINE)
_RUNNING_SCRIPT = re.compile(r"Script running with cell ID (\S+)")
_REFUSED = re.compile(r".{0,60}rejected by user")
_PATCH_AFTER_CD = re.compile(r"""cd\s+(["']?)([^\n"'&]+?)\1\s*&&\s*apply_patch\b""")
_SCRIPT_REFUSED = re.compile(r"Script error:\n.{0,200}?(?:Rejected\(|rejected by user)")
_NOT_RUN = ("exec_command failed", "failed to parse function arguments", "execution error", "failed in sandbox")


class _Patch(NamedTuple):
    edits: list[Edit]


class _Questions(NamedTuple):
    asked: list[Json]


@dataclass
class _Script:
    calls: list[str] = field(default_factory=list)
    """For each command or poll in it, the id of the command that the result belongs to."""
    edits: list[Edit] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)


def take_call(log: GrowingLog, name: str, call: Json) -> None:
    arguments: Any = call.get("arguments") or call.get("action") or call.get("input")
    call_id = str(call.get("call_id"))
    if name == "exec" and call["type"] == "custom_tool_call":
        _take_script(log, call_id, call["input"])
        return
    if name not in _READ:
        if not name.endswith("_agent") and _HIDES_COMMAND.search(str(arguments)):
            log.unknown(f"tool {name}")
        return
    if isinstance(arguments, str) and arguments.startswith("{"):
        arguments = parse_json(arguments)
    if name in ("write_stdin", "wait"):
        # It polls a command or a script that is still running, whose result then comes in this call's output.
        polled = f"cell {dig(arguments, 'cell_id')}" if name == "wait" else str(dig(arguments, "session_id"))
        _alias(log, call_id, _origin(log, polled))
    elif name == "update_plan":
        log.tasks(listed_tasks(dig(arguments, "plan") or (), "step"), is_whole=True)
    elif name == "request_user_input":
        log.expect(call_id, _Questions(dig(arguments, "questions") or []))
    else:
        command = "" if name == "apply_patch" else _command_line(dig(arguments, "cmd") or arguments["command"])
        if command and not command.startswith("apply_patch"):
            _add_command(log, command, string(dig(arguments, "workdir")), call_id)
            if moved := _PATCH_AFTER_CD.match(command):
                edits = [edit._replace(path=posixpath.join(moved[2], edit.path)) for edit in edits_in(command)]
                log.expect(f"patch {call_id}", _Patch(edits))
        else:
            listed = dig(arguments, "command")
            log.expect(call_id, _Patch(edits_in(listed[-1] if isinstance(listed, list) else command or arguments)))


def take_output(log: GrowingLog, call_id: str, output: Any) -> None:
    call_id = _origin(log, call_id)
    subject = log.expected(call_id)
    if subject is None:
        return
    texts = block_texts(dig(output, "content") or output)
    text = "\n\n".join(texts)
    if isinstance(subject, _Script):
        _take_script_output(log, call_id, subject, texts)
    elif isinstance(subject, _Questions):
        answers = dig(_json(text), "answers")
        for question in log.resolve(call_id).asked:
            said = (each.removeprefix("user_note: ") for each in dig(answers, question["id"], "answers") or ())
            log.reply(question["id"], "\n".join(said), string(question.get("question")) or "")
    elif isinstance(subject, _Patch):
        log.resolve(call_id)
        if _result(text).exit_code == 0 or text.startswith("Success"):
            log.edited(subject.edits)
    elif _REFUSED.match(text):
        log.refuse(call_id)
    elif not text.startswith("write_stdin failed"):
        _take_command_output(log, call_id, text)
    if (patch := log.resolve(f"patch {call_id}")) and "Success. Updated the following files" in text:
        log.edited(patch.edits)


def take_execution(log: GrowingLog, event: Json) -> None:
    """The event that some versions log when a command ends."""
    call_id = str(event.get("call_id") or event["id"])
    if call_id not in log.state.get("calls", ()) and log.expected(call_id) is None:
        command = _command_line(event["command"])
        for scripted in log.state.get("scripted", ()):
            if isinstance(twin := log.expected(scripted), Message) and twin.command == command.strip():
                log.refuse(scripted)  # The event says more than the script that ran the command.
                break
        _add_command(log, command, string(event.get("cwd")), call_id)
    if event.get("status") == "declined":
        log.refuse(call_id)
    else:
        output = event.get("aggregated_output")
        result = Result(integer(event.get("exit_code")), None if output is None else block_text(output))
        log.finish(call_id, result, repeats_printed=bool(output))


def take_file_change(log: GrowingLog, event: Json) -> None:
    """The event that some versions log when a patch was tried."""
    log.resolve(str(event.get("call_id") or event.get("id")))
    if event.get("success") is not False and event.get("status") not in ("failed", "declined"):
        log.edited(edit for path, change in (event.get("changes") or {}).items() for edit in _changed(path, change))


def _changed(path: str, change: Any) -> Iterator[Edit]:
    content, moved_to = string(dig(change, "content")) or "", string(dig(change, "move_path"))
    if moved_to:
        yield Edit(path)
    if diff := string(dig(change, "unified_diff")):
        yield diff_edit(moved_to or path, diff.split("\n"))
    else:
        yield Edit(path, content) if dig(change, "type") == "delete" else Edit(moved_to or path, "", content)


def _add_command(log: GrowingLog, command: str, cwd: str | None, call_id: str) -> None:
    remember(log.state.setdefault("calls", {}), call_id, 1)
    log.command(None, command, call_id=call_id, cwd=uri_to_path(cwd) or cwd)


def _take_command_output(log: GrowingLog, call_id: str, text: str) -> None:
    header, _, body = text.partition("Output:\n")
    running, stated = _RUNNING.search(header), _json(text)
    if running and not _EXIT_CODE.search(header):
        _alias(log, running[1], call_id, body)
    elif dig(stated, "session_id") is not None and dig(stated, "exit_code") is None:
        _alias(log, str(stated["session_id"]), call_id, block_text(stated.get("output")))
    else:
        log.finish(call_id, _result(text))


def _result(text: str) -> Result:
    header, _, body = text.partition("Output:\n")
    if found := _EXIT_CODE.search(header):
        return Result(int(found[1]), body, is_cut_short=body.startswith("command timed out"))
    stated = _json(text)
    for code in map(integer, (dig(stated, "exit_code"), dig(stated, "metadata", "exit_code"))):
        if code is not None:
            return Result(code, block_text(stated.get("output")))
    if text.startswith(_NOT_RUN):
        return Result(None, text, is_error=True)
    # What a script prints may be any part of the output.
    return Result(None, text, is_cut_short=text.startswith("aborted"), is_partial=True)


def _take_script(log: GrowingLog, call_id: str, source: str) -> None:
    script = _Script()
    for name, arguments in tool_calls(source):
        if name in _SHELLS:
            command = dig(arguments, "cmd") or dig(arguments, "command")
            script.calls.append(own_id := f"{call_id}:{len(script.calls)}")
            if isinstance(command, str) or (isinstance(command, list) and all(map(string, command)) and command):
                remember(log.state.setdefault("scripted", {}), own_id, 1)
                folder = string(arguments.get("workdir"))
                log.command(None, _command_line(command), call_id=own_id, cwd=folder, is_extra=True)
            else:
                log.unknown("command that a script computes")
        elif name == "write_stdin":
            script.calls.append(polled := _origin(log, str(dig(arguments, "session_id"))))
            log.printed(polled)
        elif name == "apply_patch":
            script.edits += edits_in(arguments)
        elif name == "update_plan" and isinstance(steps := dig(arguments, "plan"), list) and all(steps):
            log.tasks(listed_tasks(steps, "step"), is_whole=True)
    log.expect(call_id, script)


def _take_script_output(log: GrowingLog, call_id: str, script: _Script, texts: list[str]) -> None:
    header, _, first = (texts[0] if texts else "").partition("Output:\n")
    script.texts += filter(str.strip, [first, *texts[1:]])
    if cell := _RUNNING_SCRIPT.match(header):
        _alias(log, f"cell {cell[1]}", call_id)
        return
    log.resolve(call_id)
    is_complete = header.startswith("Script completed")
    if is_complete and not any("apply_patch verification failed" in text for text in script.texts):
        log.edited(script.edits)
    if len(script.calls) == 1 and script.calls[0].startswith(call_id) and any(map(_SCRIPT_REFUSED.match, script.texts)):
        log.refuse(script.calls[0])
    results = [result for text in script.texts for result in _results_in(text)]
    if not results and len(script.calls) == 1 and script.texts:
        results = ["\n".join(script.texts)]
    if len(results) == len(script.calls):  # Otherwise nothing tells which result is whose.
        for own_id, result in zip(script.calls, results, strict=True):
            _take_command_output(log, own_id, result)


def _results_in(text: str) -> Iterator[str]:
    """The commands' results that a script printed: as the tool words them, or as JSON at any depth."""

    def within(value: Any) -> Iterator[str]:
        if isinstance(value, dict) and ("exit_code" in value or {"session_id", "output"} <= value.keys()):
            yield orjson.dumps(value).decode()
        elif isinstance(value, dict | list):
            for inner in value.values() if isinstance(value, dict) else value:
                yield from within(inner)

    if (whole := _json(text)) is not None:
        yield from within(whole)
    elif _EXIT_CODE.search(text.partition("Output:\n")[0]):
        yield text
    else:
        yield from within([_json(line) for line in text.split("\n")])


def _alias(log: GrowingLog, name: str, call_id: str, output: str = "") -> None:
    remember(log.state.setdefault("running", {}), name, call_id)
    log.printed(call_id, output)


def _origin(log: GrowingLog, name: str) -> str:
    return dig(log.state, "running", name) or name


def _command_line(command: Any) -> str:
    if isinstance(command, str):
        return command
    is_wrapped = len(command) > 2 and command[-2].lower() in ("-lc", "-c", "-command", "/c")
    is_shell = re.search(r"(sh|powershell|cmd)(\.exe)?$", command[0], re.IGNORECASE)
    return str(command[-1]) if is_wrapped and is_shell else shlex.join(command)


def _json(text: str) -> Any:
    try:
        return parse_json(text) if text.startswith(("{", "[")) else None
    except Unreadable:
        return None
