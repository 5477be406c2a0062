"""Events as results show them: as many as asked for, with as much of each as there is room for."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from work_memory.mcp_server.result_size import clip, size, trimmed
from work_memory.model import Event, Json
from work_memory.recall.search import Hit

_CITATION = ("event_id", "event_type", "repo_name", "session_id", "timestamp", "role", "title", "exit_code", "partial")
_CONTEXT = (*_CITATION, "repo_path", "branch", "source", "session_title", "missing_words")
_LABELS = ("command_text", "cwd", "external_ref", "tags", "entities", "topics", "files", "commit_refs")
_DETAILS = ((*_CONTEXT, *_LABELS), _CONTEXT, _CITATION)
"""The keys that are shown, from the fullest choice to the leanest."""
_LONGEST, _GOOD, _SHORTEST = 1200, 240, 70
"""Bytes of one excerpt: the most, what is worth more than further keys, and the least that is worth a place."""
_TEXT_KEY = len(', "text": "", ')
_LABEL, _LISTED = 200, 10


class Found(NamedTuple):
    record: Json
    excerpt: Callable[[int], str]
    """Gives at most so many characters of the text."""


def from_hit(hit: Hit) -> Found:
    return Found(hit.to_json(), hit.excerpt)


def from_event(event: Event) -> Found:
    return Found(event.to_json(), lambda width: clip(event.text, width))


def heading(record: Json, keys: tuple[str, ...] = _DETAILS[0]) -> Json:
    """The event without its text and its empty keys."""
    shown = {}
    for key in keys:
        value = record.get(key)
        if value or (key == "exit_code" and value is not None):
            shown[key] = trimmed(value, _LABEL, _LISTED)
    if knowledge := record.get("knowledge"):
        shown |= {"kind": trimmed(knowledge.get("kind"), _LABEL, 0), "channel": record["channel"]}
    return shown


def listed(found: list[Found], room: int, details: Sequence[tuple[str, ...]] = _DETAILS) -> list[Json]:
    """The events within `room` bytes. Keys go first, then excerpts get shorter, and only then the last events go."""
    lengths = [size(each.record["text"][:_LONGEST]) - 2 + _TEXT_KEY for each in found]
    wanted = sum(min(length, _GOOD) for length in lengths)
    for keys in details:
        if headings := _headings(found, keys, room - wanted):
            break
    else:
        headings, left = [], room
        for each, length in zip(found, lengths, strict=True):
            shown = heading(each.record, details[-1])
            if (left := left - size(shown) - min(length, _SHORTEST + _TEXT_KEY)) < 0:
                break
            headings.append(shown)
    left = room - size(headings)
    # The shortest texts go first, so that what they leave of their share goes to the others.
    for done, index in enumerate(sorted(range(len(headings)), key=lengths.__getitem__)):
        share = min(left // (len(headings) - done) - _TEXT_KEY, _LONGEST)
        headings[index]["text"], taken = _text(found[index], share)
        left -= taken + _TEXT_KEY
    return headings


def _headings(found: list[Found], keys: tuple[str, ...], room: int) -> list[Json] | None:
    """None as soon as they are seen not to fit."""
    headings = []
    for each in found:
        headings.append(heading(each.record, keys))
        if (room := room - size(headings[-1]) - 2) < 0:
            return None
    return headings


def _text(found: Found, room: int) -> tuple[str, int]:
    """The whole text as it was written if it fits, or else an excerpt; and its bytes."""
    text, width = found.record["text"], room - len("……".encode())
    if len(text) > room:
        text = found.excerpt(width)
    while (taken := size(text) - 2) > room:
        width = min(width, len(text)) * room // taken
        text = found.excerpt(width) if width > 1 else ""
    return text, taken
