"""The history formats. A new one is a module here and a line in `_REGISTRY`."""

import os
import sys
from codecs import BOM_UTF8
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from pathlib import Path

from work_memory.sources.base import Machine, Source
from work_memory.sources.wsl import windows_homes

_HEAD = 64 * 1024

# As `module.NAME`, in the order in which they are asked to recognise a file. The generic forms come last.
_REGISTRY = (
    "agents.vscode_tool_results.SOURCE",
    "agents.claude_code.SOURCE",
    "agents.vscode.SOURCE",
    "agents.codex.SOURCE",
    "agents.copilot.TRANSCRIPT",
    "agents.copilot.CLI",
    "agents.cursor.SOURCE",
    "agents.cursor_transcript.SOURCE",
    "agents.gemini.SOURCE",
    "agents.opencode.SOURCE",
    "agents.cline.ROO",
    "agents.cline.CLINE",
    "agents.aider.SOURCE",
    "agents.specstory.SOURCE",
    "exports.claude_ai.SOURCE",
    "exports.chatgpt.SOURCE",
    "shells.history_files.BASH",
    "shells.history_files.ZSH",
    "shells.history_files.FISH",
    "shells.history_files.POWERSHELL",
    "shells.atuin.SOURCE",
    "exports.generic.JSONL",
    "exports.generic.JSON",
    "exports.generic.TEXT",
)


SOURCES: dict[str, Source]
"""By name. The formats are loaded on first use, so that a hook can borrow one helper without paying for them all."""


@cache
def _sources() -> dict[str, Source]:
    entries = (entry.rsplit(".", 1) for entry in _REGISTRY)
    loaded = (getattr(import_module(f"{__name__}.{module}"), name) for module, name in entries)
    return {source.name: source for source in loaded}


def __getattr__(name: str) -> dict[str, Source]:
    if name != "SOURCES":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _sources()


def recognise(path: Path) -> Source:
    """The format of a file, by content or name. Plain text takes whatever no other does. Raises OSError."""
    with path.open("rb") as stream:
        head = stream.read(_HEAD).removeprefix(BOM_UTF8)
    return next(source for source in _sources().values() if source.recognises(path, head))


def this_machine(repos: Sequence[Path] = ()) -> Machine:
    home = Path.home()
    return Machine(home, os.environ, sys.platform, repos, windows_homes(home))
