import io
import json
import sqlite3
from contextlib import closing
from unittest import mock

import pytest
from histories import START
from hypothesis import given
from hypothesis import strategies as st

from work_memory.sources.base import Problem
from work_memory.sources.parsing import files, json_stream
from work_memory.sources.parsing.databases import open_database
from work_memory.sources.parsing.files import JsonLines, Unreadable, to_ms
from work_memory.sources.parsing.json_stream import JsonStream


def test_lines_as_programs_and_people_write_them():
    data = (
        '\ufeff{"a":"x\u2028y"}\r\n\r\n{"a":"\\ud83d!"}\n{oops}\n[1]\n{"a":NaN}\n'.encode() + b'{"a":"\xe9"}\n{"a":2}'
    )
    found = [each.place if isinstance(each, Problem) else each["a"] for each in JsonLines(io.BytesIO(data))]
    assert found == ["x\u2028y", "\ufffd!", "line 4", "line 5", None, "line 7", 2]


@pytest.mark.parametrize("cut", [7, 8, 12])
def test_resuming_keeps_line_numbers_and_waits_for_half_a_line(cut):
    data = b'{"a":1}\n{"a":2}\nbad\n'
    first = JsonLines(io.BytesIO(data[:cut]))
    assert (list(first), first.torn) == ([{"a": 1}], cut == 12)
    second, problem = JsonLines(io.BytesIO(data), first.end, first.newlines)
    assert (second, problem.place) == ({"a": 2}, "line 3")


def test_lines_past_a_limit_are_skipped(monkeypatch):
    monkeypatch.setattr(files, "MAX_RECORD", 200_000)
    large, deep, good = JsonLines(io.BytesIO(b"1" * 600_000 + b"\n" + b"[" * 100_000 + b"\n{}\n"))
    assert ("larger than" in large.reason, "nested deeper" in deep.reason, good) == (True, True, {})


ITEMS = st.none() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()


@given(st.lists(ITEMS | st.dictionaries(st.text(), ITEMS)), st.integers(1, 30), st.booleans())
def test_streaming_does_not_depend_on_where_chunks_end(values, chunk, escaped):
    with mock.patch.object(json_stream, "CHUNK", chunk):
        assert (
            list(JsonStream(io.BytesIO(json.dumps(values, ensure_ascii=escaped, indent=1).encode())).records())
            == values
        )


@pytest.mark.parametrize(
    ("rest", "reason"), [(b'{"a": ', "not valid JSON"), (b"2 3]", "Expecting ','"), (b"[" * 100_000, "nested deeper")]
)
def test_a_stream_keeps_the_items_before_damage(rest, reason):
    records = JsonStream(io.BytesIO(b'["\\udc00",\n' + rest)).records()
    assert next(records) == "\ufffd"
    with pytest.raises(Unreadable, match=reason):
        list(records)


def test_a_database_is_read_with_its_wal_and_left_as_found(home):
    path = home / "odd #name%.db"
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.executescript("PRAGMA journal_mode=WAL; CREATE TABLE t(x); INSERT INTO t VALUES (1)")
        with open_database(path) as database:
            assert database.execute("SELECT x FROM t").fetchall() == [(1,)]
    with open_database(path) as database, pytest.raises(sqlite3.OperationalError, match="readonly"):
        database.execute("DELETE FROM t")
    assert list(home.iterdir()) == [path]


@pytest.mark.parametrize(
    "value", ["2026-03-06T10:00:00Z", "2026-03-06 11:00+01:00", START / 1000, START, START * 10**6, str(START)]
)
def test_times(value):
    assert to_ms(value) == START


@pytest.mark.parametrize("value", [None, -1, 0, True, "soon", "0001-01-01T00:00:00Z", 1e300, {}, "20260306"])
def test_values_that_are_no_time(value):
    assert to_ms(value) is None
