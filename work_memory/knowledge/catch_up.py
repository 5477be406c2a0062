"""Before knowledge is read: take in what has arrived from other machines, by sync or by git."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from work_memory.errors import ExcludedError, InputError, StoreError
from work_memory.knowledge.scope import Scope, scope_of
from work_memory.knowledge.team.following import moved_trunk
from work_memory.model import Origin
from work_memory.store.index.snapshot import Snapshot
from work_memory.store.store import Store

if TYPE_CHECKING:
    from work_memory.capture.writer import Writer

_LOCK_SECONDS = 0.3


@contextmanager
def caught_up(store: Store, writer: Callable[[], Writer], origin: Origin | None, as_of: str | None) -> Iterator[Scope]:
    """The caller's scope. If nothing has arrived, this takes no lock."""
    with store.reading() as snapshot:
        scope = scope_of(snapshot, origin, as_of)
        top = moved_trunk(scope)
        if not (top or _has_unmerged_edits(snapshot)):
            yield scope
            return
    from work_memory.knowledge.edits import merged_revisions

    # A store that is busy, full or read-only is read as it is, and so is one whose trunk git cannot read.
    # The next reader tries again, and `review` says what is wrong.
    with suppress(StoreError, InputError, ExcludedError), store.locked(wait=_LOCK_SECONDS):
        store.write(lambda transaction: merged_revisions(writer().preparer, transaction))
        if top:
            _receive(store, writer(), top)
    with store.reading() as snapshot:
        yield scope_of(snapshot, origin, as_of)


def _has_unmerged_edits(snapshot: Snapshot) -> bool:
    if not snapshot.records("edit"):
        return False
    from work_memory.knowledge.edits import unmerged

    return bool(unmerged(snapshot))


def _receive(store: Store, writer: Writer, top: str) -> None:
    from work_memory.knowledge.team.receive import Receiver
    from work_memory.knowledge.team.trunk import Trunk

    if trunk := Trunk.of(top):
        Receiver(store, writer, trunk).run()
