"""The command that takes a conversation up again in its agent."""

import os
import re
import shlex

from work_memory.model import Event
from work_memory.sources import resume_words
from work_memory.util.shell_quoting import powershell_string

_BARE = re.compile(r"(?:--[a-z]+=?)?\w[\w.-]*", re.ASCII)


def resume_command(event: Event, *, powershell: bool = os.name == "nt") -> str | None:
    """None if the agent has no such command. The id and the folder are from a file, so they may be anything."""
    words = resume_words(event.source, event.session_id)
    if not words or not _is_quotable(event.session_id, powershell):
        return None
    resume = " ".join(_quoted(word, powershell) for word in words)
    # Agents look for a session in the folder where it began, which is a turn's but not always a command's.
    folder = (event.event_type != "command" and event.cwd) or event.repo_path
    if not _is_quotable(folder, powershell):
        return resume
    place = _quoted(folder, powershell)
    return f"cd -LiteralPath {place}; {resume}" if powershell else f"cd {place} && {resume}"


def _is_quotable(word: str, powershell: bool) -> bool:
    """No quotes keep a word from being taken as an option, and fish reads a backslash inside them."""
    return bool(word) and word.isprintable() and not word.startswith("-") and (powershell or "\\" not in word)


def _quoted(word: str, powershell: bool) -> str:
    return powershell_string(word) if powershell and not _BARE.fullmatch(word) else shlex.quote(word)
