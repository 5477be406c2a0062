"""Cursor's editor database: a row for each conversation and for each of its bubbles."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any
from zlib import crc32

from work_memory import tags
from work_memory.model import Json, derive_id
from work_memory.sources.agents.cursor_tools import take_stored_call
from work_memory.sources.base import Bookmark, Chat, Item, Machine, Message, Source
from work_memory.sources.editor_folders import CURSOR, uri_to_path, user_folders, workspace_folder
from work_memory.sources.parsing.databases import accepts_query, open_database, read_changed
from work_memory.sources.parsing.files import (
    MALFORMED,
    dig,
    malformed,
    parse_json,
    string,
    to_ms,
)
from work_memory.sources.parsing.whole_chat import Conversation, numbered

_USER, _ASSISTANT = 1, 2

# Only the index and two rows of each conversation are read. A bubble that is written again gets a new rowid,
# unless it is updated in place, as the last one is while its answer grows.
_STAMPS = """
    SELECT substr(key, 14), CAST(value AS BLOB), (
        SELECT count(*) || ' ' || total(rowid) FROM cursorDiskKV
        WHERE key > 'bubbleId:' || substr(c.key, 14) || ':' AND key < 'bubbleId:' || substr(c.key, 14) || ';'
    ), (
        SELECT CAST(value AS BLOB) FROM cursorDiskKV WHERE rowid = (
            SELECT max(+rowid) FROM cursorDiskKV
            WHERE key > 'bubbleId:' || substr(c.key, 14) || ':' AND key < 'bubbleId:' || substr(c.key, 14) || ';'
        )
    )
    FROM cursorDiskKV c WHERE key > 'composerData:' AND key < 'composerData;' AND value IS NOT NULL
"""


def _value(database: sqlite3.Connection, table: str, key: str) -> Any:
    rows = database.execute(f"SELECT CAST(value AS BLOB) FROM {table} WHERE key = ?", (key,)).fetchall()
    return parse_json(rows[0][0]) if rows and rows[0][0] else None


def _read_composer(folders: Callable[[], Json], database: sqlite3.Connection, composer_id: str) -> Iterator[Item]:
    try:
        composer = _value(database, "cursorDiskKV", f"composerData:{composer_id}") or {}
        headers = [*(composer.get("fullConversationHeadersOnly") or composer.get("conversation") or ())]
    except MALFORMED as error:
        yield malformed(f"conversation {composer_id}", error)
        return
    if not headers:
        return
    chat = Chat(composer_id, [], title=string(composer.get("name")), whole=True)
    chat.started, chat.updated = to_ms(composer.get("createdAt")), to_ms(composer.get("lastUpdatedAt"))
    stated = dig(composer, "workspaceIdentifier", "uri")
    chat.cwd = uri_to_path(stated) or string(dig(stated, "fsPath")) or folders().get(composer_id)

    def take(conversation: Conversation, header: Json) -> None:
        bubble = header
        if composer.get("fullConversationHeadersOnly"):
            bubble = _value(database, "cursorDiskKV", f"bubbleId:{composer_id}:{header['bubbleId']}")
        if bubble is None:
            chat.whole = False  # not written yet, or cleaned away to save room
            conversation.enter(Message("", ""))
        else:
            _take(conversation, header | bubble, composer)

    chat.parent = string(dig(composer, "subagentInfo", "parentComposerId"))
    conversation = Conversation(chat, subagent=bool(chat.parent))
    conversation.take_each(numbered(f"conversation {composer_id}, bubble", headers), take)
    if summary := string(dig(composer, "latestConversationSummary", "summary", "summary")):
        conversation.enter(Message(derive_id(composer_id, summary), ""))
        conversation.summary(summary, tags.COMPACTION)
    yield from conversation.items()


def _take(conversation: Conversation, bubble: Json, composer: Json) -> None:
    bubble_id = string(bubble.get("bubbleId")) or derive_id(bubble["type"], conversation.count)[:8]
    time = to_ms(bubble.get("createdAt")) or to_ms(dig(bubble, "timingInfo", "clientRpcSendTime"))
    record = Message(conversation.scoped(bubble_id), "", time=time)
    model = string(dig(bubble, "modelInfo", "modelName")) or string(dig(composer, "modelConfig", "modelName"))
    conversation.enter(record, None if model == "default" else model)
    if bubble["type"] == _USER and bubble.get("isSimulatedMsg") and bubble.get("text"):
        conversation.injected()
    elif bubble["type"] == _USER:
        conversation.prompt(bubble.get("text") or "")
    elif bubble["type"] == _ASSISTANT:
        conversation.answer(bubble.get("text") or "")
        if tool := bubble.get("toolFormerData"):
            take_stored_call(conversation, tool)
    else:
        conversation.unknown(f"bubble type {bubble['type']}")


def _composer_folders(path: Path) -> Json:
    """Older conversations do not name their folder, but each workspace's own database lists its conversations."""
    folders: Json = {}
    for store in sorted(path.absolute().parent.parent.glob("workspaceStorage/*/state.vscdb")):
        try:
            with open_database(store) as database:
                listed = _value(database, "ItemTable", "composer.composerData") or {}
            ids = [each["composerId"] for each in listed.get("allComposers", ())]
            ids += listed.get("selectedComposerIds", ())
            if ids and (folder := workspace_folder(store.parent)):
                folders |= dict.fromkeys(ids, folder)
        except (sqlite3.Error, *MALFORMED):
            continue  # its conversations go in without a folder
    return folders


def _stamps(database: sqlite3.Connection) -> Json:
    return {key: (crc32(own), rows, crc32(last or b"")) for key, own, rows, last in database.execute(_STAMPS)}


def _read(path: Path, bookmark: Bookmark) -> Iterator[Item]:
    folders = cache(partial(_composer_folders, path))
    return read_changed(path, bookmark, _stamps, partial(_read_composer, folders))


def _find(machine: Machine) -> Iterator[Path]:
    stores = (folder / "globalStorage/state.vscdb" for folder in user_folders(machine, CURSOR))
    return filter(os.path.isfile, stores)


def _recognises(path: Path, head: bytes) -> bool:
    return accepts_query(path, head, _STAMPS)


SOURCE = Source("cursor", "cursor", _find, _recognises, _read, label="Cursor", version=2)
