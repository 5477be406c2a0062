"""Where Copilot CLI keeps its servers and hooks."""

from pathlib import Path

from work_memory.clients.config_files.entries import Hooks, Servers
from work_memory.clients.known import TURN_EVENTS, ClientFiles, folder_of, shell_of
from work_memory.sources.base import Machine


def files(machine: Machine) -> ClientFiles:
    folder = folder_of(machine, "COPILOT_HOME", ".copilot")
    servers = Servers(folder / "mcp-config.json", http=None, defaults={"tools": ["*"]})
    # The folder alone proves nothing, since VS Code's hooks are in it too.
    used = any((folder / name).exists() for name in ("config.json", "mcp-config.json", "session-state"))
    bare = folder.is_dir() and not (folder / "hooks").exists()
    return ClientFiles(used or bare, [servers], hooks_in(machine, folder, "copilot"))


def hooks_in(machine: Machine, folder: Path, client: str) -> Hooks:
    events = TURN_EVENTS | {
        "PreToolUse": "Edit|Write",
        "PostToolUse": "Bash",
        "SessionEnd": None,  # at Stop, the last answer may not be in the transcript yet
    }
    keys = {"type": "command", "timeoutSec": 15}
    path = folder / "hooks/work-memory.json"
    return Hooks(path, client, events, shell_of(machine), keys, grouped=False, fails_closed=True)
