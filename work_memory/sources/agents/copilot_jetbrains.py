"""The chats of Copilot's plugin for JetBrains IDEs: Copilot's events, in numbered files that name no project."""

from collections.abc import Iterator
from pathlib import Path

from work_memory.model import Json, derive_id
from work_memory.sources.agents.copilot_tools import take_call, take_result
from work_memory.sources.base import Bookmark, Chat, Item, Message
from work_memory.sources.catalog import partitions
from work_memory.sources.parsing.files import dig, string, to_ms
from work_memory.sources.parsing.inferred_folder import infer_folder
from work_memory.sources.parsing.whole_chat import Conversation

_FAMILIES = ("partition", "user", "assistant", "tool", "session")


def read(path: Path, bookmark: Bookmark) -> Iterator[Item]:
    conversation = Conversation(Chat(path.absolute().parent.name, []))
    for part in partitions(path):  # One may hold what tells the project, and the next a command's result.
        conversation.take_each(conversation.lines(part, lead="" if part == path else f"{part.name}, "), _take)
    infer_folder(conversation)
    return conversation.items()


def _take(conversation: Conversation, record: Json) -> None:
    chat, kind, data, time = conversation.chat, record["type"], record.get("data") or {}, to_ms(record.get("timestamp"))
    chat.session_id = string(data.get("conversationId")) or chat.session_id
    native_id = derive_id(chat.session_id, string(record.get("id")) or conversation.count, time)
    conversation.enter(Message(native_id, "", time=time), string(data.get("model")))
    if kind == "user.message":  # `user.message_rendered` is the same with what the IDE added.
        conversation.prompt(data["content"])
    elif kind == "assistant.message":
        conversation.answer(data.get("content") or data.get("text") or "")
    elif kind == "tool.execution_start":
        file, folder = (string(dig(data, "arguments", key)) for key in ("filePath", "path"))
        conversation.looked_at.append(file or (f"{folder}/" if folder else ""))
        take_call(conversation, data)
    elif kind == "tool.execution_complete":
        values = [dig(block, "value") for block in dig(data, "result", "result") or ()]
        take_result(conversation, data | {"result": {"content": values}} if values else data)
    elif kind.partition(".")[0] not in _FAMILIES:
        conversation.unknown(kind)
