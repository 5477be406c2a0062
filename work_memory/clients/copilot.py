"""Where Copilot CLI keeps its servers and hooks."""

from pathlib import Path

from work_memory.clients.config_files.entries import Servers
from work_memory.clients.config_files.hook_entries import Hooks
from work_memory.clients.known import TURN_EVENTS, ClientFiles, folder_of, shell_of
from work_memory.sources.agents.copilot import is_from_vscode
from work_memory.sources.base import Machine

_RENAMED = {
    "SessionStart": "sessionStart",
    "UserPromptSubmit": "userPromptSubmitted",
    "PreToolUse": "preToolUse",
    "PostToolUse": "postToolUse",
    "Stop": "agentStop",
    "SessionEnd": "sessionEnd",
    "PreCompact": "preCompact",
}


def files(machine: Machine) -> ClientFiles:
    folder = folder_of(machine, "COPILOT_HOME", ".copilot")
    servers = Servers(folder / "mcp-config.json", http=None, defaults={"tools": ["*"]})
    return ClientFiles(_is_used(folder), [servers], hooks_in(machine, folder, "copilot"))


def _is_used(folder: Path) -> bool:
    """VS Code keeps its hooks in the folder too, and its Copilot runtime writes there what the CLI does.

    The plugin for JetBrains keeps its chats there.
    """
    if sessions := list(folder.glob("session-state/*/workspace.yaml")):
        return not all(is_from_vscode(each.with_name("events.jsonl")) for each in sessions)
    used = any((folder / name).exists() for name in ("config.json", "mcp-config.json", "session-state"))
    return used or (folder.is_dir() and not any((folder / name).exists() for name in ("hooks", "jb")))


def hooks_in(machine: Machine, folder: Path, client: str) -> list[Hooks]:
    events = TURN_EVENTS | {
        # Under an event's camel-case name, only the runtime's own names of the tools match.
        "PreToolUse": "Edit|Write|edit|create|apply_patch|str_replace_editor",
        "PostToolUse": "Bash|bash|powershell",
        "SessionEnd": None,  # at Stop, the last answer may not be in the transcript yet
    }
    keys = {"type": "command", "timeoutSec": 15}
    path = folder / "hooks/work-memory.json"
    shell = shell_of(machine)
    return [Hooks(path, client, events, shell, keys, grouped=False, version=1, fails_closed=True, renamed=_RENAMED)]
