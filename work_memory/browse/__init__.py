"""`MemoryService.browse`: history as a person reads it, by sessions and local days."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import date
from itertools import islice
from typing import TYPE_CHECKING

from work_memory.browse.conversation import ConversationPage, page_with
from work_memory.browse.days import sessions_by_day
from work_memory.browse.matches import SessionResults, search_by_session
from work_memory.browse.session_list import ListedSession, SessionLister
from work_memory.browse.waiting import Waiting, waiting_in
from work_memory.knowledge.catch_up import caught_up
from work_memory.knowledge.item import KINDS, Item, find_item, kind_of
from work_memory.knowledge.scope import Scope
from work_memory.model import Filters, Origin
from work_memory.recall.search import SORTS
from work_memory.recall.selection import Selection
from work_memory.store.index import order
from work_memory.store.index.connections import retried_after_repair

if TYPE_CHECKING:
    from work_memory.service import MemoryService


@retried_after_repair
class Browse:
    """It is for the user's own eyes, so a search also finds what waits for review."""

    def __init__(self, service: MemoryService) -> None:
        self._service, self._store = service, service.store

    def sessions(self, filters: Filters = Filters(), *, limit: int = 20, offset: int = 0) -> list[ListedSession]:
        """Those of `MemoryService.sessions`, each with its digest."""
        with self._service.selecting(filters) as selection:
            return SessionLister(selection).latest(limit, offset)

    def title_of(self, session_id: str) -> str:
        """As lists show it. Empty if there is no such session."""
        with self._store.reading() as snapshot:
            numbers = order.session_numbers(snapshot, [session_id]).values()
            return next((SessionLister(Selection(snapshot)).listed(each).title for each in numbers), "")

    def days(self, count: int, until: str = "today") -> dict[date, Counter[tuple[str, str]]]:
        """For so many local days up to the last with work, the sessions of each project, by its key and name."""
        with self._store.reading() as snapshot:
            return sessions_by_day(snapshot, count, until)

    def conversation(self, event_id: str) -> ConversationPage:
        """The page of its session that has this event. Every event of a page gives the same page."""
        with self._store.reading() as snapshot:
            return page_with(Selection(snapshot), event_id)

    def item(self, item_id: str) -> Item:
        """A global one is as it holds outside the repositories that have replaced it."""
        with self._scope(None) as scope:
            return find_item(scope.snapshot, item_id)

    def items(
        self, origin: Origin | None, kinds: Sequence[str] = (), *, limit: int = 20, offset: int = 0
    ) -> list[Item]:
        """The current items that do not wait for review: the written ones and then those from git, newest first."""
        with self._scope(origin) as scope:
            wanted, mined = (
                scope.knowledge & scope.of_kinds(*map(kind_of, kinds or KINDS)),
                scope.having("source", "git"),
            )
            numbers = (
                each for some in (wanted - mined, wanted & mined) for each in scope.selection(some).newest_first()
            )
            batches = map(scope.items, iter(lambda: list(islice(numbers, limit)), []))
            return list(islice((item for some in batches for item in some if not item.is_held), offset, offset + limit))

    def waiting(self, origin: Origin | None) -> Waiting:
        """The suggested rules, the review and the stale items of `Knowledge`, in one go."""
        problems = self._service.team.receive(origin) if origin else []
        with self._scope(origin) as scope:
            return waiting_in(scope, problems)

    def prepare(self) -> None:
        """Work out now what the first visits would wait for."""
        self.sessions()
        self.waiting(None)

    def search(
        self, query: str, filters: Filters = Filters(), *, limit: int = 10, offset: int = 0, sort: str = "relevance"
    ) -> SessionResults:
        """The hits of `MemoryService.search` by session. `limit` and `offset` count the groups."""
        notes: list[str] = []
        nearness = self._service.meaning.lookup(query if sort == "relevance" else "", notes)
        found = SessionResults([])
        if sort in SORTS:
            with self._service.selecting(filters) as selection:
                near, groups = nearness(selection.snapshot), slice(offset, offset + limit)
                found = search_by_session(selection, query, sort, near, groups, is_grouped=not filters.session_ids)
                found.notes += notes
        if not found.groups:  # the plain search knows what to advise
            found.notes = self._service.search(query, filters, limit=1, offset=offset and 2**31, sort=sort).notes
        return found

    def _scope(self, origin: Origin | None) -> AbstractContextManager[Scope]:
        return caught_up(self._store, lambda: self._service.writer, origin, None)
