"""The hook's process. Whatever happens, it ends in time, with status 0 and no child left running.

Status 2 would reject the user's prompt, so the arguments are not parsed by a library that exits.
"""

import gc
import os
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NoReturn

import orjson

from work_memory.clients import CLIENTS
from work_memory.errors import InputError
from work_memory.hooks.events import HookEvent, answer, understand
from work_memory.paths import Paths

DEADLINE_SECONDS = 4.0
MAX_INPUT = 32_000_000
_STORE_FLAGS = ("--root", "--home")


@dataclass
class _Run:
    """What is known so far, which is what an error is logged with."""

    options: dict[str, str] = field(default_factory=dict)
    client: str = ""
    hook_event: HookEvent | None = None
    error: str = f"no answer within {DEADLINE_SECONDS:g} s"

    @property
    def paths(self) -> Paths:
        return Paths.resolve(self.options.get("--root"), self.options.get("--home"))


def main(arguments: list[str]) -> NoReturn:
    """`arguments` are the whole command line, with the word `hook` in it."""
    gc.disable()
    run = _Run()
    try:
        worker = threading.Thread(target=_work, args=(run, arguments), daemon=True)
        worker.start()
        worker.join(DEADLINE_SECONDS)
        if worker.is_alive():
            _kill_children()
        if run.error:
            logger = threading.Thread(target=_log, args=(run, run.error), daemon=True)
            logger.start()
            logger.join(1)
    finally:
        os._exit(0)


def _work(run: _Run, arguments: list[str]) -> None:
    try:
        _parse(run, arguments)
        run.hook_event = hook_event = understand(run.client, _read_event())
        if hook_event.moment:
            from work_memory.hooks.respond import respond

            respond(hook_event, run.paths, lambda context: _print(answer(hook_event, context)))
        run.error = ""
    except Exception as error:
        run.error = f"{type(error).__name__}: {error}"


def _parse(run: _Run, arguments: list[str]) -> None:
    words, rest = [], iter(arguments)
    for argument in rest:
        flag, is_joined, value = argument.partition("=")
        if flag in _STORE_FLAGS:
            run.options[flag] = value if is_joined else next(rest, "")
        else:
            words.append(argument)
    run.client = next((word for word in words if word in CLIENTS), "")
    if words != ["hook", run.client] or not all(run.options.values()):
        raise InputError(f"expected `hook CLIENT`, with one of {', '.join(CLIENTS)}, not `{' '.join(arguments)}`")


def _read_event() -> object:
    """Stops at the end of the JSON, since not every client closes the pipe."""
    import json  # unlike orjson, it takes half a surrogate pair, which a client leaves when it cuts a text

    data = bytearray()
    while chunk := os.read(0, 1 << 20):
        data += chunk
        if len(data) > MAX_INPUT:
            raise InputError(f"the event is larger than {MAX_INPUT:,} bytes")
        if chunk.rstrip().endswith(b"}"):
            with suppress(ValueError):
                return json.loads(data.decode("utf-8-sig", "replace"))
    raise InputError("standard input did not hold a JSON object")


def _print(output: object) -> None:
    sys.stdout.buffer.write(orjson.dumps(output) + b"\n")
    sys.stdout.buffer.flush()


def _kill_children() -> None:
    """The abandoned thread may be waiting for git or an import's worker. Nothing else lists them on every system."""
    if subprocess := sys.modules.get("subprocess"):
        for child in gc.get_objects():
            if type(child) is subprocess.Popen:
                child.kill()


def _log(run: _Run, error: str) -> None:
    from work_memory.doctor.hook_errors import log_error

    with suppress(Exception):  # there is nowhere left to report to
        log_error(run.paths, run.client, run.hook_event.name if run.hook_event else "", error)
