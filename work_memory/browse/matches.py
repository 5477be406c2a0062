"""A search's hits, grouped by session, each with the place in its text that matched."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from work_memory.browse.session_list import ListedSession, SessionLister
from work_memory.recall.excerpts import WINDOW, best_passage, places_in
from work_memory.recall.mask import Mask
from work_memory.recall.ranking.context import Candidate
from work_memory.recall.ranking.ranker import Near
from work_memory.recall.search import Hit, corrections, hits_of, rank
from work_memory.recall.selection import Selection
from work_memory.store.index import order

SHOWN = 2
"""Hits of each session."""
_AT_ONCE, _MOST = 100, 20_000
"""Hits that are looked at."""


@dataclass(slots=True)
class HitGroup:
    session: ListedSession | None
    """None for an item of knowledge, which stands alone."""
    hits: list[Hit]
    has_more: bool
    is_retired: bool


@dataclass(slots=True)
class SessionResults:
    groups: list[HitGroup]
    more: bool = False
    """Whether there is a next page."""
    notes: list[str] = field(default_factory=list)


def search_by_session(
    selection: Selection, query: str, sort: str, near: Near | None, wanted: slice, *, is_grouped: bool
) -> SessionResults:
    """The groups come in the order of their best hits."""
    ranking, snapshot = rank(selection, query), selection.snapshot
    ordered: Iterator[Candidate] = islice(
        ranking.by_relevance(near) if sort == "relevance" else ranking.by_time(), _MOST
    )
    items = Mask.having(snapshot, "scope", "project", "global")
    groups: dict[tuple[int, int], list[Candidate]] = {}
    while len(groups) <= wanted.stop and (some := list(islice(ordered, _AT_ONCE))):
        sessions = order.sessions_of(snapshot, (each.number for each in some))
        for each in some:
            is_alone = each.number in items or not is_grouped
            groups.setdefault((sessions[each.number], each.number if is_alone else 0), []).append(each)
    lister, retired = SessionLister(selection), snapshot.outdated()
    shown = [
        HitGroup(
            None if number in items else lister.listed(session),
            hits_of(ranking, own[:SHOWN]),
            len(own) > SHOWN,
            number in retired,
        )
        for (session, number), own in list(groups.items())[wanted]
    ]
    return SessionResults(shown, len(groups) > wanted.stop, corrections(ranking))


def place_in_text(hit: Hit) -> int:
    """Where the passage starts that has most of the query."""
    places = places_in(hit.event.text.lower(), hit.query_terms)
    return best_passage(places, [each.weight for each in hit.query_terms], WINDOW)[1]
