"""Where OpenCode keeps its servers and hooks."""

import json
from importlib import resources

from work_memory.clients.config_files.entries import OwnFile, Servers
from work_memory.clients.config_files.launch import Launch
from work_memory.clients.known import ClientFiles, folder_of
from work_memory.sources.base import Machine


def files(machine: Machine) -> ClientFiles:
    folder = folder_of(machine, "XDG_CONFIG_HOME", ".config") / "opencode"
    commented = folder / "opencode.jsonc"
    servers = Servers(
        commented if commented.exists() else folder / "opencode.json",
        "mcp",
        stdio={"type": "local"},
        http={"type": "remote", "oauth": False},
        env_key="environment",
        one_array=True,
    )
    plugin = OwnFile(folder / "plugins/work-memory.js", _plugin)
    return ClientFiles(folder.is_dir(), [servers], plugin)


def _plugin(launch: Launch) -> str:
    source = resources.files(__package__).joinpath("opencode_plugin.js").read_text(encoding="utf-8")
    return source.replace("[/* command */]", json.dumps(launch.with_env(launch.hook("opencode"))))
