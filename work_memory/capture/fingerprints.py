"""Fingerprints of lines of code, by which an edit in a chat can be matched with a commit or a file.

A fingerprint ignores white space, so it survives indenting and most formatting. It has 32 bits: enough to match a
line, and too few to give it back. The text is redacted first, so a line of a file has to be redacted before comparing.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import filterfalse
from typing import TYPE_CHECKING
from zlib import crc32

from work_memory.model import Json

if TYPE_CHECKING:
    from work_memory.sources.base import Edit

MIN_LENGTH = 12
"""Shorter lines, such as `return None`, are too common to tell edits apart."""
MAX_FINGERPRINTS = 2_000
"""Of the added lines of one file in one turn, and of the removed ones."""
_MAX_WRAPPED = 12
_STORED = re.compile(r"[0-9a-f]{8}")


def fingerprint(line: str) -> str | None:
    """Eight hex digits, or None for a line that is too short."""
    dense = "".join(line.split())
    return f"{crc32(dense.encode(errors='replace')):08x}" if len(dense) >= MIN_LENGTH else None


def fingerprints_of(lines: Iterable[str]) -> list[str]:
    """The distinct fingerprints of the lines, in order."""
    return list(dict.fromkeys(filter(None, map(fingerprint, lines))))


def before_formatting(lines: Sequence[str], at: int) -> list[str]:
    """The fingerprints that a line may have had before a formatter changed its quotes or its end, or wrapped it."""
    line = lines[at].strip()
    bare = line.rstrip(",;")
    forms = [line, bare, f"{bare};", f"{bare},"]
    # A formatter wraps a line after an opening bracket, and indents what it moved down.
    first = next((each for each in range(at, max(-1, at - _MAX_WRAPPED), -1) if _opens(lines, each, at)), None)
    if first is not None:
        joined, depth = lines[first].strip(), _indent(lines[first])
        for following in lines[first + 1 : first + _MAX_WRAPPED]:
            if _indent(following) <= depth:
                whole = joined.removesuffix(",") + following.strip()
                forms += [whole, whole.rstrip(",;"), f"{whole};"]
                break
            joined += following.strip()
    return fingerprints_of(each for form in forms for each in (form, form.replace('"', "'"), form.replace("'", '"')))


def _opens(lines: Sequence[str], first: int, at: int) -> bool:
    """Whether the line `first` opens a bracket that the line `at` is in, opens or closes."""
    if not lines[first].rstrip().endswith(("(", "[", "{")):
        return False
    closes = lines[at].lstrip().startswith((")", "]", "}"))
    return first == at or _indent(lines[first]) < _indent(lines[at]) + closes


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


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


def stored_fingerprints(record: Json) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each file in an event's record, with the lines added and removed. What an outside file garbled is passed over."""
    for each in record.get("fingerprints", ()):
        if isinstance(each, dict):
            added, removed = (_STORED.findall(str(each.get(side))) for side in ("added", "removed"))
            yield str(each.get("file")), added, removed


def _new_in(text: str, other: str, redact: Callable[[str], str]) -> list[str]:
    """The fingerprints of those lines of a text that are not in the other. Redaction sees the whole text."""
    lines, known = text.split("\n"), {"", *other.split("\n")}
    if known.issuperset(lines):
        return []
    if (redacted := redact(text)) != text:
        lines, known = redacted.split("\n"), set(redact(other).split("\n"))
    return fingerprints_of(filterfalse(known.__contains__, lines))
