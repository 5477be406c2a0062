"""Writing the postings that `postings.py` describes."""

from __future__ import annotations

import sqlite3
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import TYPE_CHECKING, Any

from work_memory.model import Json
from work_memory.store.index import postings, schema
from work_memory.store.index.compression import compress
from work_memory.store.index.postings import IMPACT_SHIFT, WITH_PACKED, impact_of, impacts_of
from work_memory.store.index.sql import insert_rows
from work_memory.text import terms

if TYPE_CHECKING:
    from work_memory.store.index.postings_bulk import BulkPostings

_ROW = "block = ? AND term = ?"
_MAX_WAITING = 4_000_000
_PRESENT = 1 << IMPACT_SHIFT


class PostingsWriter:
    """Entries gathered in memory. A row is cheaper written once than added to, so bulk work fills a block first."""

    def __init__(self, db: sqlite3.Connection, cache: dict[str, Any]) -> None:
        self._db = db
        self._cache = cache
        self._blocks: defaultdict[int, defaultdict[str, array[int]]] = defaultdict(
            lambda: defaultdict(array("I").__copy__)
        )
        self._bulk: BulkPostings | None = None
        self._inverted: set[int] = set()
        self._shrunk: set[tuple[int, str]] = set()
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
        self.is_due |= self._waiting > _MAX_WAITING or bool(self._bulk and self._bulk.is_full)
        return count

    def remove(self, number: int, record: Json) -> int:
        """Take an event out, and return how many terms it had."""
        if number in self._inverted:  # those entries are written last, and would override these
            self.flush()
        block, offset = divmod(number, postings.BLOCK)
        counts = terms.count_terms(terms.indexed_text(record))
        for term in chain(counts, terms.facets_of(record)):
            self._blocks[block][term].append(offset)
            self._shrunk.add((block, term))
        return counts.total()

    def flush(self) -> None:
        for block, entries in self._blocks.items():
            self._append(block, ((term, bytearray(entries[term])) for term in sorted(entries)))
        for block, inverted in self._bulk.drain() if self._bulk else ():
            self._append(block, inverted)
        if self._blocks:
            self._pack_where(f"length(entries) > {schema.LONG_ROW}")
        for block, term in self._shrunk:
            self._compact(block, term)
        self._shrunk.clear()
        self._blocks.clear()
        self._inverted.clear()
        self._bulk, self._waiting, self.is_due = None, 0, False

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
        from work_memory.store.index.postings_bulk import BulkPostings

        self._bulk = self._bulk or BulkPostings(self._cache)
        return self._bulk.add(block, texts)

    def _compact(self, block: int, term: str) -> None:
        """Drop a row's overridden entries, or the row. So a removed event leaves no trace, and counts for no term."""
        db = self._db
        row = db.execute(f"SELECT entries, packed FROM postings WHERE {_ROW}", [block, term]).fetchone()
        if row and row[1] is not None:
            self._pack(block, term, b"")
        elif row:
            last = {entry % _PRESENT: entry for entry in array("I", row[0])}
            if kept := array("I", [entry for entry in last.values() if entry >= _PRESENT]):
                db.execute(f"UPDATE postings SET entries = ? WHERE {_ROW}", [kept, block, term])
            else:
                db.execute(f"DELETE FROM postings WHERE {_ROW}", [block, term])

    def _append(self, block: int, rows: Iterable[tuple[str, bytearray]]) -> None:
        def short_rows() -> Iterator[tuple[str, bytearray]]:
            for row in rows:
                if len(row[1]) > schema.LONG_ROW:
                    self._pack(block, *row)
                else:
                    yield row

        insert_rows(
            self._db,
            "INSERT OR FAIL INTO postings (block, term, entries) VALUES {}"  # OR FAIL spares a statement's journal
            " ON CONFLICT DO UPDATE SET entries = CAST(entries || excluded.entries AS BLOB)",
            f"({block}, ?, ?)",
            short_rows(),
        )

    def _pack_where(self, condition: str) -> None:
        for block, term in self._db.execute(f"SELECT block, term FROM postings WHERE {condition}").fetchall():
            self._pack(block, term, b"")

    def _pack(self, block: int, term: str, more: bytes | bytearray) -> None:
        """Pack a row with more entries. If no event is left in it, it goes."""
        db, sql = self._db, f"SELECT entries, packed, impacts FROM {WITH_PACKED} WHERE {_ROW}"
        entries, number, packed = db.execute(sql, [block, term]).fetchone() or (b"", None, None)
        impacts = impacts_of(entries + more, packed)
        if holders := len(impacts) - impacts.count(0):
            number = db.execute("REPLACE INTO packed VALUES (?, ?)", [number, compress(impacts)]).lastrowid
            db.execute("REPLACE INTO postings VALUES (?, ?, x'', ?, ?)", [block, term, number, holders])
        else:
            db.execute("DELETE FROM packed WHERE number = ?", [number])
            db.execute(f"DELETE FROM postings WHERE {_ROW}", [block, term])
