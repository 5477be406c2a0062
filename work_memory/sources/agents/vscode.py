"""VS Code's chats: the `.jsonl` log of edits, the stored `.json`, and what Export Chat writes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from work_memory.model import Json, derive_id
from work_memory.sources.agents.vscode_requests import ChatRequest
from work_memory.sources.base import Bookmark, Chat, Item, Machine, Message, Problem, Source, Unknown
from work_memory.sources.editor_folders import uri_to_path, user_folders, workspace_folders
from work_memory.sources.parsing.files import MALFORMED, JsonLines, dig, load_json, malformed, open_utf8, string, to_ms
from work_memory.sources.parsing.whole_chat import Conversation

_FOLDERS = ("workspaceStorage/*/chatSessions", "globalStorage/emptyWindowChatSessions")
_LOG = re.compile(rb'\s*\{\s*"kind"\s*:\s*[0-3]\s*,\s*"[kv]"\s*:|\s*\{\s*"v"\s*:[^\n]*"kind"\s*:\s*0\s*\}')
_SESSION_KEYS = re.compile(rb'"(?:responderUsername|requesterUsername|creationDate|initialLocation|requestId)"\s*:')
_REQUESTS = re.compile(rb'"requests"\s*:\s*\[')
_POSITIONS = 1000
"""Positions set aside for one request's messages."""
_UNREAD = {
    *("inputState", "pendingRequests", "agent", "variables", "contentReferences", "parts", "resultDetails"),
    *("toolCallRounds", "toolCallResults", "renderedUserMessage", "renderedGlobalContext", "codeBlocks"),
}
"""Keys that hold most of a log's bytes and nothing that is kept. They are dropped as it is replayed."""
_BULK: dict[str | None, str] = {"thinking": "value", "notebookEditGroup": "edits"}
"""The same, for one kind of response part."""


@dataclass
class _Session:
    data: Any = None
    removed: list[Any] = field(default_factory=list)
    """Requests that a log once held."""
    is_partial: bool = False

    def replay(self, path: Path) -> Iterator[Problem | Unknown]:
        with open_utf8(path) as stream:
            lines = JsonLines(stream)
            for edit in lines:
                if isinstance(edit, Problem):
                    fault: Problem | Unknown = edit
                elif edit.get("kind") not in (0, 1, 2, 3):
                    fault = Unknown(f"kind {edit.get('kind')}")
                else:
                    try:
                        self._apply(edit)
                        continue
                    except MALFORMED:
                        fault = Problem(lines.place, "edits a part of the chat that is missing")
                self.is_partial = True
                yield fault
            self.is_partial |= lines.torn

    def _apply(self, edit: Json) -> None:
        value = _without_unread(edit.get("v"))
        if edit["kind"] == 0:
            self.removed += dig(self.data, "requests") or []
            self.data = value
            return
        if not _UNREAD.isdisjoint(edit["k"]):
            return
        *steps, key = edit["k"]
        parent = self.data
        for step in steps:
            parent = parent[step]
        old = parent.get(key) if isinstance(parent, dict) else parent[key]
        if edit["kind"] != 2:
            parent[key] = value
            cut = old
        else:
            # `i` cuts the array to that length; it is not a place to insert at.
            array = parent[key] = old or []
            length = len(array) if edit.get("i") is None else edit["i"]
            cut, array[length:] = array[length:], value or []
        if key == "requests" and not steps:
            self.removed += cut or []


def _without_unread(value: Any) -> Any:
    if isinstance(value, dict):
        bulk = _BULK.get(string(value.get("kind")))
        kept = {key: _without_unread(inner) for key, inner in value.items() if key not in _UNREAD and key != bulk}
        if isinstance(variables := value.get("variables"), list):
            kept["variables"] = [each for each in variables if dig(each, "kind") == "paste"]
        return kept
    return [_without_unread(inner) for inner in value] if isinstance(value, list) else value


def _read(path: Path, bookmark: Bookmark) -> Iterator[Item]:
    if _is_replaced_by_log(path):
        return
    session = _Session()
    with open_utf8(path) as stream:
        head = stream.read(4096).decode("utf-8-sig", errors="ignore").encode()
    if _LOG.match(head) or (path.suffix == ".jsonl" and not _REQUESTS.search(head)):
        yield from session.replay(path)
    elif head:
        session.data = load_json(path)
    if isinstance(session.data, Problem):
        yield session.data
    elif isinstance(dig(session.data, "requests"), list):
        yield from _chat(session, path)
    elif session.data is not None and not dig(session.data, "sessionId"):
        yield Problem("", "not a VS Code chat: it has no list of requests")


def _chat(session: _Session, path: Path) -> Iterator[Item]:
    data = session.data
    chat = Chat(
        _session_id(data, path),
        [],
        remote=string(dig(data, "repoData", "remoteUrl")),
        branch=string(dig(data, "repoData", "localBranch")),
        title=string(data.get("customTitle")) or string(data.get("computedTitle")),
        started=to_ms(data.get("creationDate")),
        updated=to_ms(data.get("lastMessageDate")),
        whole=not session.is_partial,
    )
    found: dict[str, Message] = {}
    conversation = _scratch()
    for number, entry in enumerate(data["requests"]):
        try:
            yield from _add_request(chat, conversation, found, entry, number, is_export="sessionId" not in data)
        except MALFORMED as error:
            chat.whole = False
            yield malformed(f"request {number + 1}", error)
    for entry in session.removed:
        try:
            for message in ChatRequest(entry).messages(_scratch()):
                if not _is_inherited(message, chat):
                    found.setdefault(message.native_id, Message(message.native_id, "", withdrawn=True))
                    chat.updated = max(chat.updated or 0, message.updated) or None
        except MALFORMED:
            continue  # it was never imported
    yield from (item for item in conversation.items() if isinstance(item, Unknown))
    chat.messages = list(found.values())
    chat.cwd = uri_to_path(data.get("workingDirectory")) or _busiest_folder(path, chat.messages)
    yield chat


def _scratch() -> Conversation:
    """Builds messages that get their place in the chat afterwards, by their request."""
    return Conversation(Chat("", []))


def _add_request(
    chat: Chat, conversation: Conversation, found: dict[str, Message], entry: Json, number: int, is_export: bool
) -> Iterator[Unknown]:
    request = ChatRequest(entry)
    request.id = request.id or f"{chat.session_id}-{number}"
    if request.native_id("user") in found or request.native_id("assistant") in found:
        request.seconds = None  # the same words twice in one second are still two requests
    for offset, message in enumerate(request.messages(_scratch() if request.is_undone else conversation)):
        chat.updated = max(chat.updated or 0, message.updated) or None
        last = message.native_id == request.native_id("assistant")
        message.position = number * _POSITIONS + (_POSITIONS - 1 if last else min(offset, _POSITIONS - 2))
        message.withdrawn |= request.is_undone
        # Of equal messages, the one in the session where it was said has to win: it knows the repository.
        if message.updated and (is_export or _is_inherited(message, chat)):
            message.updated -= 1
        found[message.native_id] = message
    yield from map(Unknown, request.unknown_kinds())


def _is_inherited(message: Message, chat: Chat) -> bool:
    """Whether a fork copied it, which shows in its being older than the session."""
    return bool(message.time and chat.started and message.time < chat.started)


def _session_id(data: Json, path: Path) -> str:
    if stated := string(data.get("sessionId")):
        return stated
    if _is_stored(path) or not data["requests"]:
        return path.stem
    first = data["requests"][0]
    return derive_id("vscode", dig(first, "requestId") or first)


def _is_stored(path: Path) -> bool:
    return path.parent.name in ("chatSessions", "emptyWindowChatSessions")


def _is_replaced_by_log(path: Path) -> bool:
    return path.suffix == ".json" and _is_stored(path) and path.with_suffix(".jsonl").exists()


def _folders(path: Path) -> list[str]:
    path = path.absolute()
    return workspace_folders(path.parent.parent) if path.parent.name == "chatSessions" else []


def _busiest_folder(path: Path, messages: list[Message]) -> str | None:
    """Of the window's folders, the one where the chat edited and ran the most. With none, where it ran a command."""
    ran_in = [message.cwd for message in messages if message.cwd]
    touched = [_comparable(each) for each in (*ran_in, *(edit.path for message in messages for edit in message.edits))]
    return max(
        _folders(path) or ran_in[:1],
        key=lambda folder: sum(each.startswith(_comparable(folder)) for each in touched),
        default=None,
    )


def _comparable(path: str) -> str:
    return path.replace("\\", "/").casefold().rstrip("/") + "/"


def _locate(path: Path) -> str | None:
    return next(iter(_folders(path)), None)


def _find(machine: Machine) -> Iterator[Path]:
    for user in user_folders(machine):
        for folder in _FOLDERS:
            for path in user.glob(f"{folder}/*.json*"):
                if path.suffix in (".json", ".jsonl") and not _is_replaced_by_log(path):
                    yield path


def _recognises(path: Path, head: bytes) -> bool:
    if _LOG.match(head) or (_is_stored(path) and path.suffix in (".json", ".jsonl") and b'"k' in head):
        return True
    return head.lstrip().startswith(b"{") and bool(_REQUESTS.search(head) and _SESSION_KEYS.search(head))


SOURCE = Source("vscode-chat-session", "vscode", _find, _recognises, _read, _locate, label="VS Code", version=2)
