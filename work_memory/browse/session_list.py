"""Sessions as a list shows them."""

from dataclasses import dataclass, replace
from functools import partial

from work_memory.knowledge.scope import scope_of
from work_memory.model import Event
from work_memory.recall.boilerplate import without_boilerplate
from work_memory.recall.excerpts import excerpt
from work_memory.recall.search import name_projects
from work_memory.recall.selection import Selection
from work_memory.recall.sessions import list_sessions
from work_memory.sessions.compose import Composer
from work_memory.sessions.digest import Digest
from work_memory.sessions.outline import outlines
from work_memory.store.index import order
from work_memory.times import to_timestamp

_TITLE = 100


@dataclass(slots=True)
class ListedSession:
    opening: Event
    """Its first turn or, if it has none, its first event."""
    project: str
    """Its key."""
    title: str
    last_active: str
    """The timestamp of its last event within the dates that were asked for."""
    digest: Digest | None
    """It quotes only the first and the last task. None for a session of commands or notes alone."""


class SessionLister:
    """A session is told of from its start up to the selection's last date, whichever of its events are selected."""

    def __init__(self, selection: Selection, within: Selection | None = None) -> None:
        """`within` has one project's events, since a session id that a user typed can recur in another."""
        self._selection, self._snapshot = selection, selection.snapshot
        self.scope = scope_of(self._snapshot, None)
        self._within = within or Selection(self._snapshot)

    def latest(self, limit: int, offset: int) -> list[ListedSession]:
        ids = [each["session_id"] for each in list_sessions(self._selection, limit, offset)]
        numbers = order.session_numbers(self._snapshot, ids)
        return [self.listed(numbers[each]) for each in ids]

    def listed(self, session: int, first: int | None = None) -> ListedSession:
        snapshot = self._snapshot
        last_active = to_timestamp(order.last_time(snapshot, session, self._selection.until))
        if digest := self._digest(session):
            opening, title = digest.opening, digest.title
        else:
            [opening] = snapshot.events([first] if first else order.events_of(snapshot, [session], 1)[session]).values()
            given = snapshot.titles([opening.session_id]).get(opening.session_id) or opening.title
            said = "Notes and knowledge" if opening.knowledge else opening.text  # an item may be retired by now
            title = excerpt(given or opening.command_text or said, (), _TITLE)
        name_projects(snapshot, [opening])
        return ListedSession(opening, snapshot.project_key(opening.place), title, last_active, digest)

    def _digest(self, session: int) -> Digest | None:
        outline = outlines(self._within, [session]).get(session)
        if not (outline and outline.exchanges):
            return None
        by_then = [each for each in outline.exchanges if each.ended <= self._selection.until] or outline.exchanges[:1]
        if len(by_then) < len(outline.exchanges):
            outline = replace(outline, exchanges=by_then, failed_check=0)
        composer = Composer(
            outline, self._snapshot.events, partial(without_boilerplate, self._snapshot), self.scope.retraction
        )
        return composer.complete(composer.headline(), between=0)
