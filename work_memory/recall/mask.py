"""A set of events. Outside recall this is all that is known of how the index holds one."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any, Self

from work_memory.recall import columns
from work_memory.recall.columns import Column
from work_memory.store.index import order
from work_memory.store.index.snapshot import Snapshot
from work_memory.text.terms import facet

_ABSENT = b"\xff" + bytes(255)
_ONE = b"\0" + b"\1" * 255


@dataclass(frozen=True, slots=True)
class Mask:
    """It holds the numbers of one snapshot's events, and combines with `&`, `|` and `-`."""

    column: Column

    @classmethod
    def of(cls, snapshot: Snapshot, numbers: Iterable[int]) -> Self:
        return cls(columns.mask_of(numbers, snapshot.size))

    @classmethod
    def everything(cls, snapshot: Snapshot) -> Self:
        """Every event that recall may see."""
        return cls(columns.cleared(bytearray(b"\xff" * snapshot.size), [0, *order.left_out(snapshot)]))

    @classmethod
    def with_terms(cls, snapshot: Snapshot, *terms: str) -> Self:
        """The events that have any of the terms."""
        return cls(snapshot.postings.column(terms))

    @classmethod
    def having(cls, snapshot: Snapshot, name: str, *values: str) -> Self:
        """The events whose tag, source, file or the like is any of the values."""
        return cls.with_terms(snapshot, *(facet(name, value) for value in values))

    def __and__(self, other: "Mask") -> "Mask":
        return Mask(columns.masked(self.column, other.column))

    def __or__(self, other: "Mask") -> "Mask":
        return Mask(columns.either([self.column, other.column], len(self.column))) if other else self

    def __sub__(self, other: "Mask") -> "Mask":
        return self & Mask(other.column.translate(_ABSENT)) if other else self

    def __contains__(self, number: Any) -> bool:
        return bool(self.column[number])

    def __len__(self) -> int:
        return columns.count(self.column)

    def numbers(self) -> list[int]:
        return columns.numbers_in(self.column)

    def with_most(self, snapshot: Snapshot, terms: Iterable[str], limit: int) -> list[int]:
        """Those of its events that have most of the terms, of which there may be up to 255."""
        shared = columns.added((snapshot.postings.column([term]).translate(_ONE) for term in terms), snapshot.size)
        return list(islice(columns.descending(columns.masked(shared, self.column)), limit))
