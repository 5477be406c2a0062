"""ChatGPT's data export. A conversation is a tree, of which one branch is current."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from work_memory.model import Json, derive_id
from work_memory.sources.base import Bookmark, Chat, Item, Message, Source
from work_memory.sources.exports.web_export import export_head, read_export
from work_memory.sources.parsing.files import dig, string, to_ms
from work_memory.sources.parsing.whole_chat import Conversation

_NOT_SAID = (
    *("code", "execution_output", "thoughts", "reasoning_recap", "user_editable_context", "model_editable_context"),
    *("tether_quote", "tether_browsing_display", "system_error", "app_pairing_content", "computer_output"),
)
# Citations and widgets stand in the text between private-use characters. An entity's name is part of the sentence.
_WIDGET = re.compile('\ue200(?:entity\ue202\\["[^"\ue200]*", ?"([^"\ue200]*)")?[^\ue200\ue201]*\ue201|[\ue203-\ue206]')


def _current_branch(conversation: Json) -> list[str]:
    """Node ids from the root on. Without a current node, the branch that was written last."""
    nodes = conversation["mapping"]
    node_id: Any = conversation.get("current_node")
    if node_id not in nodes:
        by_time = sorted(nodes, key=lambda each: to_ms(dig(nodes[each], "message", "create_time")) or 0)
        node_id = next((each for each in reversed(by_time) if not dig(nodes[each], "children")), None)
    branch: dict[str, None] = {}
    while node_id in nodes and node_id not in branch:
        branch[node_id] = None
        node_id = dig(nodes[node_id], "parent")
    return [*reversed(branch)]


def _take(conversation: Conversation, node: tuple[str, Json]) -> None:
    node_id, message = node[0], node[1].get("message")
    if not message:
        return
    if (role := message["author"]["role"]) not in ("user", "assistant"):
        if role not in ("system", "developer", "tool"):
            conversation.unknown(role)
        return
    if message.get("recipient") not in ("all", None) or dig(
        message, "metadata", "is_visually_hidden_from_conversation"
    ):
        return
    kind = message["content"].get("content_type", "text")
    if kind not in ("text", "multimodal_text"):
        if kind not in _NOT_SAID:
            conversation.unknown(kind)
        return
    # An object among the parts is a picture or a recording, which has a text if it was transcribed.
    parts = (string(part) or string(dig(part, "text")) for part in message["content"].get("parts") or ())
    text = _WIDGET.sub(r"\1", "\n\n".join(filter(None, parts)))
    record = Message(conversation.scoped(node_id), "", time=to_ms(message.get("create_time")))
    record.finished = message.get("status") != "in_progress"
    conversation.enter(record, string(dig(message, "metadata", "model_slug")))
    (conversation.prompt if role == "user" else conversation.answer)(text)


def _read_conversation(place: str, stated: Json) -> Iterator[Item]:
    nodes, branch = stated["mapping"], _current_branch(stated)
    started = to_ms(stated.get("create_time"))
    session_id = string(stated.get("conversation_id")) or string(stated.get("id")) or derive_id(started, *branch[:1])
    chat = Chat(session_id, [], title=string(stated.get("title")), started=started, whole=True)
    chat.updated = to_ms(stated.get("update_time"))
    conversation = Conversation(chat)
    conversation.take_each(((f"{place}, message {n}", (key, nodes[key])) for n, key in enumerate(branch, 1)), _take)
    conversation.withdraw_each((("", (key, nodes[key])) for key in sorted(nodes.keys() - branch)), _take)
    yield from conversation.items()


def _recognises(path: Path, head: bytes) -> bool:
    start = export_head(path, head)
    # An archive that cannot be opened is taken here, so that its damage is named.
    return start is None or bool(re.search(rb'"mapping"\s*:\s*\{', start) and re.search(rb'"(parent|author)"', start))


def _read(path: Path, bookmark: Bookmark) -> Iterator[Item]:
    return read_export(path, _read_conversation)


SOURCE = Source("chatgpt", "chatgpt", lambda machine: (), _recognises, _read, label="ChatGPT", version=2)
