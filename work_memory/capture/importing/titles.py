"""Which titles of one history file may be stored.

An agent draws a title from any of a chat's turns. So a chat keeps its title only if some of its turns were stored and
none was excluded, and a title waits until the rest of its chat has been seen.
"""

from work_memory.store import records


class Titles:
    def __init__(self, is_allowed: bool | None) -> None:
        """`is_allowed` is as an earlier read of the same log left it."""
        self.is_allowed = self._before = is_allowed
        """For the file as a whole: False once a turn was excluded, and None while there was no turn."""
        self._allowed: dict[str, bool] = {}
        self._waiting: dict[str, tuple[str, int]] = {}

    def note_turns(self, session_id: str, *, kept: int, excluded: int) -> None:
        if kept or excluded:
            self._allowed[session_id] = not excluded and not self.has_excluded(session_id)
            self.is_allowed = not excluded and self.is_allowed is not False

    def has_excluded(self, session_id: str) -> bool:
        return self._allowed.get(session_id, self._before) is False

    def offer(self, session_id: str, title: str, updated: int) -> None:
        self._waiting[session_id] = (title, updated)

    def take_lines(self) -> list[bytes]:
        """The archive lines of the waiting titles that may be stored."""
        waiting, self._waiting = self._waiting, {}
        allowed = (session_id for session_id in waiting if self._allowed.get(session_id, self._before))
        return [records.encode(records.title_record(session_id, *waiting[session_id])) for session_id in allowed]
