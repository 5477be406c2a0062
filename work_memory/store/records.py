"""Records: the lines of the archive. The format is frozen, and specified in docs/archive-format.md."""

import os
from collections.abc import Sequence
from dataclasses import asdict
from operator import attrgetter
from typing import NamedTuple
from zlib import crc32

import orjson

from work_memory.errors import WorkMemoryError
from work_memory.model import EVENT_KEYS, Event, Json, Repo, derive_id

VERSION = 1
_CHECKSUM = b',"crc":"%08x"}\n'
_CHECKSUM_SIZE = len(_CHECKSUM % 0)
_fields_of = attrgetter(*EVENT_KEYS)
_UNSET = asdict(Event()) | {"event_type": ""}


class Entry(NamedTuple):
    """A record with the line that encodes it."""

    record: Json
    line: bytes


class DamagedRecordError(WorkMemoryError):
    """A line that is not a record, or whose checksum is wrong."""


class NewerRecordError(WorkMemoryError):
    """A record of a format version that this release cannot read."""


def encode(record: Json) -> bytes:
    """One line, with its line end. Strings must be free of lone surrogates."""
    body = orjson.dumps(record)[:-1]
    return body + _CHECKSUM % crc32(body)


def entry_of(record: Json) -> Entry:
    return Entry(record, encode(record))


def entry_from(line: bytes) -> Entry:
    """For a line that is known to be sound."""
    record = orjson.loads(line)
    del record["crc"]
    return Entry(record, line)


def decode(line: bytes) -> Json:
    if line[-_CHECKSUM_SIZE:] != _CHECKSUM % crc32(line[:-_CHECKSUM_SIZE]):
        raise DamagedRecordError("the checksum does not match")
    try:
        record: Json = orjson.loads(line)
    except orjson.JSONDecodeError as error:
        raise DamagedRecordError(str(error)) from None
    if record.get("v") != VERSION:
        raise NewerRecordError(f"format version {record.get('v')}")
    del record["crc"]
    return record


def record_id(record: Json) -> str:
    identity: str = record["event_id" if record["record"] == "event" else "id"]
    return identity


def revision(record: Json) -> tuple[bool, int, bool, int, int, bool, int]:
    """Of two records with one id, the greater wins. Only facts of the source count, so a stale copy cannot."""
    text = record.get("text", "")
    return (
        "channel" in record,  # an imported file cannot replace what a user or an agent wrote
        record.get("undo", 0),
        not record.get("unfinished"),
        record.get("updated", 0),
        length_of(record),
        "exit_code" in record,
        crc32(text.encode()),
    )


def length_of(record: Json) -> int:
    """The length by which a revision ranks. It is stated where the text was changed after capture."""
    length: int = record.get("length", len(record.get("text", "")))
    return length


def is_withdrawn(record: Json) -> bool:
    """`undo` counts how often the source took a message back or restored it."""
    return bool(record.get("undo", 0) % 2)


def event_record(
    event: Event, *, finished: bool = True, updated: int = 0, is_copy: bool = False, forgotten_with: Sequence[str] = ()
) -> Json:
    record: Json = {"v": VERSION, "record": "event"}
    for name, value, unset in zip(EVENT_KEYS, _fields_of(event), _UNSET.values(), strict=True):
        if value != unset:
            record[name] = value
    if not finished:
        record["unfinished"] = True
    if updated:
        record["updated"] = updated
    if is_copy:
        record["copy"] = True
    if forgotten_with:
        record["forgotten_with"] = list(forgotten_with)
    return record


def withdrawal_record(event_id: str, undo: int = 1) -> Json:
    return {"v": VERSION, "record": "event", "event_id": event_id, "undo": undo}


def title_record(session_id: str, title: str, updated: int) -> Json:
    return _record("title", title_id(session_id), target=session_id, text=title, updated=updated)


def title_id(session_id: str) -> str:
    return derive_id("title", session_id)


def repo_record(repo: Repo) -> Json:
    fields = repo.record_fields()
    parts = [*fields["repo"].values(), *(["borrowed"] if repo.is_remote_borrowed else [])]
    return _record("repo", derive_id("repo", *parts), target=repo.key, **fields)


def change_record(
    change_id: str, action: str, target: str, clock: int, channel: str, data: Json, *, time: int | None = None
) -> Json:
    """A change to an event or a project.

    `clock` orders it: epoch milliseconds, but above every clock seen. `time` dates it, by this machine's clock alone.
    """
    dated = {} if time is None else {"time": time}
    return _record("change", change_id, action=action, target=target, clock=clock, **dated, channel=channel, data=data)


def tombstone_record(**content: object) -> Json:
    """`content` is a list of `ids`, a `strike`, or revisions `below` which a record is forgotten."""
    return _record("tombstone", derive_id(os.urandom(16).hex()), **content)


def _record(kind: str, identity: str, **fields: object) -> Json:
    return {"v": VERSION, "record": kind, "id": identity, **fields}
