"""The earlier work that a prompt carries on, and its files: found by shared terms and by how lately it was done."""

from collections import Counter, defaultdict
from collections.abc import Collection
from itertools import islice
from math import log, sqrt
from posixpath import splitext
from typing import NamedTuple

from work_memory.recall.mask import Mask
from work_memory.recall.selection import Selection
from work_memory.recall.sessions import latest_sessions
from work_memory.sessions.conclusions import Conclusion, Weights, conclusions_of, end_of, subject_terms, weights_of
from work_memory.store.index import order
from work_memory.store.index.snapshot import Snapshot
from work_memory.util.path_spelling import base_name

RECENT_BONUS = 0.5
"""What the latest session gains. Five sessions later it is half of that."""
_HALVED_AFTER = 5
_VOTERS = 12
"""So many of the most alike exchanges have a say in which files matter."""
_ABSTAINING = 0.05
"""Votes for no file, or a short history's only edit would win them all, however little it is alike."""
_SAID = 1.5
"""The weight of what was said of a file, beside the vote and its name."""
_LATEST, _ON_BRANCH, _MATCHING = 10, 3, 12
"""So many sessions of each kind are compared with the prompt, which bounds the work in any store."""
_SEARCHED_TERMS, _MATCHES = 16, 60
_PRIOR = 200
"""Events that a small store is taken to have besides its own, or every known word in it would seem common."""


class RelatedWork(NamedTuple):
    likeness: float
    conclusion: Conclusion


class RelatedFile(NamedTuple):
    score: float
    path: str
    work: list[RelatedWork]
    """The exchanges that edited it, the most alike first."""


def rarities_of(snapshot: Snapshot, terms: Collection[str]) -> dict[str, float]:
    events, holders = snapshot.totals.get("events", 0), snapshot.postings.frequencies(terms)
    return {term: log((events + _PRIOR) / (min(events, holders.get(term, 0)) + 1)) for term in terms}


def related_work(snapshot: Snapshot, turns: Mask, weights: Weights, branch: str) -> list[RelatedWork]:
    """The exchanges of the sessions that may be related, the most alike first. `branch` is a feature branch or "".

    An exchange and its session count equally: the first alone matches by chance, and the second blurs many tasks.
    """
    selection = Selection(snapshot).narrowed(turns)
    ages = {session: age for age, session in enumerate(islice(latest_sessions(selection), _LATEST))}
    if branch:
        on_branch = selection.narrowed(Mask.having(snapshot, "branch", branch))
        ages |= dict.fromkeys(islice(latest_sessions(on_branch), _ON_BRANCH), 0)
    found = []
    for session, own in conclusions_of(snapshot, {*ages, *_matching(snapshot, turns, weights)}).items():
        whole = cosine(weights, own.weights)
        bonus = RECENT_BONUS / (1 + ages.get(session, 3 * _LATEST) / _HALVED_AFTER)
        found += [
            RelatedWork((cosine(weights, each.weights) + whole) / 2 * (1 + bonus), each)
            for each in own.conclusions
            if each.number in turns
        ]
    return sorted(found, key=lambda each: (-each.likeness, -each.conclusion.number))


def related_files(work: list[RelatedWork], weights: Weights) -> list[RelatedFile]:
    """The files that this work edited, the likeliest to be needed first.

    Three things speak for a file: that the most alike exchanges agree on it, what was said of it, and its name.
    """
    editors: defaultdict[str, list[RelatedWork]] = defaultdict(list)
    remarks: defaultdict[str, Counter[str]] = defaultdict(Counter)
    votes: defaultdict[str, float] = defaultdict(float)
    editing = [each for each in work if each.conclusion.files]
    total = sum(each.likeness**2 for each in editing[:_VOTERS]) + _ABSTAINING
    for at, each in enumerate(editing):
        for path in each.conclusion.files:
            editors[path].append(each)
            votes[path] += each.likeness**2 / total if at < _VOTERS else 0
    for each in work:
        for end, terms in each.conclusion.remarks.items():
            remarks[end].update(terms)
    said = {path: remarks[end_of(path)] + remarks[base_name(path)] for path in editors}
    # A term that was said of every file tells none apart.
    holders = Counter(term for terms in said.values() for term in terms.keys() & weights.keys())
    telling = {term: weights[term] * log((len(said) + 1) / (count + 0.5)) for term, count in holders.items()}
    found = []
    for path, own in editors.items():
        name = cosine(weights, weights_of(subject_terms(splitext(end_of(path))[0])))
        score = sqrt(votes[path]) + _SAID * cosine(telling, weights_of(said[path])) + name
        found.append(RelatedFile(score, path, own))
    return sorted(found, key=lambda each: -each.score)


def _matching(snapshot: Snapshot, turns: Mask, weights: Weights) -> list[int]:
    """The sessions whose turns have most of the prompt's weightiest terms."""
    terms = sorted(snapshot.postings.frequencies(weights), key=lambda term: (-weights[term], term))
    numbers = turns.with_most(snapshot, terms[:_SEARCHED_TERMS], _MATCHES)
    sessions = order.sessions_of(snapshot, numbers)
    return list(dict.fromkeys(sessions[number] for number in numbers))[:_MATCHING]


def cosine(one: Weights, other: Weights) -> float:
    return sum(one[term] * other[term] for term in one.keys() & other.keys())
