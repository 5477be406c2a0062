"""Reads the tokens of many texts at once, with NumPy. Only bulk work loads this module.

A Python object for each token would take most of an import's time. So a token is known by a hash,
and only a new one reaches Python.
"""

import os
from array import array
from collections.abc import Callable, Iterable, Sequence
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.int64]

_SLOT_BITS = 21
_BYTES_AT_ONCE = 1_000_000  # the arrays take many times as much
_WORD = 8
_MAX_HASHED = 64
_FIRST_BYTES = np.array([256**count - 1 for count in range(_WORD + 1)], np.uint64)


class _Numbering(dict[str, int]):
    def __init__(self, meanings: list[str]) -> None:
        self._meanings = meanings

    def __missing__(self, meaning: str) -> int:
        self._meanings.append(meaning)
        self[meaning] = number = len(self)
        return number


class BulkTokens:
    """`analyse` says what a token means. It is seldom asked twice."""

    def __init__(self, analyse: Callable[[bytes], Iterable[str]]) -> None:
        self.meanings: list[str] = []
        """Every meaning so far, by number."""
        self._numbers = _Numbering(self.meanings)
        self._analyse = analyse
        self._salt = np.uint64(int.from_bytes(os.urandom(8)) | 1)
        self._keys = array("Q", [0])
        self._meant = array("i")
        self._ends = array("i", [0, 0])  # token n means `_meant[_ends[n] : _ends[n + 1]]`; zero is no token
        self._slots = np.zeros(1 << _SLOT_BITS, np.int32)  # by hash, the token that had it last

    def __len__(self) -> int:
        """A measure of its memory. To keep that flat, its owner starts a new one from time to time."""
        return max(len(self._keys) // 4, len(self.meanings))

    def read(self, texts: Sequence[bytes]) -> tuple[NDArray[np.int32], Numbers]:
        """The numbers of what the tokens mean, in order, and where each text's begin and the last one's end.

        Only spaces separate tokens, and a text has no NUL.
        """
        if (half := len(texts) // 2) and sum(map(len, texts)) > _BYTES_AT_ONCE:
            (first, early), (second, late) = self.read(texts[:half]), self.read(texts[half:])
            return np.concatenate([first, second]), np.concatenate([early[:-1], late + len(first)])
        return self._read(texts)

    def _read(self, texts: Sequence[bytes]) -> tuple[NDArray[np.int32], Numbers]:
        data = b" ".join([b"", *texts, b" " * _WORD])
        is_space = np.frombuffer(data, np.uint8) == ord(" ")
        edges = np.flatnonzero(is_space[1:] != is_space[:-1])
        starts = edges[::2] + 1
        tokens = self._identify(data, starts, edges[1::2] - edges[::2])
        ends = np.frombuffer(self._ends, np.int32)
        first = ends.take(tokens)
        counts = ends[1:].take(tokens) - first
        meant = np.flatnonzero(counts != 0)
        counts, before = counts.take(meant), np.zeros(len(meant) + 1, np.int64)
        np.cumsum(counts, out=before[1:])
        places = np.repeat(first.take(meant) - before[:-1], counts) + np.arange(before[-1])
        bounds = np.searchsorted(meant, np.searchsorted(starts, np.cumsum([0, *(len(text) + 1 for text in texts)])))
        return np.frombuffer(self._meant, np.int32).take(places), before.take(bounds)

    def _identify(self, data: bytes, starts: Numbers, sizes: Numbers) -> Numbers:
        """Each token's number. One whose slot was taken by another is learnt again under a new one."""
        keys = self._keys_of(data, starts, sizes)
        slots = (keys >> 64 - _SLOT_BITS).view(np.int64)
        tokens = self._slots.take(slots).astype(np.int64)
        unknown = np.flatnonzero(np.frombuffer(self._keys, np.uint64).take(tokens) != keys)
        new_keys, firsts, which = np.unique(keys.take(unknown), return_index=True, return_inverse=True)
        tokens[unknown] = which + len(self._keys)
        new = unknown.take(firsts)
        self._slots[slots.take(new)] = tokens.take(new)
        self._keys.frombytes(new_keys.tobytes())
        meant, ends, analyse, number_of = self._meant, self._ends, self._analyse, self._numbers.__getitem__
        for start, size in zip(starts.take(new).tolist(), sizes.take(new).tolist(), strict=True):
            if meanings := analyse(data[start : start + size]):
                meant.extend(map(number_of, meanings))
            ends.append(len(meant))
        return tokens

    def _keys_of(self, data: bytes, starts: Numbers, sizes: Numbers) -> NDArray[np.uint64]:
        """A 64-bit hash of each token, taken a word at a time. The salt keeps texts from being made to collide."""
        words = np.ndarray(len(data) - _WORD, "<u8", data, strides=1)
        keys: NDArray[np.uint64] = (words[starts] & _FIRST_BYTES.take(sizes, mode="clip")) * self._salt
        longer = np.flatnonzero(sizes > _WORD)
        for done in range(_WORD, _MAX_HASHED, _WORD):
            left, key = sizes.take(longer) - done, keys.take(longer)
            word = words[starts.take(longer) + done] & _FIRST_BYTES.take(left, mode="clip")
            key = (key ^ key >> 32) * self._salt
            keys[longer] = (key ^ key >> 32 ^ word) * self._salt
            longer = longer[left > _WORD]
        for token, start, size in zip(longer, starts.take(longer), sizes.take(longer), strict=True):
            keys[token] = int.from_bytes(blake2b(data[start : start + size], digest_size=_WORD).digest())
        return keys
