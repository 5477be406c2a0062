"""Imports run one way, as docs/architecture.md lays out."""

import ast
from pathlib import Path

import work_memory

LAYERS = [
    {
        "cli",
        "mcp_server",
        "hooks",
        "web",
        "install",
        "doctor",
        "demo",
        "auto_import",
        "clients",
        "__main__",
        "__init__",
    },
    {"service", "forget", "access"},
    {"knowledge"},
    {"recall", "capture", "migrate"},
    {"sources", "store"},
    {"model", "errors", "times", "paths", "config", "tags", "projects", "git", "text", "util"},
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("work_memory"):
            yield from (f"{node.module}.{alias.name}".split(".")[1] for alias in node.names)


def test_no_module_imports_from_a_layer_above():
    top = Path(work_memory.__file__).parent
    upward = {
        (str(path.relative_to(top)), part)
        for path in top.rglob("*.py")
        for part in imported_parts(path)
        if DEPTH.get(part, 0) < DEPTH[path.relative_to(top).with_suffix("").parts[0]]
    }
    assert upward == set()
