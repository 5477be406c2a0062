"""The rules of the layout that docs/architecture.md describes."""

import ast
from collections import Counter
from importlib import import_module
from pathlib import Path

import work_memory

INTERFACES = {"cli", "mcp_server", "hooks", "web"}
LIBRARIES = {"install", "doctor", "demo", "auto_import"}
LAYERS = [
    INTERFACES | {"__main__", "__init__"},
    LIBRARIES,
    {"clients"},
    {"service", "upkeep", "forget", "access", "browse"},
    {"knowledge"},
    {"sessions", "blame"},
    {"recall", "capture", "migrate"},
    {"sources", "store"},
    {"model", "errors", "times", "paths", "config", "tags", "projects", "git", "text", "util"},
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}
ENTRY_FUNCTIONS = {"hooks.command.main", "mcp_server.transports.serve", "web.app.serve"}
INSIDE_THE_SERVICE = {"store", "selecting", "writer", "snapshot"}
STORE_TYPES = ("Store", "Snapshot", "Transaction", "Selection", "Scope")
OF_ONE_KIND = {"cli/commands", "sources/agents"}

TOP = Path(work_memory.__file__).parent
TREES = {path.relative_to(TOP): ast.parse(path.read_bytes()) for path in TOP.rglob("*.py")}


def part_of(path):
    return path.with_suffix("").parts[0]


def imports():
    """Each module's path with each name that it imports from the package, such as `model.Event`."""
    for path, tree in TREES.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = (f"{getattr(node, 'module', '')}.{alias.name}".lstrip(".") for alias in node.names)
                yield from ((path, name.partition(".")[2]) for name in names if name.startswith("work_memory."))


def is_above_the_service(path):
    return DEPTH[part_of(path)] < DEPTH["service"]


def takes_the_store(name):
    """Whether a function or a class needs the store, or a view of it, to be called."""
    module, _, own = f"work_memory.{name}".rpartition(".")
    found = getattr(import_module(module), own, None)
    annotations = getattr(found.__init__ if isinstance(found, type) else found, "__annotations__", {})
    return any(getattr(each, "__name__", each) in STORE_TYPES for each in annotations.values())


def test_no_module_imports_from_a_layer_above():
    assert [(path, name) for path, name in imports() if DEPTH.get(name.split(".")[0], 0) < DEPTH[part_of(path)]] == []


def test_no_interface_imports_another_but_the_cli_to_start_it():
    crossing = {
        (part_of(path), name)
        for path, name in imports()
        if name.split(".")[0] in INTERFACES - {part_of(path)} and path.name != "__main__.py"
    }
    assert crossing == {("cli", name) for name in ENTRY_FUNCTIONS}


def test_nothing_above_the_service_reaches_past_it():
    imported = [(path, name) for path, name in imports() if is_above_the_service(path)]
    assert [(path, name) for path, name in imported if name.startswith("store.") or takes_the_store(name)] == []
    reaching = [
        (path, node.lineno)
        for path in filter(is_above_the_service, TREES)
        for node in ast.walk(TREES[path])
        if isinstance(node, ast.Attribute) and node.attr in INSIDE_THE_SERVICE
        if ast.unparse(node) != "entry.store"  # the folder that a registered server's command names
    ]
    assert reaching == []


def test_no_folder_has_over_twenty_modules_unless_all_are_of_one_kind():
    sizes = Counter(path.parent.as_posix() for path in TREES if not path.stem.startswith("__"))
    assert {folder for folder, size in sizes.items() if size > 20} <= OF_ONE_KIND


def test_no_two_public_classes_share_a_name():
    names = Counter(node.name for tree in TREES.values() for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1 and not name.startswith("_")] == []


def test_the_public_names_are_importable_from_the_package():
    assert [getattr(work_memory, name).__name__ for name in work_memory.__all__] == work_memory.__all__
