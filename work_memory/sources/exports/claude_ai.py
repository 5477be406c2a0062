"""Claude.ai's data export. A conversation lists the messages of all its branches."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from work_memory.model import Json, derive_id
from work_memory.sources.base import Bookmark, Chat, Item, Message, Problem, Source
from work_memory.sources.exports.web_export import export_head, read_export
from work_memory.sources.parsing.content_blocks import block_text
from work_memory.sources.parsing.files import dig, open_utf8, string, to_ms
from work_memory.sources.parsing.whole_chat import Conversation, numbered


def _take(conversation: Conversation, message: Json) -> None:
    native_id = conversation.scoped(str(message.get("uuid") or conversation.count))
    record = Message(native_id, "", time=to_ms(message.get("created_at")))
    record.updated = to_ms(message.get("updated_at")) or 0
    conversation.enter(record)
    # `text` repeats the blocks, with the reasoning and with placeholders for tools.
    text = block_text(message.get("content")) or message.get("text") or ""
    if message["sender"] == "human":
        conversation.prompt(text)
        for number, attached in enumerate(message.get("attachments") or ()):
            conversation.attachment(number, string(dig(attached, "extracted_content")) or "")
    elif message["sender"] == "assistant":
        conversation.answer(text)
    else:
        conversation.unknown(message["sender"])


def _abandoned(messages: list[Any], leaf: str | None) -> set[str | None]:
    """The ids on branches that an edit or a retry left behind. Without a stated leaf, the newest message is current.

    Only what forks off the current branch counts, so a gap in the chain of parents loses nothing.
    """
    by_time = sorted(messages, key=lambda message: to_ms(dig(message, "created_at")) or 0)
    parents = {string(dig(each, "uuid")): string(dig(each, "parent_message_uuid")) for each in by_time}
    parents.pop(None, None)
    if parents.keys().isdisjoint(parents.values()):
        return set()
    children = defaultdict(list)
    for child, parent in parents.items():
        children[parent].append(child)
    at = leaf if leaf in parents else next((each for each in reversed(parents) if each not in children), None)
    current = set()
    while at in parents and at not in current:
        current.add(at)
        at = parents[at]
    waiting = [sibling for each in current if parents[each] for sibling in children[parents[each]]]
    abandoned = set()
    while waiting:
        if (each := waiting.pop()) not in current and each not in abandoned:
            abandoned.add(each)
            waiting += children[each]
    return abandoned


def _read_conversation(place: str, stated: Json) -> Iterator[Item]:
    messages = [*stated["chat_messages"]]
    session_id = string(stated.get("uuid")) or derive_id(stated.get("created_at"), *messages[:1])
    chat = Chat(session_id, [], title=string(stated.get("name")), whole=bool(messages))
    chat.started, chat.updated = to_ms(stated.get("created_at")), to_ms(stated.get("updated_at"))
    abandoned = _abandoned(messages, string(stated.get("current_leaf_message_uuid")))
    records = [
        (at, each, string(dig(each, "uuid")) in abandoned) for at, each in numbered(f"{place}, message", messages)
    ]
    conversation = Conversation(chat)
    conversation.take_each(((at, each) for at, each, is_abandoned in records if not is_abandoned), _take)
    conversation.withdraw_each(((at, each) for at, each, is_abandoned in records if is_abandoned), _take)
    yield from conversation.items()


def _is_manifest(head: bytes) -> bool:
    return bool(re.match(rb"\s*\{", head) and re.search(rb'"data_files"\s*:\s*\[', head)) and b'"export_url"' in head


def _recognises(path: Path, head: bytes) -> bool:
    start = export_head(path, head) or b""
    has_messages = re.search(rb'"chat_messages"\s*:\s*\[', start) and (b'"sender"' in start or b'"uuid"' in start)
    return bool(has_messages) or _is_manifest(head)


def _read(path: Path, bookmark: Bookmark) -> Iterator[Item]:
    with open_utf8(path) as stream:
        is_manifest = _is_manifest(stream.read(2**16))
    if is_manifest:
        yield Problem("", "this only lists the export's links: download the conversations zip in it, and import that")
    else:
        yield from read_export(path, _read_conversation)


SOURCE = Source("claude-ai", "claude-ai", lambda machine: (), _recognises, _read, label="Claude.ai", version=2)
