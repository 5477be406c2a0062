"""Finding sessions and reading their digests, in one view of the store."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice

from work_memory.errors import NotFoundError
from work_memory.model import Event
from work_memory.recall.mask import Mask
from work_memory.recall.search import name_projects
from work_memory.recall.selection import Selection
from work_memory.recall.sessions import find_number, latest_sessions, whole_session_id
from work_memory.sessions.compose import Composer, wanted_events
from work_memory.sessions.digest import Digest
from work_memory.sessions.outline import outlines
from work_memory.store.index import order
from work_memory.times import is_future

_MOST_LOOKED_AT = 60
"""So many of the latest sessions are tried in looking for one that is not minor."""


class DigestReader:
    """`selection` has the events of the project or projects that are meant."""

    def __init__(self, selection: Selection, is_refuted: Callable[[Event], object]) -> None:
        self.snapshot = selection.snapshot
        self._turns = selection.narrowed(Mask.having(self.snapshot, "type", "turn"))
        self._is_refuted = is_refuted
        self._read: dict[int, Digest | None] = {}

    def sessions(self, *, branch: str = "") -> Iterator[int]:
        """The numbers of those that have turns, the latest first."""
        turns = self._turns.narrowed(Mask.having(self.snapshot, "branch", branch)) if branch else self._turns
        return latest_sessions(turns)

    def digest(self, session: int) -> Digest | None:
        """None if the session has no turns."""
        if session not in self._read:
            self._read[session] = None
            for outline in outlines(self.snapshot, [session]).values():
                events = self.snapshot.events(filter(None, wanted_events(outline)))
                opening = events[outline.opening]
                name_projects(self.snapshot, [opening])
                title = self.snapshot.titles([opening.session_id]).get(opening.session_id, "")
                self._read[session] = Composer(outline, events, self._said_in, self._is_refuted).digest(title)
        return self._read[session]

    def with_id(self, session_id: str) -> Digest | None:
        return next(map(self.digest, order.session_numbers(self.snapshot, [session_id]).values()), None)

    def latest(self, *, branch: str = "", but: str | None = None) -> Iterator[Digest]:
        """Those that are not minor. One from a clock that runs ahead comes last, or it would stay first."""
        ahead = []
        for digest in map(self.digest, islice(self.sessions(branch=branch), _MOST_LOOKED_AT)):
            if digest and not digest.is_minor and digest.session_id != but:
                if is_future(digest.ended):
                    ahead.append(digest)
                else:
                    yield digest
        yield from ahead

    def find(self, reference: str) -> Digest:
        """The session with this id, with an id that starts so, or with such an event."""
        wanted = reference.strip().encode(errors="replace").decode()
        digest = self.with_id(whole_session_id(self.snapshot, wanted))
        if digest is None:
            with suppress(NotFoundError):
                number = find_number(self.snapshot, wanted)
                digest = self.digest(order.sessions_of(self.snapshot, [number])[number])
        if digest is None:
            raise NotFoundError(f"no conversation has the id {wanted!r}; take an id from the list of sessions")
        return digest

    def _said_in(self, prompt: str) -> str:
        from work_memory.recall.boilerplate import without_boilerplate

        return without_boilerplate(self.snapshot, prompt)
