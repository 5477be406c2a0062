"""Claude Code's transcripts: one appended JSONL file for each session and each subagent.

Every branch of a transcript is kept. A rewind leaves the same tree as a session continued in two terminals,
so hiding the earlier branch would lose real work.
"""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from work_memory import tags
from work_memory.model import Json, derive_id
from work_memory.sources.agents.claude_code_tools import take_call, take_notification, take_result
from work_memory.sources.base import Bookmark, Chat, Item, Machine, Message, Result, Source
from work_memory.sources.parsing.builder import ChatBuilder
from work_memory.sources.parsing.cleaning import opens_with, strip_injected, typed_text
from work_memory.sources.parsing.content_blocks import block_text, block_texts, blocks_of
from work_memory.sources.parsing.files import dig, head_objects, open_utf8, string, to_ms
from work_memory.sources.parsing.growing_log import GrowingLog

_READERS = ("Read", "Grep", "Glob")
_TITLES = {"summary": (1, "summary"), "ai-title": (2, "aiTitle"), "custom-title": (3, "customTitle")}
_UUID = re.compile(rb'"uuid": ?"([^"]+)"')
_BOOKKEEPING = {
    *("system", "progress", "last-prompt", "mode", "permission-mode", "pr-link", "tag"),
    *("file-history-snapshot", "file-history-delta", "agent-name", "agent-color", "agent-setting", "worktree-state"),
    *("atis-latch", "api-request", "api-request-shape", "api-request-blob", "tools-used", "cost-state"),
    *("api-request-route", "call-started", "bridge-session"),
}
_TYPED, _QUEUED = "typed command", "queued at "
_ONLY_QUEUES = re.compile(r"2\.0\.|2\.1\.(?:[1-8]?\d|9[01])\b")
"""The versions that write no attachment for a message which reached the agent while it worked."""
_CONTINUED = "This session is being continued from"
_APPROVED_PLAN = "Implement the following plan:"
_PLAN_FEEDBACK = "\nUser feedback on this plan:"
HOOK_FEEDBACK = (
    *(f"{event} hook feedback:\n" for event in ("Stop", "SubagentStop", "TeammateIdle", "TaskCompleted")),
    *("Operation stopped by hook: ", "Caveat: The messages below were generated"),
)
_NOT_PLAIN = (
    *("[Request interrupted by user", "<task-notification>", "<command-name>", "<command-message>", "<bash-input>"),
    *(_CONTINUED, _APPROVED_PLAN, *HOOK_FEEDBACK),
)
_AFTERWORD = re.compile(
    r"\n(?:If you need specific details from before |(?:Please c|C)ontinue the conversation from where (?:we|it) left)"
)


class _Transcript(GrowingLog):
    skip = re.compile(rb'\{(?:"\w+":(?:"[^"\\]*+"|\w++),){0,12}?"type":"(?:progress|file-history-snapshot)"')
    may_share = re.compile(rb"\{")
    _session: object = None
    _title_rank = 0
    _version = ""

    def take(self, record: Json) -> None:
        kind = record["type"]
        if kind == "assistant":
            self._take_answer(record)
        elif kind == "user":
            self._enter(record)
            self._take_user(record)
        elif kind == "attachment":
            self._take_attachment(record)
        elif kind == "queue-operation":
            self._take_queued(record)
        elif kind == "system" and record.get("subtype") == "away_summary":
            self._enter(record)
            self.summary(record["content"].removesuffix("(disable recaps in /config)"), tags.AWAY)
        elif kind in _TITLES:
            self._take_title(record, *_TITLES[kind])
        elif kind not in _BOOKKEEPING:
            self.unknown(kind)

    def _take_title(self, record: Json, rank: int, key: str) -> None:
        """Older versions also wrote summaries of other sessions here. Each names the last message that it covers."""
        if rank < self._title_rank or not (title := string(record.get(key))):
            return
        if (leaf := string(record.get("leafUuid"))) and leaf not in self._uuids:
            if self.chat.title is None:
                self.retitle("")
        else:
            self._title_rank = rank
            self.retitle(title)

    @cached_property
    def _uuids(self) -> set[str]:
        """Those of the whole file, since a summary may stand before its messages."""
        with open_utf8(self.path) as lines:
            return {found.decode(errors="replace") for line in lines for found in _UUID.findall(line)}

    def _enter(self, record: Json, model: str | None = None) -> None:
        self.time = to_ms(record.get("timestamp"))
        self._version = string(record.get("version")) or self._version
        session = record.get("sessionId") or self.chat.session_id
        if session != self._session:
            self._session = session
            cwd, branch = string(record.get("cwd")), string(record.get("gitBranch"))
            self.begin(Chat(str(session), [], cwd=cwd, branch=branch, started=self.time))
        if not self.chat.cwd and (cwd := string(record.get("cwd"))):
            self.chat.cwd = cwd
            self.hold("cwd")
        self.move(string(record.get("cwd")))
        native_id = string(record.get("uuid")) or derive_id(self.chat.session_id, self.time, *self.counts[:3])
        # A fork's copy keeps the uuid, and must not take the message away from the session that it was said in.
        updated = 0 if "forkedFrom" in record else self.time or 0
        self.subagent = bool(record.get("isSidechain"))
        self.enter(
            Message(native_id, "", None, self.time, branch=string(record.get("gitBranch")), updated=updated), model
        )

    def _take_answer(self, record: Json) -> None:
        content, model = record["message"]["content"], string(record["message"].get("model"))
        if self.has_begun and isinstance(content, list) and all(map(_only_looks, content)):
            return
        self._enter(record, model)
        if model == "<synthetic>" or record.get("isApiErrorMessage"):
            return
        self.answer(_text(content))
        for number, call in enumerate(blocks_of(content, "tool_use")):
            take_call(self, number, call)

    def _take_user(self, record: Json) -> None:
        content = record["message"]["content"]
        if not isinstance(content, str):
            results = list(blocks_of(content, "tool_result"))
            for number, result in enumerate(results):
                take_result(self, number, result, record.get("toolUseResult") if len(results) == 1 else None)
        if record.get("isCompactSummary"):
            take_compaction(self, _text(content))
        else:
            self._take_sent(record, content)

    def _take_attachment(self, record: Json) -> None:
        queued = record["attachment"]
        if queued.get("type") == "queued_command":
            self._enter(record)
            self._take_sent(queued, queued["prompt"])

    def _take_queued(self, record: Json) -> None:
        """The queue is emptied into the running turn by "remove". What leaves it in another way gets its own record."""
        if record.get("operation") == "enqueue":
            text = string(record.get("content"))
            # The queue also holds notifications and the app's own commands.
            if text and not text.startswith(("<", '{"', "/")) and _ONLY_QUEUES.match(self._version):
                self.expect(f"{_QUEUED}{self.mark[0]}", text)
            return
        queued = [self.resolve(key) for key in list(self._calls) if key.startswith(_QUEUED)]
        if queued and record.get("operation") == "remove":
            self._enter(record | {"cwd": self.folder, "gitBranch": self._record.branch})
            self.prompt("\n\n".join(queued), tags.QUEUED, is_extra=True)

    def _take_sent(self, record: Json, content: Any) -> None:
        """A message to the model, which the user or the harness may have written."""
        sent = _text(content)
        if "<task-notification>" in sent:
            take_notification(self, sent)
        if sent.startswith(("<bash-stdout>", "<bash-stderr>")):
            self.finish(_TYPED, Result(None, f"{element(sent, 'bash-stdout')}\n{element(sent, 'bash-stderr')}"))
        if not sent or record.get("isMeta") or record.get("commandMode", "prompt") != "prompt" or not _is_human(record):
            return
        text = strip_injected(sent)
        if not text.startswith(_NOT_PLAIN):
            if "<" in sent and not isinstance(content, str):  # A notification may share its record with a prompt.
                sent = "\n\n".join(filter(typed_text, block_texts(content))) or sent
            self.prompt(sent)
        elif text.startswith(_CONTINUED):
            take_compaction(self, text)
        elif opens_with(text, "command-name", "command-message"):
            if arguments := element(text, "command-args"):
                self.slash_command(f"{element(text, 'command-name')} {arguments}")
            elif opens_with(text, "command-message") and (name := element(text, "command-name")):
                # The tags come in this order for a skill or a project's own command, which sets the agent a task.
                self.slash_command(name, is_extra=True)
        elif opens_with(text, "bash-input"):
            self.command(0, element(text, "bash-input"), call_id=_TYPED)
        elif text.startswith(_APPROVED_PLAN):
            self._take_approved_plan(record, sent)
        elif text.startswith(HOOK_FEEDBACK):
            self.injected()
        elif text.startswith("<") and not text.startswith("<task-notification>\n"):
            self.prompt(sent, is_extra=True)

    def _take_approved_plan(self, record: Json, sent: str) -> None:
        """When the user approves a plan and clears the context, the harness sends it as the first prompt."""
        plan, *afterword = _AFTERWORD.split(typed_text(sent).removeprefix(_APPROVED_PLAN), maxsplit=1)
        if not (afterword or record.get("planContent")):
            self.prompt(sent)
            return
        plan, _, feedback = plan.partition(_PLAN_FEEDBACK)
        self.plan("approved", plan)
        self.was_stored_as(sent)
        self.decide("approved", approved=True)
        self.reply("plan", feedback or "".join(afterword).partition(_PLAN_FEEDBACK)[2])


def take_compaction(chat: ChatBuilder, text: str) -> None:
    _, has_summary, summary = text.partition("\nSummary:")
    summary = summary if has_summary else text.partition("\n")[2] if text.startswith(_CONTINUED) else text
    chat.summary(_AFTERWORD.split(summary)[0], tags.COMPACTION)


def _text(content: Any) -> str:
    if not isinstance(content, str | list):
        raise TypeError
    return block_text(content)


def _only_looks(block: Any) -> bool:
    """Whether a block is reasoning or a call that reads. Half of all records are, so they are passed over early."""
    return isinstance(block, dict) and (block.get("type") == "thinking" or block.get("name") in _READERS)


def _is_human(record: Json) -> bool:
    return "origin" not in record or dig(record, "origin", "kind") in ("human", None)


def element(text: str, name: str) -> str:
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


SOURCE = Source(
    "claude-code", "claude-code", _find, _recognises, _read, version=5, label="Claude Code", resume="claude --resume {}"
)
