"""The earlier work that a prompt carries on, found by the likeness of their terms and by how lately it was done."""

from collections.abc import Collection
from itertools import islice
from math import log
from typing import NamedTuple

from work_memory.recall.mask import Mask
from work_memory.recall.selection import Selection
from work_memory.recall.sessions import latest_sessions
from work_memory.sessions.conclusions import Conclusion, Weights, conclusions_of
from work_memory.store.index import order
from work_memory.store.index.snapshot import Snapshot

RECENT_BONUS = 0.5
"""What the latest session gains. Five sessions later it is half of that."""
_HALVED_AFTER = 5
_NEARLY = 0.85
_LATEST, _ON_BRANCH, _MATCHING = 10, 3, 12
"""So many sessions of each kind are compared with the prompt, which bounds the work in any store."""
_SEARCHED_TERMS, _MATCHES = 16, 60
_PRIOR = 200
"""Events that a small store is taken to have besides its own, or every known word in it would seem common."""


class RelatedWork(NamedTuple):
    likeness: float
    conclusion: Conclusion


def rarities_of(snapshot: Snapshot, terms: Collection[str]) -> dict[str, float]:
    events, holders = snapshot.totals.get("events", 0), snapshot.postings.frequencies(terms)
    return {term: log((events + _PRIOR) / (min(events, holders.get(term, 0)) + 1)) for term in terms}


def related_work(snapshot: Snapshot, turns: Mask, weights: Weights, branch: str) -> list[RelatedWork]:
    """One conclusion of each session that may be related, the most alike first. `branch` is a feature branch or "".

    An exchange and its session count equally: the first alone matches by chance, and the second blurs many tasks.
    """
    selection = Selection(snapshot).narrowed(turns)
    ages = {session: age for age, session in enumerate(islice(latest_sessions(selection), _LATEST))}
    if branch:
        on_branch = selection.narrowed(Mask.having(snapshot, "branch", branch))
        ages |= dict.fromkeys(islice(latest_sessions(on_branch), _ON_BRANCH), 0)
    found = []
    for session, own in conclusions_of(snapshot, {*ages, *_matching(snapshot, turns, weights)}).items():
        cosines = [(cosine(weights, each.weights), each) for each in own.conclusions if each.number in turns]
        if best := max((share for share, _ in cosines), default=0):
            # Of exchanges that are nearly as alike, the last has the session's final word on the subject.
            last = [each for share, each in cosines if share >= _NEARLY * best][-1]
            bonus = RECENT_BONUS / (1 + ages.get(session, 3 * _LATEST) / _HALVED_AFTER)
            found.append(RelatedWork((best + cosine(weights, own.weights)) / 2 * (1 + bonus), last))
    return sorted(found, key=lambda each: (-each.likeness, -each.conclusion.number))


def _matching(snapshot: Snapshot, turns: Mask, weights: Weights) -> list[int]:
    """The sessions whose turns have most of the prompt's weightiest terms."""
    terms = sorted(snapshot.postings.frequencies(weights), key=lambda term: (-weights[term], term))
    numbers = turns.with_most(snapshot, terms[:_SEARCHED_TERMS], _MATCHES)
    sessions = order.sessions_of(snapshot, numbers)
    return list(dict.fromkeys(sessions[number] for number in numbers))[:_MATCHING]


def cosine(one: Weights, other: Weights) -> float:
    return sum(one[term] * other[term] for term in one.keys() & other.keys())
