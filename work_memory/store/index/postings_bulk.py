"""Turns many texts into postings with one sort, where counting them one by one would take several times as long."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from work_memory.store.index.postings import ENTRY_SIZE, FREQUENCY_BITS, IMPACT_SHIFT, impact_of
from work_memory.text import terms
from work_memory.text.bulk_tokens import BulkTokens

KEPT_SIZE, FULL_SIZE = 150_000, 250_000
"""A vocabulary above the first size is not used for another batch, and one above the second ends its batch."""
_FREQUENCY_BITS = np.array(FREQUENCY_BITS, np.int64) << IMPACT_SHIFT
_TERM_SHIFT = 8 * ENTRY_SIZE
_ROWS_AT_ONCE = 4096
_impact_of = lru_cache(maxsize=4096)(impact_of)

Rows = Iterator[tuple[str, bytearray]]


class BulkPostings:
    """Holds each entry as an integer, below the number of its term. `cache` passes the vocabulary on to the next."""

    def __init__(self, cache: dict[str, Any]) -> None:
        self._cache = cache
        self._vocabulary: BulkTokens = cache.pop("lexicon", None) or BulkTokens(
            terms.analyse
        )  # an interrupted one is unsound
        self._blocks: defaultdict[int, bytearray] = defaultdict(bytearray)

    @property
    def is_full(self) -> bool:
        return len(self._vocabulary) > FULL_SIZE

    def add(self, block: int, texts: Mapping[int, str]) -> int:
        """Take in the texts of some events by their offsets in a block, and return how many terms they have."""
        found, bounds = self._vocabulary.read(list(map(terms.spaced, texts.values())))
        lengths = np.diff(bounds)
        once = np.array([_impact_of(1, length) for length in lengths.tolist()]) << IMPACT_SHIFT | list(texts)
        entries = found.astype(np.int64) << _TERM_SHIFT | np.repeat(once, lengths)
        entries.sort()
        runs = _runs(entries)
        self._blocks[block] += (entries.take(runs[:-1]) | _FREQUENCY_BITS.take(np.diff(runs), mode="clip")).data
        return len(found)

    def drain(self) -> Iterator[tuple[int, Rows]]:
        """Each block with its terms and their entries, in the order of the terms."""
        for block in list(self._blocks):
            yield block, self._rows(block)
        if len(self._vocabulary) <= KEPT_SIZE:
            self._cache["lexicon"] = self._vocabulary

    def _rows(self, block: int) -> Rows:
        entries = np.frombuffer(self._blocks.pop(block), np.int64)
        entries.sort()
        data = bytearray(entries.astype(np.uint32).data)
        entries >>= _TERM_SHIFT
        runs = _runs(entries)
        names = list(map(self._vocabulary.meanings.__getitem__, entries.take(runs[:-1]).tolist()))
        del entries
        order = np.array(sorted(range(len(names)), key=names.__getitem__), np.int64)
        runs *= ENTRY_SIZE
        for start in range(0, len(order), _ROWS_AT_ONCE):
            some = order[start : start + _ROWS_AT_ONCE]
            spans = map(slice, runs.take(some).tolist(), runs.take(some + 1).tolist())
            yield from zip(map(names.__getitem__, some.tolist()), map(data.__getitem__, spans), strict=True)


def _runs(ordered: NDArray[np.int64]) -> NDArray[np.int64]:
    """Where each run of equal values begins, and the last one ends."""
    is_edge = np.ones(len(ordered) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_edge[1:-1])
    return np.flatnonzero(is_edge)
