"""Finding each client's settings on this machine, and what the clients' modules share."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from work_memory.clients import CLIENTS
from work_memory.clients.config_files.entries import Part, Servers
from work_memory.sources.base import Machine
from work_memory.util.shell_quoting import Shell

TURN_EVENTS: dict[str, str | None] = dict.fromkeys(("SessionStart", "UserPromptSubmit", "Stop", "PreCompact"))
"""The hook events of Claude Code that concern no tool, whose names other clients have taken over."""


@dataclass(frozen=True, slots=True)
class ClientFiles:
    found: bool
    """It is installed, or has been used, on this machine."""
    servers: Sequence[Servers]
    hooks: Sequence[Part] = ()
    advice: str = ""
    skills: Path | None = None
    """Its folder of skills, if it does not read the one that agents share."""
    has_skills: bool = True
    needs_hooks: bool = False
    """Its chats can be read only as far as a hook made it write them."""
    serves_others: bool = False
    """It answers other people too, so it is registered only when it is named."""

    @property
    def is_default(self) -> bool:
        """Whether `install` registers it when no client is named."""
        return self.found and not self.serves_others


def known_clients(machine: Machine, user_folders: Sequence[Path] = ()) -> dict[str, ClientFiles]:
    """Every client by name. `user_folders` stand in for the VS Code folders that would be found."""
    return {name: files_of(name, machine, *(user_folders if name == "vscode" else ())) for name in CLIENTS}


def files_of(name: str, machine: Machine, *folders: Path) -> ClientFiles:
    from work_memory.clients.places import PLACES  # which is built on this module

    try:
        files = PLACES[name](machine, *folders)
    except PermissionError as error:  # reading that file then fails for this client alone, and says why
        files = ClientFiles(True, [Servers(Path(error.filename))], has_skills=False)
    return replace(files, found=files.found or _on_path(machine, CLIENTS[name].program))


def folder_of(machine: Machine, variable: str, default: str | Path) -> Path:
    return Path(machine.env.get(variable) or machine.home / default).expanduser().absolute()


def shell_of(machine: Machine) -> Shell:
    """On Windows a client chooses the shell by what is installed, and another client may borrow the line."""
    return "windows" if machine.platform == "win32" else "posix"


def _on_path(machine: Machine, program: str) -> bool:
    return shutil.which(program, path=machine.env.get("PATH", "")) is not None
