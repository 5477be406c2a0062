"""Where each client keeps its servers and hooks, and in which dialect. A new client is a function and a line."""

import json
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from work_memory.clients import vscode
from work_memory.clients.config_files.entries import Hooks, OwnFile, Part, Servers
from work_memory.clients.config_files.launch import Launch
from work_memory.sources.base import Machine
from work_memory.util.shell_quoting import Shell


@dataclass(frozen=True, slots=True)
class Client:
    found: bool
    """It is installed, or has been used, on this machine."""
    servers: Sequence[Servers]
    hooks: Part
    advice: str = ""


def known_clients(machine: Machine, user_folders: Sequence[Path] = ()) -> dict[str, Client]:
    """Every client by name. `user_folders` stand in for the VS Code folders that would be found."""
    return {"vscode": _vscode(machine, user_folders)} | {name: make(machine) for name, make in _AGENTS.items()}


def _vscode(machine: Machine, user_folders: Sequence[Path]) -> Client:
    found = bool(user_folders or vscode.local_folders(machine))
    copilot = _copilot(machine)
    # VS Code and Copilot CLI read one hooks folder, where a second file would fire every hook twice.
    hooks = _copilot_hooks(machine, machine.home / ".copilot", "copilot" if copilot.found else "vscode")
    return Client(found, vscode.server_lists(machine, user_folders), hooks)


def _claude_code(machine: Machine) -> Client:
    folder = _folder(machine, "CLAUDE_CONFIG_DIR", ".claude")
    state = _folder(machine, "CLAUDE_CONFIG_DIR", "") / ".claude.json"
    events = {
        "SessionStart": None,
        "UserPromptSubmit": None,
        "PreToolUse": "Edit|Write|MultiEdit|NotebookEdit",
        "PostToolUseFailure": "Bash|PowerShell",
        "Stop": None,
        "SessionEnd": None,  # at Stop, the last answer may not be in the transcript yet
        "PreCompact": None,
    }
    # Claude Code runs hooks in Git Bash on Windows.
    hooks = Hooks(folder / "settings.json", "claude-code", events, "posix")
    return Client(folder.is_dir() or state.exists() or _on_path(machine, "claude"), [Servers(state)], hooks)


def _codex(machine: Machine) -> Client:
    folder = _folder(machine, "CODEX_HOME", ".codex")
    # A turn waits only a second for a server. Marking ours `required` would stop Codex whenever it fails.
    patience = {"mcp_optional_startup_grace_ms": 10_000}
    servers = Servers(folder / "config.toml", "mcp_servers", {}, {}, headers_key="http_headers", needs=patience)
    events = {
        "SessionStart": None,
        "UserPromptSubmit": None,
        "PreToolUse": "apply_patch",
        "PostToolUse": "Bash",
        "Stop": None,
        "PreCompact": None,
    }
    approval = "Codex runs new hooks only once you have approved them: start `codex` and open /hooks."
    hooks = Hooks(folder / "hooks.json", "codex", events, _shell(machine), approval=approval)
    return Client(folder.is_dir() or _on_path(machine, "codex"), [servers], hooks)


def _cursor(machine: Machine) -> Client:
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
    hooks = Hooks(folder / "hooks.json", "cursor", events, _shell(machine), {"timeout": 15}, grouped=False)
    return Client(folder.is_dir() or _on_path(machine, "cursor"), [Servers(folder / "mcp.json", http={})], hooks)


def _gemini(machine: Machine) -> Client:
    folder = _folder(machine, "GEMINI_CLI_HOME", "") / ".gemini"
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
    hooks = Hooks(path, "gemini", events, _shell(machine), keys, fails_closed=True)
    advice = "Gemini CLI starts servers only in folders that you have marked as trusted."
    return Client(folder.is_dir() or _on_path(machine, "gemini"), [Servers(path, stdio={}, http=None)], hooks, advice)


def _copilot(machine: Machine) -> Client:
    folder = _folder(machine, "COPILOT_HOME", ".copilot")
    servers = Servers(folder / "mcp-config.json", http=None, defaults={"tools": ["*"]})
    # The folder alone proves nothing, since VS Code's hooks are in it too.
    used = any((folder / name).exists() for name in ("config.json", "mcp-config.json", "session-state"))
    bare = folder.is_dir() and not (folder / "hooks").exists()
    return Client(used or bare or _on_path(machine, "copilot"), [servers], _copilot_hooks(machine, folder, "copilot"))


def _copilot_hooks(machine: Machine, folder: Path, client: str) -> Hooks:
    events = {
        "SessionStart": None,
        "UserPromptSubmit": None,
        "PreToolUse": "Edit|Write",
        "PostToolUse": "Bash",
        "Stop": None,
        "SessionEnd": None,  # at Stop, the last answer may not be in the transcript yet
        "PreCompact": None,
    }
    keys = {"type": "command", "timeoutSec": 15}
    path = folder / "hooks/work-memory.json"
    return Hooks(path, client, events, _shell(machine), keys, grouped=False, fails_closed=True)


def _opencode(machine: Machine) -> Client:
    folder = _folder(machine, "XDG_CONFIG_HOME", ".config") / "opencode"
    commented = folder / "opencode.jsonc"
    servers = Servers(
        commented if commented.exists() else folder / "opencode.json",
        "mcp",
        stdio={"type": "local"},
        http={"type": "remote", "oauth": False},
        env_key="environment",
        one_array=True,
    )
    plugin = OwnFile(folder / "plugins/work-memory.js", _opencode_plugin)
    return Client(folder.is_dir() or _on_path(machine, "opencode"), [servers], plugin)


def _opencode_plugin(launch: Launch) -> str:
    source = resources.files(__package__).joinpath("opencode_plugin.js").read_text(encoding="utf-8")
    return source.replace("[/* command */]", json.dumps(launch.with_env(launch.hook("opencode"))))


def _folder(machine: Machine, variable: str, default: str) -> Path:
    return Path(machine.env.get(variable) or machine.home / default).expanduser().absolute()


def _on_path(machine: Machine, program: str) -> bool:
    return shutil.which(program, path=machine.env.get("PATH", "")) is not None


def _shell(machine: Machine) -> Shell:
    return "powershell" if machine.platform == "win32" else "posix"


_AGENTS: dict[str, Callable[[Machine], Client]] = {
    "claude-code": _claude_code,
    "codex": _codex,
    "cursor": _cursor,
    "gemini": _gemini,
    "copilot": _copilot,
    "opencode": _opencode,
}
NAMES = ("vscode", *_AGENTS)
