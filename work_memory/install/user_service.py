"""The definition that keeps the shared server running under systemd, launchd or the Task Scheduler."""

import plistlib
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape

from work_memory.clients.config_files.entries import OwnFile
from work_memory.clients.config_files.launch import Launch
from work_memory.paths import default_data
from work_memory.sources.base import Machine
from work_memory.util.shell_quoting import powershell_string

_UNIT = """\
[Unit]
Description=Work Memory shared MCP server

[Service]
ExecStart={command}
Restart=on-failure
RestartSec=5

[Install]
WantedBy=default.target
"""

_TASK = """\
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>Work Memory shared MCP server</Description></RegistrationInfo>
  <Triggers><LogonTrigger><UserId>{user}</UserId></LogonTrigger></Triggers>
  <Principals><Principal><UserId>{user}</UserId><LogonType>InteractiveToken</LogonType></Principal></Principals>
  <Settings>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <RestartOnFailure><Interval>PT1M</Interval><Count>3</Count></RestartOnFailure>
  </Settings>
  <Actions><Exec><Command>conhost.exe</Command><Arguments>--headless {command}</Arguments></Exec></Actions>
</Task>
"""


@dataclass(frozen=True, slots=True)
class UserService:
    file: OwnFile
    enable: str
    """The one command that starts the server now and at each login."""
    disable: str


def user_service(machine: Machine, name: str) -> UserService:
    return {"darwin": _launchd, "win32": _scheduled_task}.get(machine.platform, _systemd)(machine, name)


def _command(launch: Launch) -> list[str]:
    assert launch.shared
    return launch.with_env(launch.http_server(launch.shared.port))


def _systemd(machine: Machine, name: str) -> UserService:
    def render(launch: Launch) -> str:
        escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "%": "%%", "$": "$$"})
        return _UNIT.format(command=" ".join(f'"{word.translate(escapes)}"' for word in _command(launch)))

    path = Path(machine.env.get("XDG_CONFIG_HOME") or machine.home / ".config", "systemd/user", f"{name}.service")
    disable = f"systemctl --user stop {path.name}; systemctl --user disable {path.name}"
    return UserService(OwnFile(path, render), f"systemctl --user enable --now {path.name}", disable)


def _launchd(machine: Machine, name: str) -> UserService:
    label = f"local.{name}"

    def render(launch: Launch) -> str:
        agent = {"Label": label, "ProgramArguments": _command(launch), "RunAtLoad": True}
        log = str(machine.home / "Library/Logs" / f"{name}.log")
        return plistlib.dumps(agent | {"KeepAlive": {"SuccessfulExit": False}, "StandardErrorPath": log}).decode()

    path = machine.home / "Library/LaunchAgents" / f"{label}.plist"
    enable = f"launchctl bootstrap gui/$(id -u) {shlex.quote(str(path))}"
    return UserService(OwnFile(path, render), enable, f"launchctl bootout gui/$(id -u)/{label}")


def _scheduled_task(machine: Machine, name: str) -> UserService:
    user = "\\".join(filter(None, map(machine.env.get, ("USERDOMAIN", "USERNAME"))))

    def render(launch: Launch) -> str:
        return _TASK.format(user=escape(user), command=escape(subprocess.list2cmdline(_command(launch))))

    path = default_data() / f"{name}-task.xml"
    definition = f"(Get-Content -Raw -Encoding UTF8 -LiteralPath {powershell_string(str(path))})"
    enable = f"Register-ScheduledTask -Force -TaskName {name} -Xml {definition} | Start-ScheduledTask"
    disable = f"Stop-ScheduledTask {name}; Unregister-ScheduledTask {name} -Confirm:$false"
    return UserService(OwnFile(path, render), enable, disable)
