"""The second step of ranking: a match among its neighbours and in its session."""

from collections import defaultdict
from dataclasses import dataclass, field
from operator import itemgetter

import orjson

from work_memory.recall.columns import Column
from work_memory.recall.needles import Needles
from work_memory.store.snapshot import IN_LIST, Snapshot, as_list

BEFORE, AFTER, FARTHER = 0.7, 0.5, 0.35
"""How much a term counts when it is in the event before, the one after, or those two away."""
SESSION_SATURATION = 1.0
SESSION_LENGTH = 20
LEADERS = 12
"""So many of the best matches bring their neighbours in as candidates."""
_MARGIN = [0, 0]  # number zero is no event, so it pads a session's ends


@dataclass(slots=True)
class Candidate:
    number: int
    session: int
    signals: dict[str, float] = field(default_factory=dict)
    """Each roughly from 0 to 1."""
    terms: set[str] = field(default_factory=set)
    """The needles that the event itself has."""
    nearby: set[str] = field(default_factory=set)
    """Those that it or an adjacent event has."""
    score: float = 0.0


def in_conversation(snapshot: Snapshot, needles: Needles, best: list[int], eligible: Column) -> list[Candidate]:
    """The best matches and the leaders' eligible neighbours, with the signals that need no text."""
    order, spans = _sessions(snapshot, best)
    place = dict(zip(order, range(len(order)), strict=True))
    session_of = dict(
        snapshot.db.execute(f"SELECT number, session FROM events WHERE number {IN_LIST}", [as_list(best)])
    )
    for leader in best[:LEADERS]:
        around = order[place[leader] - 2 : place[leader] + 3]
        session_of |= {number: session_of[leader] for number in around if eligible[number]}
    candidates = [Candidate(number, session) for number, session in session_of.items()]
    places = [place[number] for number in session_of]
    own, near = [0.0] * len(places), [0.0] * len(places)
    whole: defaultdict[int, float] = defaultdict(float)
    gather, total = itemgetter(*order), sum(needle.weight for needle in needles.found)
    for needle in needles.found:
        strengths = bytes(gather(needle.impacts)).translate(needles.strengths)
        weight, term = needle.weight / total, needle.term
        for index, at in enumerate(places):
            far_before, before, here, after, far_after = strengths[at - 2 : at + 3]
            if here:
                own[index] += weight * here
                candidates[index].terms.add(term)
            if here or before or after:
                candidates[index].nearby.add(term)
            elif not (far_before or far_after):
                continue
            near[index] += weight * max(here, BEFORE * before, AFTER * after, FARTHER * max(far_before, far_after))
        for session, (start, end) in spans.items():
            if holders := end - start - strengths.count(0, start, end):
                norm = SESSION_SATURATION * (0.25 + 0.75 * (end - start) / SESSION_LENGTH)
                whole[session] += weight * holders / (holders + norm)
    for index, candidate in enumerate(candidates):
        candidate.signals = {
            "words": own[index] / 255,
            "neighbours": near[index] / 255,
            "coverage": sum(needle.weight for needle in needles.found if needle.term in candidate.nearby) / total,
            "session": whole[candidate.session],
            "title": sum(needle.weight for needle in needles.found if candidate.session in needle.titled) / total,
        }
    return candidates


def _sessions(snapshot: Snapshot, numbers: list[int]) -> tuple[list[int], dict[int, tuple[int, int]]]:
    """The sessions of these events, laid end to end in the order of their conversations, and where each lies."""
    rows = snapshot.db.execute(
        f"""SELECT session, (
                SELECT json_group_array(number) FROM (
                    SELECT number FROM events WHERE session = found.session ORDER BY time, position))
            FROM (SELECT DISTINCT session FROM events WHERE number {IN_LIST}) AS found""",
        [as_list(numbers)],
    )
    order, spans = list(_MARGIN), {}
    for session, listed in rows:
        members = orjson.loads(listed)
        spans[session] = len(order), len(order) + len(members)
        order += members + _MARGIN
    return order, spans
