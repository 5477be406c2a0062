"""Writing the postings that `postings.py` describes."""

from __future__ import annotations

import sqlite3
from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from zstandard import ZstdCompressor, ZstdDecompressor

from work_memory.model import Json
from work_memory.store import postings, schema, terms
from work_memory.store.postings import IMPACT_SHIFT, WITH_PACKED, impact_of, impacts_of

if TYPE_CHECKING:
    from work_memory.store.inversion import Inversion

_ROWS_AT_ONCE = 250
_MAX_WAITING = 4_000_000
_PRESENT = 1 << IMPACT_SHIFT


class Batch:
    """Entries gathered in memory. A row is cheaper written once than added to, so bulk work fills a block first."""

    def __init__(self, db: sqlite3.Connection, cache: dict[str, Any]) -> None:
        self._db = db
        self._cache = cache
        self._blocks: defaultdict[int, defaultdict[str, array[int]]] = defaultdict(
            lambda: defaultdict(array("I").__copy__)
        )
        self._inversion: Inversion | None = None
        self._inverted: set[int] = set()
        self._waiting = 0
        self.is_due = False
        """Whether waiting for more would gain little or take too much memory."""

    def add(self, events: Mapping[int, Json], *, is_bulk: bool) -> int:
        """Post the events, given by number, and return how many terms they have."""
        texts: defaultdict[int, dict[int, str]] = defaultdict(dict)
        for number, record in events.items():
            block, offset = divmod(number, postings.BLOCK)
            texts[block][offset] = terms.indexed_text(record)
            entries, entry = self._blocks[block], offset | _PRESENT
            for term in terms.facets_of(record):
                entries[term].append(entry)
        self.is_due |= any(postings.BLOCK - 1 in own for own in texts.values())
        count = sum((self._invert if is_bulk else self._count)(*each) for each in texts.items())
        if is_bulk:
            self._inverted.update(events)
        self._waiting += count + len(events)
        self.is_due |= self._waiting > _MAX_WAITING or bool(self._inversion and self._inversion.is_full)
        return count

    def remove(self, number: int, record: Json) -> int:
        """Take an event out, and return how many terms it had."""
        if number in self._inverted:  # those entries are written last, and would override these
            self.flush()
        block, offset = divmod(number, postings.BLOCK)
        counts = terms.count_terms(terms.indexed_text(record))
        for term in chain(counts, terms.facets_of(record)):
            self._blocks[block][term].append(offset)
        return counts.total()

    def flush(self) -> None:
        for block, entries in self._blocks.items():
            self._append(block, ((term, bytearray(entries[term])) for term in sorted(entries)))
        for block, inverted in self._inversion.drain() if self._inversion else ():
            self._append(block, inverted)
        if self._blocks:
            _pack(self._db, f"length(entries) > {schema.LONG_ROW}")
        self._blocks.clear()
        self._inverted.clear()
        self._inversion, self._waiting, self.is_due = None, 0, False

    def _count(self, block: int, texts: Mapping[int, str]) -> int:
        entries, total = self._blocks[block], 0
        for offset, text in texts.items():
            counts = terms.count_terms(text)
            total += (length := counts.total())
            own = {count: offset | impact_of(count, length) << IMPACT_SHIFT for count in set(counts.values())}
            for term, count in counts.items():
                entries[term].append(own[count])
        return total

    def _invert(self, block: int, texts: Mapping[int, str]) -> int:
        from work_memory.store.inversion import Inversion

        self._inversion = self._inversion or Inversion(self._cache)
        return self._inversion.add(block, texts)

    def _append(self, block: int, rows: Iterable[tuple[str, bytearray]]) -> None:
        """Many rows to a statement, which `OR FAIL` spares a journal of its own."""
        values = chain.from_iterable(rows)
        while some := list(islice(values, 2 * _ROWS_AT_ONCE)):
            places = ", ".join(["(?1, ?, ?)"] * (len(some) // 2))
            self._db.execute(
                f"INSERT OR FAIL INTO postings (block, term, entries) VALUES {places}"
                " ON CONFLICT DO UPDATE SET entries = CAST(entries || excluded.entries AS BLOB)",
                [block, *some],
            )


def purge(db: sqlite3.Connection, numbers: Iterable[int]) -> None:
    """Remove every entry that these unlisted events ever had, and the terms that no other event has."""
    offsets: defaultdict[int, set[int]] = defaultdict(set)
    for number in numbers:
        offsets[number // postings.BLOCK].add(number % postings.BLOCK)
    for block, gone in offsets.items():
        _pack(db, f"block = {block} AND packed NOT NULL AND length(entries) > 0")
        rows = [
            (array("I", [each for each in memoryview(entries).cast("I") if each % _PRESENT not in gone]), block, term)
            for term, entries in db.execute("SELECT term, entries FROM postings WHERE block = ?", [block])
            if not gone.isdisjoint(memoryview(entries).cast("H")[::2])
        ]
        db.executemany("UPDATE postings SET entries = ? WHERE block = ? AND term = ?", [row for row in rows if row[0]])
        db.executemany("DELETE FROM postings WHERE block = ? AND term = ?", [row[1:] for row in rows if not row[0]])


def _pack(db: sqlite3.Connection, which: str) -> None:
    """Pack the rows that meet an SQL condition. One that no event is left in goes."""
    compress, decompressor = ZstdCompressor(level=1, write_checksum=True).compress, ZstdDecompressor()
    sql = f"SELECT block, term, entries, packed, impacts FROM {WITH_PACKED} WHERE {which}"
    for block, term, entries, number, packed in db.execute(sql).fetchall():
        impacts = impacts_of(entries, packed, decompressor)
        if holders := len(impacts) - impacts.count(0):
            number = db.execute("REPLACE INTO packed VALUES (?, ?)", [number, compress(impacts)]).lastrowid
            db.execute("REPLACE INTO postings VALUES (?, ?, x'', ?, ?)", [block, term, number, holders])
        else:
            db.execute("DELETE FROM packed WHERE number = ?", [number])
            db.execute("DELETE FROM postings WHERE block = ? AND term = ?", [block, term])
