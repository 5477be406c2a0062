"""The skills that `install` puts where agents look for them: one for each folder in `skills/`."""

import os
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from work_memory.clients.config_files.entries import Part
from work_memory.clients.config_files.launch import Launch
from work_memory.clients.known import ClientFiles, files_of, shell_of
from work_memory.sources.base import Machine
from work_memory.util.shell_quoting import Shell, command_line

_MARK = "<!-- Written by `work-memory install`, which replaces this file. Delete this line to keep your changes. -->"
_OPENCLAW_GATE = 'metadata: {{"openclaw": {{"requires": {{"config": ["mcp.servers.{}"]}}}}}}'
"""OpenClaw reads the shared folder too. With this line it offers a skill only once the server is registered with it."""


@dataclass(frozen=True)
class SkillFile(Part):
    """A file without the mark is the user's own, and is neither replaced nor removed."""

    source: str
    shell: Shell
    reaches_openclaw: bool

    def is_users_own(self) -> bool:
        """Whatever stands at the path that `install` did not write, be it a folder or no text at all."""
        if not os.path.isfile(self.path):
            return os.path.exists(self.path) or os.path.isfile(self.path.parent)
        try:
            return _MARK.encode() not in self.path.read_bytes()
        except OSError:
            return True

    def put(self, text: str | None, launch: Launch) -> str | None:
        command = command_line(launch.with_env(launch.command_line()), self.shell)
        when = "To reach the right store" if launch.paths.options else "If `work-memory` is not found"
        gate = f"\n{_OPENCLAW_GATE.format(launch.name)}" if self.reaches_openclaw else ""
        source = self.source.replace("\n---\n", f"{gate}\n---\n", 1)
        return f"{source}\n{when}, type this in place of `work-memory`:\n\n    {command}\n\n{_MARK}\n"

    def drop(self, text: str | None, name: str) -> str | None:
        return None


def shared_folder(machine: Machine) -> Path:
    """Where most agents look, including those that have no MCP client."""
    return machine.home / ".agents/skills"


def skills_folder(machine: Machine, client: ClientFiles) -> Path:
    return client.skills or shared_folder(machine)


def skills_in(machine: Machine, folder: Path) -> list[SkillFile]:
    packaged = resources.files(__package__).joinpath("skills").iterdir()
    is_reached = folder == shared_folder(machine) and files_of("openclaw", machine).found
    return [
        SkillFile(folder / each.name / "SKILL.md", source.read_text(encoding="utf-8"), shell_of(machine), is_reached)
        for each in sorted(packaged, key=lambda each: each.name)
        if (source := each.joinpath("SKILL.md")).is_file()
    ]
