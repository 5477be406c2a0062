"""Fingerprints of lines of code, by which an edit in a chat can be matched with a commit or a file.

A fingerprint ignores white space, so it survives indenting and most formatting. It has 32 bits: enough to match a
line, and too few to give it back. The text is redacted first, so a line of a file has to be redacted before comparing.
"""

from collections.abc import Callable, Iterable
from itertools import filterfalse
from zlib import crc32

from work_memory.model import Json
from work_memory.sources.base import Edit

MIN_LENGTH = 12
"""Shorter lines, such as `return None`, are too common to tell edits apart."""
MAX_FINGERPRINTS = 2_000
"""Of the added lines of one file in one turn, and of the removed ones."""


def fingerprint(line: str) -> str | None:
    """Eight hex digits, or None for a line that is too short."""
    dense = "".join(line.split())
    return f"{crc32(dense.encode(errors='replace')):08x}" if len(dense) >= MIN_LENGTH else None


def fingerprints_of(lines: Iterable[str]) -> list[str]:
    """The distinct fingerprints of the lines, in order."""
    return list(dict.fromkeys(filter(None, map(fingerprint, lines))))


def edit_fingerprints(edits: Iterable[Edit], redact: Callable[[str], str]) -> list[Json]:
    """The value of `Event.fingerprints`: for each `file`, its lines `added` and `removed`, joined by spaces."""
    files: dict[str, dict[str, list[str]]] = {}
    for edit in edits:
        before, after = (redact(text).split("\n") if text else [] for text in (edit.before, edit.after))
        kept = set(before).intersection(after)
        sides = files.setdefault(edit.path, {"added": [], "removed": []})
        added, removed = (fingerprints_of(filterfalse(kept.__contains__, lines)) for lines in (after, before))
        respaced = set(added).intersection(removed)
        sides["added"] += (each for each in added if each not in respaced)
        sides["removed"] += (each for each in removed if each not in respaced)
    return [
        {"file": path}
        | {side: " ".join(list(dict.fromkeys(found))[:MAX_FINGERPRINTS]) for side, found in sides.items()}
        for path, sides in files.items()
        if any(sides.values())
    ]
