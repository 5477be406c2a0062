"""The hook's process. Whatever happens, it ends in time, with status 0 and no child left running.

Status 2 would reject the user's prompt, so the arguments are not parsed by a library that exits.
Only an event that may need an answer loads more than `payload`.
"""

from __future__ import annotations

import gc
import os
import sys
import threading
from contextlib import suppress

from work_memory.errors import InputError
from work_memory.hooks.payload import in_usual_spelling, is_idle, read_event

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    from work_memory.model import Json
    from work_memory.paths import Paths

DEADLINE_SECONDS = 4.0
_STORE_FLAGS = ("--root", "--home")


class _Run:
    """What is known so far, which is what an error is logged with."""

    def __init__(self) -> None:
        self.options: dict[str, str] = {}
        self.client = ""
        self.event_name = ""
        self.error = f"no answer within {DEADLINE_SECONDS:g} s"

    @property
    def paths(self) -> Paths:
        from work_memory.paths import Paths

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
        event = in_usual_spelling(read_event())
        if not is_idle(event):
            _answer(run, event)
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
    if len(words) != 2 or words[0] != "hook" or not all(run.options.values()):
        raise InputError(f"expected `hook CLIENT`, not `{' '.join(arguments)}`")
    run.client = words[1]


def _answer(run: _Run, event: Json) -> None:
    from work_memory.clients import PROBE_EVENT
    from work_memory.hooks.events import answer, understand

    hook_event = understand(run.client, event)
    run.event_name = hook_event.name
    if hook_event.name == PROBE_EVENT:
        _print(event)
    elif hook_event.moment:
        from work_memory.hooks.respond import respond

        respond(hook_event, run.paths, lambda context: _print(answer(hook_event, context)))


def _print(output: object) -> None:
    """JSON is in ASCII, since PowerShell may pass a program's output through the console's code page."""
    import json

    sys.stdout.buffer.write((output if isinstance(output, str) else json.dumps(output)).encode() + b"\n")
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
        log_error(run.paths, run.client, run.event_name, error)
