"""What a one-off Python script wrote, by the texts that it spells out. The script is parsed, and never run."""

import ast
import re
import warnings
from collections.abc import Iterator

from work_memory.sources.base import Edit

_WRITES = re.compile(r"""\.write_text\(|\bopen\([^\n]{0,300}["'](?:[wa]t?\+?|r\+)["']""")
_FILE = re.compile(r"[\w./@~ -]{0,300}\w\.[A-Za-z]\w{0,9}")
_MAX_FILES = 20


def python_edits(script: str) -> Iterator[Edit]:
    """Which text went into which file is not followed, so each counts for every file that the script names."""
    nodes = _nodes(script) if _WRITES.search(script) else []
    named = (text for node in nodes if (text := _text(node, {})) and _FILE.fullmatch(text))
    paths = list(dict.fromkeys(named))[:_MAX_FILES] or [""]
    variables: dict[str, str | None] = {}
    for node in nodes:
        match node:
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                variables[name] = _text(value, variables)
            case ast.Call(func=ast.Attribute(attr="replace"), args=[old, new, *_]):
                before, after = _text(old, variables), _text(new, variables)
                if before is not None and after is not None:
                    yield from (Edit(path, before, after) for path in paths)
            case ast.Call(func=ast.Attribute(attr="write" | "write_text"), args=[written, *_]):
                if after := _text(written, variables):
                    yield from (Edit(path, "", after) for path in paths)


def _nodes(script: str) -> list[ast.stmt | ast.expr]:
    """In the order in which they end, so that a value comes before the assignment that takes it."""
    try:
        with warnings.catch_warnings(action="ignore"):  # Python would print one for each odd escape.
            tree = ast.parse(script)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    nodes = [node for node in ast.walk(tree) if isinstance(node, ast.stmt | ast.expr)]
    return sorted(nodes, key=lambda node: (node.end_lineno, node.end_col_offset, isinstance(node, ast.stmt)))


def _text(node: ast.AST, variables: dict[str, str | None]) -> str | None:
    if isinstance(node, ast.Name):
        return variables.get(node.id)
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None
