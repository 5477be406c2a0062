"""Whether a client's hooks would give anything: they are switched on, complete, and their line really runs."""

import shutil
import subprocess
from collections.abc import Iterator

import orjson

from work_memory.clients import PROBE_EVENT
from work_memory.clients.config_files import settings_file
from work_memory.clients.config_files.entries import Hooks, Servers
from work_memory.doctor.health import Check
from work_memory.sources.parsing.files import dig

_WAIT_SECONDS = 30


def check_hooks(name: str, hooks: Hooks, servers: Servers, reinstall: str) -> Iterator[Check]:
    label, data = f"{name} hooks", settings_file.read_data(hooks.path)
    commands = hooks.commands(data)
    if not commands:
        return
    if missing := [program for program in map(hooks.program, commands) if not shutil.which(program)]:
        yield Check(label, "fail", f"{hooks.path} runs {missing[0]}, which is gone", reinstall)
    elif cause := next(filter(None, (_silence(command, hooks) for command in commands)), ""):
        yield Check(label, "fail", f"the command in {hooks.path} gives no answer: {cause}", reinstall)
    elif switch := _switched_off(name, hooks, servers):
        yield Check(label, "warn", f"switched off by {switch}", "Remove that setting.")
    elif lacking := hooks.lacking(data):
        yield Check(label, "warn", f"missing or outdated in {hooks.path}: {', '.join(lacking)}", reinstall)
    elif hooks.approval and not hooks.approved(data, settings_file.read_data(servers.path)):
        yield Check(label, "warn", f"those in {hooks.path} are not approved", hooks.approval)
    else:
        yield Check(label, "ok", f"registered in {hooks.path}, and the command answers")


def _silence(command: str, hooks: Hooks) -> str:
    """Why a hook's line does not answer the probe, or "" if it does. Every Windows client may choose PowerShell."""
    shell = ["sh", "-c"] if hooks.shell == "posix" else ["powershell", "-NoProfile", "-NonInteractive", "-Command"]
    event = orjson.dumps({"hook_event_name": PROBE_EVENT})
    try:
        done = subprocess.run([*shell, command], input=event, capture_output=True, timeout=_WAIT_SECONDS)
    except subprocess.TimeoutExpired:
        return f"it did not end within {_WAIT_SECONDS} s"
    if PROBE_EVENT.encode() in done.stdout:
        return ""
    return " ".join(done.stderr.decode(errors="replace").split())[-300:] or "it may run an older version"


def _switched_off(name: str, hooks: Hooks, servers: Servers) -> str:
    """The setting that keeps the client from running the hooks, with its file."""
    data = settings_file.read_data(hooks.path)
    if data.get("disableAllHooks") is True:
        return f"disableAllHooks in {hooks.path}"
    if dig(data, "hooksConfig", "enabled") is False:
        return f"hooksConfig.enabled in {hooks.path}"
    settings = servers.path.with_name("settings.json")
    if name == "vscode" and settings_file.read_data(settings).get("chat.useHooks") is False:
        return f"chat.useHooks in {settings}"
    return ""
