"""The switch for search by meaning. While it is off, or its model is out of reach, search goes by words alone."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from work_memory.errors import InputError, WorkMemoryError
from work_memory.model import Json, Progress
from work_memory.store.index import vectors, views
from work_memory.store.index.snapshot import Snapshot
from work_memory.store.store import Store
from work_memory.util.files import Lock, write_atomically

if TYPE_CHECKING:
    from work_memory.recall.semantic.embedder import Embedder
    from work_memory.recall.semantic.nearest import Nearness


class SemanticSearch:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._switch = store.paths.data / "embedding.on"  # beside the index, so that it outlives a rebuild
        self._filling = Lock(store.paths.data / "embed.lock")
        self._loading = threading.Lock()
        self._embedder: Embedder | None = None

    @property
    def is_on(self) -> bool:
        return self._switch.exists()

    def turn_on(self, progress: Progress | None = None) -> Json:
        """Fetch the model if need be, and embed every event that has no vectors from it."""
        with self._store.reading():
            embedder = self._load(download=True)
        embedder.adopt()
        write_atomically(self._switch, b"")
        with self._filling.held():
            return {"embedded": embedder.fill(progress)} | self.status()

    def turn_off(self) -> Json:
        self._switch.unlink(missing_ok=True)
        with self._store.writing() as transaction:
            views.stop(transaction, vectors.NAME)
        return self.status()

    def follow(self, progress: Progress | None = None, *, seconds: float = float("inf")) -> None:
        """Embed new events, if this is on and no other process is doing so. They wait if the model is out of reach."""
        if self.has_work():
            with suppress(WorkMemoryError), self._filling.held(wait=0):
                embedder = self._load()
                embedder.adopt()
                embedder.fill(progress, seconds=seconds)

    def lookup(self, query: str, notes: list[str]) -> Callable[[Snapshot], Nearness | None]:
        """What gives the query's nearness to a snapshot's events. If it cannot, the reason is added to `notes`."""
        embedder = None
        try:
            if query.strip() and self.is_on:
                embedder = self._load()
                embedder.keep_up()
                vector = embedder.embed_query(query)
        except WorkMemoryError as error:
            embedder = None
            notes.append(f"Searched by words alone: {error}")

        def nearness(snapshot: Snapshot) -> Nearness | None:
            found = embedder.nearness(snapshot, vector) if embedder else None
            if embedder and not found:
                notes.append(
                    "Searched by words alone: the store has no vectors from this model; run `work-memory embed`."
                )
            return found

        return nearness

    def status(self) -> Json:
        with self._store.reading() as snapshot:
            return {
                "on": self.is_on,
                "model": vectors.model_of(snapshot),
                "waiting": len(views.waiting(snapshot, vectors.NAME)),
            }

    def has_work(self) -> bool:
        """Decided without loading the model, since servers ask often."""
        if not self.is_on:
            return False
        with self._store.reading() as snapshot:
            name = vectors.model_of(snapshot) or ""
            wanted = self._settings().get("model", "")
            return bool(views.waiting(snapshot, vectors.NAME, 1)) or not name or not name.startswith(wanted)

    def _settings(self) -> dict[str, str]:
        from work_memory.config import load_config

        return dict(load_config(self._store.paths.config).embedding)

    def _load(self, *, download: bool = False) -> Embedder:
        settings = self._settings()
        with self._loading:
            if self._embedder is None or self._embedder.settings != settings:
                try:
                    from work_memory.recall.semantic.embedder import Embedder

                    self._embedder = Embedder(self._store, settings, download=download)
                except ImportError as error:
                    raise InputError(
                        f"search by meaning needs the `semantic` extra ({error.name} is missing); "
                        "in the clone, run: pip install '.[semantic]'"
                    ) from None
            return self._embedder
