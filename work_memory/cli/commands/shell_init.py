"""`shell-init`: the snippet that makes a shell record its commands."""

import os
import re
import shlex
import sys
from importlib.resources import files
from pathlib import Path

import click

from work_memory.cli.console import service
from work_memory.clients.config_files.launch import Launch
from work_memory.paths import Paths
from work_memory.util.shell_quoting import powershell_string

_SNIPPETS = {"bash": "init.bash", "zsh": "init.zsh", "fish": "init.fish", "powershell": "init.ps1"}
# Returns at once. What it starts is no job of the user's shell, and outlasts a Ctrl-C, the terminal and the folder.
_DETACH = ("/bin/sh", "-c", 'trap "" HUP INT QUIT TSTP; cd /; exec 3<&0; "$@" <&3 >/dev/null 2>&1 &', "sh")


def snippet(shell: str, paths: Paths) -> str:
    """The command travels on standard input: it is not yet redacted, and anyone may see a process's arguments."""
    # -E and -P keep a project's own modules from being imported in place of ours.
    launch = Launch(Path(sys.executable), paths)
    words = launch.with_env([sys.executable, "-E", "-P", "-X", "utf8", "-m", "work_memory", *paths.options])
    words += ["store-command", "--command", "-", "--source", "shell"]
    if shell == "powershell":
        from subprocess import list2cmdline

        program, *arguments = words if os.name == "nt" else [*_DETACH, *words]
        stated = {"PROGRAM": program, "ARGUMENTS": list2cmdline(arguments)}
        values = {name: _quote_powershell(value) for name, value in stated.items()}
    else:
        quote = _quote_fish if shell == "fish" else shlex.quote
        values = {"STORE": " ".join(map(quote, [*_DETACH, *words]))}
    template = (files("work_memory.cli") / "snippets" / _SNIPPETS[shell]).read_text("utf-8")
    return re.sub(r"@([A-Z]+)@", lambda name: values[name[1]], template)


def _quote_fish(word: str) -> str:
    return word if word == shlex.quote(word) else "'" + re.sub(r"[\\']", r"\\\g<0>", word) + "'"


def _quote_powershell(text: str) -> str:
    """In ASCII, since PowerShell decodes a program's output by the console's code page."""
    if text.isascii():
        return powershell_string(text)
    return f"([Text.Encoding]::UTF8.GetString(@({','.join(map(str, text.encode()))})))"


@click.command(
    "shell-init",
    epilog="""\b
Add one line to the end of the shell's startup file:
  ~/.bashrc     eval "$(work-memory shell-init bash)"
  ~/.zshrc      eval "$(work-memory shell-init zsh)"
  config.fish   work-memory shell-init fish | source
  $PROFILE      work-memory shell-init powershell | Out-String | Invoke-Expression""",
)
@click.argument("shell", type=click.Choice(list(_SNIPPETS), case_sensitive=False))
def shell_init(shell: str) -> None:
    """Print a snippet that records each command with its directory and exit code.

    Commands that start with a space are skipped, and secrets are redacted before anything is stored.
    """
    # As bytes, so that Windows does not give a POSIX shell CRLF line ends.
    click.echo(os.fsencode(snippet(shell, service().paths)), nl=False)
