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
        sides = files.setdefault(edit.path, {"added": [], "removed": []})
        added, removed = _new_in(edit.after, edit.before, redact), _new_in(edit.before, edit.after, redact)
        respaced = set(added).intersection(removed)
        sides["added"] += (each for each in added if each not in respaced)
        sides["removed"] += (each for each in removed if each not in respaced)
    return [
        {"file": path}
        | {side: " ".join(list(dict.fromkeys(found))[:MAX_FINGERPRINTS]) for side, found in sides.items()}
        for path, sides in files.items()
        if any(sides.values())
    ]


def _new_in(text: str, other: str, redact: Callable[[str], str]) -> list[str]:
    """The fingerprints of those lines of a text that are not in the other. Redaction sees the whole text."""
    lines, known = text.split("\n"), {"", *other.split("\n")}
    if known.issuperset(lines):
        return []
    if (redacted := redact(text)) != text:
        lines, known = redacted.split("\n"), set(redact(other).split("\n"))
    return fingerprints_of(filterfalse(known.__contains__, lines))
