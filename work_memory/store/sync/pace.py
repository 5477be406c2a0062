"""Telling an exchange's waiting from its working, so that a caller need only wait for the second."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class StoppedError(Exception):
    """The store was closed under an exchange that runs in the background."""


class Pace:
    def __init__(self) -> None:
        self.started = time.monotonic()
        self.tidying_since: float | None = None
        """When the exchange turned to work that the caller's result does not depend on."""
        self.waits_for_folder = False
        self._waited = 0.0
        self._waiting_since: float | None = None
        self._working = threading.Lock()
        self._is_stopped = False

    @property
    def waited(self) -> float:
        since = self._waiting_since
        return self._waited + (0 if since is None else time.monotonic() - since)

    @contextmanager
    def waiting(self, *, for_folder: bool = False) -> Iterator[None]:
        """Around whatever may never return: any use of the folder, or taking a lock."""
        if self._is_stopped:
            raise StoppedError
        self._waiting_since, self.waits_for_folder = time.monotonic(), for_folder
        try:
            yield
        finally:
            self._waited, self._waiting_since, self.waits_for_folder = self.waited, None, False

    @contextmanager
    def working(self) -> Iterator[None]:
        """Around any use of the store."""
        with self._working:
            if self._is_stopped:
                raise StoppedError
            yield

    def stop(self) -> None:
        """Return once the exchange has left the store for good."""
        self._is_stopped = True
        with self._working:
            pass
