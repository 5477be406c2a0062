"""VS Code's server lists: one for each flavour, remote and profile, and shared between machines by Settings Sync."""

import os
import platform
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath

from work_memory.clients.config_files import settings_file
from work_memory.clients.config_files.entries import ServerEntry, Servers
from work_memory.clients.config_files.launch import Launch
from work_memory.clients.copilot import hooks_in
from work_memory.clients.known import ClientFiles, files_of, folder_of
from work_memory.model import Json
from work_memory.sources.base import Machine
from work_memory.sources.editor_folders import user_folders
from work_memory.sources.parsing.files import dig, load_side_file

_TOKEN_INPUT = "work-memory-token"
"""The prompt through which earlier releases had VS Code ask for the shared server's token."""


@dataclass(frozen=True)
class VSCodeServers(Servers):
    key: str = "servers"
    http: Json | None = None
    """Its Copilot runtime tells a shared server no roots, so that server could not know the window's project."""
    synced: bool = False
    """Settings Sync has run for this user folder."""

    def name_in(self, data: Json, name: str) -> str:
        """Replacing another machine's entry would break it there at the next sync, so this machine's goes beside it."""
        own = f"{name}-{re.sub(r'[^a-z0-9]+', '-', platform.node().lower().partition('.')[0])}"
        entries = {entry.name: entry for entry in self.entries(data)}
        return own if own in entries or (self.synced and name in entries and is_foreign(entries[name])) else name

    def notes(self, text: str | None, launch: Launch) -> Iterator[str]:
        yield from super().notes(text, launch)
        data = settings_file.parse(self.path, text)
        name = self.name_in(data, launch.name)
        if name != launch.name:
            yield f"In {self.path}, {launch.name!r} came from another machine and stays. This machine's is {name!r}."
        elif any(entry.name == name and is_foreign(entry) for entry in self.entries(data)):
            yield f"The earlier entry in {self.path} named a program on another machine, and is replaced."

    def _add(self, data: Json, launch: Launch) -> None:
        is_new = not data
        super()._add(data, launch)
        if is_new:
            data["inputs"] = []
        self._drop_unused_input(data)

    def _remove(self, data: Json, name: str) -> None:
        super()._remove(data, name)
        self._drop_unused_input(data)

    def _drop_unused_input(self, data: Json) -> None:
        if isinstance(data.get("inputs"), list) and f"${{input:{_TOKEN_INPUT}}}" not in str(data.get(self.key)):
            data["inputs"] = [listed for listed in data["inputs"] if dig(listed, "id") != _TOKEN_INPUT]


def is_foreign(entry: ServerEntry) -> bool:
    """Whether an entry names, by its full path, a program that this machine lacks and that is not in its home."""
    program = entry.command[0] if entry.command else ""
    absolute = program.startswith("/") or PureWindowsPath(program).is_absolute()
    return absolute and not os.path.exists(program) and not Path(program).is_relative_to(Path.home())


def local_folders(machine: Machine) -> list[Path]:
    """Under WSL, the Windows side is left out: it could not start this side's command."""
    folders = user_folders(replace(machine, windows_homes=()))
    return [folder for folder in folders if not any(map(folder.is_relative_to, machine.windows_homes))]


def files(machine: Machine, *folders: Path) -> ClientFiles:
    """The lists of the given user folders, else of the ones found, else of the one that a first start will make."""
    found = folders or local_folders(machine)
    servers = [
        VSCodeServers(profile / "mcp.json", synced=(folder / "sync").is_dir())
        for folder in found or [_default_folder(machine)]
        for profile in [folder, *_profiles(folder)]
    ]
    # VS Code and Copilot CLI read one hooks folder, where a second file would fire every hook twice.
    owner = "copilot" if files_of("copilot", machine).found else "vscode"
    # The Local chat reads the usual folder, and the Copilot runtime the one that COPILOT_HOME names.
    homes = dict.fromkeys([machine.home / ".copilot", folder_of(machine, "COPILOT_HOME", ".copilot")])
    return ClientFiles(bool(found), servers, [hooks for home in homes for hooks in hooks_in(machine, home, owner)])


def hooks_switched_off(servers: Servers) -> str:
    """The setting of a server list's profile that keeps a chat from running the hooks, with its file."""
    path = servers.path.with_name("settings.json")
    settings = settings_file.read_data(path)
    switches = {
        "chat.useHooks": settings.get("chat.useHooks"),
        "chat.hookFilesLocations": dig(settings, "chat.hookFilesLocations", "~/.copilot/hooks"),
    }
    return next((f"{name} in {path}" for name, is_on in switches.items() if is_on is False), "")


def _default_folder(machine: Machine) -> Path:
    usual = {"darwin": "Library/Application Support", "win32": "AppData/Roaming"}.get(machine.platform)
    usual = usual or machine.env.get("XDG_CONFIG_HOME") or ".config"
    return machine.home / (machine.env.get("APPDATA") or usual) / "Code/User"


def _profiles(folder: Path) -> list[Path]:
    """The named profiles that do not share the default profile's servers."""
    listed = load_side_file(folder / "globalStorage/storage.json").get("userDataProfiles")
    profiles = listed if isinstance(listed, list) else []
    sharing = [dig(profile, "location") for profile in profiles if dig(profile, "useDefaultFlags", "mcp")]
    return [path for path in sorted(folder.glob("profiles/*/")) if path.name not in ["builtin", *sharing]]
