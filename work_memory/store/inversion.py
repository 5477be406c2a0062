"""Turns many texts into postings with one sort, where counting them one by one would take several times as long."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from work_memory.lexicon import MAX_SIZE, Lexicon
from work_memory.store import terms
from work_memory.store.postings import ENTRY_SIZE, FREQUENCY_BITS, IMPACT_SHIFT, impact_of

_FREQUENCY_BITS = np.array(FREQUENCY_BITS, np.int64)
_impact_of = lru_cache(maxsize=4096)(impact_of)
_TERM_SHIFT = 8 * ENTRY_SIZE


class Inversion:
    """Holds entries as integers, each below the number of its term."""

    def __init__(self, cache: dict[str, Any]) -> None:
        if "lexicon" not in cache or len(cache["lexicon"]) > MAX_SIZE * 3 // 4:  # it must last until `drain`
            cache["lexicon"] = Lexicon(terms.analyse)
        self._lexicon: Lexicon = cache["lexicon"]
        self._blocks: defaultdict[int, list[NDArray[np.int64]]] = defaultdict(list)

    @property
    def is_full(self) -> bool:
        return len(self._lexicon) > MAX_SIZE * 5 // 4

    def add(self, block: int, texts: Mapping[int, str]) -> int:
        """Take in the texts of some events by their offsets in a block, and return how many terms they have."""
        found, bounds = self._lexicon.read(list(map(terms.spaced, texts.values())))
        lengths = np.diff(bounds)
        once = np.array([_impact_of(1, length) for length in lengths.tolist()]) << IMPACT_SHIFT | list(texts)
        entries = found.astype(np.int64) << _TERM_SHIFT | np.repeat(once, lengths)
        entries.sort()
        firsts = _firsts(entries)
        counts = np.diff(firsts, append=len(entries))
        self._blocks[block].append(entries.take(firsts) | _FREQUENCY_BITS.take(counts, mode="clip") << IMPACT_SHIFT)
        return len(found)

    def drain(self) -> Iterator[tuple[int, Iterator[tuple[str, bytearray]]]]:
        """Each block with its terms and their entries, in the order of the terms."""
        while self._blocks:
            block, parts = self._blocks.popitem()
            entries = np.concatenate(parts)
            parts.clear()
            yield block, self._rows(entries)

    def _rows(self, entries: NDArray[np.int64]) -> Iterator[tuple[str, bytearray]]:
        entries.sort()
        data = bytearray(entries.astype(np.uint32).data)
        entries >>= _TERM_SHIFT
        firsts = _firsts(entries)
        names = list(map(self._lexicon.meanings.__getitem__, entries.take(firsts).tolist()))
        order = sorted(range(len(names)), key=names.__getitem__)
        bounds = np.append(firsts, len(entries)) * ENTRY_SIZE
        spans = map(slice, bounds.take(order).tolist(), bounds[1:].take(order).tolist())
        return zip(map(names.__getitem__, order), map(data.__getitem__, spans), strict=True)


def _firsts(ordered: NDArray[np.int64]) -> NDArray[np.int64]:
    """Where each run of equal values begins."""
    is_first = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_first[1:])
    return np.flatnonzero(is_first)
