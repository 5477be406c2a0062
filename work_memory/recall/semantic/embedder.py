"""Filling a store's vectors, and embedding queries with the same model."""

import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice

import orjson

from work_memory.model import Progress
from work_memory.recall.mask import Mask
from work_memory.recall.selection import Selection
from work_memory.recall.semantic.chunks import CHUNK, chunks_of
from work_memory.recall.semantic.models import Vectors, open_model
from work_memory.recall.semantic.nearest import Nearness, encode
from work_memory.store.index import vectors, views
from work_memory.store.index.snapshot import Snapshot
from work_memory.store.store import Store
from work_memory.util.files import LockedError

_BATCH = 128
_BEFORE_SEARCH = 64
"""So many new events are embedded on the spot, so that a note is found by its meaning at once."""


class Embedder:
    def __init__(self, store: Store, settings: Mapping[str, str], *, download: bool = False) -> None:
        self._store = store
        self.settings = settings
        self.model = open_model(settings, download=download)

    def adopt(self) -> None:
        """If the store's vectors are from another model, drop them and queue every event."""
        with self._store.reading() as snapshot:
            is_current = vectors.model_of(snapshot) == self.model.name
        if not is_current:
            self.model.embed(["test"])  # do not give up vectors for a model that does not work
            with self._store.writing() as transaction:
                if vectors.model_of(transaction) != self.model.name:
                    views.start(transaction, vectors.view_of(self.model.name))

    def fill(self, progress: Progress | None = None, *, seconds: float = float("inf")) -> int:
        """Embed waiting events, knowledge and the newest first, and return how many. Stopping early loses nothing."""
        deadline = time.monotonic() + seconds
        with self._store.reading() as snapshot:
            queue = list(_by_urgency(snapshot))
        done, rest = 0, iter(queue)
        while time.monotonic() < deadline and (batch := list(islice(rest, _BATCH))):
            self._embed(batch)
            done += len(batch)
            if progress:
                progress(done, len(queue))
        return done

    def keep_up(self) -> None:
        """Embed what is waiting, if that is only a few events and no writer is at work."""
        with self._store.reading() as snapshot:
            few = list(views.waiting(snapshot, vectors.NAME, _BEFORE_SEARCH + 1))
            is_current = vectors.model_of(snapshot) == self.model.name
        if is_current and 0 < len(few) <= _BEFORE_SEARCH:
            with suppress(LockedError), self._store.lock.held(wait=0):
                self._embed(few)

    def embed_query(self, query: str) -> Vectors:
        return self.model.embed([query[: 2 * CHUNK].encode(errors="replace").decode()])

    def nearness(self, snapshot: Snapshot, query: Vectors) -> Nearness | None:
        return Nearness(snapshot, query[0]) if vectors.model_of(snapshot) == self.model.name else None

    def _embed(self, numbers: list[int]) -> None:
        view = vectors.view_of(self.model.name)
        with self._store.reading() as snapshot:
            lines, then = snapshot.lines(numbers), views.moment_of(snapshot, view, numbers)
        chunks = {number: chunks_of(orjson.loads(line)) for number, line in lines.items()}
        texts = [text for each in chunks.values() for text in each]
        found, start, rows = self.model.embed(texts) if texts else None, 0, {}
        for number, own in chunks.items():
            rows[number] = [encode(found[start : start + len(own)])] if own and found is not None else []
            start += len(own)
        if then.stamps is not None:  # else the store has gone over to another model, or to none
            with self._store.writing() as transaction:
                views.save(transaction, view, rows, then)


def _by_urgency(snapshot: Snapshot) -> Iterator[int]:
    queued, notes = Mask.of(snapshot, views.waiting(snapshot, vectors.NAME)), Mask.having(snapshot, "type", "note")
    for mask in (queued & notes, queued - notes):
        yield from Selection(snapshot).narrowed(mask).newest_first()
