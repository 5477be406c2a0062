"""Where Codex keeps its servers and hooks."""

from work_memory.clients.config_files.entries import Hooks, Servers
from work_memory.clients.known import TURN_EVENTS, ClientFiles, folder_of, shell_of
from work_memory.sources.base import Machine


def files(machine: Machine) -> ClientFiles:
    folder = folder_of(machine, "CODEX_HOME", ".codex")
    # A turn waits only a second for a server. Marking ours `required` would stop Codex whenever it fails.
    patience = {"mcp_optional_startup_grace_ms": 10_000}
    servers = Servers(folder / "config.toml", "mcp_servers", {}, {}, headers_key="http_headers", needs=patience)
    events = TURN_EVENTS | {"PreToolUse": "apply_patch", "PostToolUse": "Bash"}
    approval = "Codex runs new hooks only once you have approved them: start `codex` and open /hooks."
    hooks = Hooks(folder / "hooks.json", "codex", events, shell_of(machine), approval=approval)
    return ClientFiles(folder.is_dir(), [servers], hooks)
