"""OpenCode's sessions: in its database, in the files of older versions, or as an export."""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from work_memory.model import Json
from work_memory.sources.agents.opencode_messages import read_session
from work_memory.sources.base import Bookmark, Item, Machine, Problem, Source
from work_memory.sources.parsing.databases import accepts_query, is_database, named_rows, read_changed, table_names
from work_memory.sources.parsing.files import MALFORMED, load_json, malformed, parse_json

_MESSAGES = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id"
_PARTS = "SELECT message_id, data FROM part WHERE session_id = ? ORDER BY id"
_FLAT_MESSAGES = "SELECT * FROM session_message WHERE session_id = ? ORDER BY id"


def _stamps(database: sqlite3.Connection) -> dict[str, list[object]]:
    """Parts change without their session's time moving, so every table has a say."""
    stamps: dict[str, list[object]] = {row["id"]: [row] for row in named_rows(database, "SELECT * FROM session")}
    for table in sorted(table_names(database) & {"message", "part", "session_message"}):
        columns = {row["name"] for row in named_rows(database, f"PRAGMA table_info({table})")}
        change = "time_updated" if "time_updated" in columns else "length(data)"
        for session_id, *stamp in database.execute(
            f"SELECT session_id, count(*), total({change}) FROM {table} GROUP BY 1"
        ):
            stamps.get(session_id, []).append(stamp)
    return stamps


def _read_stored(database: sqlite3.Connection, session_id: str) -> Iterator[Item]:
    problems = []

    def parsed(data: Any) -> Json:
        try:
            return {**parse_json(data)}
        except MALFORMED as error:
            problems.append(malformed(f"session {session_id}", error))
            return {}

    parts = defaultdict(list)
    for message_id, data in database.execute(_PARTS, (session_id,)):
        if part := parsed(data):
            parts[message_id].append(part)
    messages = [
        {"info": info | {"id": message_id}, "parts": parts[message_id]}
        for message_id, data in database.execute(_MESSAGES, (session_id,))
        if (info := parsed(data))
    ]
    if "session_message" in table_names(database):
        rows = named_rows(database, _FLAT_MESSAGES, session_id)
        rows.sort(key=lambda row: row.get("seq", row.get("time_created")) or 0)
        flat = [parsed(row["data"]) | {"id": row["id"], "type": row["type"]} for row in rows]
        # A session that was carried over to the newer table is in both.
        if sum(message["type"] in ("user", "assistant") for message in flat) > len(messages):
            messages = flat
    for row in named_rows(database, "SELECT * FROM session WHERE id = ?", session_id):
        info = row | {"time": {"created": row.get("time_created"), "updated": row.get("time_updated")}}
        info["revert"] = parsed(row.get("revert") or "{}")
        # Deleting a session deletes its subagents, so one that has outlived its parent is not a subagent.
        if named_rows(database, "SELECT id FROM session WHERE id = ?", row.get("parent_id")):
            info["parentID"] = row["parent_id"]
        yield from read_session(info, messages, problems)


def _read_files(storage: Path, info: Json) -> Iterator[Item]:
    problems = []

    def objects(kind: str, owner: object) -> Iterator[Json]:
        for file in sorted((storage / kind / Path(str(owner)).name).glob("*.json")):
            if isinstance(value := load_json(file), dict):
                yield {"id": file.stem} | value
            else:
                reason = value.reason if isinstance(value, Problem) else "not a JSON object"
                problems.append(Problem(f"{kind} {file.stem}", reason))

    messages = [{"info": each, "parts": [*objects("part", each["id"])]} for each in objects("message", info["id"])]
    yield from read_session(info, messages, problems)


def _storage(path: Path) -> Path | None:
    """The folder that holds `session/<project>/<id>.json`."""
    sessions = path.absolute().parent.parent
    return sessions.parent if sessions.name == "session" and sessions.parent.name == "storage" else None


def read(path: Path, bookmark: Bookmark) -> Iterator[Item]:
    if is_database(path):
        yield from read_changed(path, bookmark, _stamps, _read_stored)
    elif isinstance(document := load_json(path), Problem):
        yield document
    else:
        try:
            if storage := _storage(path):
                yield from _read_files(storage, document)
            else:
                yield from read_session(document["info"], [*document["messages"]], [])
        except MALFORMED as error:
            yield malformed("", error)


def _find(machine: Machine) -> Iterator[Path]:
    for data in machine.tool_folders(".local/share", "XDG_DATA_HOME"):
        yield from data.glob("opencode/opencode*.db")
        yield from data.glob("opencode/storage/session/*/*.json")


def _recognises(path: Path, head: bytes) -> bool:
    if re.match(rb'\s*\{\s*"info"\s*:\s*\{', head):
        return any(key in head for key in (b'"sessionID"', b'"projectID"', b'"ses_', b'"parts"'))
    return (_storage(path) is not None and path.suffix == ".json") or accepts_query(
        path, head, "SELECT part.message_id, message.data, session.directory FROM part, message, session"
    )


SOURCE = Source(
    "opencode", "opencode", _find, _recognises, read, label="OpenCode", version=2, resume="opencode --session {}"
)
