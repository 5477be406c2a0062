"""Copilot's event logs: the sessions of its CLI and of its runtime in VS Code, and VS Code's transcripts."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from work_memory import tags
from work_memory.model import Json, derive_id
from work_memory.sources.agents.copilot_tools import take_call, take_final_answer, take_notification, take_result
from work_memory.sources.base import Bookmark, Chat, Item, Listing, Machine, Message, Problem, Source
from work_memory.sources.editor_folders import user_folders, workspace_folder
from work_memory.sources.parsing.cleaning import strip_injected
from work_memory.sources.parsing.files import dig, head_objects, json_object, read_text, string, to_ms
from work_memory.sources.parsing.growing_log import GrowingLog

_FAMILIES = {
    *("session", "assistant", "tool", "hook", "system", "subagent", "permission", "skill", "abort", "model"),
    *("user_input", "elicitation", "external_tool", "command", "exit_plan_mode", "pending_messages", "mcp"),
    *("instruction", "human_response", "tool_search"),
}
"""What the types of the events that hold no message begin with."""
_TITLE = re.compile(r"^(?:name|summary): *(?![|>])(['\"]?)(\S.*)\1$", re.MULTILINE)
_FROM_VSCODE = re.compile(r"^client_name: *['\"]?vscode", re.MULTILINE)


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
            if data["toolName"] == "task_complete":
                take_final_answer(self, json_object(data.get("arguments")))
            else:
                take_call(self, data)
        elif kind == "tool.execution_complete":
            take_result(self, data)
        elif kind == "system.notification":
            take_notification(self, data.get("kind"))
        elif kind == "session.task_complete":
            take_final_answer(self, data)
        elif kind == "session.compaction_complete":
            self.summary(string(data.get("summaryContent")) or "", tags.COMPACTION)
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
        source = string(data.get("source")) or "user"
        if self.subagent:
            self.prompt(data["content"])
        elif not text or data.get("isAutopilotContinuation") or _is_notice(source, text):
            return  # No reader ever stored these, so there is nothing to withdraw.
        elif source == "user" and not data.get("agentAuthored"):
            self.prompt(data["content"])
        else:  # An automation's prompt, or a reply that was predicted for an absent user.
            self.injected()


class _CopilotTranscript(_Events):
    def _opened(self, start: Json) -> Chat:
        chat = super()._opened(start)
        chat.cwd, chat.is_copy = chat.cwd or _locate_transcript(self.path), True
        return chat


def _is_from_subagent(record: Json) -> bool:
    return bool(record.get("agentId") or dig(record, "data", "parentToolCallId"))


def _is_notice(source: str, text: str) -> bool:
    return source.startswith(("skill", "agent", "system")) or bool(re.match(r"\[Terminal \S+ notification:", text))


def _workspace(path: Path) -> str:
    """The text of the file in which the runtime describes a session."""
    with suppress(OSError, ValueError):
        if path.name == "events.jsonl":
            return read_text(path.with_name("workspace.yaml"))
    return ""


def _title(path: Path) -> str | None:
    return stated[2] if (stated := _TITLE.search(_workspace(path))) else None


def is_from_vscode(path: Path) -> bool:
    return bool(_FROM_VSCODE.search(_workspace(path)))


def _locate_transcript(path: Path) -> str | None:
    folder = path.absolute().parent
    return workspace_folder(folder.parent.parent) if folder.name == "transcripts" else None


def _find_sessions(machine: Machine, *, from_vscode: bool = False) -> Iterator[Path]:
    for home in machine.tool_folders(".copilot", "COPILOT_HOME"):
        for pattern in ("session-state/*/events.jsonl", "session-state/*.jsonl"):
            yield from (path for path in home.glob(pattern) if is_from_vscode(path) == from_vscode)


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
    """Restoring a checkpoint cuts the log, which is then read from its start: what it lists no more was undone."""
    log, is_whole = _Events(path, bookmark), not bookmark.offset
    every_id: list[str] = []
    for item in log.read():
        yield item
        is_whole &= not isinstance(item, Problem)
        if isinstance(item, Chat):
            ids = [message.native_id for message in item.messages if not message.withdrawn]
            every_id += ids
            yield Listing(item.session_id, ids, item.session_id, log.time or 0, is_addition=True)
    if is_whole and log.has_begun:
        yield Listing(log.chat.session_id, every_id, log.chat.session_id, log.time or 0)


def _read_transcript(path: Path, bookmark: Bookmark) -> Iterator[Item]:
    return _CopilotTranscript(path, bookmark).read()


CLI = Source(
    "copilot-cli",
    "copilot",
    _find_sessions,
    _is_session,
    _read_session,
    label="Copilot CLI",
    version=2,
    resume="copilot --resume={}",
)
IN_VSCODE = Source(
    "vscode-agent-host",
    "copilot",
    partial(_find_sessions, from_vscode=True),
    lambda path, head: is_from_vscode(path) and _is_session(path, head),
    _read_session,
    label="VS Code",
    version=2,
    part_of="vscode-chat-session",
)
TRANSCRIPT = Source(
    "vscode-transcript",
    "vscode",
    _find_transcripts,
    _is_transcript,
    _read_transcript,
    _locate_transcript,
    label="VS Code",
    version=2,
)
