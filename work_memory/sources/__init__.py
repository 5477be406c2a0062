"""The history formats. A new one is a module here and a line in `SOURCES`."""

import os
import sys
from codecs import BOM_UTF8
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from work_memory.sources.base import Machine, Source
from work_memory.sources.wsl import windows_homes

_HEAD = 64 * 1024

# As `module.NAME`, in the order in which they are asked to recognise a file. The generic forms come last.
_REGISTRY = (
    "vscode_resources.SOURCE",
    "claude_code.SOURCE",
    "vscode.SOURCE",
    "codex.SOURCE",
    "copilot.TRANSCRIPT",
    "copilot.CLI",
    "cursor.SOURCE",
    "cursor_transcript.SOURCE",
    "gemini.SOURCE",
    "opencode.SOURCE",
    "cline.ROO",
    "cline.CLINE",
    "aider.SOURCE",
    "specstory.SOURCE",
    "claude_ai.SOURCE",
    "chatgpt.SOURCE",
    "shells.BASH",
    "shells.ZSH",
    "shells.FISH",
    "shells.POWERSHELL",
    "atuin.SOURCE",
    "generic.JSONL",
    "generic.JSON",
    "generic.TEXT",
)


def _load(entry: str) -> Source:
    module, name = entry.split(".")
    source: Source = getattr(import_module(f"{__name__}.{module}"), name)
    return source


SOURCES: dict[str, Source] = {source.name: source for source in map(_load, _REGISTRY)}


def recognise(path: Path) -> Source:
    """The format of a file, by content or name. Plain text takes whatever no other does. Raises OSError."""
    with path.open("rb") as stream:
        head = stream.read(_HEAD).removeprefix(BOM_UTF8)
    return next(source for source in SOURCES.values() if source.recognises(path, head))


def this_machine(repos: Sequence[Path] = ()) -> Machine:
    home = Path.home()
    return Machine(home, os.environ, sys.platform, repos, windows_homes(home))
