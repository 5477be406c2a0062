"""Reading other programs' files, which may be huge, half written or damaged."""

import io
import json
import ntpath
import posixpath
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import orjson

from work_memory.model import Json
from work_memory.sources.base import Problem
from work_memory.times import from_timestamp
from work_memory.util.path_spelling import is_absolute, normalise

MAX_RECORD = 256 * 2**20
"""Bytes in one line, one item of a streamed array, or one file that has to be read whole."""
MALFORMED = (AttributeError, LookupError, TypeError, ValueError, RecursionError)
"""What taking a record apart raises when it has another shape than expected."""

CHUNK = 2**20
_BUFFER = 2**18  # Lines are long, and a small buffer would gather each from many reads.
TOO_LARGE = f"larger than the limit of {MAX_RECORD >> 20} MiB"
_TOO_DEEP = "nested deeper than the limit of 500 levels"
DECODER = json.JSONDecoder(parse_constant=lambda _: None)
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_NUMBER = re.compile(r"\d{9,}(\.\d+)?")
_LAST_MS = 253_402_214_400_000  # the end of the year 9999


class Unreadable(ValueError):
    """Bytes that cannot be parsed. The message never quotes them, since it is stored without redaction."""

    def __init__(self, reason: str, place: str = "") -> None:
        super().__init__(reason)
        self.problem = Problem(place, reason)


def malformed(place: str, error: Exception) -> Problem:
    """The problem to report for one of `MALFORMED`."""
    if isinstance(error, Unreadable):
        return Problem(place or error.problem.place, error.problem.reason)
    return Problem(place, "a field is missing or has an unexpected type")


def parse_json(data: bytes | str) -> Any:
    """Parse JSON, with lone surrogates replaced. Raises `Unreadable`."""
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        pass
    try:
        return without_surrogates(DECODER.decode(data if isinstance(data, str) else data.decode("utf-8-sig")))
    except (ValueError, RecursionError) as error:
        raise as_unreadable(error) from None


def json_object(field: object) -> Json:
    """A tool's arguments or result, as an object or as JSON text. Empty if that was cut short or is something else."""
    try:
        value = parse_json(field) if isinstance(field, str) and field.lstrip().startswith("{") else field
    except Unreadable:
        return {}
    return value if isinstance(value, dict) else {}


def without_surrogates(value: Any) -> Any:
    return json.loads(_SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)))


def as_unreadable(error: Exception, lines_before: int = 0) -> Unreadable:
    if isinstance(error, json.JSONDecodeError):
        return Unreadable(f"not valid JSON: {error.msg.removesuffix(' at')}", f"line {lines_before + error.lineno}")
    if isinstance(error, UnicodeError):
        return Unreadable("not UTF-8 text: save it as UTF-8")
    return Unreadable(_TOO_DEEP if isinstance(error, RecursionError) else "not valid JSON: a number is too long")


def as_utf8(data: bytes) -> bytes:
    """Text without its byte order mark. Windows PowerShell 5 writes UTF-16, which that mark tells."""
    encoding = json.detect_encoding(data[:3])  # From more bytes it would guess where there is no mark.
    data = data.decode(encoding, errors="replace").encode() if encoding == "utf-16" else data.removeprefix(BOM_UTF8)
    return data.replace(b"\r", b"\n") if _ends_lines_with_cr(data) else data


def _ends_lines_with_cr(data: bytes) -> bool:
    """In a file with any other line ends, a carriage return is part of its line."""
    return b"\n" not in data and b"\r" in data


def read_whole(path: Path) -> bytes:
    """A text file's bytes, as UTF-8. Raises `Unreadable` past the size limit."""
    if path.stat().st_size > MAX_RECORD:
        raise Unreadable(TOO_LARGE)
    return as_utf8(path.read_bytes())


def open_utf8(path: Path) -> IO[bytes]:
    """A text file as a stream of UTF-8. Only a file in UTF-16 or with CR as its line end is held whole."""
    stream = path.open("rb", buffering=_BUFFER)
    head = stream.readline(_BUFFER)
    if json.detect_encoding(head[:3]) != "utf-16" and not _ends_lines_with_cr(head):
        stream.seek(0)
        return stream
    stream.close()
    return io.BytesIO(read_whole(path))


def read_text(path: Path) -> str:
    """A text file with LF line ends. Raises `Unreadable`."""
    try:
        text = read_whole(path).decode()
    except UnicodeError as error:
        raise as_unreadable(error) from None
    if "\0" in text:
        raise Unreadable("a binary file, not UTF-8 text")
    return re.sub("\r\n?", "\n", text)


def load_json(path: Path) -> Any:
    """The JSON value in a file, or the `Problem` with it."""
    try:
        return parse_json(read_whole(path))
    except Unreadable as error:
        return error.problem


def load_side_file(path: Path) -> Json:
    """The object in a file that only adds detail to a history: empty if it is missing or damaged."""
    try:
        value = load_json(path)
    except OSError:
        return {}
    return value if isinstance(value, dict) else {}


def head_objects(head: bytes) -> Iterator[Json]:
    """The whole JSON objects in the first lines of a file, for recognising it. Prose that quotes some has none."""
    lines = [line for line in map(bytes.strip, head.split(b"\n")) if line]
    objects = [line for line in lines if line.startswith(b"{")]
    for line in objects if 2 * len(objects) >= len(lines) else ():
        if line.endswith(b"}"):
            try:
                yield parse_json(line)
            except Unreadable:
                continue


class JsonLines:
    """The objects of a JSONL stream from byte `offset`, which has `newlines` lines before it.

    While iterating, the attributes describe the line last yielded. A last line without a newline is taken if it
    is whole JSON. Otherwise its writer is still busy: `end` stays before it and `torn` is set.
    """

    def __init__(
        self,
        stream: IO[bytes],
        offset: int = 0,
        newlines: int = 0,
        skip: re.Pattern[bytes] | None = None,
        may_share: re.Pattern[bytes] | None = None,
    ) -> None:
        """Whole lines that begin like `skip` are not parsed.

        Two records on one line, as a lost newline leaves them, are read if both begin like `may_share`.
        """
        self._stream = stream
        self._skip, self._may_share = skip, may_share
        self.start = self.end = offset
        self.newlines = newlines
        self.number = newlines
        self.torn = False
        if offset:
            stream.seek(offset)

    @property
    def place(self) -> str:
        return f"line {self.number}"

    def __iter__(self) -> Iterator[Json | Problem]:
        readline, rest = self._stream.readline, b""
        while line := rest or readline(MAX_RECORD):
            size, rest = len(line), b""
            self.number = self.newlines + 1
            ended = line[-1] == 10
            record: Any = None
            if size == MAX_RECORD and not ended:
                record = Problem(self.place, TOO_LARGE)
                while not ended and (line := readline(CHUNK)):
                    size += len(line)
                    ended = line[-1] == 10
            elif not (ended and self._skip and self._skip.match(line)):
                try:
                    record = parse_json(line)
                    if type(record) is not dict:
                        record = Problem(self.place, "not a JSON object")
                except Unreadable as error:
                    if self._may_share and (first := _first_of_two(line, self._may_share)):
                        record, rest, size, ended = parse_json(first), line[len(first) :], len(first), False
                    elif line.removeprefix(BOM_UTF8).strip():
                        record = malformed(self.place, error)
            if not ended and type(record) is not dict:
                self.torn = record is not None
                return
            self.start = self.end
            self.end += size
            self.newlines += ended
            if record is not None:
                yield record


def _first_of_two(line: bytes, like: re.Pattern[bytes]) -> bytes | None:
    with suppress(ValueError, RecursionError):
        text = line.decode()
        first = text[: DECODER.raw_decode(text)[1]].encode()
        if like.match(first) and like.match(line, len(first)) and parse_json(line[len(first) :]):
            return first
    return None


def to_ms(value: object) -> int | None:
    """Epoch milliseconds from an ISO time or an epoch number in s, ms, µs or ns. None for anything else."""
    if isinstance(value, str):
        try:
            ms = from_timestamp(value) if "-" in value else None
        except (ValueError, OverflowError, OSError):
            return None
        if ms is not None:
            return ms if 0 <= ms < _LAST_MS else None
        value = float(value) if _NUMBER.fullmatch(value) else None
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < 1e20:
        return None
    if value < 1e11:
        return round(value * 1000)
    while value >= 1e14:
        value //= 1000
    return int(value)


def string(value: object) -> str | None:
    """An optional field that should be text: None if it is empty or something else."""
    return value if isinstance(value, str) and value else None


def folder_within(base: str | None, folder: str | None) -> str | None:
    """A folder that may be missing, or relative to `base`."""
    if folder and base and not folder.startswith(("/", "~")) and not is_absolute(normalise(folder)):
        return (posixpath.normpath if base.startswith("/") else ntpath.normpath)(f"{base}/{folder}")
    return folder or base


def integer(value: object) -> int | None:
    """An optional field that should be a whole number, such as an exit code."""
    return value if type(value) is int and abs(value) < 2**63 else None


def dig(value: Any, *keys: str) -> Any:
    """The value under nested keys, or None if any step is missing or not an object."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
