"""Atuin's history database, the one shell history with directories and exit codes."""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from zlib import crc32

from work_memory.sources.base import Bookmark, Chat, Item, Listing, Machine, Message, Problem, Result, Source
from work_memory.sources.parsing.databases import accepts_query, read_changed, table_names
from work_memory.sources.parsing.files import integer, string, to_ms

# A row changes when its command ends or is deleted. Rows are compared in blocks of 256.
_STAMPS = """
    SELECT rowid >> 8, count(*), total(timestamp % 1000000007), total(exit), count(deleted_at) FROM history GROUP BY 1
"""
_BLOCK = """
    SELECT id, timestamp, exit, command, cwd, session, deleted_at FROM history
    WHERE rowid BETWEEN :block << 8 AND (:block << 8) + 255
"""
_NO_EXIT = -1
_GROUPS = 64


def _read_block(database: sqlite3.Connection, block: int) -> Iterator[Item]:
    sessions = defaultdict(list)
    for row_id, time, code, command, folder, session, deleted in database.execute(_BLOCK, {"block": block}).fetchall():
        if not isinstance(command, str):
            yield Problem(f"row {row_id}", "the command is not text")
        elif deleted or command.strip():
            cwd = None if folder == "unknown" else string(folder)
            message = Message(str(row_id), "", time=to_ms(time), command=command.strip(), cwd=cwd)
            message.result = None if code == _NO_EXIT else Result(integer(code))
            message.finished, message.withdrawn = code != _NO_EXIT, bool(deleted)
            message.position = message.time % 1000 if message.time else 0
            sessions[str(session), cwd].append(message)
    for (session, cwd), messages in sessions.items():
        yield Chat(session, messages, cwd=cwd)


def _listings(database: sqlite3.Connection) -> list[Listing]:
    """Atuin deletes a row outright. The ids are listed in groups, so that one new command changes only one of them.

    A row's group follows from its id, since vacuuming renumbers rows. The names hold the moment at which the
    database was made, so that a fresh install does not pass for deleting everything.
    """
    made = None
    if "_sqlx_migrations" in table_names(database):
        (made,) = database.execute("SELECT min(installed_on) FROM _sqlx_migrations").fetchone()
    groups: list[list[str]] = [[] for _ in range(_GROUPS)]
    for (row_id,) in database.execute("SELECT CAST(id AS TEXT) FROM history WHERE id IS NOT NULL ORDER BY id"):
        groups[crc32(row_id.encode()) % _GROUPS].append(row_id)
    return [Listing(f"{made} {number}", ids) for number, ids in enumerate(groups)]


def _read(path: Path, bookmark: Bookmark) -> Iterator[Item]:
    listings: dict[str, Listing] = {}

    def stamps(database: sqlite3.Connection) -> dict[int | str, object]:
        listings.update((listing.name, listing) for listing in _listings(database))
        blocks = {block: stamp for block, *stamp in database.execute(_STAMPS)}
        return blocks | {name: " ".join(listing.native_ids) for name, listing in listings.items()}

    def read_part(database: sqlite3.Connection, part: int | str) -> Iterable[Item]:
        return [listings[part]] if isinstance(part, str) else _read_block(database, part)

    return read_changed(path, bookmark, stamps, read_part)


def _configured(machine: Machine) -> Iterator[Path]:
    import tomllib

    for folder in machine.tool_folders(".config", "XDG_CONFIG_HOME"):
        try:
            chosen = string(tomllib.loads((folder / "atuin/config.toml").read_text("utf-8-sig")).get("db_path"))
        except (OSError, ValueError):
            continue
        if chosen:
            yield machine.home / chosen.removeprefix("~/")


def _find(machine: Machine) -> Iterator[Path]:
    usual = (data / "atuin/history.db" for data in machine.tool_folders(".local/share", "XDG_DATA_HOME"))
    return filter(os.path.isfile, dict.fromkeys([*_configured(machine), *usual]))


def _recognises(path: Path, head: bytes) -> bool:
    return accepts_query(path, head, _STAMPS)


SOURCE = Source("atuin", "atuin", _find, _recognises, _read, label="Atuin", version=2, kind="shell")
