"""Finding the user's Windows profile from inside WSL."""

import os
import re
import sys
from functools import cache
from pathlib import Path

_PROFILE_ON_PATH = re.compile(r"(?:^|:)(/[^:]+?)/AppData/Local/Microsoft/WindowsApps/?(?=:|$)")


def windows_homes(home: Path) -> list[Path]:
    """This user's profile, never another's. None if `home` is not the account's own, as in a test or the demo."""
    if sys.platform != "linux" or "microsoft" not in os.uname().release.lower() or home != _account_home():
        return []
    # Windows puts this folder of the profile on every user's PATH, and WSL passes that on.
    on_path = _PROFILE_ON_PATH.search(os.environ.get("PATH", ""))
    profile = on_path[1] if on_path else _ask_windows()
    return [Path(profile)] if os.path.isdir(profile) else []


def _account_home() -> Path | None:
    if sys.platform == "linux":
        import pwd

        try:
            return Path(pwd.getpwuid(os.getuid()).pw_dir)
        except KeyError:
            pass
    return None


@cache
def _ask_windows() -> str:
    import shutil
    import subprocess

    def output(*command: str) -> bytes:
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=5).stdout

    try:
        shell = shutil.which("cmd.exe") or "/mnt/c/Windows/System32/cmd.exe"
        profile = output(shell, "/d", "/u", "/c", "echo %USERPROFILE%").decode("utf-16-le").strip()
        return os.fsdecode(output("wslpath", "-u", profile)).strip()
    except (OSError, ValueError, subprocess.SubprocessError):
        return ""
