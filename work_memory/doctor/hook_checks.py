"""Whether a client's hooks would give anything: they are switched on, complete, and their line really runs."""

import shutil
import subprocess
from collections.abc import Iterator, Sequence

import orjson

from work_memory.clients import PROBE_EVENT, vscode
from work_memory.clients.config_files import settings_file
from work_memory.clients.config_files.entries import OwnFile, Servers, list_in
from work_memory.clients.config_files.hook_entries import Hooks, Plugin
from work_memory.clients.known import ClientFiles
from work_memory.doctor.health import Check
from work_memory.sources.parsing.files import dig

_WAIT_SECONDS = 30
_SWITCHES = {
    "disableAllHooks": True,
    "hooksConfig.enabled": False,
    "hooksDisabled": True,
    "hooks.hooksDisabled": True,
    "work-memory.enabled": False,
}
"""The settings with which one client or another runs no hooks."""
_LISTS_OF_DISABLED = ("hooks.disabled", "hooksConfig.disabled")
"""Where Qwen Code and Gemini CLI name the hooks that they do not run."""


def check_hooks(name: str, client: ClientFiles, reinstall: str) -> Iterator[Check]:
    """Nothing for a client that was registered without hooks, unless its chats are lost that way."""
    label = f"{name} hooks"
    settings = {part.path: part for part in client.hooks if isinstance(part, Hooks) and part.events}
    if any(part.commands(settings_file.read_data(path)) for path, part in settings.items()):
        if gone := [part.path for part in client.hooks if isinstance(part, OwnFile) and not part.path.exists()]:
            yield Check(label, "warn", f"they are not loaded without {gone[0]}", reinstall)
            return
        for hooks in settings.values():
            yield from _check_settings(name, hooks, client.servers, reinstall)
    elif client.needs_hooks:
        yield Check(label, "warn", "none is registered, so its chats cannot be imported", reinstall)
    for plugin in client.hooks:
        if isinstance(plugin, Plugin) and (text := settings_file.read_text(plugin.path)) is not None:
            yield _check_plugin(label, plugin, text, reinstall)


def _check_plugin(label: str, plugin: Plugin, text: str, reinstall: str) -> Check:
    command = plugin.command(text)
    if cause := _silence(command) if command else "there is none":
        return Check(label, "fail", f"the command in {plugin.path} gives no answer: {cause}", reinstall)
    if text.splitlines() != plugin.running(command).splitlines():
        return Check(label, "warn", f"{plugin.path} was changed, or is from another version", reinstall)
    return Check(label, "ok", f"registered in {plugin.path}, and the command answers")


def _check_settings(name: str, hooks: Hooks, servers: Sequence[Servers], reinstall: str) -> Iterator[Check]:
    label, data = f"{name} hooks", settings_file.read_data(hooks.path)
    commands = hooks.commands(data)
    # Every Windows client may choose PowerShell.
    shell = ["sh", "-c"] if hooks.shell == "posix" else ["powershell", "-NoProfile", "-NonInteractive", "-Command"]
    if missing := [program for program in map(hooks.program, commands) if not shutil.which(program)]:
        yield Check(label, "fail", f"{hooks.path} runs {missing[0]}, which is gone", reinstall)
    elif cause := next(filter(None, (_silence([*shell, command]) for command in commands)), ""):
        yield Check(label, "fail", f"the command in {hooks.path} gives no answer: {cause}", reinstall)
    elif switch := _switched_off(name, hooks, servers):
        yield Check(label, "warn", f"switched off by {switch}", "Remove that setting.")
    elif lacking := hooks.lacking(data):
        yield Check(label, "warn", f"missing or outdated in {hooks.path}: {', '.join(lacking)}", reinstall)
    elif hooks.approval and not hooks.approved(data, settings_file.read_data(servers[0].path)):
        yield Check(label, "warn", f"those in {hooks.path} are not approved", hooks.approval)
    else:
        yield Check(label, "ok", f"registered in {hooks.path}, and the command answers")


def _silence(command: list[str]) -> str:
    """Why a hook's command does not answer the probe, or "" if it does."""
    event = orjson.dumps({"hook_event_name": PROBE_EVENT})
    try:
        done = subprocess.run(command, input=event, capture_output=True, timeout=_WAIT_SECONDS)
    except subprocess.TimeoutExpired:
        return f"it did not end within {_WAIT_SECONDS} s"
    except OSError as error:
        return f"{command[0]}: {error.strerror}"
    if PROBE_EVENT.encode() in done.stdout:
        return ""
    return " ".join(done.stderr.decode(errors="replace").split())[-300:] or "it may run an older version"


def _switched_off(name: str, hooks: Hooks, servers: Sequence[Servers]) -> str:
    """The setting that keeps the client from running the hooks, with its file."""
    data = settings_file.read_data(hooks.path)
    for switch, off in _SWITCHES.items():
        if dig(data, *switch.split(".")) is off:
            return f"{switch} in {hooks.path}"
    for switch in _LISTS_OF_DISABLED:
        if hooks.keys.get("name") in list_in(dig(data, *switch.split("."))):
            return f"{switch} in {hooks.path}"
    if events := hooks.switched_off(data):
        return f'"enabled": false for {", ".join(events)} in {hooks.path}'
    return next(filter(None, map(vscode.hooks_switched_off, servers)), "") if name == "vscode" else ""
