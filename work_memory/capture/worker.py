"""A second process that makes the parcels of a large import while the first one stores them.

It is sent a pickled `Order`, then one byte each time a parcel is wanted. Until then it counts the terms of the
parcel's events, which the first process would otherwise do, so neither core waits for the other.
"""

import gc
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Iterator
from itertools import chain
from typing import IO

import orjson

from work_memory.capture.parcels import Order, Piece, parcels
from work_memory.errors import StoreError
from work_memory.store.terms import terms_in

_CHUNK = 50


def parcels_from_worker(order: Order) -> Iterator[list[Piece]]:
    command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env) as worker:
        assert worker.stdin and worker.stdout
        try:
            pickle.dump(order, worker.stdin)
            while parcel := _fetch(worker.stdin, worker.stdout):
                yield parcel
        except (EOFError, pickle.UnpicklingError, OSError):
            raise StoreError("the process that reads histories stopped; run the import again to resume") from None
        finally:
            worker.kill()


def _fetch(requests: IO[bytes], answers: IO[bytes]) -> list[Piece]:
    requests.write(b".")
    requests.flush()
    first, *counted = pickle.load(answers)  # still packed, so that the worker is free again at once
    parcel: list[Piece] = pickle.loads(first)
    for piece, line, counts in chain.from_iterable(map(pickle.loads, counted)):
        parcel[piece].terms[parcel[piece].lines[line]] = counts
    return parcel


def serve() -> None:
    gc.set_threshold(1_000_000)
    sys.setswitchinterval(0.001)
    wanted = threading.Event()
    try:
        order = pickle.load(sys.stdin.buffer)
        threading.Thread(target=_listen, args=[wanted], daemon=True).start()
        for parcel in filter(None, parcels(order)):
            _answer(parcel, wanted)
        _answer([], wanted)
    except (BrokenPipeError, EOFError, KeyboardInterrupt):
        pass  # the importer is gone or going, and it does the reporting
    os._exit(0)


def _listen(wanted: threading.Event) -> None:
    while sys.stdin.buffer.read(1):
        wanted.set()
    os._exit(0)


def _answer(parcel: list[Piece], wanted: threading.Event) -> None:
    messages = [pickle.dumps(parcel)]
    places = [(piece, line) for piece, each in enumerate(parcel) for line in range(len(each.lines))]
    while places and not wanted.is_set():
        chunk, places[-_CHUNK:] = places[-_CHUNK:], []
        counted = [(piece, line, dict(terms_in(orjson.loads(parcel[piece].lines[line])))) for piece, line in chunk]
        messages.append(pickle.dumps(counted))
    wanted.wait()
    wanted.clear()
    pickle.dump(messages, sys.stdout.buffer)
    sys.stdout.buffer.flush()
