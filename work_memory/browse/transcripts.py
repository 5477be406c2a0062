"""Whether an agent still has the transcript that it needs to resume a session."""

from work_memory.model import Event
from work_memory.sources import SOURCES, this_machine

_MOST_FILES = 3_000
_NAMED = 8
"""Agents put at least so much of a session's id in the path of its file."""


def is_transcript_gone(event: Event) -> bool:
    """False where it is unknown: the agent keeps its sessions in a database, or has very many files."""
    for count, path in enumerate(SOURCES[event.source].find(this_machine())):
        is_own = event.session_id[:_NAMED] in str(path) and "subagents" not in path.parts
        if is_own or path.suffix == ".db" or count == _MOST_FILES:
            return False
    return True
