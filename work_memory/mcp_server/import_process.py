"""Imports in a process of their own, so that they hold neither the server's interpreter lock nor its memory.

The child prints one JSON object a line: `progress`, then a `report` or an `error`, with empty ones as a heartbeat.
"""

import os
import subprocess
import sys
import threading
import time
from typing import Any, Literal

import orjson

from work_memory.errors import StoreError, WorkMemoryError
from work_memory.model import Json, Origin, Progress
from work_memory.paths import Paths
from work_memory.service import MemoryService

Job = Literal["import", "mine", "refresh"]

_HEARTBEAT_SECONDS = 0.2
_children: set[subprocess.Popen[bytes]] = set()
_printing = threading.Lock()


def run_in_child(paths: Paths, job: Job, progress: Progress | None = None, **arguments: object) -> Json:
    """Run the job in a child process and return its report."""
    order = orjson.dumps({"root": paths.root, "home": paths.home, "job": job} | arguments, default=str)
    flags = ["-E", "-P"] if sys.flags.ignore_environment else ["-P"]
    with subprocess.Popen(
        [sys.executable, *flags, "-m", __name__, order.decode()],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    ) as child:
        _children.add(child)
        try:
            for said in map(orjson.loads, child.stdout or ()):
                if "error" in said:
                    raise WorkMemoryError(said["error"])
                if "report" in said:
                    return dict(said["report"])
                if "progress" in said and progress:
                    progress(*said["progress"])
        finally:
            _children.discard(child)
    raise StoreError("the import was stopped; run it again to resume")


def stop_imports() -> None:
    """An import commits in batches, so the next one goes on where these stop."""
    for child in list(_children):
        child.kill()


def _run(root: str | None, home: str | None, job: Job, **arguments: Any) -> None:
    threading.Thread(target=_beat, daemon=True).start()
    report: object = {}
    try:
        with MemoryService(root, home=home) as service:
            if job == "import":
                report = service.importer.run(**arguments, progress=_say_progress)
            elif job == "mine":
                report = service.knowledge.mine(Origin(**arguments["origin"]), _say_progress)
            else:
                service.refresh()
        _say({"report": report})
    except (WorkMemoryError, OSError) as error:
        _say({"error": str(error)})
    except KeyboardInterrupt:  # the server was interrupted too
        sys.exit(1)


def _beat() -> None:
    while True:
        time.sleep(_HEARTBEAT_SECONDS)
        _say({})


def _say_progress(done: int, total: int) -> None:
    _say({"progress": (done, total)})


def _say(message: Json) -> None:
    """Writing fails once the server is gone, however it ended, and then this process goes too."""
    try:
        with _printing:
            os.write(sys.stdout.fileno(), orjson.dumps(message) + b"\n")
    except OSError:
        os._exit(1)


if __name__ == "__main__":
    _run(**orjson.loads(sys.argv[1]))
