"""Changes the data of a JSONC text in place, so that every character outside the change stays as it was."""

import json
import re
from dataclasses import dataclass
from typing import Any

from work_memory.model import Json
from work_memory.util import jsonc
from work_memory.util.jsonc import Token

Route = tuple[str | int, ...]


@dataclass(frozen=True, slots=True)
class _Member:
    """A member of an object or an item of an array, as indexes into the tokens."""

    key: str | int
    first: int
    value: int
    last: int


def load(text: str, *, json5: bool = False) -> Json:
    """Raises ValueError, naming the line."""
    data = jsonc.loads(text, json5=json5)
    if data is None and not jsonc.tokens(text):
        return {}
    if not isinstance(data, dict):
        raise ValueError("line 1: the settings are not a JSON object")
    return data


def splice(text: str, old: Json, new: Json, newline: str) -> str:
    """`text`, whose data is `old`, changed to hold `new`."""
    if not old and not jsonc.tokens(text):
        gap = newline if text.lstrip("\ufeff") and not text.endswith("\n") else ""
        text += gap + "{}" + newline
    document = _Document(text, newline)
    document.update((), old, new)
    return document.text


class _Document:
    def __init__(self, text: str, newline: str) -> None:
        self.text = text
        self.newline = newline
        indented = re.search(r'^([ \t]+)"', text, re.MULTILINE)
        self.step = indented[1] if indented else "  "

    def update(self, route: Route, old: Any, new: Any) -> None:
        if old == new:
            return
        if isinstance(old, dict) and isinstance(new, dict):
            for key in old.keys() - new.keys():
                while self._remove(route, key):  # a key may stand twice
                    pass
            for key, value in new.items():
                if key in old:
                    self.update((*route, key), old[key], value)
                else:
                    self._append(route, f"{json.dumps(key, ensure_ascii=False)}: ", value)
        elif isinstance(old, list) and isinstance(new, list):
            self._update_items(route, list(old), new)
        else:
            found = jsonc.tokens(self.text)
            first = _locate(found, route)
            start = found[first].start
            self._cut(start, found[_last(found, first)].end, self._render(new, self._indent_at(start)))

    def _update_items(self, route: Route, old: list[Any], new: list[Any]) -> None:
        while len(old) > len(new):
            index = max((i for i, item in enumerate(old) if item not in new), default=len(old) - 1)
            self._remove(route, index)
            del old[index]
        for index, item in enumerate(new):
            if index < len(old):
                self.update((*route, index), old[index], item)
            else:
                self._append(route, "", item)

    def _append(self, route: Route, label: str, value: Any) -> None:
        found = jsonc.tokens(self.text)
        opening = _locate(found, route)
        members, closing = _members(found, opening), _last(found, opening)
        start, end = found[opening].end, found[closing].start
        comma = "," if found[closing - 1].text == "," else ""
        at = len(self.text[:end].rstrip())
        if "\n" in self.text[at:end] or at == start:
            outer = self._indent_at(start)
            own_line = members and "\n" in self.text[start : found[members[-1].first].start]
            indent = self._indent_at(found[members[-1].first].start) if own_line else outer + self.step
            before_closing = "" if "\n" in self.text[at:end] else self.newline + outer
            self._cut(at, at, self.newline + indent + label + self._render(value, indent) + comma + before_closing)
        else:
            self._cut(at, at, f" {label}{json.dumps(value, ensure_ascii=False)}{comma}")
        if members and not comma:
            self._cut(found[closing - 1].end, found[closing - 1].end, ",")

    def _remove(self, route: Route, key: str | int) -> bool:
        found = jsonc.tokens(self.text)
        opening = _locate(found, route)
        member = next((member for member in _members(found, opening) if member.key == key), None)
        if not member:
            return False
        before, after = found[member.first - 1], found[member.last + 1]
        if after.text == ",":
            self._cut(after.start, after.end)
        start, end = found[member.first].start, found[member.last].end
        lead = len(self.text[:start].rstrip())
        # The line break before the member may end a comment, so it goes only if another follows.
        if "\n" not in self.text[lead:start] or re.match(r"[ \t]*\r?\n", self.text[end : end + 200]):
            start = lead
        self._cut(start, end)
        if after.text != "," and before.text == ",":
            self._cut(before.start, before.end)
        if emptied := re.compile(r"\s+(?=[]}])").match(self.text, found[opening].end):
            self._cut(*emptied.span())
        return True

    def _render(self, value: Any, indent: str) -> str:
        flat = isinstance(value, list) and all(isinstance(item, str) for item in value)
        if flat or not value or not isinstance(value, dict | list):
            return json.dumps(value, ensure_ascii=False)
        inner = indent + self.step
        if isinstance(value, dict):
            marks = "{}"
            items = [f"{json.dumps(key, ensure_ascii=False)}: {self._render(value[key], inner)}" for key in value]
        else:
            marks = "[]"
            items = [self._render(item, inner) for item in value]
        return marks[0] + ",".join(self.newline + inner + item for item in items) + self.newline + indent + marks[1]

    def _indent_at(self, offset: int) -> str:
        line = self.text[self.text.rfind("\n", 0, offset) + 1 : offset]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _cut(self, start: int, end: int, insert: str = "") -> None:
        self.text = self.text[:start] + insert + self.text[end:]


def _locate(found: list[Token], route: Route) -> int:
    """The first token of the value at `route`. Of two equal keys the later counts, as in the clients."""
    at = 0
    for key in route:
        at = {member.key: member.value for member in _members(found, at)}[key]
    return at


def _members(found: list[Token], opening: int) -> list[_Member]:
    members: list[_Member] = []
    at = opening + 1
    while found[at].text not in ("}", "]"):
        is_object = found[opening].text == "{"
        key, value = (json.loads(jsonc.quoted(found[at].text)), at + 2) if is_object else (len(members), at)
        members.append(_Member(key, at, value, _last(found, value)))
        at = members[-1].last + 1
        at += found[at].text == ","
    return members


def _last(found: list[Token], at: int) -> int:
    """The last token of the value that starts at token `at`."""
    depth = 0
    while depth := depth + (found[at].text in ("{", "[")) - (found[at].text in ("}", "]")):
        at += 1
    return at
