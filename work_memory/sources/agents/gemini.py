"""Gemini CLI's sessions: one JSON document, or since 2026 a JSONL log of edits to one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import chain
from pathlib import Path
from typing import Any

from work_memory import tags
from work_memory.model import Json, derive_id
from work_memory.sources.agents.gemini_tools import report_of, take_call
from work_memory.sources.base import Bookmark, Chat, Item, Machine, Message, Problem, Result, Source, Unknown
from work_memory.sources.parsing.content_blocks import block_texts
from work_memory.sources.parsing.edits import edited_files
from work_memory.sources.parsing.files import (
    MALFORMED,
    JsonLines,
    dig,
    head_objects,
    load_json,
    load_side_file,
    malformed,
    open_utf8,
    string,
    to_ms,
)
from work_memory.sources.parsing.whole_chat import Conversation, folders_named, numbered

_NOTICES = ("info", "warning", "error")
_NOT_TYPED = re.compile(r"/[\w:.-]*(?:\s|$)|\?|<session_context>|<state_snapshot>")
_RAN = re.compile(
    r"I ran the following shell command:\n```sh\n(.*?)\n```\s*This produced the following result:\n```\n(.*)```",
    re.DOTALL,
)
_REFERENCED_FILES = "--- Content from referenced files ---"


@dataclass
class _GeminiSession:
    """A session as its edits leave it. Messages are held with their places."""

    details: Json = field(default_factory=dict)
    messages: dict[str, tuple[str, Json]] = field(default_factory=dict)
    undone: list[tuple[str, Json]] = field(default_factory=list)
    reports: list[Problem | Unknown] = field(default_factory=list)

    def apply(self, place: str, record: Any) -> None:
        try:
            if "$rewindTo" in record:
                self._rewind(record["$rewindTo"])
            elif "$set" in record or "sessionId" in record:
                self._merge(record.get("$set", record))
            elif "id" in record:
                self._put(place, record)
            # A patch follows what the model is shown, which loses old turns and outputs to save room.
            elif "$patch" not in record:
                self.reports.append(Unknown(next(iter(record), "empty record")))
        except MALFORMED as error:
            self.reports.append(malformed(place, error))

    def _put(self, place: str, message: Json) -> None:
        self.messages[str(message["id"])] = (place, message)

    def _rewind(self, message_id: str | None) -> None:
        ids = list(self.messages)
        start = ids.index(message_id) if message_id in self.messages else 0
        self.undone += [self.messages.pop(each) for each in ids[start:]]

    def _merge(self, fields: Json) -> None:
        self.details |= {name: value for name, value in fields.items() if name != "messages"}
        if "messages" not in fields:
            return
        messages = [*fields["messages"]]
        # Turns that were folded into a summary were not undone.
        if not any("<state_snapshot>" in _text(dig(message, "content")) for message in messages):
            self._rewind(None)
        for place, message in numbered("message", messages):
            try:
                self._put(place, message)
            except MALFORMED as error:
                self.reports.append(malformed(place, error))


def _text(content: Any) -> str:
    parts = content if isinstance(content, list) else [content]
    return "".join(block_texts([part for part in parts if not dig(part, "thought")]))


def _take(conversation: Conversation, message: Json) -> None:
    record = Message(conversation.scoped(str(message["id"])), "", time=to_ms(message.get("timestamp")))
    conversation.enter(record, string(message.get("model")))
    text = _text(message.get("displayContent") or message.get("content"))
    if message["type"] == "user":
        _take_sent(conversation, text.strip())
    elif message["type"] == "gemini":
        conversation.answer(text)
        for number, call in enumerate(message.get("toolCalls") or ()):
            take_call(conversation, number, call)
    elif message["type"] not in _NOTICES:
        conversation.unknown(message["type"])


def _take_sent(conversation: Conversation, text: str) -> None:
    typed = text.partition(_REFERENCED_FILES)[0].strip()
    if text.startswith("<state_snapshot>"):
        conversation.summary(text.removeprefix("<state_snapshot>").removesuffix("</state_snapshot>"), tags.COMPACTION)
    elif not_typed := _NOT_TYPED.match(text):
        if text.startswith("/") and typed[not_typed.end() :]:
            conversation.slash_command(typed, is_extra=True)
    elif ran := _RAN.fullmatch(text):
        conversation.injected()
        conversation.command(0, ran[1], Result(None, ran[2]), is_extra=True)
    elif text == "System: Please continue.":
        conversation.injected()
    else:
        conversation.prompt(typed)


def _project(path: Path) -> Path | None:
    """`.gemini/tmp/<project>`, if the file is still there."""
    return next((folder.parent for folder in path.absolute().parents[:2] if folder.name == "chats"), None)


def _digest(folder: str) -> str:
    return sha256(folder.encode()).hexdigest()


def _locate(path: Path) -> str | None:
    if not (project := _project(path)):
        return None
    try:
        return (project / ".project_root").read_text("utf-8-sig", errors="replace").strip() or None
    except OSError:
        known = load_side_file(project.parent.parent / "projects.json").get("projects")
    if not isinstance(known, dict):
        return None
    return next((folder for folder, name in known.items() if project.name in (name, _digest(folder))), None)


def _folder_by_digest(session: _GeminiSession) -> str | None:
    """Older sessions name their folder only by its SHA-256, but their tools mention paths inside it."""
    listed = (message.get("toolCalls") for _, message in session.messages.values())
    calls = chain.from_iterable(each for each in listed if isinstance(each, list))
    texts = (text for call in calls for text in (*edited_files(dig(call, "args")), report_of(call)[:1000]))
    return next((each for each in folders_named(texts) if _digest(each) == session.details.get("projectHash")), None)


def _replay(path: Path) -> tuple[_GeminiSession, bool]:
    """The session, and whether its writer is in the middle of a line."""
    session = _GeminiSession()
    with open_utf8(path) as stream:
        lines = JsonLines(stream)
        if path.suffix == ".jsonl" or isinstance(next(iter(JsonLines(stream)), None), dict):
            stream.seek(0)
            for record in lines:
                if isinstance(record, Problem):
                    session.reports.append(record)
                else:
                    session.apply(lines.place, record)
        elif isinstance(document := load_json(path), Problem):
            session.reports.append(document)
        else:
            session.apply("", document)
    return session, lines.torn


def _read(path: Path, bookmark: Bookmark) -> Iterator[Item]:
    session, torn = _replay(path)
    details = session.details
    session_id = string(details.get("sessionId")) or derive_id(next(iter(session.messages), ""))
    started = to_ms(details.get("startTime"))
    chat = Chat(session_id, [], started=started, updated=to_ms(details.get("lastUpdated")), whole=not torn)
    chat.title = string(details.get("summary"))
    chat.cwd = _locate(path) or _folder_by_digest(session)
    conversation = Conversation(chat, subagent=details.get("kind") == "subagent")
    if conversation.subagent and path.absolute().parent.parent.name == "chats":
        chat.parent = path.absolute().parent.name
    for report in session.reports:
        conversation.report(report)
    conversation.take_each(session.messages.values(), _take)
    conversation.withdraw_each(session.undone, _take)
    yield from conversation.items()


def _find(machine: Machine) -> Iterator[Path]:
    moved = [Path(home, ".gemini")] if (home := machine.env.get("GEMINI_CLI_HOME")) else []
    for folder in dict.fromkeys([*moved, *machine.tool_folders(".gemini")]):
        for path in folder.glob("tmp/*/chats/**/*.json*"):
            # Resuming a `.json` session copies it into a log.
            if path.suffix == ".jsonl" or (path.suffix == ".json" and not path.with_suffix(".jsonl").exists()):
                yield path


def _recognises(path: Path, head: bytes) -> bool:
    if re.match(rb"\s*\{", head) and b'"projectHash"' in head and b'"sessionId"' in head:
        return True
    return any(
        ("$set" in record or (record.get("type") == "gemini" and "id" in record)) for record in head_objects(head)
    )


SOURCE = Source(
    "gemini", "gemini", _find, _recognises, _read, _locate, label="Gemini CLI", version=2, resume="gemini --resume {}"
)
