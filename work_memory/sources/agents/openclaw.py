"""OpenClaw's sessions: pi's entries, in a database or in the files of older versions.

OpenClaw is also a personal assistant that messengers talk to. So `read` takes only the sessions that ran in a
project's folder and that no messenger took part in, and `read_all` has to be asked for.
"""

import re
import sqlite3
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from work_memory.model import Json
from work_memory.sources.agents.pi import Entries, slimmed, take_session
from work_memory.sources.base import Bookmark, Chat, Item, LeftOut
from work_memory.sources.parsing.content_blocks import block_text
from work_memory.sources.parsing.databases import is_database, named_rows, read_changed, table_names, unpacked
from work_memory.sources.parsing.files import MALFORMED, dig, load_side_file, malformed, parse_json, string
from work_memory.sources.parsing.whole_chat import Conversation
from work_memory.util import mounts

_OWN_CHANNELS = (None, "", "webchat", "cli", "tui")
_NOT_A_PROJECT = re.compile(
    r"(?:[A-Za-z]:)?(?:/root|/(?:home|Users)/[^/]+)?/?|.*/(?:\.openclaw(?:-\w+)?|\.clawdbot|\.moltbot|clawd)(?:/.*)?"
)
_FROM_MESSENGER = re.compile(
    r"^Conversation info\b.*(?:untrusted metadata|openclaw:ctx)|^\[message_id: "
    r"|^\[(?:WhatsApp|Telegram|Signal|Slack|Discord|iMessage|Teams|Matrix|Google Chat|BlueBubbles) ",
    re.MULTILINE,
)
_ADDED = re.compile(
    r"^[^\n]{0,200}(?:\(untrusted[^\n)]{0,40}\):|⟦openclaw:ctx⟧)\n```json\n.*?\n```\n*"
    r"|^Context: ⟦openclaw:ctx⟧\n.*|<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>.*?(?:<<<END_OPENCLAW_INTERNAL_CONTEXT>>>|\Z)"
    r"|^Context:\n<active_memory_plugin>.*?</active_memory_plugin>\n*"
    r"|^\[[A-Za-z]{3} \d{4}-\d\d-\d\d \d\d:\d\d[^\]\n]*\] *",
    re.MULTILINE | re.DOTALL,
)
_PRIVATE = LeftOut(
    "of OpenClaw, as private: a messenger took part, or no project was open. "
    "`work-memory import-path FILE --format openclaw-all` takes all of a file"
)
_AUTOMATIC = (
    "[OpenClaw ",
    "[cron:",
    "Read HEARTBEAT.md",
    "A new session was started via /new",
    "Pre-compaction memory",
)


def read(path: Path, bookmark: Bookmark, *, is_all: bool = False) -> Iterator[Item]:
    if is_database(path):
        return read_changed(path, bookmark, _stamps, partial(_read_stored, is_all))
    conversation = Conversation(Chat(path.stem, [], whole=True))
    listed = load_side_file(path.with_name("sessions.json")).values()
    about: Json = next((each for each in listed if dig(each, "sessionId") == path.stem), {})
    channels = [about.get("channel"), about.get("lastChannel"), dig(about, "origin", "provider")]
    conversation.subagent = bool(about.get("spawnedBy"))
    entries = [(place, slimmed(entry)) for place, entry in conversation.lines(path)]
    return _read_session(conversation, entries, channels, is_all)


read_all = partial(read, is_all=True)


def _stamps(database: sqlite3.Connection) -> dict[str, object]:
    rows = database.execute("SELECT session_id, count(*), max(seq), max(created_at) FROM transcript_events GROUP BY 1")
    return {session_id: stamp for session_id, *stamp in rows}


def _window(database: sqlite3.Connection, column: str, value: object) -> Json:
    """What is known of a session. Its key outlasts resets, each of which begins another session."""
    query = f"SELECT * FROM session_windows WHERE {column} = ? ORDER BY created_at DESC LIMIT 1"
    return next(iter(named_rows(database, query, value) if "session_windows" in table_names(database) else ()), {})


def _read_stored(is_all: bool, database: sqlite3.Connection, session_id: str) -> Iterator[Item]:
    window = _window(database, "session_id", session_id)
    parent = _window(database, "session_key", window.get("spawned_by"))
    chat = Chat(session_id, [], title=string(window.get("display_name")), whole=True, parent=parent.get("session_id"))
    conversation, entries = Conversation(chat, subagent=bool(window.get("spawned_by"))), []
    for row in named_rows(database, "SELECT * FROM transcript_events WHERE session_id = ? ORDER BY seq", session_id):
        place = f"session {session_id}, event {row['seq']}"
        try:
            entries.append((place, slimmed({**parse_json(row["event_json"] or unpacked(row["event_zstd"]))})))
        except MALFORMED as error:
            conversation.report(malformed(place, error))
    channels = [each.get(key) for each in (window, parent) for key in ("channel", "hook_external_content_source")]
    return _read_session(conversation, entries, channels, is_all)


def _read_session(conversation: Conversation, entries: Entries, channels: list[object], is_all: bool) -> Iterator[Item]:
    take_session(conversation, entries, _typed)
    is_messaged = any(channel not in _OWN_CHANNELS for channel in channels) or any(
        _is_from_messenger(entry.get("message")) for _, entry in entries
    )
    if is_all or (_is_project(conversation.chat.cwd) and not is_messaged):
        yield from conversation.items()
    elif conversation.chat.messages:
        yield _PRIVATE


def _is_project(folder: str | None) -> bool:
    """The assistant's own workspace may be anywhere, and is known by the file that describes its character."""
    if not folder or _NOT_A_PROJECT.fullmatch(folder.replace("\\", "/")):
        return False
    return not (mounts.is_folder(folder) and Path(folder, "SOUL.md").exists())


def _is_from_messenger(message: object) -> bool:
    return dig(message, "role") == "user" and bool(
        dig(message, "__openclaw", "senderIsOwner") is False
        or dig(message, "sourceChannel") not in _OWN_CHANNELS
        or _FROM_MESSENGER.search(block_text(dig(message, "content")))
    )


def _typed(message: Json) -> str:
    text = _ADDED.sub("", block_text(message.get("content"))).strip()
    is_automatic = dig(message, "provenance", "kind") not in (None, "external_user") or text.startswith(_AUTOMATIC)
    return "" if is_automatic else text
