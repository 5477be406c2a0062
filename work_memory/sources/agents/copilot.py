"""Copilot's event logs: the CLI's sessions, and the transcripts that VS Code writes beside its own chats."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from work_memory.model import Json, derive_id
from work_memory.sources.base import Bookmark, Chat, Item, Machine, Message, Result, Source
from work_memory.sources.editor_folders import user_folders, workspace_folder
from work_memory.sources.parsing.cleaning import strip_injected
from work_memory.sources.parsing.content_blocks import block_text, blocks_of
from work_memory.sources.parsing.edits import edits_in
from work_memory.sources.parsing.files import dig, head_objects, integer, parse_json, read_text, string, to_ms
from work_memory.sources.parsing.growing_log import GrowingLog

_SHELLS = ("bash", "powershell", "local_shell", "run_in_terminal")
_EDITORS = {
    *("create", "edit", "apply_patch", "create_file", "insert_edit_into_file", "edit_notebook_file"),
    *("replace_string_in_file", "multi_replace_string_in_file"),
}
_FAMILIES = {
    *("session", "assistant", "tool", "hook", "system", "subagent", "permission", "skill", "abort", "model"),
    *("user_input", "elicitation", "external_tool", "command", "exit_plan_mode", "pending_messages", "mcp"),
}
"""What the types of the events that hold no message begin with."""
_EXIT_CODE = re.compile(r"<[^<>]{0,60}(?:exited|completed) with exit code (-?\d{1,10})>\s*\Z")
_TITLE = re.compile(r"^(?:name|summary): *(?![|>])(['\"]?)(\S.*)\1$", re.MULTILINE)


class _Events(GrowingLog):
    _chosen_model: str | None = None

    def take(self, record: Json) -> None:
        kind, data = record["type"], record.get("data") or {}
        self.time = to_ms(record.get("timestamp")) or self.time
        self._enter(record, data)
        if kind == "user.message":
            self._take_prompt(data)
        elif kind == "assistant.message":
            self.answer(data.get("content") or "")
        elif kind in ("tool.execution_start", "tool.user_requested"):
            self._take_call(data)
        elif kind == "tool.execution_complete":
            self._take_result(data)
        elif kind == "session.start":
            self._chosen_model = string(data.get("selectedModel"))
            self.begin(self._opened(data))
        elif kind in ("session.context_changed", "session.resume"):
            self.move(string(data.get("cwd")) or string(dig(data, "context", "cwd")))
        elif kind == "session.model_change":
            self._chosen_model = string(data.get("newModel"))
            self.hold("model")
        elif kind == "session.title_changed" and (title := string(data.get("title"))):
            self.retitle(title)
        elif kind.partition(".")[0] not in _FAMILIES:
            self.unknown(kind)

    def _opened(self, start: Json) -> Chat:
        cwd, branch, name, host = (
            string(dig(start, "context", key)) for key in ("cwd", "branch", "repository", "repositoryHost")
        )
        host = host or ("github.com" if dig(start, "context", "hostType") == "github" else None)
        remote = f"https://{host}/{name}" if host and name else None
        return Chat(str(start["sessionId"]), [], cwd, remote, branch, _title(self.path), self.time)

    def _enter(self, record: Json, data: Json) -> None:
        native_id = string(record.get("id")) or derive_id(self.chat.session_id, self.time, *self.counts[:3])
        # A fork's copy of an event is older than the fork, and must lose to the original.
        updated = 0 if (self.time or 0) < (self.chat.started or 0) else self.time or 0
        self.subagent = _is_from_subagent(record)
        self.enter(
            Message(native_id, "", None, self.time, updated=updated), string(data.get("model")) or self._chosen_model
        )

    def _take_prompt(self, data: Json) -> None:
        text = strip_injected(data["content"])
        if self.subagent or not (data.get("isAutopilotContinuation") or _is_injected(data, text)):
            self.prompt(data["content"])

    def _take_call(self, data: Json) -> None:
        name, call_id = data["toolName"], str(data["toolCallId"])
        if name in _SHELLS and not self.expected(call_id):
            self.command(None, string(dig(_arguments(data), "command")) or "", call_id=call_id)
        elif name in _EDITORS:
            arguments = _arguments(data)
            self.edited(edit for each in dig(arguments, "replacements") or [arguments] for edit in edits_in(each))

    def _take_result(self, data: Json) -> None:
        call_id, result = str(data["toolCallId"]), data.get("result")
        if not self.expected(call_id):
            return
        if dig(data, "error", "code") in ("denied", "rejected"):
            self.refuse(call_id)
            return
        output = block_text(
            dig(result, "content") or dig(result, "text_result_for_llm") or dig(data, "error", "message")
        )
        codes = [dig(data, "shellExecution", "exitCode")]
        codes += [block.get("exitCode") for block in blocks_of(dig(result, "contents"), "shell_exit")]
        if stated := _EXIT_CODE.search(output):
            codes.append(int(stated[1]))
            output = output[: stated.start()]
        exit_code = next((code for code in map(integer, codes) if code is not None), None)
        self.finish(call_id, Result(exit_code, output, data.get("success") is False or None))


class _CopilotTranscript(_Events):
    def _opened(self, start: Json) -> Chat:
        chat = super()._opened(start)
        chat.cwd, chat.is_copy = chat.cwd or _locate_transcript(self.path), True
        return chat


def _is_from_subagent(record: Json) -> bool:
    return bool(record.get("agentId") or dig(record, "data", "parentToolCallId"))


def _is_injected(data: Json, text: str) -> bool:
    source = string(data.get("source")) or ""
    return source.startswith(("skill", "agent", "system")) or bool(re.match(r"\[Terminal \S+ notification:", text))


def _arguments(data: Json) -> Any:
    arguments = data.get("arguments")
    return parse_json(arguments) if isinstance(arguments, str) and arguments.startswith("{") else arguments


def _title(path: Path) -> str | None:
    with suppress(OSError, ValueError):
        if path.name == "events.jsonl" and (stated := _TITLE.search(read_text(path.with_name("workspace.yaml")))):
            return stated[2]
    return None


def _locate_transcript(path: Path) -> str | None:
    folder = path.absolute().parent
    return workspace_folder(folder.parent.parent) if folder.name == "transcripts" else None


def _find_sessions(machine: Machine) -> Iterator[Path]:
    for home in machine.tool_folders(".copilot", "COPILOT_HOME"):
        for pattern in ("session-state/*/events.jsonl", "session-state/*.jsonl"):
            yield from home.glob(pattern)


def _find_transcripts(machine: Machine) -> Iterator[Path]:
    for user in user_folders(machine):
        yield from user.glob("workspaceStorage/*/[Gg]it[Hh]ub.copilot-chat/transcripts/*.jsonl")


def _is_session(path: Path, head: bytes) -> bool:
    return any(
        record.get("type") in ("session.start", "user.message", "assistant.message") and "data" in record
        for record in head_objects(head)
    )


def _is_transcript(path: Path, head: bytes) -> bool:
    return any(dig(record, "data", "vscodeVersion") for record in head_objects(head.lstrip().partition(b"\n")[0]))


def _read_session(path: Path, bookmark: Bookmark) -> Iterator[Item]:
    return _Events(path, bookmark).read()


def _read_transcript(path: Path, bookmark: Bookmark) -> Iterator[Item]:
    return _CopilotTranscript(path, bookmark).read()


CLI = Source(
    "copilot-cli",
    "copilot",
    _find_sessions,
    _is_session,
    _read_session,
    label="Copilot CLI",
    resume="copilot --resume={}",
)
TRANSCRIPT = Source(
    "vscode-transcript",
    "vscode",
    _find_transcripts,
    _is_transcript,
    _read_transcript,
    _locate_transcript,
    label="VS Code",
)
