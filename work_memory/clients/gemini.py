"""Where Gemini CLI keeps its servers and hooks."""

from work_memory.clients.config_files.entries import Hooks, Servers
from work_memory.clients.known import ClientFiles, folder_of, shell_of
from work_memory.sources.base import Machine


def files(machine: Machine) -> ClientFiles:
    folder = folder_of(machine, "GEMINI_CLI_HOME", "") / ".gemini"
    path = folder / "settings.json"
    # BeforeTool cannot add context, so a file's warnings come with the result of its first edit.
    events = {
        "SessionStart": None,
        "BeforeAgent": None,
        "AfterTool": "run_shell_command|write_file|replace",
        "AfterAgent": None,
        "PreCompress": None,
    }
    keys = {"name": "work-memory", "type": "command", "timeout": 15_000}
    hooks = Hooks(path, "gemini", events, shell_of(machine), keys, fails_closed=True)
    advice = "Gemini CLI starts servers only in folders that you have marked as trusted."
    return ClientFiles(folder.is_dir(), [Servers(path, stdio={}, http=None)], hooks, advice)
