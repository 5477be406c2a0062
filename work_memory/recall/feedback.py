"""What the best hits have in common besides the query, and how much each hit shares in it."""

from collections import Counter
from math import log, sqrt

from work_memory.recall.search import Hit
from work_memory.store.snapshot import Snapshot
from work_memory.store.terms import count_terms

_SOURCES = 20
_TERMS = 150
_READ = 4_000
"""Characters read of each hit."""


def common_ground(snapshot: Snapshot, question: str, hits: list[Hit]) -> tuple[list[str], list[float]]:
    """The terms that the best hits share, the most telling first; and each hit's likeness to the other best hits."""
    asked = count_terms(question)
    texts = [count_terms(hit.event.text[:_READ]).keys() - asked.keys() for hit in hits]
    votes = [1 / (place + 3) / sqrt(len(terms) + 5) for place, terms in enumerate(texts[:_SOURCES])]
    support: Counter[str] = Counter()
    for terms, vote in zip(texts, votes, strict=False):
        support.update(dict.fromkeys(sorted(terms), vote))
    holders = Counter(term for terms in texts for term in terms if term in support)
    shared = [term for term, _ in support.most_common() if holders[term] > 1][:_TERMS]
    events = max(snapshot.totals.get("events", 0), 2)
    rarity = {
        term: (log(max(events / count, 1)) / log(events)) ** 2
        for term, count in snapshot.postings.frequencies(shared).items()
    }
    likeness = [
        sum(
            rarity[term] * (support[term] - (votes[place] if place < len(votes) else 0))
            for term in sorted(rarity.keys() & terms)
        )
        / sqrt(len(terms) + 5)
        for place, terms in enumerate(texts)
    ]
    return sorted(rarity, key=lambda term: -rarity[term] * support[term]), likeness
