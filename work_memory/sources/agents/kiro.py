"""Kiro's sessions since IDE 1.0 and CLI 3, and those of the IDE before. `kiro_cli` has the older CLI's."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from hashlib import sha256
from pathlib import Path

from work_memory import tags
from work_memory.model import Json
from work_memory.sources.agents import continue_dev, kiro_cli
from work_memory.sources.base import Bookmark, Chat, Edit, Item, Result
from work_memory.sources.parsing.builder import ToolUse
from work_memory.sources.parsing.content_blocks import block_text
from work_memory.sources.parsing.databases import is_database
from work_memory.sources.parsing.files import dig, integer, json_object, load_side_file, string, to_ms
from work_memory.sources.parsing.whole_chat import Conversation

_QUIET = re.compile(r"(?:session|turn|sub_agent|usage|steering|agent|hook)_\w+|tombstone|system|ContextualHookInvoked")
_ADDED = re.compile(r"<EnvironmentContext>.*?</EnvironmentContext>|</?kiro-ide-message>", re.DOTALL)
_FILE_ACTIONS = ("create", "write", "replace", "append", "delete")


def read(path: Path, bookmark: Bookmark) -> Iterator[Item]:
    path = path.absolute()
    if is_database(path):
        return kiro_cli.read_database(path, bookmark)
    if path.suffix == ".json":
        return continue_dev.read(path, bookmark, partial(_take_execution, path.parent.parent.parent))
    is_subagent = path.parent.name == "sub-executions"
    if not is_subagent and path.name != "messages.jsonl":
        return kiro_cli.read_log(path)
    folder = path.parent.parent if is_subagent else path.parent
    about = load_side_file(folder / "session.json")
    # Without that file it is known by its folder's name, which a copy of another chat may have too.
    chat = Chat(string(about.get("id")) or folder.name, [], title=string(about.get("title")), whole=bool(about))
    chat.other_folders = list(filter(None, map(string, about.get("workspacePaths") or ())))
    chat.cwd, chat.started = next(iter(chat.other_folders), None), to_ms(about.get("createdAt"))
    if is_subagent:
        chat.parent, chat.session_id = chat.session_id, path.stem
    conversation = Conversation(chat, subagent=is_subagent)
    conversation.move(chat.cwd)
    conversation.take_each(_settled(conversation.lines(path)), partial(_take, string(about.get("modelId"))))
    return conversation.items()


def _settled(lines: Iterable[tuple[str, Json]]) -> Iterable[tuple[str, Json]]:
    """Each record once, in its last state, and none of those that a return to a checkpoint undid."""
    records: dict[str, tuple[str, Json]] = {}
    for place, record in lines:
        undone = string(dig(record, "payload", "effectiveFromMessageId"))
        while dig(record, "payload", "kind") == "checkpoint_revert" and undone in records:
            records.popitem()
        records[string(record.get("id")) or place] = (place, record)
    return records.values()


def _take(model: str | None, conversation: Conversation, record: Json) -> None:
    payload, time = record["payload"], to_ms(record.get("timestamp"))
    kind, text, call_id = payload["type"], block_text(payload.get("content")), str(payload.get("toolCallId"))
    name = string(record.get("id")) or conversation.count
    conversation.enter_shared(f"{name}:{time or conversation.chat.session_id}", time, model)
    if kind == "user":
        if not dig(payload, "_meta", "kiro", "syntheticUserMessageReason"):
            conversation.prompt(_ADDED.sub("", text))
    elif kind == "assistant":
        if payload.get("operationType") in ("Say", None):
            conversation.answer(text)
        elif payload["operationType"] == "Summary":
            conversation.summary(text, tags.COMPACTION)
    elif kind == "tool_call":
        if payload.get("status") in ("denied", "rejected"):
            conversation.refuse(call_id)
        elif not conversation.expected(call_id):
            kiro_cli.take_call(conversation, 0, call_id, ToolUse(payload["toolName"], json_object(payload.get("args"))))
    elif kind == "tool_result":
        kiro_cli.take_result(conversation, call_id, [payload.get("content")], payload.get("success") is False)
    elif kind == "pending_interaction":
        if payload.get("interactionType") == "user_input":
            conversation.expect(f"question {call_id}", string(payload.get("question")) or "")
    elif kind == "interaction_resolved":
        if (question := conversation.resolve(f"question {call_id}")) is not None:
            conversation.reply(0, string(payload.get("selectedOption")) or "", question)
    elif not _QUIET.fullmatch(kind):
        conversation.unknown(kind)


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:32]


def _take_execution(storage: Path, conversation: Conversation, item: Json) -> None:
    """The older IDE is a fork of Continue. Its session holds only "On it.", and each answer has a log of its own."""
    logs = storage.glob(f"*/{_digest('KIRO::EXECUTION::SAVES')}/{_digest(str(item.get('executionId')))}")
    actions = [action for log in logs for action in load_side_file(log).get("actions") or ()]
    said = [dig(action, "output", "message") for action in actions if action["actionType"] == "say"]
    conversation.answer(block_text(said or item["message"].get("content")).removeprefix("On it."))
    for number, action in enumerate(actions):
        given, output, state = action.get("input") or {}, action.get("output"), action.get("actionState")
        if action["actionType"] == "runCommand" and (output or state not in ("Rejected", "Canceled", "PendingAction")):
            result = Result(integer(dig(output, "exitCode")), string(dig(output, "output")))
            conversation.command(number, given.get("command") or "", result, cwd=string(given.get("cwd")))
        elif action["actionType"] in _FILE_ACTIONS and state in ("Success", "Accepted"):
            before, after = (given.get(key) or "" for key in ("originalContent", "modifiedContent"))
            conversation.edited([Edit(given.get("file") or "", before, after)])
