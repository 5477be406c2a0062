"""While the server or the page runs, it keeps the followed sources up to date, off the path of requests."""

import gc
import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from operator import attrgetter

import orjson

from work_memory.model import Json, Progress
from work_memory.paths import Paths
from work_memory.service import MemoryService
from work_memory.util.child_process import Send, messages_from, stop_children

FIRST_SECONDS = 0.5
"""Lets the client's first requests go ahead."""
EVERY_SECONDS = 30.0
_PAUSE_SECONDS, _PAUSES = 0.05, 100
_BUSY_SECONDS = 0.0005


class _RequestsFirst:
    """Lets one look at the histories wait for requests, which would otherwise share the interpreter with it."""

    def __init__(self) -> None:
        self._pauses = _PAUSES  # so that a server which is never idle still keeps up
        self._seen = 0.0

    def give_way(self) -> None:
        while self._pauses and (others := time.process_time() - time.thread_time()) > self._seen + _BUSY_SECONDS:
            self._pauses, self._seen = self._pauses - 1, others
            time.sleep(_PAUSE_SECONDS)


@contextmanager
def keeping_fresh(service: MemoryService, *, for_pages: bool = False) -> Iterator[None]:
    gc.set_threshold(10_000, 2, 2)  # a command hardly collects, but a server's requests leave cycles behind
    stopped = threading.Event()
    threading.Thread(target=_keep_fresh, args=(service, stopped, for_pages), name="freshness", daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
        stop_children()  # an import commits in batches, so the next one goes on where this stops


def run_in_child(paths: Paths, method: str, progress: Progress | None = None, **arguments: object) -> Json:
    """Call a method of the service, such as `importer.run`, where it holds neither our interpreter nor our memory."""
    report: Json = {}
    for message in messages_from(partial(_call, paths, method, arguments, bool(progress))):
        if isinstance(message, dict):
            report = message
        elif message and progress:
            progress(*message)
    return report


def _call(paths: Paths, method: str, arguments: Json, has_progress: bool, send: Send) -> None:
    progress = {"progress": lambda *done: send(done)} if has_progress else {}
    with MemoryService(paths) as service:
        send(orjson.loads(orjson.dumps(attrgetter(method)(service)(**arguments, **progress))))


def _keep_fresh(service: MemoryService, stopped: threading.Event, prepares_pages: bool) -> None:
    wait, last_failure = FIRST_SECONDS, ""
    while not stopped.wait(wait):
        wait = EVERY_SECONDS
        try:
            if service.is_behind(_RequestsFirst().give_way) and not stopped.is_set():
                run_in_child(service.paths, "refresh")
            if prepares_pages and not stopped.is_set():
                prepares_pages = False
                run_in_child(service.paths, "browse.prepare")  # which derives the views, and may take seconds
                _RequestsFirst().give_way()
                service.browse.prepare()
            last_failure = ""
        except Exception as error:  # whatever went wrong, the next round may work
            if str(error) != last_failure and not stopped.is_set():
                logging.getLogger(__name__).warning("Histories were not brought up to date: %s", error)
            last_failure = str(error)
