"""Where Claude Code keeps its servers and hooks."""

from work_memory.clients.config_files.entries import Hooks, Servers
from work_memory.clients.known import TURN_EVENTS, ClientFiles, folder_of, shell_of
from work_memory.sources.base import Machine


def files(machine: Machine) -> ClientFiles:
    folder = folder_of(machine, "CLAUDE_CONFIG_DIR", ".claude")
    state = folder_of(machine, "CLAUDE_CONFIG_DIR", "") / ".claude.json"
    events = TURN_EVENTS | {
        "PreToolUse": "Edit|Write|MultiEdit|NotebookEdit",
        "PostToolUseFailure": "Bash|PowerShell",
        "SessionEnd": None,  # at Stop, the last answer may not be in the transcript yet
    }
    hooks = Hooks(folder / "settings.json", "claude-code", events, shell_of(machine))
    return ClientFiles(folder.is_dir() or state.exists(), [Servers(state)], hooks, skills=folder / "skills")
