"""Writing commands for a POSIX shell, for PowerShell, or for whichever shell Windows has."""

import re
import shlex
import sys
from collections.abc import Sequence
from typing import Literal

Shell = Literal["posix", "powershell", "windows"]
"""With `windows`, one line means the same to Git Bash, PowerShell and cmd."""

_BARE = re.compile(r"[\w/:-][\w/:.~-]*", re.ASCII)
_ROOT = re.compile(r"(?:[A-Za-z]:)?/*")
_EXPANDED = re.compile('([$`"“”„]+)')


def command_line(command: Sequence[str], shell: Shell) -> str:
    if shell == "posix":
        return shlex.join(command)
    if shell == "windows":
        return " ".join(map(_windows_word, [_without_spaces(command[0]), *command[1:]]))
    return "& " + " ".join(part if part.isalnum() else powershell_string(part) for part in command)


def _windows_word(word: str) -> str:
    """A path as in `C:/"Program Files/x"`.

    PowerShell takes a line that starts with a quote for a string, and the `&` that cures it is an error in bash, so
    the quote opens after the root. Bash would drop backslashes. What both shells expand between double quotes stands
    between single ones, which cmd does not know.
    """
    word = word.replace("\\", "/")
    if _BARE.fullmatch(word):
        return word
    rest = _ROOT.sub("", word, count=1)
    parts = filter(None, _EXPANDED.split(rest))
    return word.removesuffix(rest) + "".join(f"'{part}'" if _EXPANDED.match(part) else f'"{part}"' for part in parts)


def _without_spaces(program: str) -> str:
    """The program in its folder's short name, where the drive keeps one.

    cmd passes a line on as written, and the launcher of a virtual environment takes its own name to end at the first
    space unless a quote comes first.
    """
    if sys.platform == "win32" and " " in program:
        import ctypes
        import os

        folder, name = os.path.split(program)
        short = ctypes.create_unicode_buffer(32_768)
        if ctypes.windll.kernel32.GetShortPathNameW(folder, short, len(short)):
            return os.path.join(short.value, name)
    return program


def powershell_string(text: str) -> str:
    """PowerShell also ends a string at a typographic quote."""
    return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", text) + "'"
