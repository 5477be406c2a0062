"""Columns: one byte for each event number.

Whole columns are added and masked as big integers and scaled with `bytes.translate`. That scores every event
of a million in milliseconds, without the start-up cost of an array library.
"""

from collections.abc import Iterable, Iterator

Column = bytes | bytearray
_PRESENT = b"\0" + b"\xff" * 255


def mask_of(numbers: Iterable[int], size: int) -> bytearray:
    mask = bytearray(size)
    for number in numbers:
        mask[number] = 255
    return mask


def cleared(mask: bytearray, numbers: Iterable[int]) -> bytearray:
    """The mask itself, without these events."""
    for number in numbers:
        mask[number] = 0
    return mask


def masked(column: Column, *masks: Column) -> bytes:
    """The column, with zero wherever any of the masks has zero."""
    kept = int.from_bytes(column, "little")
    for mask in masks:
        kept &= int.from_bytes(mask.translate(_PRESENT), "little")
    return kept.to_bytes(len(column), "little")


def either(masks: Iterable[Column], size: int) -> bytes:
    """A mask that is set wherever any of these is."""
    joined = 0
    for mask in masks:
        joined |= int.from_bytes(mask, "little")
    return joined.to_bytes(size, "little")


def added(columns: Iterable[Column], size: int) -> bytes:
    """The sum of the columns. No event's sum may pass 255, or it would spill into the next."""
    return sum(int.from_bytes(column, "little") for column in columns).to_bytes(size, "little")


def count(column: Column) -> int:
    return len(column) - column.count(0)


def numbers_in(column: Column) -> list[int]:
    return list(_positions(column.translate(_PRESENT), 255))


def descending(column: Column) -> Iterator[int]:
    """The numbers with a non-zero value, from the highest value down, and among equals the highest number first."""
    for value in range(255, 0, -1):
        yield from _positions(column, value)


def _positions(column: Column, value: int) -> Iterator[int]:
    at = len(column)
    while (at := column.rfind(value, 0, at)) >= 0:
        yield at
