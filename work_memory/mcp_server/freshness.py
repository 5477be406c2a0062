"""While a server runs, it keeps the followed sources up to date, off the path of requests."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from work_memory.mcp_server.importing import apart, stop_imports
from work_memory.service import MemoryService

FIRST_SECONDS = 0.5
"""Lets the client's first requests go ahead."""
EVERY_SECONDS = 30.0


@contextmanager
def keeping_fresh(service: MemoryService) -> Iterator[None]:
    stopped = threading.Event()
    threading.Thread(target=_keep_fresh, args=(service, stopped), name="freshness", daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
        stop_imports()


def _keep_fresh(service: MemoryService, stopped: threading.Event) -> None:
    wait, last_failure = FIRST_SECONDS, ""
    while not stopped.wait(wait):
        wait = EVERY_SECONDS
        try:
            if service.is_behind() and not stopped.is_set():
                apart(service.paths, "refresh")
            last_failure = ""
        except Exception as error:  # whatever went wrong, the next round may work
            if str(error) != last_failure and not stopped.is_set():
                logging.getLogger(__name__).warning("Histories were not brought up to date: %s", error)
            last_failure = str(error)
