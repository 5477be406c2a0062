"""Zstandard, as the index uses it. Setting it up costs more than a short line does, so each thread does that once."""

import threading
from collections.abc import Iterable

from zstandard import ZstdCompressor, ZstdDecompressor


class _Codec(threading.local):
    def __init__(self) -> None:
        self.compress = ZstdCompressor(level=1, write_checksum=True).compress
        self.decompress = ZstdDecompressor().decompress


_codec = _Codec()


def compress(data: bytes | bytearray) -> bytes:
    return _codec.compress(data)


def decompress(data: bytes) -> bytes:
    return _codec.decompress(data)


def bodies_of(lines: Iterable[bytes]) -> dict[bytes, bytes]:
    """Each archive line as the index keeps it."""
    return {line: compress(line) for line in lines}
