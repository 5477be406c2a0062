"""The lines that `install` writes on Windows, under the real shells that this machine has."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import run

from work_memory.clients import CLIENTS, PROBE_EVENT
from work_memory.clients.config_files.hook_entries import Hooks
from work_memory.clients.config_files.launch import Launch
from work_memory.clients.config_files.settings_file import read_data
from work_memory.clients.known import known_clients
from work_memory.install.register import install, uninstall
from work_memory.paths import Paths
from work_memory.sources.base import Machine

POWERSHELL = ["-NoProfile", "-NonInteractive", "-Command"]
# Each shell's program, its arguments and the script that a client makes of a line.
SHELLS = {
    "bash": ("bash", ["-c"], "{line}"),
    "pwsh": ("pwsh", POWERSHELL, "{line}"),
    "powershell": ("powershell", POWERSHELL, "{line}"),
    "as-cursor-does": ("pwsh", POWERSHELL, "Get-Content -LiteralPath event.json -Raw | & {{ $input | {line} }}"),
    "cmd": ("cmd", ["/C"], "{line}"),
}
PROGRAMS = {name: shutil.which(program) for name, (program, _, _) in SHELLS.items()}
EARLIER_LINES = [
    r"& 'C:\Jo Doe\python.exe' '-E' '-P' '-m' 'work_memory' hook {0}; exit 0",
    r"& 'C:\Jo Doe\python.exe' '-E' '-P' '-m' 'work_memory' '--root' 'C:\a b' hook {0}",
    r"'C:\Jo Doe\python.exe' -E -P -m work_memory hook {0}",
]


def hooks_of(machine):
    """Those that earlier releases had too."""
    names = ("vscode", "claude-code", "codex", "cursor", "gemini", "copilot")
    return {name: known_clients(machine)[name].hooks[0] for name in names}


def python_in(folder):
    """This Python, by way of a folder with an awkward name."""
    if os.name == "nt":
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", "--system-site-packages", folder], check=True)
        (folder / "Lib/site-packages/outer.pth").write_text(f"import sys; sys.path += {sys.path!a}\n")
        return folder / "Scripts/python.exe"
    folder.symlink_to(sys.prefix)
    return folder / Path(sys.executable).relative_to(sys.prefix)


def installed(home, name):
    """Every client's line, for a Python and a store in folders of that name, and a project that has a decision."""
    machine, root, project = Machine(home, {}, "win32"), home / f"{name} store", home / "api"
    project.mkdir()
    run("--root", root, "decision", "Use naïve UTC everywhere", "simple", cwd=project)
    install(machine, Launch(python_in(home / name), Paths.resolve(root)), list(CLIENTS))
    parts = [(client, part) for client, files in known_clients(machine).items() for part in files.hooks]
    return {client: part.commands(read_data(part.path))[0] for client, part in parts if isinstance(part, Hooks)}


def printed(shell, line, home, **event):
    _, options, script = SHELLS[shell]
    env = os.environ | {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off", "LANG": "C.UTF-8"}
    sent = json.dumps(event | {"cwd": str(home / "api")})
    (home / "event.json").write_text(sent)
    command = f'cmd /C "{line}"' if shell == "cmd" else [PROGRAMS[shell], *options, script.format(line=line)]
    done = subprocess.run(command, input=sent.encode(), capture_output=True, cwd=home, env=env)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout


@pytest.mark.parametrize("name", ["Jo Doe", "O'Neil & Zoë (work)", "a $HOME `b` ‘c’ “d”"])
@pytest.mark.parametrize("shell", SHELLS)
def test_a_windows_line_gives_the_brief_under_each_shell(home, shell, name):
    if not PROGRAMS[shell] or (shell == "cmd" and "$" in name):
        pytest.skip("the shell is missing, or cannot quote this name")
    lines = installed(home, name)
    # Claude Code's line stands for all but those that end in `exit 0`, as Copilot's does, which cmd never gets.
    for client in ["codex"] if shell == "cmd" else ["claude-code", "copilot"]:
        output = printed(shell, lines[client], home, hook_event_name="SessionStart", session_id=client)
        assert "naïve UTC" in json.loads(output.decode("ascii"))["hookSpecificOutput"]["additionalContext"]


@pytest.mark.parametrize("shell", ["bash", "pwsh", "cmd"])
def test_every_clients_windows_line_answers(home, shell):
    if not PROGRAMS[shell]:
        pytest.skip("the shell is missing")
    for client, line in installed(home, "Jo Doe").items():
        if shell != "cmd" or client not in ("vscode", "copilot", "gemini"):
            assert PROBE_EVENT.encode() in printed(shell, line, home, hook_event_name=PROBE_EVENT), client


@pytest.mark.parametrize("line", EARLIER_LINES)
@pytest.mark.parametrize("upgrade", [False, True])
def test_the_lines_of_earlier_releases_are_replaced_and_removed(home, line, upgrade):
    machine = Machine(home, {}, "win32")
    for name, hooks in hooks_of(machine).items():
        hook = {"type": "command", "command": line.format(name)}
        hooks.path.parent.mkdir(parents=True, exist_ok=True)
        events = {event: [{"hooks": [hook]} if hooks.grouped else hook] for event in hooks.events}
        hooks.path.write_text(json.dumps({"hooks": events}))
        assert hooks.program(hook["command"]) == r"C:\Jo Doe\python.exe"
    if upgrade:
        install(machine, Launch(Path(r"C:\New Place\python.exe"), Paths.resolve(home / "store")), list(CLIENTS))
    else:
        uninstall(machine)
    for hooks in hooks_of(machine).values():
        starts = [command.partition(" -E")[0] for command in hooks.commands(read_data(hooks.path))]
        assert starts == ['C:/"New Place/python.exe"'] * upgrade
