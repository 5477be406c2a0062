"""Syncing during ordinary use. The exchange runs in a thread, so a caller can stop waiting for a folder that hangs."""

import threading
import time
from contextlib import suppress

from work_memory.errors import StoreError, WorkMemoryError
from work_memory.store.index.connections import RepairedError
from work_memory.store.sync import settings
from work_memory.store.sync.pace import Pace, StoppedError
from work_memory.store.write_path import WritePath
from work_memory.util.files import LockedError

STALL_SECONDS = 0.5
"""A caller gives the folder and the locks this long in all."""
WORK_SECONDS = 3.0
"""And it gives merging this long. A server goes on in the background, a command the next time."""


class Background:
    def __init__(self, write_path: WritePath) -> None:
        self.problems: list[str] = []
        """Those of the last exchange."""
        self._write_path = write_path
        self._changed = threading.Condition()
        self._pace: Pace | None = None
        self._asked = self._served = 0
        self._is_slow = False

    def keep_up(self) -> None:
        """Have an exchange start after this moment, and wait for it while it goes well."""
        try:
            if not (chosen := settings.load(self._write_path.paths)):
                return
        except StoreError as error:
            return self._note([str(error)])
        with self._changed:
            self._asked = ticket = self._asked + 1
            if not self._pace:
                self._pace = Pace()
                threading.Thread(target=self._serve, args=[self._pace], name="work-memory sync", daemon=True).start()
            since, wait = time.monotonic(), self._write_path.wait
            while self._served < ticket and (pace := self._pace) and not self._is_slow:
                tidied = time.monotonic() - pace.tidying_since if pace.tidying_since else 0
                if max(pace.waited, tidied) >= min(STALL_SECONDS, wait):
                    if pace.waits_for_folder and not pace.tidying_since:
                        self._note([f"{chosen.folder} is slow or not answering; what is missing is exchanged later"])
                    break
                if time.monotonic() - min(since, pace.started) >= min(WORK_SECONDS, wait):
                    self._write_path.tell("Sync has more to exchange. `work-memory sync` waits for all of it.")
                    break
                self._changed.wait(0.02)

    def stop(self) -> None:
        with self._changed:
            pace, self._pace = self._pace, None
        if pace:
            pace.stop()

    def _serve(self, pace: Pace) -> None:
        try:
            while True:
                ticket = self._asked
                with suppress(StoppedError, LockedError, RepairedError):
                    self._exchange(pace)
                with self._changed:
                    if self._pace is not pace:
                        return
                    self._served, self._is_slow = ticket, pace.waited >= STALL_SECONDS
                    self._pace = Pace() if self._asked > ticket else None
                    self._changed.notify_all()
                    if not self._pace:
                        return
                    pace = self._pace
        finally:
            with self._changed:
                if self._pace is pace:
                    self._pace = None

    def _exchange(self, pace: Pace) -> None:
        from work_memory.store.sync.exchange import SyncExchange

        try:
            if chosen := settings.load(self._write_path.paths):
                exchange = SyncExchange(self._write_path, chosen, pace)
                exchange.run()
                self._note(exchange.outcome.problems)
        except (LockedError, RepairedError):
            raise
        except (WorkMemoryError, OSError) as error:
            self._note([str(error)])

    def _note(self, problems: list[str]) -> None:
        self.problems = problems
        for problem in problems[:1]:
            self._write_path.tell(f"Not in sync: {problem}")
