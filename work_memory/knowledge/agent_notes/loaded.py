"""Which notes an agent loads by itself, and so need not be told."""

from work_memory.store.index.snapshot import Snapshot

NOTE_FILES = "agent note files"
"""The local area that holds, by a digest of each note file's path, its `agent`, `home`, `stamp` and `notes`."""


def loaded_by(snapshot: Snapshot, agent: str) -> set[str]:
    """The ids of those in its files on this machine. What it wrote on another machine is news to it."""
    states = (state for _, state in snapshot.locals(NOTE_FILES) if state["agent"] == agent) if agent else ()
    return {each for state in states for each in state["notes"].values()}
