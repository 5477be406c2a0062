"""Where events lie in their sessions and exchanges, found from the index without reading any of them."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from work_memory import tags
from work_memory.recall import columns
from work_memory.recall.columns import Column
from work_memory.recall.mask import Mask
from work_memory.store.index.order import events_of, sessions_of
from work_memory.store.index.snapshot import Snapshot
from work_memory.text.terms import facet

_MARGIN = [0, 0]  # Number zero is no event, so it pads a session's ends.
_MARGIN_STRETCHES = [slice(0, 1)] * len(_MARGIN)
_ONE = b"\0" + b"\1" * 255


class Conversations:
    """The sessions of some events, laid end to end, each in the order of its conversation."""

    def __init__(self, snapshot: Snapshot, numbers: Iterable[int]) -> None:
        self.session_of = sessions_of(snapshot, numbers)
        self.order = list(_MARGIN)
        self.spans: dict[int, tuple[int, int]] = {}
        """Where in `order` each session starts and ends."""
        self._stretches = list(_MARGIN_STRETCHES)
        for session, members in events_of(snapshot, set(self.session_of.values())).items():
            self.spans[session] = len(self.order), len(self.order) + len(members)
            self.order += members + _MARGIN
            self._stretches += [*_stretches(members), *_MARGIN_STRETCHES]
        self.place = dict(zip(self.order, range(len(self.order)), strict=True))
        openers, approved, undecided = snapshot.kept("exchange openers", lambda: _openers(snapshot))
        self._starts = bytearray(self.row(openers))
        # A plan that was sent as a prompt follows the one that the agent stopped at, which has no verdict.
        for at in columns.numbers_in(self.row(approved.column)):
            self._starts[at] = self.order[at - 1] in undecided
        for start, end in self.spans.values():
            self._starts[start] = self._starts[end] = 1

    def row(self, column: Column) -> bytes:
        """The column's value for each event of `order`."""
        return b"".join(map(column.__getitem__, self._stretches))

    def exchange_of(self, number: int) -> tuple[int, int]:
        """Where in `order` the event's exchange starts and ends."""
        after = self.place[number] + 1
        return self._starts.rfind(1, 0, after), self._starts.find(1, after)


def _openers(snapshot: Snapshot) -> tuple[Column, Mask, Mask]:
    """A one for each event that opens an exchange, then the approved plans, and the plans without a verdict."""
    # A note stands alone, so it opens an exchange as a prompt does.
    said = Mask.with_terms(snapshot, facet("role", "user"), facet("type", "note"))
    openers = said - Mask.having(snapshot, "tag", tags.REPLY, tags.REJECTION, tags.ATTACHMENT)
    approved = Mask.having(snapshot, "tag", tags.APPROVED)
    undecided = Mask.having(snapshot, "tag", tags.PLAN) - approved - Mask.having(snapshot, "tag", tags.REJECTED)
    return openers.column.translate(_ONE), approved, undecided


def _stretches(numbers: list[int]) -> Iterator[slice]:
    """The runs of consecutive numbers. A session that was imported in one go is one run."""
    first, size = numbers[0], len(numbers)
    if numbers == list(range(first, first + size)):
        yield slice(first, first + size)
        return
    for before, number in pairwise([*numbers, 0]):
        if number != before + 1:
            yield slice(first, before + 1)
            first = number
