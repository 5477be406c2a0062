"""Where each client keeps its servers, hooks and skills, and in which dialect."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from work_memory.clients import copilot, vscode
from work_memory.clients.config_files.entries import ListedServers, OwnFile, Servers
from work_memory.clients.config_files.hook_entries import Hooks, ListedHooks, Plugin
from work_memory.clients.config_files.settings_file import read_data
from work_memory.clients.known import TURN_EVENTS, ClientFiles, folder_of, shell_of
from work_memory.errors import InputError
from work_memory.model import Json
from work_memory.sources.base import Machine

_MILLISECONDS = {"name": "work-memory", "type": "command", "timeout": 15_000}


def _antigravity(machine: Machine) -> ClientFiles:
    folder = machine.home / ".gemini/config"
    # Its hooks around a tool can add no context, and are not told the output.
    events = dict.fromkeys(("SessionStart", "PreInvocation", "Stop"))
    hooks = Hooks(folder / "hooks.json", "antigravity", events, shell_of(machine), key="work-memory", grouped=False)
    found = folder.is_dir() or any(folder.parent.glob("antigravity*"))
    return ClientFiles(found, [_stdio(folder / "mcp_config.json")], [hooks], skills=folder / "skills")


def _claude_code(machine: Machine) -> ClientFiles:
    folder = folder_of(machine, "CLAUDE_CONFIG_DIR", ".claude")
    state = folder_of(machine, "CLAUDE_CONFIG_DIR", "") / ".claude.json"
    events = TURN_EVENTS | {
        "PreToolUse": "Edit|Write|MultiEdit|NotebookEdit",
        "PostToolUseFailure": "Bash|PowerShell",
        "SessionEnd": None,  # at Stop, the last answer may not be in the transcript yet
    }
    hooks = Hooks(folder / "settings.json", "claude-code", events, shell_of(machine))
    return ClientFiles(folder.is_dir() or state.exists(), [Servers(state)], [hooks], skills=folder / "skills")


def _claude_desktop(machine: Machine) -> ClientFiles:
    is_mac = machine.platform == "darwin"
    folder = machine.home / "Library/Application Support/Claude" if is_mac else _config(machine, "Claude", "Claude")
    # Installed as a Windows package, it reads a copy of that folder.
    packaged = folder_of(machine, "LOCALAPPDATA", "AppData/Local").glob("Packages/Claude_*/LocalCache/Roaming/Claude")
    folder = min(packaged, default=folder)
    advice = "Claude Desktop tells a server no project, so name the repository in your request."
    return ClientFiles(folder.is_dir(), [_stdio(folder / "claude_desktop_config.json")], [], advice, has_skills=False)


def _codex(machine: Machine) -> ClientFiles:
    folder = folder_of(machine, "CODEX_HOME", ".codex")
    # A turn waits only a second for a server. Marking ours `required` would stop Codex whenever it fails.
    patience = {"mcp_optional_startup_grace_ms": 10_000}
    servers = Servers(folder / "config.toml", "mcp_servers", {}, {}, headers_key="http_headers", needs=patience)
    events = TURN_EVENTS | {"PreToolUse": "apply_patch", "PostToolUse": "Bash"}
    approval = "Codex runs new hooks only once you have approved them: start `codex` and open /hooks."
    hooks = Hooks(folder / "hooks.json", "codex", events, shell_of(machine), approval=approval)
    return ClientFiles(folder.is_dir(), [servers], [hooks])


def _continue(machine: Machine) -> ClientFiles:
    folder = folder_of(machine, "CONTINUE_GLOBAL_DIR", ".continue")
    # Its CLI reads only config.yaml, but making that file would switch off whichever settings are in use.
    main, beside = folder / "config.yaml", folder / "mcpServers/work-memory.json"
    # An empty one is no different, and with only servers in it, it would lack the keys that Continue demands.
    in_use = main.exists() and _settings_in(main) != {}
    servers: list[Servers] = [ListedServers(main, stdio={}, http=None, is_named=True)] if in_use else []
    servers += [_stdio(beside)] if beside.exists() or not servers else []
    advice = "" if in_use else f"Continue's CLI gets the tools if you run `install` again once {main} has settings."
    return ClientFiles(folder.is_dir(), servers, [], advice, folder / "skills")


def _copilot_jetbrains(machine: Machine) -> ClientFiles:
    base = ("LOCALAPPDATA", "AppData/Local") if machine.platform == "win32" else ("XDG_CONFIG_HOME", ".config")
    folder = folder_of(machine, *base) / "github-copilot/intellij"
    return ClientFiles(folder.is_dir(), [Servers(folder / "mcp.json", "servers", http=None)])


def _cursor(machine: Machine) -> ClientFiles:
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
    hooks = Hooks(folder / "hooks.json", "cursor", events, shell_of(machine), {"timeout": 15}, grouped=False, version=1)
    return ClientFiles(folder.is_dir(), [Servers(folder / "mcp.json", http={})], [hooks])


def _factory_droid(machine: Machine) -> ClientFiles:
    folder = folder_of(machine, "FACTORY_HOME_OVERRIDE", "") / ".factory"
    # It drops the context of PreToolUse, and runs no hook after a command that failed.
    events = TURN_EVENTS | {"PostToolUse": "Create|Edit|ApplyPatch", "SessionEnd": None}
    # An event in hooks.json hides the same event in settings.json, so each hook goes where it joins the user's own.
    first = folder / ("hooks.json" if (folder / "hooks.json").exists() else "hooks/hooks.json")
    taken = {event: events.pop(event) for event in _settings_in(first) or () if event in events}
    hooks = [Hooks(folder / "settings.json", "factory-droid", events, shell_of(machine))]
    hooks += [replace(hooks[0], path=first, events=taken, key="")] if first.exists() else []
    return ClientFiles(folder.is_dir(), [Servers(folder / "mcp.json", http=None)], hooks)


def _gemini(machine: Machine) -> ClientFiles:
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
    hooks = Hooks(path, "gemini", events, shell_of(machine), _MILLISECONDS, fails_closed=True)
    advice = "Gemini CLI starts servers only in folders that you have marked as trusted."
    # Antigravity makes the folder too.
    found = path.exists() or (folder / "tmp").is_dir() or (folder.is_dir() and not _antigravity(machine).found)
    return ClientFiles(found, [_stdio(path)], [hooks], advice)


def _goose(machine: Machine) -> ClientFiles:
    root = machine.env.get("GOOSE_PATH_ROOT")
    folder = Path(root, "config") if root else _config(machine, "goose", "Block/goose/config")
    servers = Servers(
        folder / "config.yaml",
        "extensions",
        http=None,
        command_key="cmd",
        env_key="envs",
        is_named=True,
        defaults={"enabled": True, "description": "Memory of earlier chats", "timeout": 300},
    )
    plugin = folder_of(machine, "GOOSE_PATH_ROOT", "") / ".agents/plugins/work-memory"
    about = {"name": "work-memory", "version": "1.0.0", "description": "Captures each turn for Work Memory"}
    manifest = OwnFile(plugin / "plugin.json", lambda _: json.dumps(about, indent=2) + "\n")
    # It shows the model nothing that a hook prints.
    hooks = Hooks(plugin / "hooks/hooks.json", "goose", dict.fromkeys(("Stop", "SessionEnd")), shell_of(machine))
    return ClientFiles(folder.is_dir(), [servers], [manifest, hooks])


def _junie(machine: Machine) -> ClientFiles:
    folder = folder_of(machine, "JUNIE_HOME", ".junie")
    # It takes a PreToolUse hook that decides nothing to allow the call, which is not ours to do.
    events = dict.fromkeys(("UserPromptSubmit", "Stop", "SessionEnd"))
    hooks = Hooks(folder / "config.json", "junie", events, shell_of(machine))
    return ClientFiles(folder.is_dir(), [_stdio(folder / "mcp/mcp.json")], [hooks], skills=folder / "skills")


def _kiro(machine: Machine) -> ClientFiles:
    folder = folder_of(machine, "KIRO_HOME", ".kiro")
    events = dict.fromkeys(("SessionStart", "UserPromptSubmit", "Stop"))
    hooks = ListedHooks(folder / "hooks/work-memory.json", "kiro", events, shell_of(machine), version="v1")
    advice = "A custom agent of Kiro's gets the tools only if it sets includeMcpJson."
    return ClientFiles(folder.is_dir(), [_stdio(folder / "settings/mcp.json")], [hooks], advice, folder / "skills")


def _openclaw(machine: Machine) -> ClientFiles:
    folder = folder_of(machine, "OPENCLAW_STATE_DIR", folder_of(machine, "OPENCLAW_HOME", "") / ".openclaw")
    path = folder_of(machine, "OPENCLAW_CONFIG_PATH", folder / "openclaw.json")
    # A hook would need leave to read all its conversations, and would put your work into chats with other people.
    advice = "Whoever can give OpenClaw tasks can have it search your chats, until `uninstall --client openclaw`."
    return ClientFiles(folder.is_dir(), [Servers(path, "mcp.servers", {}, None)], [], advice, serves_others=True)


def _opencode(machine: Machine, name: str = "opencode", client: str = "opencode") -> ClientFiles:
    folder = folder_of(machine, "XDG_CONFIG_HOME", ".config") / name
    commented = folder / f"{name}.jsonc"
    servers = Servers(
        commented if commented.exists() else folder / f"{name}.json",
        "mcp",
        stdio={"type": "local"},
        http={"type": "remote", "oauth": False},
        env_key="environment",
        one_array=True,
    )
    plugin = Plugin(folder / "plugins/work-memory.js", client, "opencode_plugin.js")
    return ClientFiles(folder.is_dir(), [servers], [plugin])


def _pi(machine: Machine) -> ClientFiles:
    folder = folder_of(machine, "PI_CODING_AGENT_DIR", ".pi/agent")
    # Otherwise the model can reach the tools only from a script.
    servers = Servers(folder / "mcp.json", stdio={}, http=None, defaults={"exposure": "direct"})
    plugin = Plugin(folder / "extensions/work-memory.js", "pi", "pi_extension.js")
    return ClientFiles(folder.is_dir(), [servers], [plugin])


def _qwen_code(machine: Machine) -> ClientFiles:
    path = folder_of(machine, "QWEN_HOME", ".qwen") / "settings.json"
    events = TURN_EVENTS | {"PreToolUse": "write_file|edit", "PostToolUseFailure": "run_shell_command"}
    # Later releases count in seconds, but still take a timeout of 1000 or more for milliseconds.
    hooks = Hooks(path, "qwen-code", events, shell_of(machine), _MILLISECONDS)
    servers = Servers(path, stdio={}, http=None, defaults={"alwaysLoadTools": True})
    return ClientFiles(path.parent.is_dir(), [servers], [hooks])


def _windsurf(machine: Machine) -> ClientFiles:
    folder, renamed = machine.home / ".codeium/windsurf", _config(machine, "devin", "devin")
    servers = [_stdio(each / "mcp_config.json") for each in (folder, renamed) if each == folder or each.is_dir()]
    events = dict.fromkeys(["post_cascade_response_with_transcript"])
    hooks = Hooks(folder / "hooks.json", "windsurf", events, shell_of(machine), {"show_output": False}, grouped=False)
    return ClientFiles(folder.is_dir(), servers, [hooks], needs_hooks=True)


def _zed(machine: Machine) -> ClientFiles:
    folder = machine.home / ".config/zed" if machine.platform == "darwin" else _config(machine, "zed", "Zed")
    return ClientFiles(folder.is_dir(), [Servers(folder / "settings.json", "context_servers", {}, None)])


def _stdio(path: Path) -> Servers:
    """The plainest dialect."""
    return Servers(path, stdio={}, http=None)


def _settings_in(path: Path) -> Json | None:
    """None if the file cannot be read, which is reported when it is to be changed."""
    try:
        return read_data(path)
    except InputError:
        return None


def _config(machine: Machine, name: str, on_windows: str) -> Path:
    if machine.platform == "win32":
        return folder_of(machine, "APPDATA", "AppData/Roaming") / on_windows
    return folder_of(machine, "XDG_CONFIG_HOME", ".config") / name


PLACES: dict[str, Callable[..., ClientFiles]] = {
    "antigravity": _antigravity,
    "claude-code": _claude_code,
    "claude-desktop": _claude_desktop,
    "codex": _codex,
    "continue": _continue,
    "copilot": copilot.files,
    "copilot-jetbrains": _copilot_jetbrains,
    "cursor": _cursor,
    "factory-droid": _factory_droid,
    "gemini": _gemini,
    "goose": _goose,
    "junie": _junie,
    "kilo-code": lambda machine: _opencode(machine, "kilo", "kilo-code"),
    "kiro": _kiro,
    "openclaw": _openclaw,
    "opencode": _opencode,
    "pi": _pi,
    "qwen-code": _qwen_code,
    "vscode": vscode.files,
    "windsurf": _windsurf,
    "zed": _zed,
}
