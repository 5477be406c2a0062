"""Antigravity's transcripts: one step a line. A call's result is the step after it, and no step names the project."""

import ntpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from work_memory import tags
from work_memory.model import Json, derive_id
from work_memory.sources.base import Bookmark, Chat, Edit, Item, Message, Result
from work_memory.sources.parsing.builder import ToolUse
from work_memory.sources.parsing.edits import edits_in
from work_memory.sources.parsing.files import JsonLines, Unreadable, dig, integer, open_utf8, parse_json, string, to_ms
from work_memory.sources.parsing.inferred_folder import infer_folder
from work_memory.sources.parsing.task_list import checklist
from work_memory.sources.parsing.whole_chat import UUID, Conversation

_EDITORS = ("write_to_file", "replace_file_content", "multi_replace_file_content")
_NOTICES = ("CONVERSATION_HISTORY", "EPHEMERAL_MESSAGE", "KNOWLEDGE_ARTIFACTS", "KNOWLEDGE_GENERATION", "ERROR_MESSAGE")
_OWN_FOLDER = re.compile(r"[/\\]\.gemini[/\\]antigravity[\w-]*[/\\]brain[/\\]")
_MODEL = re.compile(r"`Model Selection` from .{1,100}? to (.{1,100}?)\. ")
_OPEN_FILE = re.compile(r"^Active Document: (.+) \(\w+\)$", re.MULTILINE)
_COMMENTS = re.compile(r"^Comments on artifact URI: .*/(.+)", re.MULTILINE)
_APPROVAL = "The user has approved this document."
_TITLE = re.compile(r"^# USER Objective:\n(.+)", re.MULTILINE)
_SUMMARY_END = re.compile(r"^(?:# (?:Subagents|Conversation Logs|Code Interaction)|\*\*IMPORTANT: this)", re.MULTILINE)
_ENDED = re.compile(
    r"The command (?:completed successfully|(?:exited with code|failed with exit code:) (-?\d{1,10}))\.?"
)
_FRAME = re.compile(r"^\t{3,4}(?:Output:|Stdout:|Stderr:)?|^Log: file:.*|</SYSTEM_MESSAGE>", re.MULTILINE)
_TASK = re.compile(r"[Tt]ask id:? \"?(\S+/task-\d+)")
_REFUSAL = re.compile(r"(?:[Uu]ser (?:has )?(?:denied|rejected|declined)|denied by (?:the )?user)")
_ANSWER = re.compile(r"^A\d+: ?", re.MULTILINE)
_SUBAGENT = re.compile(rf'"conversationId":\s*"({UUID.pattern})"')
_ADOPTED = 5000
"""Added to `updated` where a subagent is read with its parent. Its own file does not tell that it is one."""


def read(path: Path, bookmark: Bookmark) -> Iterator[Item]:
    return _Transcript(path.absolute()).read()


class _Transcript:
    def __init__(self, path: Path, parent: Chat | None = None) -> None:
        self._path = path
        self._folder = path.parents[2] if path.parent.match(".system_generated/logs") else None
        chat = Chat(self._folder.name if self._folder else "", [], whole=not parent)
        chat.cwd, chat.parent = (parent.cwd, parent.session_id) if parent else (_workspace(self._folder), None)
        chat.other_folders = parent.other_folders if parent else ()
        self._conversation = Conversation(chat, subagent=bool(parent))
        self._model: str | None = None
        self._documents: dict[str, str] = {}
        self._drafts: set[str] = set()
        """Plans written since the last prompt. Only the last draft of each is kept."""
        self._subagents: list[str] = []

    def read(self) -> Iterator[Item]:
        conversation, chat = self._conversation, self._conversation.chat
        steps = _without_rewound(conversation.lines(self._path))
        chat.session_id = chat.session_id or derive_id(
            [(each.get("created_at"), each.get("content")) for _, each in steps[:1]]
        )
        conversation.take_each(steps, lambda _, step: self._take(step))
        infer_folder(conversation, lambda path: not _OWN_FOLDER.search(path))
        for message in chat.messages if chat.parent else ():
            message.updated += _ADOPTED
        yield from conversation.items()
        for name in dict.fromkeys(self._subagents) if not chat.parent else ():
            if self._folder and (path := self._folder.parent / name / self._path.relative_to(self._folder)).is_file():
                yield from _Transcript(path, chat).read()

    def _take(self, step: Json) -> None:
        conversation, kind, content = self._conversation, step["type"], step.get("content") or ""
        index, time = step["step_index"], to_ms(step.get("created_at"))
        conversation.enter(Message(f"{conversation.chat.session_id}:{index}:{time}", "", time=time), self._model)
        if kind == "USER_INPUT":
            self._take_sent(content)
        elif kind == "PLANNER_RESPONSE":
            conversation.answer(content)
            for number, call in enumerate(step.get("tool_calls") or ()):
                self._take_call(number, f"step {index + 1 + number}", ToolUse(call["name"], _arguments(call)))
        elif kind == "CHECKPOINT":
            summary = content.partition("# Previous Session Summary:")[2]
            conversation.summary(_SUMMARY_END.split(summary)[0], tags.COMPACTION)
            conversation.chat.title = title[1] if (title := _TITLE.search(content)) else conversation.chat.title
        elif kind == "SYSTEM_MESSAGE":
            if (task := _TASK.search(content, 0, 600)) and (result := _result(content)):
                conversation.finish(task[1], result)
        elif step.get("source") == "MODEL" or kind == "ERROR_MESSAGE":
            self._take_result(f"step {index}", step, content)
        elif kind not in _NOTICES and step.get("source") != "USER_EXPLICIT":  # What the user did is told as a step.
            conversation.unknown(kind)

    def _take_sent(self, content: str) -> None:
        conversation = self._conversation
        before, is_wrapped, rest = content.partition("<USER_REQUEST>")
        typed, _, added = rest.rpartition("</USER_REQUEST>") if "</USER_REQUEST>" in rest else (rest, "", "")
        _, *reviews = _COMMENTS.split(before) if is_wrapped else [""]
        for name, comments in zip(reviews[::2], reviews[1::2], strict=True):
            conversation.decide(name.strip(), approved=_APPROVAL in comments or None)
            conversation.reply(name.strip(), comments.replace(_APPROVAL, ""))
        conversation.prompt(typed if is_wrapped else content.partition("<ADDITIONAL_METADATA>")[0])
        self._drafts.clear()
        conversation.looked_at += _OPEN_FILE.findall(added)
        self._model = chosen[1] if (chosen := _MODEL.search(added)) else self._model

    def _take_call(self, number: int, call_id: str, use: ToolUse) -> None:
        conversation, (name, arguments) = self._conversation, use
        if name == "run_command":
            command = string(arguments.get("CommandLine")) or ""
            conversation.command(number, command, call_id=call_id, cwd=string(arguments.get("Cwd")))
        elif name in (*_EDITORS, "ask_question"):
            conversation.expect(call_id, use)
        elif viewed := string(arguments.get("AbsolutePath")):
            conversation.looked_at.append(viewed)
        elif listed := string(arguments.get("DirectoryPath")) or string(arguments.get("SearchDirectory")):
            conversation.looked_at.append(f"{listed}/")
        else:
            conversation.other_tool(name, {"command": arguments.get("CommandLine")} | arguments)

    def _take_result(self, call_id: str, step: Json, content: str) -> None:
        conversation, subject = self._conversation, self._conversation.expected(call_id)
        is_error = step.get("status") not in ("DONE", "RUNNING", None) or step["type"] == "ERROR_MESSAGE"
        if step["type"] == "INVOKE_SUBAGENT":
            self._subagents += _SUBAGENT.findall(content)
        elif isinstance(subject, Message):
            if result := _result(content):
                conversation.finish(call_id, result)
            elif step["type"] == "ERROR_MESSAGE" or _REFUSAL.search(content, 0, 400):
                conversation.refuse(call_id)
            else:
                task = _TASK.search(content, 0, 600)
                conversation.finish(call_id, Result(is_cut_short=True), goes_on_as=task[1] if task else None)
        elif conversation.resolve(call_id) and not is_error and "Encountered error in step" not in content[:200]:
            if subject.name == "ask_question":
                questions, answers = subject.arguments.get("questions") or (), _ANSWER.split(content)[1:]
                for number, (question, answer) in enumerate(zip(questions, answers, strict=False)):
                    conversation.reply(number, answer, string(dig(question, "question")) or "")
            else:
                self._take_edits(edits_in(subject.arguments))

    def _take_edits(self, edits: list[Edit]) -> None:
        """The plan, the task list and the closing summary are files that the agent writes in its own folder."""
        conversation = self._conversation
        if not edits or not _OWN_FOLDER.search(edits[0].path):
            conversation.edited(edits)
            return
        name = ntpath.basename(edits[0].path)
        text = self._documents.get(name, "")
        for _, before, after in edits:
            text = text.replace(before, after) if before else after
        self._documents[name] = text
        if name.startswith("implementation_plan"):
            if name in self._drafts:
                conversation.refuse(name)
            self._drafts.add(name)
            conversation.plan(name, text, 0)
        elif name == "task.md":
            conversation.tasks(checklist(text.replace("`[", "[").replace("]`", "]")), is_whole=True)
        elif name.startswith("walkthrough"):
            conversation.final_answer(0, text)


def _without_rewound(lines: Iterable[tuple[str, Json]]) -> list[tuple[str, Json]]:
    """A prompt that takes an earlier number undoes the steps from there on. Other steps may be written out of turn."""
    steps: dict[int, tuple[str, Json]] = {}
    last = -1
    for place, step in lines:
        index = stated if (stated := integer(step.get("step_index"))) is not None else last + 1
        if step.get("type") == "USER_INPUT" and index <= last:
            steps, last = {number: each for number, each in steps.items() if number < index}, index
        if step.get("type") == "VIEW_FILE":
            step.pop("content", None)
        steps[index], last = (place, step | {"step_index": index}), max(last, index)
    return [steps[index] for index in sorted(steps)]


def _arguments(call: Json) -> Json:
    """In `transcript.jsonl` every value is JSON once more, so all are text and some begin with a quote."""
    arguments = call.get("args") or {}
    values = arguments.values()
    if all(isinstance(value, str) for value in values) and any(
        str(arguments.get(key)).startswith('"') for key in ("toolAction", "Cwd", "TargetFile", "AbsolutePath")
    ):
        return {key: _decoded(value) for key, value in arguments.items()}
    return dict(arguments)


def _decoded(value: str) -> Any:
    try:
        return parse_json(value)
    except Unreadable:  # A long value is cut short there.
        return value.removeprefix('"')


def _result(content: str) -> Result | None:
    if ended := _ENDED.search(content, 0, 800):
        return Result(int(ended[1] or 0), _FRAME.sub("", content[ended.end() :]).strip())
    return None


def _workspace(folder: Path | None) -> str | None:
    """The CLI's list of prompts names the folder, from a conversation's second prompt on."""
    if folder:
        with suppress(OSError, Unreadable), open_utf8(folder.parent.parent / "history.jsonl") as stream:
            for record in JsonLines(stream):
                if dig(record, "conversationId") == folder.name:
                    return string(dig(record, "workspace"))
    return None
