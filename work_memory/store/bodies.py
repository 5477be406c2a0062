"""How the index keeps an event's line."""

from collections.abc import Iterable

from zstandard import ZstdCompressor


def bodies_of(lines: Iterable[bytes]) -> dict[bytes, bytes]:
    compress = ZstdCompressor(level=1, write_checksum=True).compress
    return {line: compress(line) for line in lines}
