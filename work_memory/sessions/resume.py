"""The commands that take a conversation up again, in its own agent or in another."""

import os
import re
import shlex
from collections.abc import Sequence

from work_memory.model import Event
from work_memory.sources import resume_words
from work_memory.util.shell_quoting import powershell_string

_BARE = re.compile(r"(?:--[a-z]+=?|-)?\w[\w.-]*", re.ASCII)


def resume_command(event: Event, *, powershell: bool = os.name == "nt") -> str | None:
    """None if the agent has no such command. The id and the folder are from a file, so they may be anything."""
    words = resume_words(event.source, event.session_id)
    if not words or not _is_quotable(event.session_id, powershell):
        return None
    return _in_folder(folder_of(event), words, powershell)


def start_command(program: Sequence[str], prompt: str, event: Event, *, powershell: bool = os.name == "nt") -> str:
    """Start an agent with a prompt, in the folder of the event's session. The prompt becomes one line."""
    line = " ".join("".join(each if each.isprintable() else " " for each in prompt).split())
    # Windows PowerShell does not escape a double quote for the program, which would split the prompt into arguments.
    return _in_folder(folder_of(event), [*program, line.replace('"', "'") if powershell else line], powershell)


def folder_of(event: Event) -> str:
    """Agents look for a session in the folder where it began, which is a turn's but not always a command's."""
    return (event.event_type != "command" and event.cwd) or event.repo_path


def _in_folder(folder: str, words: Sequence[str], powershell: bool) -> str:
    command = " ".join(_quoted(word, powershell) for word in words)
    if not _is_quotable(folder, powershell):
        return command
    place = _quoted(folder, powershell)
    return f"cd -LiteralPath {place}; {command}" if powershell else f"cd {place} && {command}"


def _is_quotable(word: str, powershell: bool) -> bool:
    """No quotes keep a word from being taken as an option, and fish reads a backslash inside them."""
    return bool(word) and word.isprintable() and not word.startswith("-") and (powershell or "\\" not in word)


def _quoted(word: str, powershell: bool) -> str:
    if powershell:
        return word if _BARE.fullmatch(word) else powershell_string(word)
    # Outside quotes, every shell reads two backslashes as one.
    return "\\\\".join(map(shlex.quote, word.split("\\")))
