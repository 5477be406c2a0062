"""What a segment holds, plain or sealed."""

from __future__ import annotations

import io
from dataclasses import replace
from typing import TYPE_CHECKING
from zlib import crc32

from work_memory.store import archive
from work_memory.store.erasure.tombstones import TombstoneFilter
from work_memory.store.records import record_id
from work_memory.store.sync.positions import Position

if TYPE_CHECKING:
    from work_memory.store.encryption import Key

_UNSEALABLE = b"a sealed block that cannot be opened\n"


def key_of(data: bytes, keys: list[Key]) -> Key | None:
    header = data[: data.find(b"\n") + 1].strip()
    return next((key for key in keys if key.header.strip() == header), None)


def gained(data: bytes, cursor: Position, key: Key | None) -> tuple[archive.ParsedLines, Position]:
    """The whole lines after the cursor, and the cursor after them. A half-delivered line waits."""
    end = data.rfind(b"\n") + 1
    batch = _parse(data[:end], cursor.offset, key)
    last = dict(cursor.last or {})
    for record, _ in batch.entries:
        last |= {"id": record_id(record), "timestamp": record.get("timestamp", last.get("timestamp"))}
    return batch, replace(
        cursor,
        offset=end,
        checksum=crc32(memoryview(data)[cursor.offset : end], cursor.checksum),
        size=len(data),
        records=cursor.records + len(batch.entries),
        damaged=cursor.damaged + len(batch.damaged),
        newer=cursor.newer + len(batch.newer),
        last=last or None,
    )


def unreadable(data: bytes, batch: archive.ParsedLines, key: Key | None) -> list[bytes]:
    """The parts that may hold text although they are not records."""
    rest = b"" if key else data[data.rfind(b"\n") + 1 :]
    return [*batch.damaged, *batch.newer, *([rest] if rest else [])]


def cleaned(data: bytes, key: Key | None, tombstone_filter: TombstoneFilter) -> bytes:
    """The segment without what was forgotten."""
    lines = tombstone_filter.cleaned(_parse(data, 0, key))
    return b"".join([key.header, *key.seal(lines)] if key else lines)


def _parse(data: bytes, start: int, key: Key | None) -> archive.ParsedLines:
    if not key:
        return archive.parse(io.BytesIO(data[start:]))
    blocks = io.BytesIO(data[start or data.find(b"\n") + 1 :])
    return archive.parse(line for block in blocks for line in key.open(block) or [_UNSEALABLE])
