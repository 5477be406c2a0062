"""Changes the data of a TOML text statement by statement, so that the other lines stay as they were.

tomlkit only spells values here. Editing with it moves comments, mixes line ends and can move keys between tables.
"""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import tomlkit

from work_memory.model import Json

Route = tuple[str, ...]

_BOM = "\ufeff"
_PIECE = re.compile(
    "|".join([r'"""(?:[^\\]|\\.)*?"{3,5}', "'''.*?'{3,5}", r'"(?:[^"\\]|\\.)*+"', "'[^']*+'", r"#[^\r\n]*+", "."]),
    re.DOTALL,
)


@dataclass(frozen=True, slots=True)
class _Statement:
    """A table header or a key with its value. It owns whole lines, `text[start:end]`."""

    route: Route
    table: Route
    start: int
    end: int
    value: tuple[int, int] | None
    """From the equals sign to the end of the value. None for a header."""


def load(text: str) -> Json:
    """Raises ValueError, naming the line."""
    return tomllib.loads(text.removeprefix(_BOM))


def splice(text: str, old: Json, new: Json, newline: str) -> str:
    """`text`, whose data is `old`, changed to hold `new`."""
    body = text.removeprefix(_BOM)
    unended = bool(body) and not body.endswith("\n")
    body = _update(body + newline * unended, (), old, new, newline)
    return _BOM * text.startswith(_BOM) + (body.removesuffix(newline) if unended else body)


def _update(text: str, route: Route, old: Any, new: Any, newline: str) -> str:
    """None stands for a key that is absent, which TOML has no value for."""
    if old == new:
        return text
    inside = [statement for statement in _statements(text) if statement.route[: len(route)] == route]
    if new is None:
        for statement in reversed(inside):
            before = text[: statement.start]
            if not statement.value and before.endswith(newline * 2):
                before = before.removesuffix(newline)
            text = before + text[statement.end :]
        return text
    if span := next((statement.value for statement in inside if statement.route == route), None):
        return f"{text[: span[0]]}= {_spell(new)}{text[span[1] :]}"
    # A top-level table, such as `mcp_servers`, needs no statement of its own.
    if isinstance(new, dict) and (old is not None or (new and len(route) == 1)):
        for key in {**(old or {}), **new}:
            text = _update(text, (*route, key), (old or {}).get(key), new.get(key), newline)
        return text
    return _insert(_update(text, route, old, None, newline), route, new, newline)


def _insert(text: str, route: Route, value: Any, newline: str) -> str:
    if isinstance(value, dict) and len(route) == 2:
        lines = [f"[{_dotted(route)}]", *(f"{_dotted((key,))} = {_spell(item)}" for key, item in value.items())]
        return text + newline * bool(text) + "".join(line + newline for line in lines)
    parent = route[:-1]
    siblings = [s for s in _statements(text) if s.route[: len(parent)] == parent and len(s.table) <= len(parent)]
    table, at = (siblings[-1].table, siblings[-1].end) if siblings else ((), 0)
    return f"{text[:at]}{_dotted(route[len(table) :])} = {_spell(value)}{newline}{text[at:]}"


def _statements(text: str) -> Iterator[_Statement]:
    table: Route = ()
    start = depth = equals = last = 0
    for piece in _PIECE.finditer(text):
        mark = piece[0]
        depth += (mark in ("[", "{")) - (mark in ("]", "}"))
        if mark == "=" and not equals:
            equals = piece.start()
        elif mark == "\n" and not depth:
            if equals:
                yield _Statement(table + _route(text[start:equals]), table, start, piece.end(), (equals, last))
            elif last > start:
                table = _route(text[start:last].strip(" \t[]"))
                yield _Statement(table, table, start, piece.end(), None)
            start, equals = piece.end(), 0
        elif not mark.isspace() and not mark.startswith("#"):
            last = piece.end()


def _route(key: str) -> Route:
    route: Route = ()
    level = tomllib.loads(f"{key} = 0")
    while level:
        [(name, level)] = level.items()
        route += (name,)
    return route


def _dotted(route: Route) -> str:
    return ".".join(tomlkit.key(name).as_string() for name in route)


def _spell(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_dotted((key,))} = {_spell(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_spell, value)) + "]"
    return str(tomlkit.item(value).as_string())
