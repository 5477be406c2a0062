"""Remembering what words mean, in a plain dictionary: unlike `lru_cache`, it does no bookkeeping on a hit."""

from collections.abc import Callable
from typing import TypeVar

_LONGEST = 100
_Word = TypeVar("_Word", str, bytes)
_Meaning = TypeVar("_Meaning")


class Memo(dict[_Word, _Meaning]):
    """Starts afresh once it holds `size` words, and keeps no long one."""

    def __init__(self, analyse: Callable[[_Word], _Meaning], size: int) -> None:
        self._analyse: Callable[[_Word], _Meaning] = analyse
        self._size = size

    def __missing__(self, word: _Word) -> _Meaning:
        meaning = self._analyse(word)
        if len(self) >= self._size:
            self.clear()
        if len(word) <= _LONGEST:
            self[word] = meaning
        return meaning
