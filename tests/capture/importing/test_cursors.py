"""When a history file counts as changed."""

import sqlite3
from contextlib import closing

import orjson
import pytest

from work_memory.capture.importing.cursors import next_read


@pytest.mark.parametrize("name", ["chats.db", "state.vscdb", "agent.sqlite", "data.sqlite3"])
def test_a_database_has_changed_when_only_its_log_has(tmp_path, name):
    path = str(tmp_path / name)
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE chats (text)")
        saved = orjson.loads(orjson.dumps(next_read(path, "", None).reached(path, is_done=True)))
        assert next_read(path, "", saved) is None
        db.execute("INSERT INTO chats VALUES ('hello')")
        assert next_read(path, "", saved) is not None
