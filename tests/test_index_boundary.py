"""How the index holds things is known to the store, and how a set of events is held to recall."""

import ast
import re
from pathlib import Path

import work_memory

TOP = Path(work_memory.__file__).parent
MODULES = {path.relative_to(TOP).as_posix(): ast.parse(path.read_bytes()) for path in TOP.rglob("*.py")}
SQL = re.compile(r"\s*(?:SELECT |INSERT INTO |REPLACE INTO |DELETE FROM |UPDATE \w+ SET |PRAGMA |CREATE TABLE )")


def offenders(test, *allowed):
    return {name for name, tree in MODULES.items() if not name.startswith(allowed) and any(map(test, ast.walk(tree)))}


def test_sql_stands_only_in_the_store_and_in_readers_of_other_programs_databases():
    def is_sql(node):
        is_statement = isinstance(node, ast.Constant) and isinstance(node.value, str) and SQL.match(node.value)
        return is_statement or (isinstance(node, ast.Attribute) and node.attr == "db")

    assert offenders(is_sql, "store/", "sources/", "migrate/convert.py") == set()


def test_byte_masks_stay_inside_recall():
    def is_mask(node):
        imported = [f"{node.module}.{each.name}" for each in node.names] if isinstance(node, ast.ImportFrom) else []
        is_column = isinstance(node, ast.Attribute) and node.attr in ("column", "impacts", "mask")
        return is_column or any("recall.columns" in each for each in imported)

    assert offenders(is_mask, "recall/", "store/", "clients/config_files/edit_yaml.py") == set()  # a column of text
