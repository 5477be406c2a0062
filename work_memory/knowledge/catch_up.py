"""Before knowledge is read: take in what has arrived from other machines."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from work_memory.errors import StoreError
from work_memory.knowledge.edits import merged_revisions, unmerged
from work_memory.knowledge.scope import Scope, scope_of
from work_memory.model import Origin
from work_memory.store.store import Store

if TYPE_CHECKING:
    from work_memory.capture.writer import Writer

_LOCK_SECONDS = 0.3


@contextmanager
def caught_up(store: Store, writer: Callable[[], Writer], origin: Origin | None, as_of: str | None) -> Iterator[Scope]:
    """The caller's scope. If nothing has arrived, this takes no lock."""
    with store.reading() as snapshot:
        scope = scope_of(snapshot, origin, as_of)
        if not unmerged(snapshot):
            yield scope
            return
    # A store that is busy, full or read-only is read as it is, and the next reader tries again.
    with suppress(StoreError), store.locked(wait=_LOCK_SECONDS):
        store.write(lambda transaction: merged_revisions(writer().preparer, transaction))
    with store.reading() as snapshot:
        yield scope_of(snapshot, origin, as_of)
