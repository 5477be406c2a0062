"""The second step of ranking: a match among its neighbours and in its session."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from heapq import nlargest
from math import log
from operator import itemgetter

from work_memory.recall.columns import Column
from work_memory.recall.ranking.query_terms import QueryTerms
from work_memory.store.index.order import events_of, sessions_of
from work_memory.store.index.snapshot import Snapshot

BEFORE, AFTER, FARTHER = 0.7, 0.6, 0.4
"""How much a term counts when it is in the event before, the one after, or those two away."""
LEADERS = 20
"""So many of the best matches bring their neighbours in as candidates."""
LEADING_SESSIONS, FELLOWS = 3, 10
"""So many of the best sessions each bring in so many of their own best matches."""
TYPICAL_SESSION = 15
LONG_SESSION = 100
_NOWHERE = bytes(5)
_MARGIN = [0, 0]  # number zero is no event, so it pads a session's ends


@dataclass(slots=True)
class Candidate:
    number: int
    session: int = 0
    previous: int = 0
    """The event before it in its session, or zero."""
    signals: dict[str, float] = field(default_factory=dict)
    """Each roughly from 0 to 1."""
    score: float = 0.0
    held: int = 0
    """One bit for each query term that the event has."""
    nearby: int = 0
    """The same for the event together with the two beside it."""


def in_conversation(snapshot: Snapshot, query_terms: QueryTerms, best: list[int], scores: Column) -> list[Candidate]:
    """The best matches and others of their sessions that have a score, with the signals that need no text."""
    session_of = sessions_of(snapshot, best)
    order, spans = _sessions(snapshot, set(session_of.values()))
    place = dict(zip(order, range(len(order)), strict=True))
    for leader in best[:LEADERS]:
        around = order[place[leader] - 2 : place[leader] + 3]
        session_of |= {number: session_of[leader] for number in around if scores[number]}
    for session in list(dict.fromkeys(map(session_of.__getitem__, best)))[:LEADING_SESSIONS]:
        start, end = spans[session]
        fellows = nlargest(FELLOWS, order[start:end], key=scores.__getitem__)
        session_of |= {number: session for number in fellows if scores[number]}
    gather = itemgetter(*order)
    rows = [bytes(gather(query_term.impacts)).translate(query_terms.strengths) for query_term in query_terms.found]
    shares = query_terms.shares
    candidates = [
        _among_neighbours(number, session, order, place[number], rows, shares) for number, session in session_of.items()
    ]
    peaks: defaultdict[int, float] = defaultdict(float)
    for candidate in candidates:
        peaks[candidate.session] = max(peaks[candidate.session], candidate.signals["words"])
    titles: defaultdict[int, float] = defaultdict(float)
    for query_term, share in zip(query_terms.found, shares, strict=True):
        for session in query_term.titled:
            titles[session] += share
    of_sessions = {
        session: {
            "session": _session_score(rows, shares, start, end),
            "session's best": peaks[session],
            "short session": max(0.0, 1 - log(end - start, LONG_SESSION)),
            "title": titles[session],
        }
        for session, (start, end) in spans.items()
    }
    for candidate in candidates:
        candidate.signals |= of_sessions[candidate.session]
    return candidates


def _among_neighbours(
    number: int, session: int, order: list[int], at: int, rows: list[bytes], shares: list[float]
) -> Candidate:
    own = near = covered = 0.0
    held = nearby = 0
    for index, strengths in enumerate(rows):
        if (window := strengths[at - 2 : at + 3]) == _NOWHERE:
            continue
        far_before, before, here, after, far_after = window
        share = shares[index]
        if here or before or after:
            nearby |= 1 << index
            covered += share
            if here:
                held |= 1 << index
                own += share * here
            near += share * max(here, BEFORE * before, AFTER * after, FARTHER * far_before, FARTHER * far_after)
        else:
            near += share * FARTHER * max(far_before, far_after)
    signals = {"words": own / 255, "neighbours": near / 255, "coverage": covered, "opening": not order[at - 2]}
    return Candidate(number, session, order[at - 1], signals, held=held, nearby=nearby)


def _session_score(rows: list[bytes], shares: list[float], start: int, end: int) -> float:
    """BM25 with the session as the text and its events as the words."""
    size, score = end - start, 0.0
    norm = 1.5 * (0.25 + 0.75 * size / TYPICAL_SESSION)
    for strengths, share in zip(rows, shares, strict=True):
        holders = size - strengths.count(0, start, end)
        score += share * holders / (holders + norm)
    return score


def _sessions(snapshot: Snapshot, sessions: Iterable[int]) -> tuple[list[int], dict[int, tuple[int, int]]]:
    """The sessions laid end to end, each in the order of its conversation, and where each lies."""
    order, spans = list(_MARGIN), {}
    for session, members in events_of(snapshot, sessions).items():
        spans[session] = len(order), len(order) + len(members)
        order += members + _MARGIN
    return order, spans
