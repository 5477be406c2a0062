"""Making any result fit the 8 KiB above which VS Code hands a model a file instead."""

from itertools import islice
from typing import Any

import orjson

from work_memory.model import Json

BUDGET = 8_000
"""Bytes. The rest of 8 KiB is left for the protocol's envelope."""
_STEPS = ((6000, 200), (2000, 60), (600, 30), (300, 20), (200, 12), (120, 8), (80, 4), (60, 2), (40, 1), (40, 0))
"""Ever tighter limits on the characters of a string and the items of a list. An id always stays whole."""
_RECORD_KEYS = 30


def size(value: object) -> int:
    """Bytes as JSON with a space after each separator, since some clients serialise the structured form so."""
    data = orjson.dumps(value)
    return (
        len(data) if isinstance(value, str) else len(data) + data.count(b'":') + data.count(b',"') + data.count(b",{")
    )


def clip(text: str, characters: int) -> str:
    return text if len(text) <= characters else text[: characters - 1] + "…"


def head(text: str, room: int) -> str:
    """A start of the text, close to the longest that takes at most `room` bytes inside a JSON string."""
    text = text[: max(room, 0)]
    while text and (taken := size(text) - 2) > room:
        text = text[: len(text) * room // taken]
    return text


def without_empty(record: Json) -> Json:
    return {key: value for key, value in record.items() if value not in (None, "", [], (), {})}


def leading(items: list[Any], room: int) -> list[Any]:
    """As many of the first items as fit, and at least one."""
    for count, item in enumerate(items):
        if (room := room - size(item) - 2) < 0:
            return items[: max(count, 1)]
    return items


def fit(result: Json, room: int = BUDGET) -> Json:
    """The result if it fits, or else with its long strings and lists cut and a key `truncated` that says so."""
    fitted = result
    for characters, items in _STEPS:
        if size(fitted) <= room:
            break
        said = f"To fit, texts are cut at {characters} characters and lists at {items} items. Ask for less at a time."
        fitted = trimmed(result, characters, items) | {"truncated": said}
    if size(fitted) > room:  # records keep their keys at every step, so those inside it are all that is left to drop
        fitted = {key: {} if isinstance(value, dict) else value for key, value in fitted.items()}
    return fitted


def trimmed(value: Any, characters: int, items: int) -> Any:
    if isinstance(value, str):
        return clip(value, characters)
    if isinstance(value, list | tuple):
        return [trimmed(each, characters, items) for each in value[:items]]
    if isinstance(value, dict):
        kept = islice(value.items(), max(items, _RECORD_KEYS))
        return {clip(key, characters): trimmed(each, characters, items) for key, each in kept}
    return value
