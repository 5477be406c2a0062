"""Claude Code's transcripts: one appended JSONL file for each session and each subagent.

Every branch of a transcript is kept. A rewind leaves the same tree as a session continued in two terminals,
so hiding the earlier branch would lose real work.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from work_memory.model import Json, derive_id
from work_memory.sources.appended import AppendedLog
from work_memory.sources.base import Bookmark, Chat, Item, Machine, Message, Source
from work_memory.sources.blocks import block_text, blocks_of, edited_files
from work_memory.sources.noise import SUBAGENT, strip_injected, strip_own
from work_memory.sources.reading import dig, head_objects, string, to_ms

_SHELLS = ("Bash", "PowerShell")
_EDITORS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_TITLES = {"summary": (1, "summary"), "ai-title": (2, "aiTitle"), "custom-title": (3, "customTitle")}
_BOOKKEEPING = {
    *("system", "progress", "queue-operation", "last-prompt", "mode", "permission-mode", "pr-link", "tag"),
    *("file-history-snapshot", "file-history-delta", "agent-name", "agent-color", "agent-setting", "worktree-state"),
    *("atis-latch", "api-request", "api-request-shape", "api-request-blob", "tools-used", "cost-state"),
}
_HARNESS = ("[Request interrupted by user", "This session is being continued from", "<task-notification>")
_REFUSALS = ("The user doesn't want to", "Permission to use", "Permission for this", "<tool_use_error>")
_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (-?\d{1,10})\s*")


class _Transcript(AppendedLog):
    _session: object = None
    _title_rank = 0

    def take(self, record: Json) -> None:
        kind = record["type"]
        if kind == "assistant":
            self._enter(record)
            self._take_answer(record)
        elif kind == "user":
            self._enter(record)
            self._take_user(record)
        elif kind == "attachment":
            self._take_attachment(record)
        elif kind in _TITLES:
            rank, key = _TITLES[kind]
            if rank >= self._title_rank and (title := string(record.get(key))):
                self._title_rank = rank
                self.retitle(title)
        elif kind not in _BOOKKEEPING:
            self.unknown(kind)

    def _enter(self, record: Json) -> None:
        self.time = to_ms(record.get("timestamp"))
        session = record.get("sessionId") or self.chat.session_id
        if session != self._session:
            self._session = session
            cwd, branch = string(record.get("cwd")), string(record.get("gitBranch"))
            self.begin(Chat(str(session), [], cwd=cwd, branch=branch, started=self.time))
        if not self.chat.cwd and (cwd := string(record.get("cwd"))):
            self.chat.cwd = cwd
            self.hold("cwd")
        self.move(string(record.get("cwd")))

    def _message(self, record: Json, text: str, role: str | None, *tags: str) -> Message:
        native_id = string(record.get("uuid")) or derive_id(self.chat.session_id, self.time, *self.counts)
        message = Message(native_id, text, role, tags=tags, branch=string(record.get("gitBranch")))
        if record.get("isSidechain"):
            message.tags = (*tags, SUBAGENT)
            message.role = "system" if role == "user" else role
        # A fork's copy keeps the uuid, and must not take the message away from the session that it was said in.
        if "forkedFrom" not in record:
            message.updated = self.time or 0
        return message

    def _command(self, record: Json, command: str, number: int = 0) -> Message:
        message = self._message(record, "", None)
        message.native_id += f":{number}"
        message.command = command
        return message

    def _take_answer(self, record: Json) -> None:
        content, model = record["message"]["content"], string(record["message"].get("model"))
        if model == "<synthetic>" or record.get("isApiErrorMessage"):
            return
        if text := strip_own(_text(content)):
            self.add(self._message(record, text, "assistant", *([model] if model else ())))
        for number, call in enumerate(blocks_of(content, "tool_use")):
            if call["name"] in _SHELLS and (command := string(dig(call, "input", "command"))):
                self.add(self._command(record, command, number), string(call.get("id")))
            elif call["name"] in _EDITORS:
                self.edited(edited_files(call["input"]))

    def _take_user(self, record: Json) -> None:
        content = record["message"]["content"]
        for result in blocks_of(content, "tool_result"):
            self._take_result(result)
        if not (record.get("isMeta") or record.get("isCompactSummary")) and _is_human(record):
            self._take_typed(record, _text(content))

    def _take_attachment(self, record: Json) -> None:
        queued = record["attachment"]
        is_prompt = queued.get("type") == "queued_command" and queued.get("commandMode", "prompt") == "prompt"
        if is_prompt and _is_human(queued) and not queued.get("isMeta"):
            self._enter(record)
            self._take_typed(record, _text(queued["prompt"]))

    def _take_typed(self, record: Json, content: str) -> None:
        text = strip_injected(content)
        if not text or text.startswith(_HARNESS):
            return
        if text.startswith(("<command-name>", "<command-message>")):
            if arguments := _element(text, "command-args"):
                typed = f"{_element(text, 'command-name')} {arguments}"
                self.add(self._message(record, typed, "system", "slash-command"))
        elif text.startswith("<bash-input>"):
            self.add(self._command(record, _element(text, "bash-input")))
        else:
            self.add(self._message(record, text, "user"))

    def _take_result(self, result: Json) -> None:
        call_id = result.get("tool_use_id", "")
        if not self.awaits(call_id):
            return
        output = block_text(result.get("content")) if result.get("is_error") else ""
        if stated := _EXIT_CODE.match(output):
            self.finish(call_id, int(stated[1]), output[stated.end() :])
        elif output.startswith(_REFUSALS):
            self.refuse(call_id)
        else:
            self.finish(call_id, None, output)


def _text(content: Any) -> str:
    if not isinstance(content, str | list):
        raise TypeError
    return block_text(content)


def _is_human(record: Json) -> bool:
    return "origin" not in record or dig(record, "origin", "kind") in ("human", None)


def _element(text: str, name: str) -> str:
    return text.partition(f"<{name}>")[2].partition(f"</{name}>")[0].strip()


def _find(machine: Machine) -> Iterator[Path]:
    for folder in (*machine.tool_folders(".claude", "CLAUDE_CONFIG_DIR"), machine.home / ".config/claude"):
        for inner, _, names in os.walk(folder / "projects"):  # `rglob` would hold on to every path
            parent = Path(inner)
            start = "" if len(parent.parts) - len(folder.parts) <= 2 else "agent-"  # deeper down, only subagents' count
            yield from (parent / name for name in names if name.startswith(start) and name.endswith(".jsonl"))


def _recognises(path: Path, head: bytes) -> bool:
    # A first line may be longer than the head, but these keys open it.
    return bool(re.match(rb'\s*\{"parentUuid": ?[^,]+, ?"(isSidechain|logicalParentUuid)"', head)) or any(
        ("sessionId" in record and ("parentUuid" in record or {"uuid", "type", "message"} <= record.keys()))
        or record.get("type") in ("file-history-snapshot", "queue-operation", "permission-mode")
        or (record.get("type") == "summary" and "leafUuid" in record)
        for record in head_objects(head)
    )


def _read(path: Path, bookmark: Bookmark) -> Iterator[Item]:
    return _Transcript(path, bookmark).read()


SOURCE = Source("claude-code", "claude-code", _find, _recognises, _read)
