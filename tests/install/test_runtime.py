import errno
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from work_memory import errors
from work_memory.errors import WorkMemoryError
from work_memory.install import runtime


def test_a_runtime_has_its_own_copy_and_leaves_the_old_venv(home, monkeypatch):
    pytest.importorskip("mcp", exc_type=ImportError)
    old = home / "runtime/venv/pyvenv.cfg"
    old.parent.mkdir(parents=True)
    old.write_text("old")
    python = runtime.lasting_python(home / "runtime")
    names = "work_memory, work_memory.doctor.probe, mcp"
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


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
@pytest.mark.parametrize("step", ["shutil.copy2", "work_memory.install.runtime.write_atomically"])
def test_a_failed_build_frees_its_space_and_keeps_the_earlier_runtime(home, monkeypatch, failure, step):
    def fail(*_):
        raise failure

    def copies_after_failing():
        with monkeypatch.context() as broken, pytest.raises((WorkMemoryError, KeyboardInterrupt)):
            broken.setattr(step, fail)
            runtime.lasting_python(home / "runtime")
        return [path.name for path in home.glob("runtime/*/packages-*")]

    monkeypatch.setattr(runtime, "_package_files", lambda: [(Path("earlier.py"), Path(errors.__file__))])
    monkeypatch.setattr(runtime, "_copy_name", lambda: "packages-v1")
    assert copies_after_failing() == []
    python = runtime.lasting_python(home / "runtime")
    monkeypatch.setattr(runtime, "_copy_name", lambda: "packages-v2")
    assert copies_after_failing() == ["packages-v1"]
    subprocess.run([python, "-I", "-c", "import earlier"], check=True)


def test_a_copy_that_cannot_fit_is_not_begun(home, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=2**20))
    with pytest.raises(WorkMemoryError, match="1 MiB are free"):
        runtime.lasting_python(home / "runtime")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without telling it")
def test_an_install_that_is_told_to_stop_frees_its_space(home):
    stop = "shutil.copy2 = lambda *_: os.kill(os.getpid(), signal.SIGTERM)"
    code = f"import os, shutil, signal; {stop}; from work_memory.cli import main; main()"
    arguments = ["install", "--client", "codex", "--runtime-root", home / "runtime"]
    assert subprocess.run([sys.executable, "-c", code, *arguments], check=False).returncode == 128 + signal.SIGTERM
    assert list(home.glob("runtime/*/packages-*")) == []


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
