"""Writing commands for a POSIX shell or PowerShell."""

import re
import shlex
from collections.abc import Sequence
from typing import Literal

Shell = Literal["posix", "powershell"]


def command_line(command: Sequence[str], shell: Shell) -> str:
    if shell == "posix":
        return shlex.join(command)
    return "& " + " ".join(part if part.isalnum() else powershell_string(part) for part in command)


def powershell_string(text: str) -> str:
    """PowerShell also ends a string at a typographic quote."""
    return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", text) + "'"
