import os
import sys
from types import SimpleNamespace

import pytest
from histories import write

from work_memory.sources import this_machine, wsl
from work_memory.sources.base import Machine
from work_memory.sources.editor_folders import uri_to_path, user_folders, workspace_folders


@pytest.mark.parametrize(
    ("uri", "path"),
    [
        ("file:///home/a/my%20app+%2520", "/home/a/my app+%20"),
        ("file:///c%3A/Users/a/app", "c:\\Users\\a\\app"),
        ("file://server/share/app", "\\\\server\\share\\app"),
        ("vscode-remote://wsl%2Bubuntu/home/a/app", "/home/a/app"),
        ({"scheme": "file", "path": "/c:/a/100%25.py"}, "c:\\a\\100%25.py"),
        ("untitled:Untitled-1", None),
        (7, None),
    ],
)
def test_uris(uri, path):
    assert uri_to_path(uri) == path


@pytest.mark.parametrize(
    ("platform", "data"),
    [
        ("linux", ".config/Code - Insiders"),
        ("linux", ".vscode-server/data"),
        ("linux", ".var/app/com.vscodium.codium/config/VSCodium"),
        ("linux", "windows/AppData/Roaming/Code"),
        ("darwin", "Library/Application Support/VSCodium"),
        ("win32", "AppData/Roaming/Code"),
        ("win32", "portable/user-data"),
    ],
)
def test_user_folders(home, platform, data):
    (home / data / "User").mkdir(parents=True)
    machine = Machine(home, {"VSCODE_PORTABLE": str(home / "portable")}, platform, windows_homes=[home / "windows"])
    assert user_folders(machine) == [home / data / "User"]


def test_a_multi_root_workspace(home):
    file = write(home / "all.code-workspace", '{"folders": [{"path": "api"}, // main\n {"uri": "file:///srv/web"},]}')
    write(home / "id/workspace.json", {"workspace": file.as_uri()})
    assert workspace_folders(home / "id") == [str(home / "api"), "/srv/web"]
    file.unlink()
    assert workspace_folders(home / "id") == []


@pytest.mark.skipif(sys.platform != "linux", reason="WSL is Linux")
def test_wsl_finds_this_users_profile_and_never_from_a_scratch_home(home, monkeypatch):
    for user in ("ann", "bob"):
        (home / "c/Users" / user).mkdir(parents=True)
    monkeypatch.setattr(os, "uname", lambda: SimpleNamespace(release="6.6.0-microsoft-standard-WSL2"))
    monkeypatch.setenv("PATH", f"/usr/bin:{home}/c/Users/bob/AppData/Local/Microsoft/WindowsApps:/bin")
    assert this_machine().windows_homes == []
    monkeypatch.setattr(wsl, "_account_home", lambda: home)
    assert this_machine().windows_homes == [home / "c/Users/bob"]
