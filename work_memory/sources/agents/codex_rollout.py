"""The lines of one Codex rollout, as messages."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from work_memory import tags
from work_memory.model import Json
from work_memory.sources.agents.codex_home import first_thread, thread_title
from work_memory.sources.agents.codex_tools import take_call, take_execution, take_file_change, take_output
from work_memory.sources.base import Bookmark, Chat, Message
from work_memory.sources.parsing.builder import remember
from work_memory.sources.parsing.cleaning import strip_injected
from work_memory.sources.parsing.content_blocks import block_text, block_texts
from work_memory.sources.parsing.files import dig, integer, string, to_ms
from work_memory.sources.parsing.growing_log import GrowingLog

_KINDS = ("user", "assistant", "command", "extra")
CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_BOOKKEEPING = {
    *("world_state", "state", "token_usage_record", "inter_agent_communication", "reasoning"),
    *("ghost_snapshot", "web_search_call", "compaction", "context_compaction", "image_generation_call"),
    *("tool_search_call", "tool_search_output", "agent_message", "inter_agent_communication_metadata"),
}
_HARNESS = re.compile(r"\s*(</?[a-z_]+( [^>]*)?>|# AGENTS\.md instructions|Another language model started)")
_FOLDER = re.compile(r"<cwd>([^<]+)</cwd>")
_REQUEST = "## My request for Codex:"
_SHORTER_REQUEST = re.compile(r"\s*[#<].*?^## My request(?: for [\w ]{1,30})?:", re.DOTALL | re.MULTILINE)
_PLAN = "proposed plan"
_PLAN_TAG = re.compile(r"^</?proposed_plan>$\n?", re.MULTILINE)
_APPROVALS = ("Implement the plan.", "PLEASE IMPLEMENT THIS PLAN")
_COPY_MS = 60_000
"""How long after its start a fork may still be writing its copy of the parent."""


class Rollout(GrowingLog):
    may_share = re.compile(rb'\{.{0,100}"type": ?"(?:token_count|task_started|turn_context)"')

    def __init__(self, path: Path, bookmark: Bookmark, said_in: Callable[[str], list[int]]) -> None:
        """`said_in` gives the `likeness` of another thread's messages."""
        super().__init__(path, bookmark)
        self.has_events = True
        """Whether prompts are logged as events. Without, they have to be told from injected context."""
        self.header: Json = {}
        self.ordinal = 0
        self._said_in = cache(said_in)
        self._parent: str | None = None
        self._is_approval_review = self._is_paginated = False

    def take(self, record: Json) -> None:
        self.time = to_ms(record.get("timestamp")) or self.time
        self.ordinal = integer(record.get("ordinal")) or self.ordinal
        kind, payload = _unwrapped(record)
        self.enter(Message("", "", None, self.time, updated=self.time or 0), self._model)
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
        elif kind == "compacted":
            summary = string(payload.get("message")) or ""
            self.summary(summary.partition("\n")[2] if _HARNESS.match(summary) else summary, tags.COMPACTION)
        elif kind not in _BOOKKEEPING:
            self.unknown(kind)

    def _take_header(self, header: Json) -> None:
        thread = str(header["id"])
        if not self.has_begun:
            self.header = header
            kind = dig(header, "source", "subagent")
            self.subagent = kind is not None
            self._is_approval_review = "guardian" in str(
                [dig(kind, "other") or string(kind), dig(header, "source", "internal"), header.get("thread_source")]
            )
            self._is_paginated = header.get("history_mode") == "paginated"
            self._parent = None if header.get("history_base") else string(header.get("forked_from_id"))
            remote, branch = (string(dig(header, "git", key)) for key in ("repository_url", "branch"))
            chat = Chat(
                thread, [], string(header.get("cwd")), remote, branch, thread_title(self.path, thread), self.time
            )
            chat.parent = first_thread(self.path, header)
            self.begin(chat)
        elif thread != self.chat.session_id and not self._parent:
            self._parent = thread
            self.hold("parent")

    def _take_event(self, event: Json) -> None:
        kind = event["type"]
        if kind == "item_completed":
            event = event["item"]
            kind = event["type"]
        if self.has_events and kind == ("UserMessage" if self._is_paginated else "user_message"):
            self._take_prompt(block_text(event["content"]) if self._is_paginated else event["message"])
        elif kind == "AgentMessage" and self._is_paginated:
            self._take_answer(event["content"])
        elif kind == "Plan" and self._is_paginated:
            self.plan(_PLAN, event["text"], 0)
        elif kind in ("CommandExecution", "exec_command_end"):
            take_execution(self, event)
        elif kind in ("FileChange", "patch_apply_end"):
            take_file_change(self, event)
        elif kind == "thread_rolled_back":
            self._roll_back(event["num_turns"])
        elif kind == "thread_name_updated" and (title := string(event.get("thread_name"))):
            self.retitle(title)

    def _take_item(self, item: Json) -> None:
        kind = item["type"]
        if kind == "message":
            if item["role"] == "assistant" and not self._is_paginated:
                self._take_answer(item["content"])
            elif item["role"] == "user":
                self._take_input(block_texts(item["content"]))
        elif kind in CALLS:
            take_call(self, item.get("name") or kind, item)
        elif kind in ("function_call_output", "custom_tool_call_output"):
            take_output(self, item["call_id"], item["output"])
        elif kind not in _BOOKKEEPING:
            self.unknown(kind)

    def _take_input(self, texts: list[str]) -> None:
        for text in texts:
            # Older versions log a turn's context after its prompt, but tell the model of a new folder before it.
            if text.startswith("<environment_context>") and (stated := _FOLDER.search(text)):
                self.move(stated[1])
        if not self.has_events and (typed := [text for text in texts if not _HARNESS.match(text)]):
            self._take_prompt("\n\n".join(typed))

    def _take_prompt(self, text: str) -> None:
        remember(self.state.setdefault("turns", {}), str(self.mark[0]), self.mark[1:])
        self.decide(_PLAN, approved=text.lstrip().startswith(_APPROVALS) or None)
        before, marker, typed = text.partition(_REQUEST)
        if marker or not (shorter := _SHORTER_REQUEST.match(text)):
            self.prompt(typed if marker else before)
        elif strip_injected(typed := text[shorter.end() :]):
            self.prompt(typed)
            self.was_stored_as(text)
        else:
            self.injected()

    def _take_answer(self, content: Any) -> None:
        text = block_text(content)
        if "<proposed_plan>" in text and (plan := _PLAN_TAG.sub("", text)).strip() and plan != text:
            self.plan(_PLAN, plan)
        else:
            self.answer(text)

    def place(self, message: Message) -> bool:
        counter = self.counter_of(message)
        if self._is_inherited(message):
            self.counts[counter] += 1
            return False
        message.native_id = self._native_id(_KINDS[counter], self.counts[counter])
        message.withdrawn |= self._is_approval_review
        super().place(message)
        message.position += integer(dig(self.header, "history_base", "end_ordinal_exclusive")) or 0
        return True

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
            if message.beside is not None:  # The copy ends with the fork's own prompt, never with an extra.
                return bool(self._said_in(self._parent))
            try:
                copy["next"] = self._said_in(self._parent).index(likeness(message), copy["next"]) + 1
            except ValueError:
                pass
            else:
                return True
        copy.clear()
        return False


def likeness(message: Message) -> int:
    """Equal for a message and for a fork's copy of it."""
    return hash((message.role == "assistant", message.text, message.command))


def _unwrapped(record: Json) -> tuple[str, Json]:
    """The earliest rollouts have a bare header and bare items."""
    if "payload" in record:
        return record["type"], record["payload"]
    return record.get("record_type") or ("response_item" if "type" in record else "session_meta"), record
