"""`MemoryService.distiller`: handing out sessions to distil, and noting which have been read."""

from collections.abc import Callable, Sequence

from work_memory.capture.writer import Writer
from work_memory.errors import InputError
from work_memory.knowledge.catch_up import caught_up
from work_memory.knowledge.distil.batch import DISTILLED, MAX_SESSIONS, DistilBatch, next_batch
from work_memory.knowledge.distil.instructions import Wording
from work_memory.model import Json, Origin
from work_memory.recall.sessions import find_number
from work_memory.store.index.connections import retried_after_repair
from work_memory.store.index.transaction import Transaction
from work_memory.store.store import Store


@retried_after_repair
class Distiller:
    """No model runs here. The agent records what it finds through `knowledge.remember`, with a `quote`."""

    def __init__(self, store: Store, writer: Callable[[], Writer]) -> None:
        self._store = store
        self._writer = writer

    def batch(self, wording: Wording, tokens: int, origin: Origin = Origin(), limit: int = MAX_SESSIONS) -> DistilBatch:
        """What has not been marked yet. Handing it out marks nothing, so a run that is broken off loses no session."""
        with caught_up(self._store, self._writer, origin, None) as scope:
            if scope.project is None:
                raise InputError("no session of this repository is stored; `work-memory import` brings them in")
            return next_batch(scope, wording, tokens, limit)

    def mark(self, event_ids: Sequence[str]) -> Json:
        """Each event's session has been distilled up to that event."""
        writer = self._writer()

        def changes(transaction: Transaction) -> list[Json]:
            events = transaction.events(find_number(transaction, each) for each in event_ids)
            if others := [event.event_id[:8] for event in events.values() if event.event_type != "turn"]:
                raise InputError(f"{others[0]} is not a turn; give the ids that the end of the batch lists")
            marked = set(transaction.changed_by(DISTILLED))
            fresh = [event for number, event in events.items() if number not in marked]
            return [writer.change(transaction, DISTILLED, event.event_id, "agent") for event in fresh]

        return {"distilled": len(self._store.write(changes))}
