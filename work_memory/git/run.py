"""Runs git to read a repository, without running anything that the repository configures."""

import os
import subprocess
import sys
from collections.abc import Generator, Sequence
from pathlib import Path

from work_memory.git.checkout import Checkout
from work_memory.util import mounts

TIMEOUT = 120
"""Seconds after which `run_git` gives up."""

_SETTINGS = {
    "core.fsmonitor": "",
    "core.hooksPath": os.devnull,
    "core.quotePath": "false",
    "color.ui": "false",
    "log.showSignature": "false",
    "gpg.program": "",
    "gpg.ssh.program": "",
    "gpg.x509.program": "",
    "i18n.logOutputEncoding": "UTF-8",
    "gc.auto": "0",
    "maintenance.auto": "false",
}
# Allowing no protocol stops a partial clone from fetching on a git too old for GIT_NO_LAZY_FETCH.
_VARIABLES = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"}
_INHERITED = {"GIT_CONFIG_NOSYSTEM", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_EXEC_PATH"}
_DIFFING = {"log", "show", "diff", "diff-tree", "diff-index", "diff-files"}
_READING_FILES = {"status", "diff", "diff-index", "diff-files", "ls-files", "blame", "hash-object"}


def run_git(folder: str | os.PathLike[str], *args: str) -> str | None:
    """What the git command prints, without the last newline, or None if it fails or git is not installed."""
    output = git_bytes(folder, *args)
    return None if output is None else output.decode(errors="replace").removesuffix("\n")


def git_bytes(folder: str | os.PathLike[str], *args: str) -> bytes | None:
    """As `run_git`, but exactly as git printed it."""
    process = _start(folder, args)
    if process is None:
        return None
    with process:
        try:
            output = process.communicate(timeout=TIMEOUT)[0]
        except subprocess.TimeoutExpired:
            return None
        finally:
            process.kill()
    return None if process.returncode else output


def stream_git(folder: str | os.PathLike[str], *args: str) -> Generator[str, None, None]:
    """The lines that the git command prints, without their newline. Closing the iterator ends git.

    A failure ends the lines early.
    """
    process = _start(folder, args)
    if process is None or process.stdout is None:
        return
    with process:
        try:
            for line in process.stdout:
                yield line.decode(errors="replace").removesuffix("\n")
        finally:
            process.kill()


def refusal(folder: str | os.PathLike[str]) -> str:
    """The cause and the remedy if git refuses a checkout because it belongs to another user, else ""."""
    process = _start(folder, ["rev-parse", "--git-dir"], errors=subprocess.STDOUT)
    if process is None:
        return ""
    with process:
        output = process.communicate()[0]
    if not process.returncode or b"safe.directory" not in output:
        return ""
    remedy = f'git config --global --add safe.directory "{Path(folder).as_posix()}"'
    return f"git refuses to read {folder}, which belongs to another user. If you trust it, run `{remedy}`."


def first_commit_in(objects: Path, tip: str) -> str:
    """The first commit before `tip`, read through an empty repository that borrows the objects.

    This is for a checkout that git refuses. What git distrusts there is the configuration, which stays unread.
    """
    from tempfile import TemporaryDirectory

    config = "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n" if len(tip) > 40 else ""
    files = {"HEAD": "ref: refs/heads/main\n", "config": config, "objects/info/alternates": f"{objects.as_posix()}\n"}
    try:
        with TemporaryDirectory() as top:
            for folder in ("refs", "objects/info"):
                Path(top, ".git", folder).mkdir(parents=True)
            for name, text in files.items():
                Path(top, ".git", name).write_bytes(os.fsencode(text))
            return run_git(top, "rev-list", "--first-parent", "--max-parents=0", tip, "--") or ""
    except OSError:
        return ""


def _start(
    folder: str | os.PathLike[str], args: Sequence[str], errors: int = subprocess.DEVNULL
) -> subprocess.Popen[bytes] | None:
    program = _program()
    if program is None:
        return None
    try:
        Checkout.around(os.path.abspath(folder))
    except (mounts.NotAnsweringError, ValueError):  # A worktree can be here while its git folder is on such a mount.
        return None
    command, *rest = args
    settings = dict(_SETTINGS)
    if command in _READING_FILES:
        settings |= _without_filters(folder)
    if command in _DIFFING:
        rest = ["--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty", *rest]
    elif command == "blame":
        rest = ["--no-textconv", *rest]
    elif command == "status":
        rest = ["--ignore-submodules=dirty", *rest]
    # Inside a git hook, GIT_DIR and its kin would point every call at the hook's repository.
    environment = {key: value for key, value in os.environ.items() if key in _INHERITED or not key.startswith("GIT_")}
    environment |= _VARIABLES | {"GIT_CONFIG_COUNT": str(len(settings))}
    for number, (key, value) in enumerate(settings.items()):
        environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    # A git before 2.31 reads no settings from the environment, while -c cannot name a filter that has = in its name.
    options = [part for key, value in settings.items() if "=" not in key for part in ("-c", f"{key}={value}")]
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW
    try:
        return subprocess.Popen(
            [program, "--no-pager", "--no-replace-objects", "-C", os.fspath(folder), *options, command, *rest],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            env=environment,
            creationflags=flags,
        )
    except (OSError, ValueError):
        return None


def _program() -> str | None:
    """Git from the PATH. Windows would look in the working directory first, where a repository can put its own."""
    name = "git.exe" if os.name == "nt" else "git"
    candidates = (os.path.join(folder, name) for folder in os.get_exec_path() if os.path.isabs(folder))
    return next((path for path in candidates if os.path.isfile(path) and os.access(path, os.X_OK)), None)


def _without_filters(folder: str | os.PathLike[str]) -> dict[str, str]:
    """Settings that switch off the filter programs through which git reads files of the working tree."""
    keys = run_git(folder, "config", "-z", "--name-only", "--get-regexp", r"^filter\.") or ""
    return dict.fromkeys(filter(None, keys.split("\0")), "")
