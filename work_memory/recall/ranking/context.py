"""The second step of ranking: a match in its exchange and in its session."""

from collections import defaultdict
from dataclasses import dataclass, field
from heapq import nlargest

from work_memory.recall.columns import Column
from work_memory.recall.ranking.conversations import Conversations
from work_memory.recall.ranking.query_terms import QueryTerms

LEADERS = 20
"""So many of the best matches bring their neighbours in as candidates."""
LEADING_SESSIONS, FELLOWS = 3, 10
"""So many of the best sessions each bring in so many of their own best matches."""
TYPICAL_SESSION = 15


@dataclass(slots=True, eq=False, repr=False)
class Candidate:
    """An event that may become a hit."""

    number: int
    session: int = 0
    previous: int = 0
    """The event before it in its session, or zero."""
    following: int = 0
    signals: dict[str, float] = field(default_factory=dict)
    """Each roughly from 0 to 1."""
    score: float = 0.0
    held: int = 0
    """One bit for each query term that the event has."""


def in_conversation(
    conversations: Conversations, query_terms: QueryTerms, best: list[int], scores: Column
) -> list[Candidate]:
    """The best matches and others of their sessions that have a score, with the signals that need no text."""
    order, place, spans = conversations.order, conversations.place, conversations.spans
    session_of = {number: conversations.session_of[number] for number in best}
    for leader in best[:LEADERS]:
        around = order[place[leader] - 2 : place[leader] + 3]
        session_of |= {number: session_of[leader] for number in around if scores[number]}
    for session in list(dict.fromkeys(map(session_of.__getitem__, best)))[:LEADING_SESSIONS]:
        start, end = spans[session]
        fellows = nlargest(FELLOWS, order[start:end], key=scores.__getitem__)
        session_of |= {number: session for number in fellows if scores[number]}
    rows = [conversations.row(each.impacts).translate(query_terms.strengths) for each in query_terms.found]
    weighed = list(zip(rows, [share / 255 for share in query_terms.shares], strict=True))
    exchanges: dict[tuple[int, int], float] = {}
    peaks: defaultdict[int, float] = defaultdict(float)
    candidates = []
    for number, session in session_of.items():
        at, words, held = place[number], 0.0, 0
        for index, (strengths, share) in enumerate(weighed):
            if strengths[at]:
                words += share * strengths[at]
                held |= 1 << index
        start, end = span = conversations.exchange_of(number)
        if span not in exchanges:
            exchanges[span] = sum([share * max(strengths[start:end]) for strengths, share in weighed])
        peaks[session] = max(peaks[session], words)
        signals = {"words": words, "exchange": exchanges[span], "opening": not order[at - 2]}
        candidates.append(Candidate(number, session, order[at - 1], order[at + 1], signals, held=held))
    titles: defaultdict[int, float] = defaultdict(float)
    for query_term, share in zip(query_terms.found, query_terms.shares, strict=True):
        for session in query_term.titled:
            titles[session] += share
    of_sessions = {
        session: {
            "session": _session_score(rows, query_terms.shares, start, end),
            "session's best": peaks[session],
            "title": titles[session],
        }
        for session, (start, end) in spans.items()
    }
    for candidate in candidates:
        candidate.signals |= of_sessions[candidate.session]
    return candidates


def _session_score(rows: list[bytes], shares: list[float], start: int, end: int) -> float:
    """BM25 with the session as the text and its events as the words."""
    size, score = end - start, 0.0
    norm = 1.5 * (0.25 + 0.75 * size / TYPICAL_SESSION)
    for strengths, share in zip(rows, shares, strict=True):
        holders = size - strengths.count(0, start, end)
        score += share * holders / (holders + norm)
    return score
