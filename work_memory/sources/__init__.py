"""The history formats. A new one is a module in `agents`, an entry in `catalog` and a line in `_REGISTRY`."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from importlib import import_module
from pathlib import Path

from work_memory.sources.base import Machine, Source
from work_memory.sources.parsing.files import as_utf8
from work_memory.sources.wsl import windows_homes

_HEAD = 64 * 1024

# Each source's name and `module.NAME`, in the order in which they are asked to recognise a file. Generic forms last.
_REGISTRY = {
    "vscode-copilot-chat": "agents.vscode_tool_results.SOURCE",
    "claude-cowork": "catalog.CLAUDE_COWORK",
    "qwen-code": "catalog.QWEN_CODE",
    "claude-code": "agents.claude_code.SOURCE",
    "vscode-chat-session": "agents.vscode.SOURCE",
    "codex": "agents.codex.SOURCE",
    "copilot-jetbrains": "catalog.COPILOT_JETBRAINS",
    "vscode-transcript": "agents.copilot.TRANSCRIPT",
    "vscode-agent-host": "agents.copilot.IN_VSCODE",
    "copilot-cli": "agents.copilot.CLI",
    "cursor": "agents.cursor.SOURCE",
    "cursor-transcript": "agents.cursor_transcript.SOURCE",
    "gemini": "agents.gemini.SOURCE",
    "openclaw": "catalog.OPENCLAW",
    "openclaw-all": "catalog.OPENCLAW_ALL",
    "pi": "catalog.PI",
    "factory-droid": "catalog.FACTORY_DROID",
    "antigravity": "catalog.ANTIGRAVITY",
    "junie": "catalog.JUNIE",
    "windsurf": "catalog.WINDSURF",
    "zed": "catalog.ZED",
    "goose": "catalog.GOOSE",
    "kiro": "catalog.KIRO",
    "continue": "catalog.CONTINUE",
    "kilo-code": "catalog.KILO_CODE",
    "opencode": "agents.opencode.SOURCE",
    "roo": "agents.cline.ROO",
    "cline": "agents.cline.CLINE",
    "aider": "agents.aider.SOURCE",
    "specstory": "agents.specstory.SOURCE",
    "claude-ai": "exports.claude_ai.SOURCE",
    "chatgpt": "exports.chatgpt.SOURCE",
    "bash": "shells.history_files.BASH",
    "zsh": "shells.history_files.ZSH",
    "fish": "shells.history_files.FISH",
    "powershell": "shells.history_files.POWERSHELL",
    "atuin": "shells.atuin.SOURCE",
    "jsonl": "exports.generic.JSONL",
    "json": "exports.generic.JSON",
    "text": "exports.generic.TEXT",
}


class _Sources(Mapping[str, Source]):
    """Loads a format when it is asked for, so that a hook does not pay for them all."""

    def __getitem__(self, name: str) -> Source:
        module, _, attribute = _REGISTRY[name].rpartition(".")
        source: Source = getattr(import_module(f"{__name__}.{module}"), attribute)
        return source

    def __contains__(self, name: object) -> bool:
        return name in _REGISTRY

    def __iter__(self) -> Iterator[str]:
        return iter(_REGISTRY)

    def __len__(self) -> int:
        return len(_REGISTRY)


SOURCES: Mapping[str, Source] = _Sources()


def label_of(source_name: str) -> str:
    """A source's name as people write it, such as "Claude Code". Any other name comes back as it is."""
    return SOURCES[source_name].label if source_name in SOURCES else source_name


def resume_words(source_name: str, session_id: str) -> list[str] | None:
    """The command that takes a session up again, unquoted. None if there is none, or the id is unsafe to pass."""
    words = SOURCES[source_name].resume if source_name in SOURCES else ""
    if not (words and session_id and session_id.isprintable()) or session_id.startswith("-"):
        return None
    own_id = session_id.partition("@")[0]  # What follows was added to tell it from another machine's.
    return [word.format(own_id) for word in words.split()]


def recognise(path: Path) -> Source:
    """The format of a file, by content or name. Plain text takes whatever no other does. Raises OSError."""
    with path.open("rb") as stream:
        head = as_utf8(stream.read(_HEAD))
    return next(source for source in SOURCES.values() if source.recognises(path, head))


def this_machine(repos: Sequence[Path] = ()) -> Machine:
    home = Path.home()
    return Machine(home, os.environ, sys.platform, repos, windows_homes(home))
