"""Where VS Code and its relatives keep their data, and which folder a workspace's storage belongs to."""

import ntpath
import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from urllib.parse import unquote

from work_memory.sources.base import Machine
from work_memory.sources.parsing.files import dig, load_side_file, read_whole, string
from work_memory.util import jsonc

VSCODE = ("Code", "Code - Insiders", "Code - Exploration", "Code - OSS", "VSCodium", "VSCodium - Insiders")
CURSOR = ("Cursor",)
EXTENSION_HOSTS = (*VSCODE, *CURSOR, "Windsurf")

_SERVERS = {
    "Code": (".vscode-server/data", ".vscode-remote/data", ".local/share/code-server"),
    "Code - Insiders": (".vscode-server-insiders/data",),
    "VSCodium": (".vscodium-server/data",),
    "Kiro": (".kiro-server/data",),
    "Cursor": (".cursor-server/data",),
}
_FLATPAKS = {
    "Code": "com.visualstudio.code",
    "Code - OSS": "com.visualstudio.code-oss",
    "VSCodium": "com.vscodium.codium",
}
_URI = re.compile(r"([A-Za-z][\w+.-]+)://([^/]*)([^?#]*)")
_DRIVE = re.compile(r"/?([A-Za-z]):([/\\].*)?")


def user_folders(machine: Machine, products: Sequence[str] = VSCODE) -> list[Path]:
    """The `User` folders that exist: local, portable, of remote servers, and under WSL on the Windows side."""
    folders = [data / "User" for product in products for data in _data_folders(machine, product)]
    return [folder for folder in dict.fromkeys(folders) if os.path.isdir(folder)]


def _data_folders(machine: Machine, product: str) -> Iterator[Path]:
    home, env = machine.home, machine.env
    if product == "Code" and env.get("VSCODE_PORTABLE"):
        yield Path(env["VSCODE_PORTABLE"], "user-data")
    if env.get("VSCODE_APPDATA"):
        yield Path(env["VSCODE_APPDATA"], product)
    if machine.platform == "darwin":
        yield home / "Library/Application Support" / product
    elif machine.platform == "win32":
        yield home / "AppData/Roaming" / product
    else:
        yield Path(env.get("XDG_CONFIG_HOME") or home / ".config", product)
        if product in _FLATPAKS:
            yield home / ".var/app" / _FLATPAKS[product] / "config" / product
    # On any system, since people who run 0.1.0 under WSL point this at the Windows side.
    if env.get("APPDATA"):
        yield Path(env["APPDATA"], product)
    yield from (home / server for server in _SERVERS.get(product, ()))
    yield from (profile / "AppData/Roaming" / product for profile in machine.windows_homes)


def uri_to_path(uri: object) -> str | None:
    """The path in a file or remote URI, given as text or as an object, spelled as on the machine that holds it."""
    if isinstance(uri, str) and (parts := _URI.match(uri)):
        scheme, authority, path = parts[1], unquote(parts[2]), unquote(parts[3])
    else:
        scheme, authority, path = (string(dig(uri, key)) or "" for key in ("scheme", "authority", "path"))
    if scheme not in ("file", "vscode-remote", "vscode-notebook-cell") or not path:
        return None
    if drive := _DRIVE.fullmatch(path):
        return ntpath.normpath(f"{drive[1]}:{drive[2] or '/'}")
    if scheme == "file" and authority not in ("", "localhost"):
        return ntpath.normpath(f"//{authority}{path}")
    return path


def workspace_folders(storage: Path) -> list[str]:
    """The folders of the window that owns `workspaceStorage/<id>`: one, several if multi-root, or none."""
    stated = load_side_file(storage / "workspace.json")
    if not stated:
        return _folders_of_indexed_chats(storage)
    if folder := uri_to_path(stated.get("folder")):
        return [folder]
    workspace_file = uri_to_path(stated.get("workspace"))
    if workspace_file:
        try:
            stated = jsonc.loads(read_whole(_reachable(workspace_file, storage)).decode())
        except (OSError, ValueError):
            return []
    listed = dig(stated, "folders")
    if not isinstance(listed, list):
        return []
    return [folder for entry in listed if (folder := _listed_folder(entry, workspace_file or ""))]


def workspace_folder(storage: Path) -> str | None:
    """The first of `workspace_folders`."""
    return next(iter(workspace_folders(storage)), None)


def _folders_of_indexed_chats(storage: Path) -> list[str]:
    """On a remote machine and in a browser, only the chat's own index tells, from a little after the first answer."""
    import sqlite3

    from work_memory.sources.parsing.databases import open_database

    index = storage.parent.parent / "globalStorage/github.copilot-chat/session-store.db"
    with suppress(OSError, sqlite3.Error), open_database(index) as database:
        for chat in chain(storage.glob("*/transcripts/*.jsonl"), storage.glob("chatSessions/*")):
            for (folder,) in database.execute("SELECT cwd FROM sessions WHERE id = ?", [chat.stem]):
                if folder := string(folder):
                    return [folder]
    return []


def _reachable(path: str, storage: Path) -> Path:
    """Under WSL, a Windows path is reached through the mount that the editor's storage was found on."""
    drive = _DRIVE.fullmatch(path)
    if drive and storage.parts[:2] == ("/", "mnt"):
        return Path("/mnt", drive[1].lower(), *drive[2].split("\\"))
    return Path(path)


def _listed_folder(entry: object, workspace_file: str) -> str | None:
    path = string(dig(entry, "path"))
    if not path:
        return uri_to_path(dig(entry, "uri") or entry)
    style = posixpath if (workspace_file or path).startswith("/") else ntpath
    return str(style.normpath(style.join(style.dirname(workspace_file), path)))
