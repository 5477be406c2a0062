import ast
import sqlite3
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from work_memory import WorkMemoryError

TOP = Path(__file__).parent.parent


def imported():
    for path in (TOP / "work_memory").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_whatever_is_imported_is_declared():
    project = tomllib.loads((TOP / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = project["optional-dependencies"]
    declared = {Requirement(each).name for each in (*project["dependencies"], *extras["semantic"], *extras["code"])}
    owners = packages_distributions()
    outside = set(imported()) - sys.stdlib_module_names - {"work_memory", "_typeshed"}
    assert {name for name in outside if declared.isdisjoint(map(canonicalize_name, owners.get(name, [name])))} == set()


def test_an_older_sqlite_is_refused_by_name(service, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.31.1")
    with pytest.raises(WorkMemoryError, match=r"SQLite 3\.36 or later.*3\.31\.1"):
        service.status()
