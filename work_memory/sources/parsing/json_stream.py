"""Reading a JSON document that is too large to hold.

ijson is no faster, and gives up on the whole file at half an emoji or a NaN.
"""

import io
import json
import re
from collections.abc import Iterator
from typing import IO, Any

from work_memory.sources.parsing.files import (
    CHUNK,
    DECODER,
    MAX_RECORD,
    TOO_LARGE,
    Unreadable,
    as_unreadable,
    without_surrogates,
)

_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_NOT_SPACE = re.compile(r"[^ \t\r\n]")


class JsonStream:
    """Walks a JSON document of any size, holding one value at a time. Every method raises `Unreadable`."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._reader = io.TextIOWrapper(stream, encoding="utf-8-sig", newline="")
        self._text = ""
        self._at = 0
        self._lines_before = 0

    def peek(self) -> str:
        """The next character that is not space, or nothing at the end."""
        while not (found := _NOT_SPACE.search(self._text, self._at)):
            self._at = len(self._text)
            if not self._read_more():
                return ""
        self._at = found.start()
        return found[0]

    def value(self) -> Any:
        """The next value, whole."""
        self.peek()
        while True:
            try:
                value, end = DECODER.raw_decode(self._text, self._at)
                # A number at the edge of the buffer may go on.
                if self._is_at_edge(end) and self._read_more():
                    continue
                if _SURROGATE_ESCAPE.search(self._text, self._at, end):
                    value = without_surrogates(value)
            except json.JSONDecodeError as error:
                if (error.msg.startswith("Unterminated") or self._is_at_edge(error.pos)) and self._read_more():
                    continue
                raise as_unreadable(error, self._lines_before) from None
            except Unreadable:
                raise
            except (ValueError, RecursionError) as error:
                raise as_unreadable(error) from None
            self._at = end
            return value

    def items(self) -> Iterator[Any]:
        """The values of the array that comes next."""
        for _ in self._entries("[", "]"):
            yield self.value()

    def records(self) -> Iterator[Any]:
        """Every value up to the end, with the items of an array one by one. Values in a row are JSONL."""
        while mark := self.peek():
            yield from self.items() if mark == "[" else [self.value()]

    def keys(self) -> Iterator[str]:
        """The keys of the object that comes next. The caller reads each one's value before going on."""
        for _ in self._entries("{", "}"):
            key = str(self.value())
            self._expect(":")
            yield key

    def _entries(self, opening: str, closing: str) -> Iterator[None]:
        self._expect(opening)
        if self.peek() != closing:
            yield
            while self.peek() != closing:
                self._expect(",")
                yield
        self._expect(closing)

    def _expect(self, mark: str) -> None:
        if self.peek() != mark:
            raise as_unreadable(json.JSONDecodeError(f"Expecting '{mark}'", self._text, self._at), self._lines_before)
        self._at += 1

    def _is_at_edge(self, position: int) -> bool:
        return len(self._text) - position < len(r"\ud83d\ude00")

    def _read_more(self) -> bool:
        """Double what is held of the current value, so that parsing it again costs linear time in all."""
        held = len(self._text) - self._at
        if held >= MAX_RECORD:
            raise Unreadable(f"a value is {TOO_LARGE}")
        try:
            more = self._reader.read(max(held, CHUNK))
        except UnicodeError as error:
            raise as_unreadable(error) from None
        if more:
            self._lines_before += self._text.count("\n", 0, self._at)
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)
