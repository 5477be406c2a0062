"""Changes the data of a YAML text line by line, so that comments and the other lines stay as they were.

No value of the user's is written anew: PyYAML reads `on` and `010` otherwise than the clients do. What it gets wrong,
as with anchors, the caller's check refuses.
"""

import sys
import textwrap
from typing import Any

import yaml

from work_memory.model import Json

Route = tuple[Any, ...]

_BOM = "\ufeff"


def load(text: str) -> Json:
    """Raises ValueError, naming the line."""
    try:
        data = yaml.safe_load(text)
    except yaml.MarkedYAMLError as error:
        cause = ", ".join(filter(None, [error.context, error.problem]))
        raise ValueError(f"line {error.problem_mark.line + 1}: {cause}") from None
    except yaml.YAMLError as error:
        raise ValueError(str(error).partition("\n")[0]) from None
    if not isinstance(data, dict | None):
        raise ValueError("line 1: the settings are not a mapping")
    settings: Json = _unshared(data or {})
    return settings


def _unshared(value: Any) -> Any:
    """With a copy for each alias, so that a change in one place is not taken to be meant for all."""
    if isinstance(value, dict):
        return {key: _unshared(item) for key, item in value.items()}
    return list(map(_unshared, value)) if isinstance(value, list) else value


def splice(text: str, old: Json, new: Json, newline: str) -> str:
    """`text`, whose data is `old`, changed to hold `new`."""
    body = text.removeprefix(_BOM)
    unended = bool(body) and not body.endswith("\n")
    document = _Document(body + newline * unended, newline)
    try:
        if old:
            document.update((), old, new)
        else:
            document.fill(new)
    except (yaml.YAMLError, LookupError, ValueError):  # such as a key that comes from an anchor
        return text
    return _BOM * text.startswith(_BOM) + (document.text.removesuffix(newline) if unended else document.text)


def _between_brackets(members: Any) -> str:
    text: str = yaml.safe_dump(members, default_flow_style=True, sort_keys=False, allow_unicode=True, width=sys.maxsize)
    return text.strip()[1:-1]


class _Document:
    def __init__(self, text: str, newline: str) -> None:
        self.text = text
        self.newline = newline

    def fill(self, new: Json) -> None:
        """For a text that has no settings yet, but perhaps a `null` or a `{}`."""
        if node := self._node(()):
            self._cut_data(node.start_mark.index, node.end_mark.index)
        self._insert(len(self.text), 0, new)

    def update(self, route: Route, old: Any, new: Any) -> None:
        if old == new:
            return
        if not (old and isinstance(old, dict | list) and type(old) is type(new) and (new or not route)):
            self._replace(route, new)
            return
        if isinstance(old, list):
            old = list(old)
            while len(old) > len(new):
                index = max((i for i, item in enumerate(old) if item not in new), default=len(old) - 1)
                self._remove(route, index)
                del old[index]
            added, kept = new[len(old) :], list(range(len(old)))
        else:
            added, kept = {key: new[key] for key in new if key not in old}, [key for key in old if key in new]
        if added:
            start, end = max(self._members(route).values())
            if self._node(route).flow_style:
                self._cut(end, end, ", " + _between_brackets(added))
            else:
                self._insert(self._line_end(end), self._indent(start), added)
        for key in old.keys() - kept if isinstance(old, dict) else ():
            self._remove(route, key)
        for key in kept:
            self.update((*route, key), old[key], new[key])

    def _insert(self, at: int, indent: int, members: Any) -> None:
        lines = yaml.safe_dump(members, sort_keys=False, allow_unicode=True, width=sys.maxsize)
        self._cut(at, at, textwrap.indent(lines, " " * indent).replace("\n", self.newline))

    def _remove(self, route: Route, key: object) -> None:
        members = self._members(route)
        start, end = members.pop(key)
        if not self._node(route).flow_style:
            self._cut(self._line_start(start), self._line_end(end))
        elif earlier := [ended for _, ended in members.values() if ended <= start]:
            self._cut_data(max(earlier), end)
        else:
            self._cut_data(start, min(members.values(), default=(end, end))[0])

    def _replace(self, route: Route, new: Any) -> None:
        """Write a member's value anew. A comment on the member's first line stays."""
        start, end = self._members(route[:-1])[route[-1]]
        if self._node(route[:-1]).flow_style:
            self._cut_data(self._node(route).start_mark.index, end, _between_brackets([new]))
            return
        marks = (yaml.ValueToken, yaml.BlockEntryToken)
        after = next(token for token in self._tokens(start, end) if isinstance(token, marks)).end_mark.index
        value = self._tokens(after, end)
        if value and value[0].start_mark.index >= self._line_end(after):
            self._cut(self._line_start(value[0].start_mark.index), self._line_end(end))
        else:
            self._cut_data(after, end)
        if new and isinstance(new, dict | list):
            self._insert(self._line_end(after), self._indent(start) + 2, new)
        else:
            self._cut(after, after, " " + _between_brackets([new]))

    def _node(self, route: Route) -> Any:
        node = yaml.compose(self.text, yaml.SafeLoader)
        for key in route:
            is_list = isinstance(node, yaml.SequenceNode)
            node = (node.value if is_list else {name.value: value for name, value in node.value})[key]
        return node

    def _members(self, route: Route) -> dict[Any, tuple[int, int]]:
        """Where each member starts and ends, by its key or its index."""
        node = self._node(route)
        end = node.end_mark.index
        if node.flow_style and isinstance(node, yaml.SequenceNode):
            return {index: (item.start_mark.index, item.end_mark.index) for index, item in enumerate(node.value)}
        if node.flow_style:
            return {name.value: (name.start_mark.index, value.end_mark.index) for name, value in node.value}
        if isinstance(node, yaml.SequenceNode):
            found = self._tokens(node.start_mark.index, end)
            dashes = [token.start_mark.index for token in found if isinstance(token, yaml.BlockEntryToken)]
            starts = dict(enumerate(dash for dash in dashes if self._indent(dash) == self._indent(dashes[0])))
        else:
            starts = {name.value: name.start_mark.index for name, _ in node.value}
        bounds = [*list(starts.values())[1:], end]
        return {
            key: (start, self._tokens(start, bound)[-1].end_mark.index)
            for (key, start), bound in zip(starts.items(), bounds, strict=True)
        }

    def _tokens(self, start: int, end: int) -> list[Any]:
        """Those that take up room."""
        found = yaml.scan(self.text, yaml.SafeLoader)
        return [token for token in found if start <= token.start_mark.index < token.end_mark.index <= end]

    def _indent(self, offset: int) -> int:
        return offset - self._line_start(offset)

    def _line_start(self, offset: int) -> int:
        return self.text.rfind("\n", 0, offset) + 1

    def _line_end(self, end: int) -> int:
        """Past the line of what ends at `end`."""
        return self.text.index("\n", end - 1) + 1

    def _cut_data(self, start: int, end: int, insert: str = "") -> None:
        in_values = sum(
            self.text.count("#", each.start_mark.index, each.end_mark.index) for each in self._tokens(start, end)
        )
        if self.text.count("#", start, end) > in_values:
            raise LookupError("a comment between brackets would be lost")
        self._cut(start, end, insert)

    def _cut(self, start: int, end: int, insert: str = "") -> None:
        self.text = self.text[:start] + insert + self.text[end:]
