"""Passing any number of values to SQL at once."""

import sqlite3
from collections.abc import Iterable
from itertools import chain, islice

import orjson

_ROWS_AT_ONCE = 50
IN_LIST = "IN (SELECT value FROM json_each(?))"
"""Matches one parameter made by `as_list`, however many values it has."""
EACH_LISTED = "json_each(?) CROSS JOIN"
"""Joins a table to each `value` of such a list. It is quicker, and gives a row twice if a value comes twice."""


def as_list(values: Iterable[object]) -> str:
    return orjson.dumps(list(values)).decode()


def insert_rows(db: sqlite3.Connection, sql: str, places: str, rows: Iterable[Iterable[object]]) -> None:
    """Twice as fast as `executemany`. The `{}` in the statement stands for many copies of one row's `places`."""
    values, width = chain.from_iterable(rows), places.count("?")
    while some := list(islice(values, width * _ROWS_AT_ONCE)):
        if len(some) == width * _ROWS_AT_ONCE:
            db.execute(sql.format(", ".join([places] * _ROWS_AT_ONCE)), some)
        else:  # a statement for each other number would have to be compiled
            db.executemany(sql.format(places), (some[at : at + width] for at in range(0, len(some), width)))
