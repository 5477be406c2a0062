"""Changes the data of a YAML text line by line, so that comments and the other lines stay as they were.

It knows the block style that settings are written in. What it gets wrong beyond that, the caller's check refuses.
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
        raise ValueError(f"line {error.problem_mark.line + 1}: {error.problem}") from None
    except yaml.YAMLError as error:
        raise ValueError(str(error).partition("\n")[0]) from None
    if not isinstance(data, dict | None):
        raise ValueError("line 1: the settings are not a mapping")
    return data or {}


def splice(text: str, old: Json, new: Json, newline: str) -> str:
    """`text`, whose data is `old`, changed to hold `new`."""
    body = text.removeprefix(_BOM)
    unended = bool(body) and not body.endswith("\n")
    document = _Document(body + newline * unended, newline)
    try:
        if yaml.compose(body, yaml.SafeLoader):
            document.update((), old, new)
        else:
            document.insert(len(document.text), 0, new)
    except (yaml.YAMLError, LookupError):  # such as a key that comes from an anchor
        return text
    return _BOM * text.startswith(_BOM) + (document.text.removesuffix(newline) if unended else document.text)


class _Document:
    def __init__(self, text: str, newline: str) -> None:
        self.text = text
        self.newline = newline

    def update(self, route: Route, old: Any, new: Any) -> None:
        if old == new:
            return
        node = self._node(route)
        is_block = isinstance(node, yaml.CollectionNode) and not node.flow_style
        if not (is_block and type(old) is type(new) and (new or not route)):
            self._replace(route, old, new)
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
            start, end = list(self._members(route).values())[-1]
            self.insert(self._line_end(end), start - self._line_start(start), added)
        for key in old.keys() - new.keys() if isinstance(old, dict) else ():
            self._remove(route, key)
        for key in kept:
            self.update((*route, key), old[key], new[key])

    def insert(self, at: int, indent: int, members: Any) -> None:
        lines = yaml.safe_dump(members, sort_keys=False, allow_unicode=True, width=sys.maxsize)
        self._cut(at, at, textwrap.indent(lines, " " * indent).replace("\n", self.newline))

    def _remove(self, route: Route, key: object) -> None:
        start, end = self._members(route)[key]
        self._cut(self._line_start(start), self._line_end(end))

    def _replace(self, route: Route, old: Any, new: Any) -> None:
        """Write a member's value anew. A comment on the member's first line stays."""
        start, end = self._members(route[:-1])[route[-1]]
        marks = (yaml.ValueToken, yaml.BlockEntryToken)
        after = next(token for token in self._tokens(start, end) if isinstance(token, marks)).end_mark.index
        value = self._tokens(after, end)
        if value and value[0].start_mark.index >= self._line_end(after):
            self._cut(self._line_start(value[0].start_mark.index), self._line_end(end))
        elif "#" in self.text[after:end] and isinstance(old, dict | list):
            raise LookupError("a comment between brackets would be lost")
        else:
            self._cut(after, end)
        if new and isinstance(new, dict | list):
            self.insert(self._line_end(after), start - self._line_start(start) + 2, new)
        else:
            inline = yaml.safe_dump([new], default_flow_style=True, allow_unicode=True, width=sys.maxsize)
            self._cut(after, after, " " + inline.strip()[1:-1])

    def _node(self, route: Route) -> Any:
        node = yaml.compose(self.text, yaml.SafeLoader)
        for key in route:
            is_list = isinstance(node, yaml.SequenceNode)
            node = (node.value if is_list else {name.value: value for name, value in node.value})[key]
        return node

    def _members(self, route: Route) -> dict[Any, tuple[int, int]]:
        """Where each member of a block starts and ends, by its key or its index."""
        node = self._node(route)
        end = node.end_mark.index
        if isinstance(node, yaml.SequenceNode):
            found = self._tokens(node.start_mark.index, end)
            dashes = [token.start_mark for token in found if isinstance(token, yaml.BlockEntryToken)]
            starts = dict(enumerate(dash.index for dash in dashes if dash.column == dashes[0].column))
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

    def _line_start(self, offset: int) -> int:
        return self.text.rfind("\n", 0, offset) + 1

    def _line_end(self, end: int) -> int:
        """Past the line of what ends at `end`."""
        return self.text.index("\n", end - 1) + 1

    def _cut(self, start: int, end: int, insert: str = "") -> None:
        self.text = self.text[:start] + insert + self.text[end:]
