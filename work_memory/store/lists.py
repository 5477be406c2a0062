"""Passing any number of values to SQL as one parameter."""

from collections.abc import Iterable

import orjson

IN_LIST = "IN (SELECT value FROM json_each(?))"
"""Matches one parameter made by `as_list`, however many values it has."""


def as_list(values: Iterable[object]) -> str:
    return orjson.dumps(list(values)).decode()
