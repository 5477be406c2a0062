"""A second process that prepares batches of bulk work while the first one stores them.

It is sent a pickled function, and answers with what that yields and then `StopIteration`. The first process works in
bursts, so some batches are made ahead. While there is none it sends None, so that no lock is held in vain.
"""

import gc
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from queue import Empty, Queue
from typing import TypeVar

from work_memory.errors import StoreError

_AHEAD = 18
_PATIENCE_SECONDS = 0.25
_PIPE_BYTES = 2**20  # the most that Linux allows by default
_T = TypeVar("_T")


def from_worker(make: Callable[[], Iterable[_T]]) -> Generator[_T | None, None, None]:
    command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env) as worker:
        assert worker.stdin and worker.stdout
        try:
            pickle.dump(make, worker.stdin)
            worker.stdin.flush()
            while (batch := pickle.load(worker.stdout)) is not StopIteration:
                yield batch
        except (EOFError, pickle.UnpicklingError, OSError):
            raise StoreError("the process that reads ahead stopped; run the command again to resume") from None
        finally:
            worker.kill()


def serve() -> None:
    gc.set_threshold(1_000_000)
    sys.setswitchinterval(0.001)
    _widen_pipe()
    ready: Queue[bytes] = Queue(_AHEAD)
    with suppress(EOFError, pickle.UnpicklingError, KeyboardInterrupt):  # the first process is gone, or reports it
        make = pickle.load(sys.stdin.buffer)
        threading.Thread(target=_send, args=[ready], daemon=True).start()
        for batch in make():
            ready.put(message := pickle.dumps(batch))
            for _ in range(len(message) // _PIPE_BYTES):  # a large one takes several places, which bounds memory
                ready.put(b"")
        ready.put(pickle.dumps(StopIteration))
        sys.stdin.buffer.read()
    os._exit(0)


def _send(ready: Queue[bytes]) -> None:
    with suppress(OSError), open(sys.stdout.fileno(), "wb", closefd=False) as pipe:
        while True:
            try:
                message = ready.get(timeout=_PATIENCE_SECONDS)
            except Empty:
                message = pickle.dumps(None)
            pipe.write(message)
            pipe.flush()
    os._exit(0)


def _widen_pipe() -> None:
    """A batch that fits is handed over at once, and not in many turns of two busy processes."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(sys.stdout, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
