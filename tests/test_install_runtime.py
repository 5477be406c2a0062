import subprocess
import tempfile
from pathlib import Path

import pytest

from work_memory.install import runtime


def test_a_runtime_has_its_own_copy_and_leaves_the_old_venv(home, monkeypatch):
    pytest.importorskip("mcp", exc_type=ImportError)
    old = home / "runtime/venv/pyvenv.cfg"
    old.parent.mkdir(parents=True)
    old.write_text("old")
    python = runtime.lasting_python(home / "runtime")
    names = "work_memory, work_memory.install.probe, mcp"
    code = f"import {names}, importlib.util; print(work_memory.__file__, mcp.__file__, sep='\\n')"
    code += "; assert not importlib.util.find_spec('pytest')"
    found = subprocess.run([python, "-I", "-c", code], capture_output=True, text=True, check=True).stdout.splitlines()
    assert [Path(file).is_relative_to(home / "runtime") for file in found] == [True, True]
    assert old.read_text() == "old"
    assert not runtime.is_outdated(python)

    monkeypatch.setattr(runtime, "_copy_packages", Path.mkdir)
    for version in "23":
        monkeypatch.setattr(runtime, "_copy_name", f"packages-v{version}".strip)
        assert runtime.is_outdated(python)
        assert runtime.lasting_python(home / "runtime") == python
    assert sorted(path.name for path in home.glob("runtime/*/packages-*")) == ["packages-v2", "packages-v3"]


@pytest.mark.parametrize(
    ("prefix", "marker", "transient"),
    [
        (".local/share/pipx/venvs/work-memory", ".git", False),
        (".local/share/uv/tools/work-memory", ".local/share/uv/tools/work-memory/CACHEDIR.TAG", False),
        (".cache/uv/archive-v0/abc", ".git", True),
        ("uv/archive-v0/abc", "uv/CACHEDIR.TAG", True),
        ("src/project/.venv", "src/project/.git", True),
        ("tmp/env", ".git", True),
    ],
)
def test_which_environments_do_not_last(home, monkeypatch, prefix, marker, transient):
    monkeypatch.setattr(runtime, "_TEMPORARY", ())
    monkeypatch.setattr(tempfile, "tempdir", str(home / "tmp"))
    (home / marker).parent.mkdir(parents=True, exist_ok=True)
    (home / marker).touch()
    assert runtime.is_transient(home.resolve() / prefix, is_venv=True) is transient
