"""The inverted index: for each term, the events that hold it.

Events are numbered, and numbers are grouped in blocks. One row holds a term's entries for one block, and
writing only ever appends to it. An entry is four bytes: the event's offset in the block, its impact and a
spare. A later entry overrides an earlier one, and an impact of zero means absent.
"""

import sqlite3
from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping
from math import log

from work_memory.store.lists import IN_LIST, as_list

BLOCK = 16_384
ENTRY_SIZE = 4
_KEPT_COLUMNS = 24  # recursive recall and briefs search one snapshot several times for the same words

# An impact is a class of frequency (3 bits) and a class of event length (5 bits, never zero),
# which lets a query weigh it with one table look-up.
FREQUENCIES = (1, 2, 3, 4, 6, 9, 14, 24)
_LENGTH_STEP = 1.32
_FREQUENCY_BITS = [sum(count >= low for low in FREQUENCIES[1:]) << 21 for count in range(FREQUENCIES[-1] + 1)]


def impact_of(count: int, length: int) -> int:
    return _FREQUENCY_BITS[min(count, FREQUENCIES[-1])] >> 16 | min(31, 1 + round(log(length or 1, _LENGTH_STEP)))


def read_impact(impact: int) -> tuple[int, float]:
    """Roughly how often the term occurs in the event, and how many terms the event has."""
    return FREQUENCIES[impact >> 5], _LENGTH_STEP ** ((impact & 31) - 1)


class Batch:
    """Entries gathered in memory and then written with one statement."""

    def __init__(self) -> None:
        self._blocks: defaultdict[int, defaultdict[str, list[int]]] = defaultdict(lambda: defaultdict(list))

    def add(self, number: int, counts: Mapping[str, int], length: int, facets: Iterable[str]) -> None:
        block, offset = divmod(number, BLOCK)
        entries, once, most = self._blocks[block], offset | impact_of(1, length) << 16, FREQUENCIES[-1]
        for term, count in counts.items():
            entries[term].append(once if count == 1 else once | _FREQUENCY_BITS[count if count < most else most])
        for term in facets:
            entries[term].append(once)

    def remove(self, number: int, terms: Iterable[str]) -> None:
        block, offset = divmod(number, BLOCK)
        for term in terms:
            self._blocks[block][term].append(offset)

    def flush(self, db: sqlite3.Connection) -> None:
        db.executemany(
            "INSERT INTO postings VALUES (?, ?, ?)"
            " ON CONFLICT DO UPDATE SET entries = CAST(entries || excluded.entries AS BLOB)",
            (
                (block, term, array("I", entries[term]))
                for block, entries in self._blocks.items()
                for term in sorted(entries)
            ),
        )
        self._blocks.clear()


def purge(db: sqlite3.Connection, numbers: Iterable[int]) -> None:
    """Remove every entry that these events ever had, and the terms that no other event has."""
    offsets: defaultdict[int, set[int]] = defaultdict(set)
    for number in numbers:
        offsets[number // BLOCK].add(number % BLOCK)
    for block, gone in offsets.items():
        rows = [
            (array("I", [each for each in memoryview(entries).cast("I") if each % BLOCK not in gone]), block, term)
            for term, entries in db.execute("SELECT term, entries FROM postings WHERE block = ?", [block])
            if not gone.isdisjoint(memoryview(entries).cast("H")[::2])
        ]
        db.executemany("UPDATE postings SET entries = ? WHERE block = ? AND term = ?", [row for row in rows if row[0]])
        db.executemany("DELETE FROM postings WHERE block = ? AND term = ?", [row[1:] for row in rows if not row[0]])


class Postings:
    """Reads the index of a store whose events are numbered below `size`."""

    def __init__(self, db: sqlite3.Connection, size: int) -> None:
        self._db = db
        self._size = size
        self._blocks = as_list(range(size // BLOCK + 1))
        self._recent: dict[tuple[str, ...], bytearray] = {}

    def column(self, terms: Iterable[str]) -> bytearray:
        """One byte for each event number: its impact for one of the terms, or zero if it has none of them."""
        key = tuple(terms)
        self._recent[key] = column = self._recent.pop(key, None) or self._read_column(key)
        if len(self._recent) > _KEPT_COLUMNS:
            del self._recent[next(iter(self._recent))]
        return column.copy()

    def _read_column(self, terms: Iterable[str]) -> bytearray:
        blocks: defaultdict[int, bytearray] = defaultdict(lambda: bytearray(BLOCK))
        sql = f"SELECT block, entries FROM postings WHERE block {IN_LIST} AND term {IN_LIST}"
        for block, entries in self._db.execute(sql, [self._blocks, as_list(terms)]):
            pairs = zip(memoryview(entries).cast("H")[::2], entries[2::ENTRY_SIZE], strict=True)
            if block in blocks:  # a second term must not erase the first with a zero of its own
                pairs = filter(lambda pair: pair[1], dict(pairs).items())  # type: ignore[assignment]
            impacts = blocks[block]
            for offset, impact in pairs:
                impacts[offset] = impact
        column = bytearray().join(blocks[block] for block in range(self._size // BLOCK + 1))
        del column[self._size :]
        return column

    def frequencies(self, terms: Iterable[str]) -> dict[str, int]:
        """At most how many events hold each term. Unknown terms are left out."""
        sql = (
            f"SELECT term, sum(length(entries)) / {ENTRY_SIZE} FROM postings"
            f" WHERE block {IN_LIST} AND term {IN_LIST} GROUP BY term"
        )
        return dict(self._db.execute(sql, [self._blocks, as_list(terms)]))

    def starting_with(self, prefix: str) -> list[str]:
        sql = f"SELECT DISTINCT term FROM postings WHERE block {IN_LIST} AND term >= ? AND term < ? ORDER BY term"
        return [term for (term,) in self._db.execute(sql, [self._blocks, prefix, prefix + "\U0010ffff"])]
