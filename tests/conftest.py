"""Every test runs in a scratch home with a cleared environment, so nothing can reach the real one."""

import os
import sqlite3
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from work_memory import MemoryService
from work_memory.store import encryption
from work_memory.store.sync import background

KEPT = {"PATH", "PATHEXT", "SYSTEMROOT", "COMSPEC", "WINDIR", "TEMP", "TMP", "TMPDIR", "WINEPATH", "PYTHONPATH"}
SHARED = os.environ.get("WORK_MEMORY_SHARED")

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_report_header():
    return f"SQLite {sqlite3.sqlite_version}"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """The scratch home, which is also the working directory."""
    folder = tmp_path / "home"
    folder.mkdir()
    for name in os.environ.keys() - KEPT:
        monkeypatch.delenv(name)
    scratch = {"HOME": folder, "USERPROFILE": folder, "GIT_CONFIG_NOSYSTEM": "1"}
    if os.name == "nt":
        scratch |= {"APPDATA": folder / "AppData/Roaming", "LOCALAPPDATA": folder / "AppData/Local"}
    for name, value in scratch.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def service():
    with MemoryService() as opened:
        yield opened


@pytest.fixture
def shared():
    """The folder of outside sample files, which is not part of the project."""
    if not SHARED:
        pytest.skip("WORK_MEMORY_SHARED does not name the outside samples")
    return Path(SHARED)


@pytest.fixture(autouse=True)
def quick_keys_and_patient_callers(monkeypatch):
    """A busy test machine must not pass for a slow folder."""
    monkeypatch.setattr(encryption, "SCRYPT_COST", 16)
    monkeypatch.setattr(background, "STALL_SECONDS", 60)
    monkeypatch.setattr(background, "WORK_SECONDS", 60)


@pytest.fixture
def folder(home):
    return home / "cloud"


@pytest.fixture
def machine(home):
    """Opens the store of that name, and joins it to a folder if one is given."""
    with ExitStack() as stack:

        def opened(name, folder=None, passphrase=None):
            service = stack.enter_context(MemoryService(home / name))
            if folder:
                service.sync.exchange(folder, encrypt=bool(passphrase), passphrase=lambda is_new: passphrase)
            return service

        yield opened
