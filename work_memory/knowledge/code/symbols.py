"""Where functions, types and constants are defined, by tree-sitter. Without the `code` extra, nothing is found."""

import posixpath
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

# By file suffix: the grammar's package after `tree_sitter_`, and its function.
_GRAMMARS = {
    **dict.fromkeys([".py", ".pyi"], ("python", "language")),
    **dict.fromkeys([".js", ".jsx", ".mjs", ".cjs"], ("javascript", "language")),
    **dict.fromkeys([".ts", ".mts", ".cts"], ("typescript", "language_typescript")),
    ".tsx": ("typescript", "language_tsx"),
    ".go": ("go", "language"),
    ".rs": ("rust", "language"),
    ".java": ("java", "language"),
    ".cs": ("c_sharp", "language"),
}
_DEFINING = ("_definition", "_declaration", "_item", "_spec", "_declarator", "_signature", "type_alias", "method_elem")
_NOT_DEFINING = ("parameter", "import", "namespace")
_CALLABLE = ("function", "method", "constructor")
_VARIABLES = ("variable_declarator", "assignment", "var_spec", "const_spec", "let_declaration")
_WRAPPERS = ("decorated_definition", "export_statement")


class Symbol(NamedTuple):
    name: str
    """With the names around it, as in `Client.send`."""
    start: int
    end: int


def can_parse(path: str) -> bool:
    return _language(posixpath.splitext(path)[1].lower()) is not None


def definitions(path: str, source: bytes) -> list[Symbol]:
    language = _language(posixpath.splitext(path)[1].lower())
    if language is None:
        return []
    from tree_sitter import Parser

    found = []
    pending: list[tuple[Any, str, bool]] = [(Parser(language).parse(source).root_node, "", False)]
    while pending:
        node, outer, is_local = pending.pop()
        name = "" if is_local and node.type in _VARIABLES else _name(node)
        if name:
            outer = f"{outer}.{name}" if outer else name
            whole = node.parent if node.parent and node.parent.type in _WRAPPERS else node
            found.append(Symbol(outer, whole.start_point[0] + 1, whole.end_point[0] + bool(whole.end_point[1])))
        is_local = is_local or any(word in node.type for word in _CALLABLE)
        pending += [(child, outer, is_local) for child in reversed(node.named_children) if child.named_child_count]
    return found


def named(symbols: list[Symbol], name: str) -> list[Symbol]:
    """The definitions of that name: several if it is overloaded. A full name wins over the end of a longer one."""
    wanted = dotted(name)
    matches = [each for each in symbols if each.name == wanted]
    matches = matches or [each for each in symbols if each.name.endswith(f".{wanted}")]
    return [each for each in matches if each.name == matches[0].name]


def dotted(name: str) -> str:
    return name.strip().removesuffix("()").replace("::", ".").replace("#", ".")


def _name(node: Any) -> str:
    kind = node.type
    if kind == "assignment":
        left = node.child_by_field_name("left")
        return _text(left) if left.type == "identifier" else ""
    if not kind.endswith(_DEFINING) or any(word in kind for word in _NOT_DEFINING):
        return ""
    name = _text(node.child_by_field_name("type" if kind == "impl_item" else "name")).partition("<")[0]
    name = name or _text(node.child_by_field_name("property"))
    if receiver := _text(node.child_by_field_name("receiver")):  # a method in Go: `(c *Client[T])`
        return f"{receiver.strip('()').partition('[')[0].replace('*', ' ').rpartition(' ')[2]}.{name}"
    return name


def _text(node: Any) -> str:
    return str(node.text.decode(errors="replace")) if node else ""


@cache
def _language(suffix: str) -> Any:
    if suffix not in _GRAMMARS:
        return None
    package, function = _GRAMMARS[suffix]
    try:
        return import_module("tree_sitter").Language(getattr(import_module(f"tree_sitter_{package}"), function)())
    except ImportError:
        return None
