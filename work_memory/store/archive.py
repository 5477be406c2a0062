"""Reading files of records: the archive, a segment, or the archive inside a backup."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import IO, Any
from zlib import crc32

from work_memory.model import Json, Repo
from work_memory.store import records
from work_memory.store.records import DamagedRecordError, Entry, NewerRecordError

BATCH_BYTES = 5_000_000
"""About how much one transaction takes in, so that other writers never wait long."""
CHUNK_BYTES = 500_000
"""How much is worked on at a time inside a longer transaction. It bounds the memory of chunks that wait."""
BULK_BYTES = 3_000_000
"""Above this, the faster ways of bulk work earn what they cost to start."""
MAX_LINE = 64_000_000
"""Above the largest record that a write can make. A longer line is read in pieces, which count as damaged."""

_BATCH_LINES = 10_000
_TAIL = 256
_ID = re.compile(rb'"(?:event_id|id|target)": ?"([^"\\]{1,200})"')
_CHECKSUM = re.compile(rb',"crc":".{8}"}|[0-9a-f]{8}"}$')
_REQUIRED = {
    "event": {"event_id"},
    "title": {"id", "target", "text"},
    "repo": {"id", "target", "repo"},
    "change": {"id", "action", "target", "clock", "data"},
    "tombstone": {"id"},
}
_PROJECT_DATA = {"rename": "name", "merge": "into"}
_TYPES: dict[str, type] = {
    name: kind
    for kind, names in {
        str: "id event_id event_type repo_name repo_path repo_key branch session_id source timestamp role title text"
        " command_text cwd external_ref outcome channel target action",
        int: "position updated undo length clock",
        list: "tags entities topics files commit_refs same_as ids edited fingerprints forgotten_with touched",
        dict: "knowledge repo data strike below",
    }.items()
    for name in names.split()
}


@dataclass(slots=True, eq=False, repr=False)
class ParsedLines:
    """Some lines, sorted by whether this release can read them."""

    entries: list[Entry] = field(default_factory=list)
    damaged: list[bytes] = field(default_factory=list)
    newer: list[bytes] = field(default_factory=list)


def parse(lines: Iterable[bytes]) -> ParsedLines:
    """Blank lines, and the byte order mark and line ends that an editor or git may add, do no harm."""
    batch = ParsedLines()
    for line in lines:
        if not line.endswith(b"}\n") or not line.startswith(b"{"):
            line = line.removeprefix(b"\xef\xbb\xbf").strip() + b"\n"
        try:
            batch.entries.append(Entry(_checked(records.decode(line)), line))
        except DamagedRecordError:
            batch.damaged += [line] if line != b"\n" else []
        except NewerRecordError:
            batch.newer.append(line)
    return batch


def lines_of(file: IO[bytes], size: int | None = None) -> Iterator[bytes]:
    """The lines in the next `size` bytes, by default up to the end."""
    left = 2**62 if size is None else size
    while line := file.readline(min(left, MAX_LINE)):
        left -= len(line)
        yield line


def batched(lines: Iterable[bytes], most: int = BATCH_BYTES) -> Iterator[list[bytes]]:
    """The lines in groups of about `most` bytes."""
    group: list[bytes] = []
    size = 0
    for line in lines:
        group.append(line)
        size += len(line)
        if size >= most or len(group) >= _BATCH_LINES:
            yield group
            group, size = [], 0
    if group:
        yield group


def ids_in(line: bytes) -> list[str]:
    """The ids that can still be made out in a line that is not a readable record."""
    return [found.decode(errors="replace") for found in _ID.findall(line)]


def is_torn(line: bytes) -> bool:
    """Whether it is the start of a record whose write was cut off, and so never acknowledged."""
    start = line.rstrip()
    return bool(start) and b'{"v":1,'.startswith(start[:7]) and not _CHECKSUM.search(start)


def stamp(path: Path) -> dict[str, int]:
    """What the index keeps of an archive that it has read to the end."""
    size, modified = _status(path)
    return {"offset": size, "modified": modified, "tail": tail(path, size)}


def tail(path: Path, offset: int) -> int:
    """A checksum of what lies just before the offset."""
    if not offset:
        return 0
    with path.open("rb") as file:
        file.seek(max(0, offset - _TAIL))
        return crc32(file.read(min(offset, _TAIL)))


def is_read(path: Path, totals: dict[str, Any]) -> bool:
    """Whether the archive is as the index last saw it. This costs one `stat`."""
    return _status(path) == (totals.get("offset", 0), totals.get("modified", 0))


def continues(path: Path, totals: dict[str, Any]) -> bool:
    """Whether the archive still starts with what the index has read: it was not lost, cut or replaced."""
    offset = totals.get("offset", 0)
    return bool(offset and _status(path)[0] >= offset and tail(path, offset) == totals["tail"])


def _status(path: Path) -> tuple[int, int]:
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return 0, 0
    return status.st_size, status.st_mtime_ns


def _checked(record: Json) -> Json:
    """A checksum does not show that a record has the shape which indexing needs, and one bad record would stop it."""
    try:
        for name in _lists_of(record.get("record"), tuple(record), tuple(map(type, record.values()))):
            "".join(record[name])
        if record["record"] == "event" and not records.is_withdrawn(record):
            datetime.fromisoformat(record["timestamp"])
        if "knowledge" in record or record["record"] != "event":
            _check_parts(record)
    except (KeyError, TypeError, ValueError) as error:
        raise DamagedRecordError(f"a field is missing or of the wrong type: {error}") from None
    return record


def _check_parts(record: Json) -> None:
    texts = [record["knowledge"]["kind"]] if "knowledge" in record else []
    if record["record"] == "repo":
        texts += Repo.from_record(record).record_fields()["repo"].values()
    elif record.get("action") in _PROJECT_DATA:
        texts.append(record["data"][_PROJECT_DATA[record["action"]]])
    elif "strike" in record:
        strike = record["strike"]
        bytes.fromhex(strike["salt"] + strike["sha256"])
        if strike["hint"] not in range(256) or strike["length"] not in range(1, MAX_LINE):
            raise ValueError("strike")
    elif not all(type(each) in (int, bool) for floor in record.get("below", {}).values() for each in floor):
        raise ValueError("below")
    "".join(texts)


@lru_cache(maxsize=1024)
def _lists_of(kind: str, names: tuple[str, ...], types: tuple[type, ...]) -> list[str]:
    """Check the shape of a record, and return which of its fields are lists of strings."""
    if kind not in _REQUIRED:
        raise NewerRecordError(f"a record of type {kind}")
    wrong = {name for name, given in zip(names, types, strict=True) if _TYPES.get(name, given) is not given}
    if wrong := wrong | _REQUIRED[kind].difference(names):
        raise KeyError(min(wrong))
    return [name for name in names if _TYPES.get(name) is list and name != "fingerprints"]  # Those are objects.
