"""Finding and removing forgotten texts, of which only a salted hash and the length are known.

Hashing every window of every line would be far too slow, so a text's tombstone holds two small clues. Its `anchor` is
16 bits computed from its last four bytes. One pass over the data finds the anchors of all forgotten texts at once.
Its `hint` is 8 salted bits. A tombstone of release 1.1.0 has only the hint, and costs a pass of its own.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from hashlib import sha256, shake_256
from typing import Any, Self

import orjson

from work_memory.model import Json
from work_memory.store.records import length_of
from work_memory.store.rewriting import rewritten

MARK = "[REDACTED:forgotten]"
_ANCHOR_BYTES = 4
_NUMPY_BYTES = 100_000
"""From here on, loading NumPy takes less time than it saves."""


class ForgottenText:
    """One forgotten text."""

    def __init__(self, data: Json) -> None:
        self.data = data
        self._salt = bytes.fromhex(data["salt"])
        self._digest = bytes.fromhex(data["sha256"])
        self._length: int = data["length"]

    @classmethod
    def of(cls, text: str) -> Self:
        spelled, salt = spelling(text), os.urandom(16)
        strike = cls({"salt": salt.hex(), "length": len(spelled), "sha256": sha256(salt + spelled).hexdigest()})
        strike.data["hint"] = strike._hints(spelled)[0]
        strike.data["anchor"] = _anchor(int.from_bytes(spelled[-_ANCHOR_BYTES:], "little"))
        return strike

    def ending_at(self, folded: bytes, end: int) -> bytes | None:
        """The text's spelling, if it ends at this place in the lower-cased bytes."""
        window = folded[max(0, end - self._length) : end]
        return window if sha256(self._salt + window).digest() == self._digest else None

    def find(self, folded: bytes) -> bytes | None:
        """The text's spelling, if it is anywhere in the lower-cased bytes."""
        hint, find, at = self.data["hint"], self._hints(folded).find, -1
        while (at := find(hint, at + 1)) >= 0:
            if found := self.ending_at(folded, at + self._length):
                return found
        return None

    def _hints(self, folded: bytes) -> bytes:
        length = self._length
        mapped = int.from_bytes(folded.translate(self._table), "little")
        return (mapped ^ mapped >> 8 * (length // 2) ^ mapped >> 8 * (length - 1)).to_bytes(len(folded), "little")

    @cached_property
    def _table(self) -> bytes:
        return shake_256(self._salt).digest(256)


class ForgottenTexts:
    """Some forgotten texts, searched for together."""

    def __init__(self, stated: Iterable[Json]) -> None:
        self._by_anchor: defaultdict[int, list[ForgottenText]] = defaultdict(list)
        self._others: list[ForgottenText] = []
        for data in stated:
            has_anchor = type(data.get("anchor")) is int and 0 <= data["anchor"] < 2**16
            (self._by_anchor[data["anchor"]] if has_anchor else self._others).append(ForgottenText(data))

    def __bool__(self) -> bool:
        return bool(self._by_anchor or self._others)

    def spellings_in(self, data: bytes) -> list[bytes]:
        """The spelling of each of the texts that the data holds."""
        folded = data.lower()
        found = {strike.find(folded) for strike in self._others}
        for at, anchor in self._anchors_in(folded) if self._by_anchor else ():
            found.update([strike.ending_at(folded, at + _ANCHOR_BYTES) for strike in self._by_anchor[anchor]])
        return sorted(filter(None, found))

    def _anchors_in(self, folded: bytes) -> Iterator[tuple[int, int]]:
        places = len(folded) - _ANCHOR_BYTES + 1
        if places < _NUMPY_BYTES:
            for at in range(places):
                if (anchor := _anchor(int.from_bytes(folded[at : at + _ANCHOR_BYTES], "little"))) in self._by_anchor:
                    yield at, anchor
            return
        import numpy as np

        is_wanted = np.zeros(2**16, bool)
        is_wanted[list(self._by_anchor)] = True
        for start in range(0, places, _NUMPY_BYTES):  # a piece that fits the processor's cache
            anchors = _anchor(np.ndarray(min(_NUMPY_BYTES, places - start), "<u4", folded, start, (1,)))
            hits = np.flatnonzero(is_wanted.take(anchors))
            yield from zip((hits + start).tolist(), anchors.take(hits).tolist(), strict=True)


def _anchor(four_bytes: Any) -> Any:
    """Of one integer, or of each in an array."""
    return (four_bytes * 2_654_435_761 & 0xFFFFFFFF) >> 16


def spelling(text: str) -> bytes:
    """The text as it stands inside a lower-cased line. The index folds case, so a strike must."""
    return orjson.dumps(text)[1:-1].lower()


def without_texts(record: Json, spellings: Iterable[bytes]) -> Json:
    """The record with a mark in place of each of the texts. It ranks among its revisions as it did before."""
    texts = sorted((orjson.loads(b'"%s"' % each) for each in spellings), key=lambda text: (-len(text), text))
    pattern = re.compile("|".join(map(re.escape, [MARK, *texts])), re.IGNORECASE | re.ASCII)
    result = rewritten(record, lambda text: pattern.sub(MARK, text))
    return result if result is record or "text" not in record else result | {"length": length_of(record)}
