"""Changing the text in a record while its ids stay as they are. Redaction and forgotten texts both do that."""

import re
from collections.abc import Callable
from typing import Any

from work_memory.model import EVENT_TYPES, Json

_IDS = {"id", "event_id", "session_id", "target", "same_as", "forgotten_with", "repo_key", "key", "root_commit"}
_IDS |= {"by", "kept", "into", "sighting", "into_sighting", "apart", "rest"}  # in the data of changes
_KEPT = {*_IDS, "edits", "record", "event_type", "timestamp", "role", "channel", "action", "kind", "type"}
_KEPT |= {"crc", "digest", "file_digest", "outcome", "added", "removed"}
_EXTRACTED = ("entities", "topics", "files", "commit_refs")
_SOURCE_ID = re.compile(r"[\w-]+:[0-9a-f-]{32,64}(?::\d+)?")


def rewritten(record: Json, change: Callable[[str], str]) -> Json:
    """The record with `change` applied to each text in it, or the record itself if that changes nothing.

    A label that was extracted from a part of the text that is now gone goes too.
    """
    if record["record"] == "tombstone":
        return record
    result: Json = _changed(record, change)
    if result == record:
        return record
    if _SOURCE_ID.fullmatch(reference := record.get("external_ref", "")):
        result["external_ref"] = reference
        if result == record:
            return record
    before, after = (f"{each.get('title', '')}\n{each.get('text', '')}".lower() for each in (record, result))
    for name in result.keys() & _EXTRACTED:
        result[name] = [each for each in result[name] if each.lower() not in before or each.lower() in after]
    return result


def _changed(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [_changed(each, change) for each in value]
    if not isinstance(value, dict) or value.get("type") in (
        *EVENT_TYPES,
        "statement",
    ):  # evidence that is an event's id
        return value
    return value | {name: _changed(each, change) for name, each in value.items() if name not in _KEPT}
