"""Claude.ai's data export."""

import re
from collections.abc import Iterator
from pathlib import Path

from work_memory.model import Json, derive_id
from work_memory.sources.base import Bookmark, Chat, Item, Message, Source
from work_memory.sources.exports.web_export import export_head, read_export
from work_memory.sources.parsing.content_blocks import block_text
from work_memory.sources.parsing.files import string, to_ms
from work_memory.sources.parsing.whole_chat import Conversation, numbered


def _take(conversation: Conversation, message: Json) -> None:
    native_id = conversation.scoped(str(message.get("uuid") or len(conversation.chat.messages)))
    record = Message(native_id, "", time=to_ms(message.get("created_at")))
    record.updated = to_ms(message.get("updated_at")) or 0
    conversation.enter(record)
    # `text` repeats the blocks, with the reasoning and with placeholders for tools.
    text = block_text(message.get("content")) or message.get("text") or ""
    if message["sender"] == "human":
        conversation.prompt(text)
    elif message["sender"] == "assistant":
        conversation.answer(text)
    else:
        conversation.unknown(message["sender"])


def _read_conversation(place: str, stated: Json) -> Iterator[Item]:
    messages = [*stated["chat_messages"]]
    session_id = string(stated.get("uuid")) or derive_id(stated.get("created_at"), *messages[:1])
    chat = Chat(session_id, [], title=string(stated.get("name")), whole=bool(messages))
    chat.started, chat.updated = to_ms(stated.get("created_at")), to_ms(stated.get("updated_at"))
    conversation = Conversation(chat)
    conversation.take_each(numbered(f"{place}, message", messages), _take)
    yield from conversation.items()


def _recognises(path: Path, head: bytes) -> bool:
    start = export_head(path, head) or b""
    return bool(re.search(rb'"chat_messages"\s*:\s*\[', start)) and (b'"sender"' in start or b'"uuid"' in start)


def _read(path: Path, bookmark: Bookmark) -> Iterator[Item]:
    return read_export(path, _read_conversation)


SOURCE = Source("claude-ai", "claude-ai", lambda machine: (), _recognises, _read, label="Claude.ai")
