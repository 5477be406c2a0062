"""The inverted index: for each term, the events that hold it. `postings_writer.py` writes it.

Events are numbered, and numbers are grouped in blocks. One row holds a term's entries for one block. An entry is
four bytes: the event's offset in the block, its impact and a spare. A later entry overrides an earlier one, and an
impact of zero means absent. A row that grows long is packed: its entries are applied to one byte for each event of
the block, which is stored compressed, and the row starts afresh on top of that.
"""

import sqlite3
from collections.abc import Iterable
from math import log

from work_memory.store.index.compression import decompress
from work_memory.store.index.sql import IN_LIST, as_list

BLOCK = 16_384
ENTRY_SIZE = 4
IMPACT_SHIFT = 16
WITH_PACKED = "postings LEFT JOIN packed ON number = packed"
_KEPT_COLUMNS = 24  # recursive recall and briefs search one snapshot several times for the same words

# An impact is a class of frequency (3 bits) and a class of event length (5 bits, never zero),
# which lets a query weigh it with one table look-up.
FREQUENCIES = (1, 2, 3, 4, 6, 9, 14, 24)
FREQUENCY_BITS = [sum(count >= low for low in FREQUENCIES[1:]) << 5 for count in range(FREQUENCIES[-1] + 1)]
_LENGTH_STEP = 1.32


def impact_of(count: int, length: int) -> int:
    return FREQUENCY_BITS[min(count, FREQUENCIES[-1])] | min(31, 1 + round(log(length or 1, _LENGTH_STEP)))


def read_impact(impact: int) -> tuple[int, float]:
    """Roughly how often the term occurs in the event, and how many terms the event has."""
    return FREQUENCIES[impact >> 5], _LENGTH_STEP ** ((impact & 31) - 1)


def impacts_of(entries: bytes, packed: bytes | None) -> bytes | bytearray:
    """A row as one byte for each event of its block."""
    if packed and not entries:
        return decompress(packed)
    impacts = bytearray(decompress(packed) if packed else BLOCK)
    for offset, impact in zip(memoryview(entries).cast("H")[::2], entries[2::ENTRY_SIZE], strict=True):
        impacts[offset] = impact
    return impacts


class Postings:
    """Reads the index of a store whose events are numbered below `size`."""

    def __init__(self, db: sqlite3.Connection, size: int) -> None:
        self._db = db
        self._size = size
        self._blocks = as_list(range(size // BLOCK + 1))
        self._recent: dict[tuple[str, ...], bytearray] = {}

    def column(self, terms: Iterable[str]) -> bytearray:
        """One byte for each event number: zero if it has none of the terms and, for a single term, its impact."""
        key = tuple(terms)
        self._recent[key] = column = self._recent.pop(key, None) or self._read_column(key)
        if len(self._recent) > _KEPT_COLUMNS:
            del self._recent[next(iter(self._recent))]
        return column.copy()

    def _read_column(self, terms: Iterable[str]) -> bytearray:
        blocks: list[bytes | bytearray] = [nothing := bytes(BLOCK)] * (self._size // BLOCK + 1)
        sql = f"SELECT block, entries, impacts FROM {WITH_PACKED} WHERE block {IN_LIST} AND term {IN_LIST}"
        for block, entries, packed in self._db.execute(sql, [self._blocks, as_list(terms)]):
            impacts = impacts_of(entries, packed)
            if blocks[block] is not nothing:
                impacts = (int.from_bytes(impacts) | int.from_bytes(blocks[block])).to_bytes(BLOCK)
            blocks[block] = impacts
        column = bytearray().join(blocks)
        del column[self._size :]
        return column

    def frequencies(self, terms: Iterable[str]) -> dict[str, int]:
        """How many events hold each term. Unknown terms are left out."""
        sql = (
            f"SELECT term, sum(holders + length(entries) / {ENTRY_SIZE}) FROM postings"
            f" WHERE block {IN_LIST} AND term {IN_LIST} GROUP BY term"
        )
        return dict(self._db.execute(sql, [self._blocks, as_list(terms)]))

    def in_titles(self, terms: Iterable[str]) -> list[str]:
        sql = f"SELECT DISTINCT term FROM title_terms WHERE term {IN_LIST}"
        return [term for (term,) in self._db.execute(sql, [as_list(terms)])]

    def starting_with(self, prefix: str) -> list[str]:
        sql = f"SELECT DISTINCT term FROM postings WHERE block {IN_LIST} AND term >= ? AND term < ? ORDER BY term"
        return [term for (term,) in self._db.execute(sql, [self._blocks, prefix, prefix + "\U0010ffff"])]
