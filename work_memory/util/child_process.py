"""Work in a second process: reading ahead for bulk work, and imports that must not weigh on a server.

The child is sent a pickled function. It answers with pickled messages, and then `StopIteration` or a `StoreError`.
The parent works in bursts, so some messages are made ahead. While there is none the child sends None, so that no lock
is held in vain, and so that it notices when the parent is gone.
"""

import gc
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from functools import partial
from queue import Empty, Queue
from typing import Any, TypeVar

from work_memory.errors import StoreError, WorkMemoryError

Send = Callable[[object], None]

_AHEAD = 18
_PATIENCE_SECONDS = 0.25
_PIPE_BYTES = 2**20  # the most that Linux allows by default
_T = TypeVar("_T")
_children: set[subprocess.Popen[bytes]] = set()


def messages_from(work: Callable[[Send], None]) -> Generator[Any, None, None]:
    """Start `work` in a child process now, and yield what it sends. Closing the generator ends the child."""
    messages = _messages_from(work)
    next(messages)
    return messages


def _messages_from(work: Callable[[Send], None]) -> Generator[Any, None, None]:
    ignored = ("PYTHON",) if sys.flags.ignore_environment else ()  # what -E keeps from us stays out of the child
    env = {name: value for name, value in os.environ.items() if not name.startswith(ignored)}
    with subprocess.Popen(
        [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=env | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    ) as child:
        assert child.stdin and child.stdout
        _children.add(child)
        try:
            pickle.dump(work, child.stdin)
            child.stdin.flush()
            yield None
            while (message := pickle.load(child.stdout)) is not StopIteration:
                if isinstance(message, StoreError):
                    raise message
                yield message
        except (EOFError, pickle.UnpicklingError, OSError):
            raise StoreError("the process that does the reading stopped; run the command again to resume") from None
        finally:
            _children.discard(child)
            child.kill()


def from_worker(make: Callable[[], Iterable[_T]]) -> Generator[_T | None, None, None]:
    """What `make` yields in a child process, with None while there is nothing yet."""
    return messages_from(partial(_send_each, make))


def stop_children() -> None:
    for child in list(_children):
        child.kill()


def serve() -> None:
    gc.set_threshold(1_000_000)
    sys.setswitchinterval(0.001)
    _widen_pipe()
    ready: Queue[bytes] = Queue(_AHEAD)

    def send(message: object) -> None:
        ready.put(data := pickle.dumps(message))
        for _ in range(len(data) // _PIPE_BYTES):  # a large one takes several places, which bounds memory
            ready.put(b"")

    with suppress(EOFError, pickle.UnpicklingError, KeyboardInterrupt):  # the parent is gone, or reports it
        work = pickle.load(sys.stdin.buffer)
        threading.Thread(target=_write, args=[ready], daemon=True).start()
        try:
            work(send)
            send(StopIteration)
        except (WorkMemoryError, OSError) as error:
            send(StoreError(str(error)))
        sys.stdin.buffer.read()
    os._exit(0)


def _send_each(make: Callable[[], Iterable[object]], send: Send) -> None:
    for each in make():
        send(each)


def _write(ready: Queue[bytes]) -> None:
    with suppress(OSError), open(sys.stdout.fileno(), "wb", closefd=False) as pipe:
        while True:
            try:
                message = ready.get(timeout=_PATIENCE_SECONDS)
            except Empty:
                message = pickle.dumps(None)
            pipe.write(message)
            pipe.flush()
    os._exit(1)


def _widen_pipe() -> None:
    """A batch that fits is handed over at once, and not in many turns of two busy processes."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(sys.stdout, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
