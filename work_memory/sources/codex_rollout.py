"""The lines of one Codex rollout, as messages."""

import re
import shlex
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from work_memory.model import Json
from work_memory.sources.appended import AppendedLog, remember
from work_memory.sources.base import Bookmark, Chat, Message
from work_memory.sources.blocks import block_text, block_texts, edited_files
from work_memory.sources.codex_home import thread_title
from work_memory.sources.editors import uri_to_path
from work_memory.sources.noise import SUBAGENT, strip_injected, strip_own
from work_memory.sources.reading import Unreadable, dig, integer, parse_json, string, to_ms

_KINDS = ("user", "assistant", "command")
_SHELLS = ("shell", "shell_command", "exec_command", "container.exec", "local_shell_call")
CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_BOOKKEEPING = {
    *("compacted", "world_state", "state", "token_usage_record", "inter_agent_communication", "reasoning"),
    *("ghost_snapshot", "web_search_call", "compaction", "context_compaction", "image_generation_call"),
    *("tool_search_call", "tool_search_output", "agent_message", "inter_agent_communication_metadata"),
}
_HARNESS = re.compile(r"\s*(</?[a-z_]+( [^>]*)?>|# AGENTS\.md instructions|Another language model started)")
_FOLDER = re.compile(r"<cwd>([^<]+)</cwd>")
_REQUEST = "## My request for Codex:"
_EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d{1,10})$", re.MULTILINE)
_RUNNING = re.compile(r"^Process running with session ID (\d+)$", re.MULTILINE)
_REFUSED = re.compile(r".{0,60}rejected by user")
_COPY_MS = 60_000
"""How long after its start a fork may still be writing its copy of the parent."""


class Rollout(AppendedLog):
    def __init__(self, path: Path, bookmark: Bookmark, said_in: Callable[[str], list[int]]) -> None:
        """`said_in` gives the fingerprints of another thread's messages."""
        super().__init__(path, bookmark)
        self.has_events = True
        """Whether prompts are logged as events. Without, they have to be told from injected context."""
        self.header: Json = {}
        self.ordinal = 0
        self._said_in = cache(said_in)
        self._model: str | None = None
        self._parent: str | None = None
        self._is_subagent = self._is_paginated = False

    def take(self, record: Json) -> None:
        self.time = to_ms(record.get("timestamp")) or self.time
        self.ordinal = integer(record.get("ordinal")) or self.ordinal
        kind, payload = _unwrapped(record)
        if kind == "response_item":
            self._take_item(payload)
        elif kind == "event_msg":
            self._take_event(payload)
        elif kind == "turn_context":
            self._model = string(payload.get("model"))
            self.move(string(payload.get("cwd")))
            self.hold("context")
        elif kind == "session_meta":
            self._take_header(payload)
        elif kind not in _BOOKKEEPING:
            self.unknown(kind)

    def _take_header(self, header: Json) -> None:
        thread = str(header["id"])
        if not self.has_begun:
            self.header = header
            self._is_subagent = dig(header, "source", "subagent") is not None
            self._is_paginated = header.get("history_mode") == "paginated"
            self._parent = None if header.get("history_base") else string(header.get("forked_from_id"))
            remote, branch = (string(dig(header, "git", key)) for key in ("repository_url", "branch"))
            cwd = string(header.get("cwd"))
            self.begin(Chat(thread, [], cwd, remote, branch, thread_title(self.path, thread), self.time))
        elif thread != self.chat.session_id and not self._parent:
            self._parent = thread
            self.hold("parent")

    def _take_event(self, event: Json) -> None:
        kind = event["type"]
        if kind == "item_completed":
            event = event["item"]
            kind = event["type"]
        if self.has_events and kind == ("UserMessage" if self._is_paginated else "user_message"):
            self._add_prompt(block_text(event["content"]) if self._is_paginated else event["message"])
        elif kind == "AgentMessage" and self._is_paginated:
            self._add_answer(event["content"])
        elif kind in ("CommandExecution", "exec_command_end"):
            self._take_execution(event)
        elif kind == "FileChange" and event.get("status") not in ("failed", "declined"):
            self.edited(event["changes"].keys())
        elif kind == "thread_rolled_back":
            self._roll_back(event["num_turns"])
        elif kind == "thread_name_updated" and (title := string(event.get("thread_name"))):
            self.retitle(title)

    def _take_item(self, item: Json) -> None:
        kind = item["type"]
        if kind == "message":
            if item["role"] == "assistant" and not self._is_paginated:
                self._add_answer(item["content"])
            elif item["role"] == "user":
                self._take_input(block_texts(item["content"]))
        elif kind in CALLS:
            self._take_call(item.get("name") or kind, item)
        elif kind in ("function_call_output", "custom_tool_call_output"):
            self._take_output(item["call_id"], item["output"])
        elif kind not in _BOOKKEEPING:
            self.unknown(kind)

    def _take_input(self, texts: list[str]) -> None:
        for text in texts:
            # Older versions log a turn's context after its prompt, but tell the model of a new folder before it.
            if text.startswith("<environment_context>") and (stated := _FOLDER.search(text)):
                self.move(stated[1])
        if not self.has_events and (typed := [text for text in texts if not _HARNESS.match(text)]):
            self._add_prompt("\n\n".join(typed))

    def _add_prompt(self, text: str) -> None:
        remember(self.state.setdefault("turns", {}), str(self.mark[0]), self.mark[1:])
        before, marker, typed = text.partition(_REQUEST)
        if text := strip_injected(typed if marker else before):
            self._add("user", Message("", text, "system" if self._is_subagent else "user"))

    def _add_answer(self, content: Any) -> None:
        if text := strip_own(block_text(content)):
            self._add("assistant", Message("", text, "assistant", tags=(self._model,) if self._model else ()))

    def _take_call(self, name: str, call: Json) -> None:
        if name not in (*_SHELLS, "apply_patch", "write_stdin"):
            return
        arguments = call.get("arguments") or call.get("action") or call["input"]
        if isinstance(arguments, str) and arguments.startswith("{"):
            arguments = parse_json(arguments)
        if name == "write_stdin":
            # It polls a command that is still running, whose exit code then comes in this call's output.
            running = self.state.setdefault("running", {})
            remember(running, call["call_id"], running.get(str(arguments.get("session_id"))))
            return
        command = "" if name == "apply_patch" else _script(arguments.get("cmd") or arguments["command"])
        if command and not command.startswith("apply_patch"):
            self._add_command(command, string(arguments.get("workdir")), str(call["call_id"]))
        elif not self._is_paginated:
            self.edited(edited_files(command or arguments))

    def _add_command(self, command: str, cwd: str | None, call_id: str) -> None:
        remember(self.state.setdefault("calls", {}), call_id, 1)
        self._add("command", Message("", "", command=command, cwd=uri_to_path(cwd) or cwd), call_id)

    def _take_execution(self, event: Json) -> None:
        call_id = str(event.get("call_id") or event["id"])
        if call_id not in self.state.get("calls", ()) and not self.awaits(call_id):
            self._add_command(_script(event["command"]), string(event.get("cwd")), call_id)
        exit_code = integer(event.get("exit_code"))
        if event.get("status") == "declined":
            self.refuse(call_id)
        else:
            self.finish(call_id, exit_code, block_text(event.get("aggregated_output")) if exit_code else "")

    def _take_output(self, call_id: str, output: Any) -> None:
        call_id = dig(self.state, "running", call_id) or call_id
        if not self.awaits(call_id):
            return
        text = block_text(dig(output, "content") or output)
        header, _, body = text.partition("Output:\n")
        if stated := _EXIT_CODE.search(header):
            self.finish(call_id, int(stated[1]), body if int(stated[1]) else "")
        elif running := _RUNNING.search(header):
            remember(self.state.setdefault("running", {}), running[1], call_id)
        elif _REFUSED.match(text):
            self.refuse(call_id)
        else:
            self.finish(call_id, *_json_result(text))

    def _add(self, kind: str, message: Message, call_id: str | None = None) -> None:
        if self._is_inherited(message):
            self.pass_over(message.role)
            return
        message.native_id = self._native_id(kind, self.counts[_KINDS.index(kind)])
        message.updated = self.time or 0
        if self._is_subagent:
            message.tags = (*message.tags, SUBAGENT)
        self.add(message, call_id)
        message.position += integer(dig(self.header, "history_base", "end_ordinal_exclusive")) or 0

    def _native_id(self, kind: str, number: int) -> str:
        """A thread can have several rollouts, which only their times tell apart.

        Messages are counted by kind, so that ids survive Codex's rewrite of a rollout into the paginated form.
        """
        return f"{self.chat.session_id}:{to_ms(self.header.get('timestamp')) or 0}:{kind}:{number}"

    def _roll_back(self, count: int) -> None:
        turns = self.state.get("turns", {})
        undone = [turns.popitem()[1] for _ in range(min(count, len(turns)))]
        if undone:
            spans = zip(_KINDS, undone[-1], self.counts, strict=True)
            self.undo(self._native_id(kind, number) for kind, first, end in spans for number in range(first, end))

    def _is_inherited(self, message: Message) -> bool:
        """Whether it belongs to the copy of its parent that a fork begins with."""
        if not self._parent or self.replaying:
            return False
        copy = self.state.setdefault("copy", {"next": 0})
        if copy and (self.time or 0) - (self.chat.started or 0) < _COPY_MS:
            try:
                copy["next"] = self._said_in(self._parent).index(fingerprint(message), copy["next"]) + 1
            except ValueError:
                pass
            else:
                return True
        copy.clear()
        return False


def fingerprint(message: Message) -> int:
    """Equal for a message and for a fork's copy of it."""
    return hash((message.role == "assistant", message.text, message.command))


def _unwrapped(record: Json) -> tuple[str, Json]:
    """The earliest rollouts have a bare header and bare items."""
    if "payload" in record:
        return record["type"], record["payload"]
    return record.get("record_type") or ("response_item" if "type" in record else "session_meta"), record


def _script(command: Any) -> str:
    if isinstance(command, str):
        return command
    is_wrapped = len(command) > 2 and command[-2].lower() in ("-lc", "-c", "-command", "/c")
    is_shell = re.search(r"(sh|powershell|cmd)(\.exe)?$", command[0], re.IGNORECASE)
    return str(command[-1]) if is_wrapped and is_shell else shlex.join(command)


def _json_result(text: str) -> tuple[int | None, str]:
    try:
        result = parse_json(text)
    except Unreadable:
        return None, ""
    exit_code = integer(dig(result, "metadata", "exit_code"))
    return exit_code, block_text(dig(result, "output")) if exit_code else ""
