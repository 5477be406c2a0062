"""The tables of the index. They are derived from the archive, so a new version rebuilds them from it."""

import os
import sqlite3

import orjson

from work_memory.model import derive_id
from work_memory.text.terms import word_rules

VERSION = 6
APPLICATION_ID = 0x574D454D  # "WMEM": tells our database from the one that work-memory-mcp 0.1.0 made
LONG_ROW = 1_600
"""Bytes of entries above which a row of postings is packed. SQLite is slow to look past a row that overflows."""

TABLES = {
    # `session` and `time` are NULL for an event that recall must not see: withdrawn, or a copy of one it does see.
    # An erased event leaves a row without id or body, so that the numbers have no gaps.
    # `segment`, here and in `records`, is where the sync folder holds this revision. NULL means: publish it.
    "events": """(
        number INTEGER PRIMARY KEY, id TEXT UNIQUE, session INTEGER, time INTEGER, position INTEGER,
        repo TEXT, segment INTEGER)""",
    # The winning revision's archive line as it may be shown, compressed. A hidden event has none.
    "bodies": "(number INTEGER PRIMARY KEY, line BLOB NOT NULL)",
    "sessions": """(
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, ended INTEGER, has_original INTEGER NOT NULL DEFAULT 0,
        has_copy INTEGER NOT NULL DEFAULT 0)""",
    # Every record that is not an event. `kind` is its type or, for a change, its action.
    "records": """(
        id TEXT PRIMARY KEY, kind TEXT NOT NULL, target TEXT, clock INTEGER, line BLOB NOT NULL, segment INTEGER)""",
    # The ids that tombstones name.
    "forgotten": "(id TEXT PRIMARY KEY) WITHOUT ROWID",
    # For a record that lost a secret, the lowest revision that may still be stored.
    "lowest_revisions": "(id TEXT PRIMARY KEY, revision BLOB NOT NULL) WITHOUT ROWID",
    # The tombstones that have not been carried out on the archive yet.
    "unswept": "(id TEXT PRIMARY KEY) WITHOUT ROWID",
    # See visibility.py. The archive's line of each record that is hidden, or shown in another form.
    "originals": "(id TEXT PRIMARY KEY, reason TEXT NOT NULL, line BLOB NOT NULL)",
    # The records whose visibility has to be decided again.
    "unchecked": "(id TEXT PRIMARY KEY) WITHOUT ROWID",
    # The events and sessions that this machine excludes, whether it had stored them or not.
    "excluded": "(id TEXT PRIMARY KEY) WITHOUT ROWID",
    # For an event from 0.1.0, the ids under which an import would store the same message.
    "aliases": "(alias TEXT, id TEXT, PRIMARY KEY (alias, id)) WITHOUT ROWID",
    # See ties.py.
    "ties": "(name TEXT, number INTEGER, PRIMARY KEY (name, number)) WITHOUT ROWID",
    # How far each file of the sync folder has been read; see sync/cursors.py.
    "segments": """(
        number INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, stamp TEXT NOT NULL, is_stale INTEGER NOT NULL,
        cursor BLOB NOT NULL)""",
    # See postings.py. `holders` is how many events the `packed` part has.
    "postings": """(
        block INTEGER, term TEXT, entries BLOB NOT NULL, packed INTEGER, holders INTEGER NOT NULL DEFAULT 0,
        PRIMARY KEY (block, term)) WITHOUT ROWID""",
    "packed": "(number INTEGER PRIMARY KEY, impacts BLOB NOT NULL)",
    "title_terms": "(term TEXT, session_id TEXT, PRIMARY KEY (term, session_id)) WITHOUT ROWID",
    # Visible events by place (`Event.place`, as in `events.repo`) and by days since the epoch, in UTC.
    "activity": "(repo TEXT, day INTEGER, events INTEGER NOT NULL, PRIMARY KEY (repo, day)) WITHOUT ROWID",
    # See views.py. Each view has a table of its own too. A `stamp` is never used twice.
    "views": "(name TEXT PRIMARY KEY, version TEXT NOT NULL, unit TEXT NOT NULL)",
    "underived": "(stamp INTEGER PRIMARY KEY AUTOINCREMENT, view TEXT, subject INTEGER, UNIQUE (view, subject))",
    "totals": "(name TEXT PRIMARY KEY, value) WITHOUT ROWID",
}
INDEXES = {
    "events_by_session": "events (session, time, position)",
    "events_by_time": "events (time, position)",
    "events_by_segment": "events (segment)",
    "records_by_segment": "records (segment)",
    "long_postings": f"postings (block, term) WHERE length(entries) > {LONG_ROW}",
    "sessions_by_end": "sessions (ended)",
    "records_by_kind": "records (kind, target)",
    "records_by_target": "records (target)",
    "records_by_clock": "records (clock)",
}
# What this machine knows that the archive does not, such as how far each history file was read.
# A rebuild keeps it, and losing it costs only time. It holds ids and digests, never a text, a path or a name.
LOCAL = "CREATE TABLE IF NOT EXISTS local (area TEXT, key TEXT, value BLOB NOT NULL, PRIMARY KEY (area, key))"


def is_ours(db: sqlite3.Connection) -> bool:
    return bool(db.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID)


def version_of(db: sqlite3.Connection) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    return version


def create(db: sqlite3.Connection) -> None:
    """Replace the derived tables with empty ones, inside the caller's transaction."""
    derived = "SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'local' AND name NOT LIKE 'sqlite%'"
    for (name,) in db.execute(derived).fetchall():
        db.execute(f'DROP TABLE "{name}"')
    for name, definition in TABLES.items():
        db.execute(f"CREATE TABLE {name} {definition}")
    for name, definition in INDEXES.items():
        db.execute(f"CREATE INDEX {name} ON {definition}")
    db.execute(LOCAL)
    db.execute("INSERT INTO totals VALUES ('generation', ?1), ('projects', ?1)", [os.urandom(8)])
    db.execute("INSERT INTO totals VALUES ('word rules', ?)", [word_rules()])
    db.execute(f"PRAGMA user_version = {VERSION}")


def is_current(db: sqlite3.Connection) -> bool:
    """Whether this release, with the libraries that it has now, would derive the same index."""
    if version_of(db) != VERSION:
        return False
    return db.execute("SELECT value FROM totals WHERE name = 'word rules'").fetchall() == [(word_rules(),)]


def digest_local_names(db: sqlite3.Connection) -> None:
    """Up to version 4, local values held paths and the host's name. Now they hold digests, which no forget touches."""
    for area, key, stored in db.execute("SELECT area, key, value FROM local").fetchall():
        value, new_key = orjson.loads(stored), derive_id(key) if area == "cursor" else key
        if area == "roster":
            value["path"] = derive_id(value["path"])
        elif (area, key) == ("sync", "writer"):
            value["setting"][0] = derive_id(value["setting"][0])
        sql = "UPDATE local SET key = ?, value = ? WHERE area = ? AND key = ?"
        db.execute(sql, [new_key, orjson.dumps(value), area, key])
