"""Where Cursor keeps its servers and hooks."""

from work_memory.clients.config_files.entries import Hooks, Servers
from work_memory.clients.known import ClientFiles, shell_of
from work_memory.sources.base import Machine


def files(machine: Machine) -> ClientFiles:
    folder = machine.home / ".cursor"
    events = {
        "sessionStart": None,
        "beforeSubmitPrompt": None,
        "preToolUse": "Write",
        "postToolUse": "Shell",
        "postToolUseFailure": "Shell",
        "stop": None,
        "preCompact": None,
    }
    hooks = Hooks(folder / "hooks.json", "cursor", events, shell_of(machine), {"timeout": 15}, grouped=False)
    return ClientFiles(folder.is_dir(), [Servers(folder / "mcp.json", http={})], hooks)
