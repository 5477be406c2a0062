"""The events nearest to a query in meaning.

One bit for each dimension stays in memory and picks a shortlist; the stored int8 codes then give the similarities.
"""

import threading
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from work_memory.recall.selection import Selection
from work_memory.recall.semantic.models import Vectors
from work_memory.store.index import vectors
from work_memory.store.index.snapshot import Snapshot

SHORTLIST = 300
_LOAD = 50_000


def encode(found: Vectors) -> tuple[bytes, bytes]:
    """The sign bits and the int8 codes of one event's chunks."""
    peaks = np.abs(found).max(axis=1, keepdims=True).clip(min=1e-9)
    return _signs(found).tobytes(), np.rint(found * 127 / peaks).astype(np.int8).tobytes()


def _signs(found: Vectors) -> NDArray[np.uint64]:
    padded = np.zeros((len(found), -(-found.shape[1] // 64) * 64), dtype=bool)
    padded[:, : found.shape[1]] = found > 0
    return np.packbits(padded, axis=1).view(np.uint64)


class Signs:
    """The sign bits of every chunk in a store, kept up to date by reading only what is new."""

    def __init__(self, words: int) -> None:
        self._lock = threading.Lock()
        self._sequence = 0
        self._numbers = np.empty(0, dtype=np.int32)
        self._bits = np.empty((words, 0), dtype=np.uint64)

    def current(self, snapshot: Snapshot) -> tuple[NDArray[np.int32], NDArray[np.uint64]]:
        """Each chunk's event number, and its bits with one row for each 64 dimensions."""
        with self._lock:
            numbers, bits, words = [self._numbers], [self._bits], len(self._bits)
            while rows := vectors.signs_after(snapshot, self._sequence, _LOAD):
                sequences, owners, signs = zip(*rows, strict=True)
                numbers.append(np.repeat(np.array(owners, dtype=np.int32), [len(each) // 8 // words for each in signs]))
                bits.append(np.frombuffer(b"".join(signs), dtype=np.uint64).reshape(-1, words).T)
                self._sequence = sequences[-1]
            if len(numbers) > 1:
                self._numbers, self._bits = np.concatenate(numbers), np.ascontiguousarray(np.hstack(bits))
            return self._numbers, self._bits


class Nearness:
    """One query's vector against one snapshot."""

    def __init__(self, snapshot: Snapshot, query: Vectors) -> None:
        self._snapshot = snapshot
        self._query = query / max(float(np.linalg.norm(query)), 1e-9)
        self._known: dict[int, float] = {}

    def nearest(self, selection: Selection, count: int) -> list[int]:
        wanted = _signs(self._query[np.newaxis])[0]
        numbers, bits = self._store_signs(len(wanted)).current(self._snapshot)
        distances = np.zeros(len(numbers), dtype=np.uint16)
        for row, word in zip(bits, wanted, strict=True):
            distances += np.bitwise_count(row ^ word)
        if selection.mask is not None:
            allowed = np.frombuffer(bytes(selection.mask) + b"\0", dtype=np.uint8).take(numbers, mode="clip") > 0
            numbers, distances = numbers[allowed], distances[allowed]
        if len(numbers) > SHORTLIST:
            numbers = numbers[distances <= np.partition(distances, SHORTLIST)[SHORTLIST]][: 4 * SHORTLIST]
        similarities = self.similarities(numbers.tolist())
        return sorted(similarities, key=lambda number: (-similarities[number], -number))[:count]

    def similarities(self, numbers: Iterable[int]) -> dict[int, float]:
        """For each event that has vectors, the cosine of its nearest chunk."""
        wanted = set(numbers)
        if rows := vectors.codes_of(self._snapshot, wanted - self._known.keys()):
            owners, codes = zip(*rows, strict=True)
            size = len(self._query)
            chunks = np.frombuffer(b"".join(codes), dtype=np.int8).reshape(-1, size).astype(np.float32)
            lengths = np.sqrt(np.einsum("ij,ij->i", chunks, chunks)).clip(min=1e-9)
            cosines = np.einsum("ij,j->i", chunks, self._query) / lengths
            starts = np.cumsum([0, *(len(each) // size for each in codes[:-1])])
            self._known |= zip(owners, np.maximum.reduceat(cosines, starts).tolist(), strict=True)
        return {number: self._known[number] for number in sorted(wanted) if number in self._known}

    def _store_signs(self, words: int) -> Signs:
        totals, cache = self._snapshot.totals, self._snapshot.cache
        state = totals.get("generation"), vectors.model_of(self._snapshot), words
        kept: tuple[object, Signs] | None = cache.get("signs")
        if kept is None or kept[0] != state:
            kept = cache["signs"] = state, Signs(words)
        return kept[1]
